package power

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"termarium/evidence"
	"termarium/evidence/analysis"
	"termarium/evidence/analysis/analysistest"
)

func usual(d Design) Design {
	d.Alpha, d.Draws, d.Seed = 0.05, 4000, 1
	return d
}

// study returns the results of a plan of the design's size, with no run made.
func study(t *testing.T, d Design) *analysis.Results {
	cases, unit, measure := []string{"c0"}, "", "{outcomes: [pass: true]}"
	for i := 1; i < d.Cases; i++ {
		cases = append(cases, fmt.Sprint("c", i))
	}
	if d.Paired {
		unit = "unit: case"
	}
	if d.Numeric {
		measure = "{number: 1}"
	}
	r, err := analysis.Load(analysistest.New(t, fmt.Sprintf("version: 1\nname: s\nseed: 1\nmachine: sandbox\nsteps: [treatment]\nrepetitions: %d\n"+
		"factors: {client: [one], case: [%s], hint: [without, with]}\n%s\nmeasures: {m: %s}\n", d.Repetitions, strings.Join(cases, ", "), unit, measure), nil).Dir)
	require.NoError(t, err)
	return r
}

// fill draws every run singly, by another model than the simulation's: a run has a normal score, which is its number, and
// it passes if that is below a threshold. For shares of a half, the scores' ICC is sin(π/2 × the outcomes' ICC).
func fill(rng *rand.Rand, r *analysis.Results, d Design) {
	icc := d.ICC
	if !d.Numeric {
		icc = math.Sin(math.Pi / 2 * d.ICC)
	}
	eases := map[string][2]float64{}
	for i := range r.Runs {
		run := &r.Runs[i]
		ease, ok := eases[run.Factors["case"]]
		if !ok {
			ease[0] = rng.NormFloat64()
			ease[1] = d.Correlation*ease[0] + math.Sqrt(1-d.Correlation*d.Correlation)*rng.NormFloat64()
			eases[run.Factors["case"]] = ease
		}
		level := 0
		if run.Factors["hint"] == "with" {
			level = 1
		}
		score, mean := math.Sqrt(icc)*ease[level]+math.Sqrt(1-icc)*rng.NormFloat64(), d.Baseline+float64(level)*d.Effect
		run.Status = evidence.Valid
		switch {
		case d.Numeric:
			run.Measures["m"] = strconv.FormatFloat(mean+d.SD*score, 'g', 12, 64)
		case score < distuv.UnitNormal.Quantile(mean):
			run.Measures["m"] = "pass"
		default:
			run.Measures["m"] = "fail"
		}
	}
}

func TestPowerIsTheRateThatContrastsShow(t *testing.T) {
	const campaigns = 2000
	for name, d := range map[string]Design{
		"shares":                  {Baseline: 0.3, Effect: 0.3, Repetitions: 40},
		"numbers":                 {Numeric: true, SD: 4, Effect: 3, Repetitions: 20},
		"paired shares":           {Baseline: 0.4, Effect: 0.2, Paired: true, Cases: 40, Repetitions: 1, ICC: 0.6, Correlation: 1},
		"clustered shares":        {Baseline: 0.35, Effect: 0.3, Paired: true, Cases: 12, Repetitions: 5, ICC: 0.3, Correlation: 1},
		"shares, effects vary":    {Baseline: 0.4, Effect: 0.2, Paired: true, Cases: 24, Repetitions: 3, ICC: 0.5, Correlation: 0.7},
		"numbers, effects vary":   {Numeric: true, SD: 40, Effect: -20, Paired: true, Cases: 20, Repetitions: 3, ICC: 0.6, Correlation: 0.8},
		"false alarms, clustered": {Baseline: 0.5, Paired: true, Cases: 20, Repetitions: 3, ICC: 0.5, Correlation: 0.5},
	} {
		t.Run(name, func(t *testing.T) {
			answer, err := usual(d).Power()
			require.NoError(t, err)
			r, rng := study(t, d), rand.New(rand.NewPCG(2, 3))
			var found, covered float64
			for range campaigns {
				fill(rng, r, d)
				contrasts, _, err := r.Contrasts("hint", nil)
				require.NoError(t, err)
				c := contrasts[0]
				if *c.P < 0.05 {
					found++
				}
				if *c.Low <= d.Effect && d.Effect <= *c.High {
					covered++
				}
			}
			t.Logf("power %.1f%%, observed %.1f%%, coverage %.1f%%", 100*answer.Power, 100*found/campaigns, 100*covered/campaigns)
			assert.InDelta(t, found/campaigns, answer.Power, 0.03)
			assert.InDelta(t, 0.955, covered/campaigns, 0.025)
		})
	}
}

func TestSizesAgreeWithR(t *testing.T) {
	for _, c := range []struct {
		design Design
		runs   int
	}{
		{Design{Numeric: true, SD: 2, Effect: 1, Repetitions: 1}, 2 * 64}, // power.t.test(delta=1, sd=2, power=0.8)
		{Design{Baseline: 0.5, Effect: 0.1, Repetitions: 1}, 2 * 388},     // power.prop.test(p1=0.5, p2=0.6, power=0.8)
		{Design{Baseline: 0.01, Effect: 0.01, Repetitions: 1}, 2 * 2319},  // power.prop.test(p1=0.01, p2=0.02, power=0.8)
		// power.t.test(delta=0.25, sd=sqrt(2*(0.5*0.3 + 0.5/5)), type="paired", power=0.8)
		{Design{Numeric: true, SD: 1, Effect: 0.25, Paired: true, Repetitions: 5, ICC: 0.5, Correlation: 0.7}, 2 * 5 * 65},
	} {
		answer, err := usual(c.design).Size(0.8)
		require.NoError(t, err)
		assert.InEpsilon(t, c.runs, answer.Runs, 0.06, "%+v", c.design)
		again, err := answer.Design.Power()
		require.NoError(t, err)
		assert.Equal(t, answer, again)
		assert.GreaterOrEqual(t, answer.Power, 0.8)
	}
}

func TestCasesHaveTheShareAndTheICCAskedFor(t *testing.T) {
	for _, share := range []float64{1e-17, 0.01, 0.5, 0.9} {
		for _, icc := range []float64{0, 0.0002, 0.3, 0.9, 0.9998, 1} {
			mean, variance := stat.PopMeanVariance(caseChances(share, icc), nil)
			assert.InDelta(t, share, mean, 0.001, "%v, %v", share, icc)
			assert.InDelta(t, icc*share*(1-share), variance, 0.001, "%v, %v", share, icc)
		}
	}
}

func TestAPilotGivesBackItsAssumptions(t *testing.T) {
	for _, d := range []Design{
		{Numeric: true, SD: 10, Effect: 5, Paired: true, Cases: 1000, Repetitions: 3, ICC: 0.6, Correlation: 0.7},
		{Baseline: 0.4, Effect: 0.2, Paired: true, Cases: 1000, Repetitions: 3, ICC: 0.4, Correlation: 1},
		{Numeric: true, SD: 10, Effect: 50, Repetitions: 2000, Correlation: 1},
	} {
		r, pilot := study(t, d), Pilot{Factor: "hint", Measure: "m", Outcome: "pass"}
		if d.Numeric {
			pilot.Outcome = ""
		}
		fill(rand.New(rand.NewPCG(1, 1)), r, d)
		got, err := pilot.Assumptions(r)
		require.NoError(t, err)
		assert.InDeltaSlice(t, []float64{d.Baseline, d.SD / 10, d.ICC, d.Correlation}, []float64{got.Baseline, got.SD / 10, got.ICC, got.Correlation}, 0.06)
		assert.Equal(t, d.Paired, got.Paired)
	}
}
