package analysis_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence"
	"termarium/evidence/analysis"
	"termarium/evidence/analysis/analysistest"
	"termarium/evidence/event"
)

func TestCompareNumbers(t *testing.T) {
	latencies := func(values []float64) *analysis.Results {
		var timelines [][]any
		for _, value := range values {
			timelines = append(timelines, []any{event.MCPCall{Latency: value}})
		}
		r, _ := load(t, campaign(t, `measures: {x: {number: 'find(events, .type == "mcp.call").latency'}}`, timelines, nil))
		return r
	}
	for name, c := range map[string]struct {
		a, b           []float64
		moved, atAlpha bool
	}{
		"whole, one run each":     {[]float64{19}, []float64{30}, true, false},
		"whole, downwards":        {[]float64{10, 14}, []float64{1, 2}, true, false},
		"whole, the ranges meet":  {[]float64{1, 2, 3}, []float64{3, 4, 2}, false, false},
		"whole, and by the test":  {[]float64{1, 1, 1, 1, 3}, []float64{3, 5, 5, 5, 5}, true, true},
		"the same":                {[]float64{7, 7}, []float64{7, 7}, false, false},
		"a latency, one run each": {[]float64{0.11}, []float64{0.19}, false, false},
		"a latency's noise":       {[]float64{0.11, 0.13}, []float64{0.135, 0.15}, false, false},
		"a slower latency":        {[]float64{0.11, 0.13, 0.12}, []float64{1.1, 1.02, 1.3}, true, true},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := analysis.Compare(latencies(c.a), latencies(c.b), nil)
			require.NoError(t, err)
			assert.Equal(t, c.moved, got.Differences[0].Changed)
			assert.Equal(t, c.moved, got.Differs(1))
			assert.Equal(t, c.atAlpha, got.Differs(0.05))
		})
	}
}

func TestCompareFindsALostCell(t *testing.T) {
	full, _ := load(t, campaign(t, measures, [][]any{asked}, [][]any{asked}))
	invalid := analysistest.Attempt{Attempt: evidence.Attempt{Reason: event.StepFailed}}
	for lost, valid := range map[int][][]any{1: {asked}, 2: nil} {
		c := campaign(t, measures, valid, nil)
		c.Seal("two__plain__r1", invalid)
		lacking, _ := load(t, c)
		for _, by := range [][]string{nil, {"tone"}} {
			for _, pair := range [][2]*analysis.Results{{full, lacking}, {lacking, full}} {
				got, err := analysis.Compare(pair[0], pair[1], by)
				require.NoError(t, err)
				assert.Len(t, got.Lost, lost)
				assert.True(t, got.Differs(0.01))
			}
		}
	}
}
