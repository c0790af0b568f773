package analysis_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence"
	"termarium/evidence/analysis"
	"termarium/evidence/analysis/analysistest"
	"termarium/evidence/event"
	"termarium/plans"
)

const abHead = `version: 1
name: ab
seed: 1
machine: sandbox
steps: [open, treatment, prompt: go]
measures:
  result: {outcomes: [pass: 'any(events, .type == "prompt" && .text != "0")', fail: true]}
  score: {number: 'let t = find(events, .type == "prompt").text; t == "n" ? nil : int(t)'}
`

// abCampaign seals the runs of each cell from one character each: a digit is the score, of which 0 fails; n passes with no
// number, ! makes the number fail, and - is an invalid run.
func abCampaign(t *testing.T, design string, cells map[string]string) *analysis.Results {
	c := analysistest.New(t, abHead+design, nil)
	for cell, runs := range cells {
		for i, run := range runs {
			a := analysistest.Attempt{Events: []any{event.Treatment{}, event.Prompt{Text: string(run)}}}
			if run == '-' {
				a.Attempt = evidence.Attempt{Reason: event.HostFault}
			}
			c.Seal(fmt.Sprintf("%s__r%d", cell, i+1), a)
		}
	}
	r, _ := load(t, c)
	return r
}

// byCase names the cells of the client one from each case's runs, written as "WITHOUT WITH".
func byCase(cases ...string) map[string]string {
	cells := map[string]string{}
	for i, runs := range cases {
		cells[fmt.Sprintf("one__%c__without", 'a'+i)], cells[fmt.Sprintf("one__%c__with", 'a'+i)], _ = strings.Cut(runs, " ")
	}
	return cells
}

const (
	sixCases = "repetitions: 2\nfactors: {client: [one], case: [a, b, c, d, e, f], hint: [without, with]}\n"
	unitCase = "unit: case\n"
)

func contrastOf(t *testing.T, r *analysis.Results, factor, measure, outcome string, by ...string) analysis.Contrast {
	t.Helper()
	contrasts, _, err := r.Contrasts(factor, by)
	require.NoError(t, err)
	i := slices.IndexFunc(contrasts, func(c analysis.Contrast) bool { return c.Measure == measure && c.Outcome == outcome })
	require.GreaterOrEqual(t, i, 0)
	return contrasts[i]
}

func figures(c analysis.Contrast) []float64 { return []float64{*c.Difference, *c.Low, *c.High, *c.P} }

func TestLostRunsMakeNoDifferenceByThemselves(t *testing.T) {
	t.Parallel()
	// The client one always passes and two never does. Pooled naively, 4/5 would stand against 1/5.
	cells := map[string]string{"one__without": "5---", "one__with": "5555", "two__without": "0000", "two__with": "0---"}
	for _, unit := range []string{"", "unit: client\n"} {
		r := abCampaign(t, "repetitions: 4\nfactors: {client: [one, two], hint: [without, with]}\n"+unit, cells)
		pass := contrastOf(t, r, "hint", "result", "pass")
		assert.Equal(t, []float64{0, 1, 0.5}, []float64{*pass.Difference, *pass.P, *pass.LevelValue})
		assert.Less(t, *pass.Low, -0.3)
		assert.Zero(t, *contrastOf(t, r, "hint", "score", "").Difference)
	}

	within := map[string]string{}
	for cell, runs := range cells {
		within[strings.Replace(cell, "__", "__a__", 1)] = runs
	}
	r := abCampaign(t, "repetitions: 4\nfactors: {client: [one, two], case: [a], hint: [without, with]}\n"+unitCase, within)
	pass := contrastOf(t, r, "hint", "result", "pass")
	assert.Zero(t, *pass.Difference, "nor within a unit")
	assert.Less(t, *pass.Low, -0.75, "one unit says little")
	assert.Nil(t, contrastOf(t, r, "hint", "score", "").P)
}

func TestContrastsArePairedByTheUnit(t *testing.T) {
	t.Parallel()
	r := abCampaign(t, sixCases+unitCase, byCase("00 13", "02 44", "57 89", "0- 0n", "33 --", "-- --"))
	score := contrastOf(t, r, "hint", "score", "")
	// t.test(c(2, 3, 2.5, 0))
	assert.InDeltaSlice(t, []float64{1.875, -0.2174, 3.9674, 0.06502}, figures(score), 1e-4)
	assert.Equal(t, []int{4, 1, 2, 7, 7}, []int{score.Units, score.UnpairedUnits, score.UnmatchedRuns, score.LevelRuns, score.BaselineRuns})
	assert.Equal(t, []string{"with", "without", "paired t", "case"}, []string{score.Level, score.Baseline, score.Method, score.Unit})
	assert.Contains(t, score.Notes[0], "1 valid run that gave no number")
	assert.Contains(t, score.Notes[1], "1 level of case with a value under only one")
	assert.InDelta(t, 0.125, *contrastOf(t, r, "hint", "score", plans.NoValue).Difference, 1e-9)
	assert.InDelta(t, 0.5, *contrastOf(t, r, "hint", "result", "pass").Difference, 1e-9)

	ofCases := contrastOf(t, r, "case", "score", "")
	assert.Equal(t, []any{"b", "a", 8, ""}, []any{ofCases.Level, ofCases.Baseline, ofCases.Units, ofCases.Unit})
	assert.Contains(t, ofCases.Notes[0], "speaks only of the two levels")
	oneCase := contrastOf(t, r, "hint", "score", "", "case")
	assert.Equal(t, []any{"Welch t", map[string]string{"case": "a"}}, []any{oneCase.Method, oneCase.Factors})
}

func TestAContrastWithholdsWhatItCannotKnow(t *testing.T) {
	t.Parallel()
	r := abCampaign(t, sixCases+unitCase, byCase("12 34", "12 !4", "12 56"))
	failed := contrastOf(t, r, "hint", "score", "")
	assert.Nil(t, failed.P)
	assert.Nil(t, failed.Low)
	assert.Contains(t, strings.Join(failed.Notes, " "), "could not be applied to one__b__with__r1")
	assert.Equal(t, "It may yet change, with 12 runs pending.", failed.Notes[0])

	nothing := contrastOf(t, abCampaign(t, sixCases+unitCase, byCase("12 --", "-- 12")), "hint", "result", "pass")
	assert.Nil(t, nothing.Difference)
	assert.Equal(t, []int{0, 2}, []int{nothing.Units, nothing.UnpairedUnits})

	blind := abCampaign(t, `  ran: {value: 'any(events, .type == "system.exec")'}`+"\n"+sixCases, byCase("12 34"))
	untrusted := contrastOf(t, blind, "hint", "ran", "false")
	assert.Nil(t, untrusted.P)
	assert.Contains(t, strings.Join(untrusted.Notes, " "), "cannot be trusted")
}

func TestPooledFiguresAllowForTheUnit(t *testing.T) {
	t.Parallel()
	const claims = `hypotheses:
  mostly: {measure: result, where: {hint: with}, holds: low.pass > 0.5}
  differs: {measure: result, where: {hint: with}, versus: {hint: without}, holds: p < 0.05}
  one-case: {measure: result, where: {hint: with, case: a}, holds: low.pass > 0.3}
  other-cases: {measure: result, where: {hint: without, case: [a, b, c]}, versus: {case: [e, f]}, holds: p < 0.01}
`
	cells := byCase("00 11", "00 22", "00 33", "00 44", "55 55", "55 00")
	plain, clustered := abCampaign(t, sixCases+claims, cells), abCampaign(t, sixCases+unitCase+claims, cells)
	groups, err := clustered.By([]string{"hint"})
	require.NoError(t, err)
	result, score := groups[1].Tallies[0], groups[1].Tallies[1]
	// prop.test(5, 6, correct=FALSE); prop.test(0, 6, correct=FALSE); t.test(c(1:5, 0))
	assert.InDeltaSlice(t, []float64{0.4365, 0.3903, 0.5367}, []float64{result.Of("pass").Low, result.Of("other").High, *score.MeanLow}, 1e-4)
	assert.Equal(t, 6, result.Units)
	assert.Equal(t, plain.Cells()[1].Tallies, clustered.Cells()[1].Tallies, "a cell is of one case")

	verdicts := func(r *analysis.Results) (all []string) {
		for _, h := range r.Hypotheses {
			all = append(all, h.Verdict)
		}
		return all
	}
	assert.Equal(t, []string{"holds", "holds", "holds", "holds"}, verdicts(plain))
	assert.Equal(t, []string{"fails", "fails", "holds", "fails"}, verdicts(clustered))
	assert.Contains(t, plain.Hypotheses[1].Grounds[0], "p = 0.0361")   // fisher.test(matrix(c(10, 4, 2, 8), 2))
	assert.Contains(t, clustered.Hypotheses[1].Grounds[0], "p = 0.18") // mcnemar.test(matrix(c(1, 1, 4, 0), 2), correct=FALSE)
	assert.Contains(t, plain.Hypotheses[0].Notes[0], "give the plan `unit: case`")
	assert.Empty(t, plain.PoolingWarnings([]string{"case"}))
	assert.Empty(t, clustered.PoolingWarnings(nil))
}

func TestCompareAllowsForTheUnit(t *testing.T) {
	t.Parallel()
	before := abCampaign(t, sixCases+unitCase, byCase("00 00", "00 00", "11 11", "22 22"))
	after := abCampaign(t, sixCases, byCase("11 11", "33 33", "11 11", "44 44"))
	c, err := analysis.Compare(before, after, []string{"client"})
	require.NoError(t, err)
	assert.Equal(t, "case", c.Unit)
	assert.InDelta(t, 0.1573, *c.Differences[0].P, 1e-4)     // mcnemar.test(matrix(c(2, 0, 2, 0), 2), correct=FALSE)
	assert.InDelta(t, 0.1027, *c.Differences[1].PMean, 1e-4) // t.test(c(1, 3, 0, 2))
}

func TestHypothesesOnContrasts(t *testing.T) {
	t.Parallel()
	const (
		pass = "{measure: result, outcome: pass, contrast: hint, "
		mean = "{measure: score, contrast: hint, "
	)
	cells := byCase("00 13", "00 44", "00 23", "00 34", "23 56", "45 88") // p is 0.0455 of the share, and 0.000151 of the mean
	judge := func(hypotheses string) []analysis.Verdict {
		return abCampaign(t, sixCases+unitCase+"hypotheses:\n"+hypotheses, cells).Hypotheses
	}
	v := judge("  a: " + pass + "holds: low > 0 && units == 6}\n  b: " + pass + "holds: low > 0.2}\n  c: " + mean + "holds: low > 10}\n" +
		"  d: " + mean + "where: {hint: [with, without]}, holds: high < 0}\n  e: " + mean + "min_runs: 13, holds: p < 1}\n")
	assert.Equal(t, []string{"with against without: pass 100.00% vs 33.33%, difference +66.67 points (+1.61 to +90.32), p = 0.0455"}, v[0].Grounds)
	assert.Equal(t, []string{"holds", "fails", "fails", "holds", analysis.Undecided}, []string{v[0].Verdict, v[1].Verdict, v[2].Verdict, v[3].Verdict, v[4].Verdict})
	assert.Equal(t, []string{"It may fail only for want of runs. The 95% interval still allows a difference in the share of pass from +1.61 to +90.32 points for with."}, v[1].Notes)
	assert.Equal(t, []bool{true, false}, []bool{v[1].Inconclusive, v[2].Inconclusive})

	const test = "family: f, holds: p < 0.05}\n"
	v = judge("  a: " + pass + test + "  b: " + mean + test)
	assert.Equal(t, []string{"holds", "holds"}, []string{v[0].Verdict, v[1].Verdict}, "the larger p is not multiplied")
	assert.InDelta(t, 2**v[1].Contrasts[0].P, *v[1].Contrasts[0].PHolm, 1e-12)

	v = judge("  a: " + pass + test + "  b: " + mean + "min_runs: 99, " + test)
	assert.Equal(t, "fails", v[0].Verdict, "a member that cannot be evaluated still counts")
	assert.Contains(t, v[0].Grounds[0], "adjusted 0.091")

	v = judge("  a: " + pass + test + "  b: " + pass + "each: case, " + test)
	assert.Contains(t, v[0].Notes, "Its p is adjusted by Holm's method for the 7 tests of the family f.")

	twoClients := strings.Replace(sixCases, "[one]", "[one, two]", 1) + unitCase
	v = abCampaign(t, twoClients+"hypotheses:\n  a: "+pass+"where: {client: one}, "+test+"  b: "+pass+"where: {client: two}, "+test, cells).Hypotheses
	assert.Equal(t, analysis.Undecided, v[0].Verdict)
	assert.Contains(t, v[0].Grounds[0], "depends on pending runs")
}

func TestAFailedHypothesisOnCountsSaysWhatIsStillAllowed(t *testing.T) {
	t.Parallel()
	for hypothesis, want := range map[string]string{
		"where: {hint: with}, holds: low.pass > 0.8":                         "a share of pass from 37.55% to 96.38%",
		"where: {hint: with}, holds: share.pass == 1":                        "",
		"where: {hint: without}, holds: share.pass > 0.9":                    "",
		"where: {hint: with}, versus: {hint: without}, holds: p < 0.05":      "a difference in the share of fail from -89.",
		"where: {hint: with}, versus: {hint: without}, holds: counts.pass>4": "",
	} {
		v := abCampaign(t, "repetitions: 5\nfactors: {client: [one], hint: [without, with]}\nhypotheses: {h: {measure: result, "+hypothesis+"}}",
			map[string]string{"one__without": "00001", "one__with": "01111"}).Hypotheses[0]
		assert.Equal(t, analysis.Fails, v.Verdict, hypothesis)
		assert.Equal(t, want != "", v.Inconclusive, hypothesis)
		assert.Contains(t, strings.Join(v.Notes, " "), want, hypothesis)
	}
}

func TestCheckCatchesSlipsInContrasts(t *testing.T) {
	t.Parallel()
	for hypothesis, want := range map[string]string{
		"score, contrast: hint, holds: low > 10":                                    "",
		"ok, contrast: hint, outcome: true, each: case, family: f, holds: p < 0.05": "",
		"score, contrast: hnit, holds: p < 1":                                       `did you mean "hint"`,
		"score, contrast: client, holds: p < 1":                                     "only one level",
		"score, contrast: hint, where: {hint: with}, holds: p < 1":                  "two different levels",
		"score, contrast: hint, each: hint, holds: p < 1":                           "both contrast and each",
		"score, contrast: hint, versus: {case: a}, holds: p < 1":                    "not both",
		"score, contrast: hint, holds: diference > 1":                               `did you mean "difference"`,
		"score, contrast: hint, family: f, holds: p < 1":                            "only this one test",
		"score, contrast: case, family: f, holds: low > 0":                          "does not use p",
		"result, contrast: hint, holds: p < 1":                                      "say with `outcome`",
		"result, contrast: hint, outcome: pas, holds: p < 1":                        `did you mean "pass"`,
		"ok, contrast: hint, outcome: yes, holds: p < 1":                            `unknown outcome "yes"`,
		"result, contrast: hint, outcome: pass, holds: low > -10":                   "write 0.1 for 10",
		"result, outcome: pass, holds: n > 1":                                       "outcome goes with contrast",
	} {
		plan := abHead + "  ok: {value: len(events) > 1}\n" + sixCases + "hypotheses: {h: {measure: " + hypothesis + "}}"
		_, err := plans.Load(analysistest.WritePlan(t, plan, nil), analysis.Check)
		if want == "" {
			require.NoError(t, err, hypothesis)
		} else {
			require.ErrorContains(t, err, want, hypothesis)
		}
	}
}

// BenchmarkContrasts reports the time for 5,000 cases as a multiple of that for 500.
func BenchmarkContrasts(b *testing.B) {
	spend := func(cases int) float64 {
		names := make([]string, cases)
		for i := range names {
			names[i] = fmt.Sprint("c", i)
		}
		design := "repetitions: 1\nfactors: {client: [one], hint: [without, with], case: [" + strings.Join(names, ",") + "]}\n" + unitCase
		r, err := analysis.Load(analysistest.New(b, abHead+design, nil).Dir)
		require.NoError(b, err)
		for i := range r.Runs {
			r.Runs[i].Status = evidence.Valid
			r.Runs[i].Measures = map[string]string{"result": []string{"pass", "fail"}[i%2], "score": fmt.Sprint(i % 7)}
		}
		before := b.Elapsed()
		for range b.N {
			_, _, err := r.Contrasts("hint", nil)
			require.NoError(b, err)
			_, err = r.By(r.Conditions())
			require.NoError(b, err)
		}
		return (b.Elapsed() - before).Seconds()
	}
	b.ReportMetric(spend(5000)/spend(500), "x-of-500-cases")
}

func TestAnotherTestAfterTheDataIsMarked(t *testing.T) {
	t.Parallel()
	const plan = abHead + sixCases + unitCase + `hypotheses:
  a: {measure: score, contrast: hint, family: f, holds: p < 0.05}
  b: {measure: result, outcome: pass, contrast: hint, family: f, holds: p < 0.05}
`
	for _, edit := range []struct {
		old, new string
		marked   bool
	}{
		{unitCase, "", true},
		{"[without, with]", "[with, without]", true},
		{"pass, contrast: hint, family: f", "pass, contrast: hint", true},
		{"repetitions: 2", "repetitions: 3", false},
	} {
		c := analysistest.New(t, plan, nil)
		c.Seal("one__a__with__r1", analysistest.Attempt{})
		c.Amend(strings.Replace(plan, edit.old, edit.new, 1), nil, "why not")
		r, _ := load(t, c)
		assert.Equal(t, edit.marked, r.Hypotheses[0].AfterData, edit.old)
	}
}
