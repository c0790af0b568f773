package analysis_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"termarium/evidence/analysis"
	"termarium/evidence/analysis/analysistest"
	"termarium/plans"
)

// BenchmarkCheck sets checking a plan of 400 distinct cells beside loading it with no check of its conditions.
func BenchmarkCheck(b *testing.B) {
	var cases []string
	for i := range 200 {
		cases = append(cases, fmt.Sprint("case", i))
	}
	plan := strings.Replace(lab, "machine:", "  case: ["+strings.Join(cases, ", ")+"]\nmachine:", 1) + `  - prompt: Say ${{ case }}.
measures:
  said: {phase: after, outcomes: [said: 'any(events, .type == "model.reply" && .text contains "${{ case }}")', silent: true]}
  asked: {phase: before, outcomes: [asked: 'any(events, .type == "dialog" && .kind == "tool")', silent: true]}
`
	path := analysistest.WritePlan(b, plan, labFiles)
	for name, check := range map[string]func(*plans.Plan, *plans.Spec) error{"baseline": nil, "checked": analysis.Check} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := plans.Load(path, check)
				require.NoError(b, err)
			}
		})
	}
}
