package analysis_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"termarium/evidence/analysis"
	"termarium/evidence/analysis/analysistest"
	"termarium/plans"
)

func TestConditionsOnCasesAndVersions(t *testing.T) {
	const samples = `{"id": 1, "target": ["a", "b"], "metadata": {"n": 1}}
{"id": 2, "metadata": {"n": 2}}
{"id": 3, "metadata": {"n": 3}}`
	for expression, want := range map[string]string{
		`"a" contains vars.case.target`:                                  `cases.jsonl:2, has no variable "target"`,
		`"targets" in vars.case && "a" in fromJSON(vars.case.targets)`:   "",
		`vars.case["metadata.n"] == "1"`:                                 "",
		`factors.client == "codex"`:                                      "codex@0.177.3",
		`factors.client == "goose" || factors.client startsWith "codex"`: "",
	} {
		plan := "version: 1\nname: x\nseed: 1\nrepetitions: 1\nmachine: sandbox\nsteps: [open]\n" +
			"factors: {client: [codex@0.177.3], case: {from: cases.jsonl}}\nmeasures: {m: {value: '" + expression + "'}}"
		_, err := plans.Load(analysistest.WritePlan(t, plan, map[string]string{"cases.jsonl": samples}), analysis.Check)
		if want == "" {
			require.NoError(t, err)
			continue
		}
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "\n", "one fault gives one line")
	}
}

func TestEditingWhatAStepWaitsForMarksOnlyThatCase(t *testing.T) {
	const plan = `version: 1
name: x
seed: 1
repetitions: 1
machine: sandbox
factors: {client: [one], case: {from: cases.csv}}
steps: [run: ls, await: 'any(events, .type == "run" && .output contains vars.case.word)']
`
	c := analysistest.New(t, plan, map[string]string{"cases.csv": "id,word,remark\na,1,old\nb,2,old\n"})
	c.Seal("one__a__r1", analysistest.Attempt{})
	c.Seal("one__b__r1", analysistest.Attempt{})
	c.Amend(plan, map[string]string{"cases.csv": "id,word,remark\na,1,new\nb,3,old\n"}, "A new word")
	results, err := analysis.Load(c.Dir)
	require.NoError(t, err)
	caveats := map[string][]string{}
	for _, run := range results.Runs {
		caveats[run.Factors["case"]] = run.Caveats
	}
	require.Equal(t, map[string][]string{"a": {}, "b": {"earlier-plan"}}, caveats)
}
