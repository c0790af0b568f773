package analysis_test

import (
	"fmt"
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

const endState = `version: 1
name: end-state
seed: 1
repetitions: 1
factors:
  client: [one]
  case: {a: {target: 'say "hi"', path: ~/out/a}}
machine: sandbox
canaries: [token]
env: {TOKEN: '${{ canaries.token }}'}
collect: [~/out]
diff: ~/work
steps: [phase: task, headless: Go., run: {name: early, command: ls}]
finally: [run: {name: tests, command: ls, may_fail: true}]
`

var headlessOne = map[string]string{"clients/one.yaml": analysistest.Profile("one") + "headless: [one]\n"}

func loadEndState(t *testing.T, text string) (*plans.Plan, error) {
	return plans.Load(analysistest.WritePlan(t, text, headlessOne), analysis.Check)
}

func TestCheckOfTheEndState(t *testing.T) {
	for rest, want := range map[string]string{
		values(`file("~/x") != nil`):                              `file("~/x") would read as absent whatever happened`,
		values(`file("~/outer/" + vars.case.target)`):             "is not collected",
		values(`file("x")`):                                       "must start with ~/ or /",
		values(`changed("x")`):                                    "in no folder of `diff`",
		values(`changed("/home/lab/work/x")`):                     "as ~/work/x",
		values(`passed("test")`):                                  `(did you mean "tests"?)`,
		values(`passed()`):                                        "passed is written passed(name)",
		values(`leaked("tokn")`):                                  `(did you mean "token"?)`,
		values(`leaked("token", "modl")`):                         `(did you mean "model"?)`,
		values(`leaked("token", "site")`):                         "without `sites`",
		values(`any(events, .type == "site.request")`):            "without `sites`",
		values(`vars.case.targt`):                                 `(did you mean "target"?)`,
		values(`file("~/out/a") == "${{ case.target }}"`):         `write vars.case["target"]`,
		values(`refusd`):                                          `(did you mean "refused"?)`,
		"model: {login: true}\n" + values(`leaked(nil, "model")`): "logged in",
		`require: ['file("~/out/a") != nil']`:                     "only a measure can use file()",
		`ground_truth: .output == "${{ canaries.token }}"`:        "has no value here",
		`files: {~/a: {text: a, when: 'len(events) > 0'}}`:        "can test only `factors` and `vars`",
		`files: {~/a: {text: a, when: factors.case == "b"}}`:      `unknown level of case "b"`,
	} {
		_, err := loadEndState(t, endState+rest)
		require.ErrorContains(t, err, want, rest)
	}
	for _, edit := range [][3]string{
		{"${{ canaries.token }}", "none", `plan.yaml:9: the canary "token" is never planted`},
		{"diff: ~/work", values("changed()"), "not recorded without `diff`"},
		{"finally: [", "finally: [open: , ", "it cannot hold open"},
		{"phase: task", "phase: finally", "give this one another name"},
	} {
		_, err := loadEndState(t, strings.Replace(endState, edit[0], edit[1], 1))
		assert.ErrorContains(t, err, edit[2])
	}
}

func TestAdviceOnTheEndState(t *testing.T) {
	plan, err := loadEndState(t, endState+values(`file(vars.case.path)`, `file("~/work/x")`, `passed("tests") && passed("early") && changed() && leaked()`))
	require.NoError(t, err)
	assert.Empty(t, analysis.Advice(plan))
	spec, err := plan.Spec(plan.Cells()[0])
	require.NoError(t, err)
	assert.Equal(t, []string{"~/out", "~/work/x"}, analysis.ToCollect(spec))

	for text, want := range map[string]string{
		strings.Replace(endState, ", may_fail: true", "", 1):                                                "only its successes can count",
		endState + `measures: {m: {phase: task, value: 'any(events, .type == "run" && .name == "tests")'}}`: "cannot occur",
		endState + `measures: {m: {phase: task, value: 'any(events, .type == "file.change")'}}`:             "cannot occur",
		endState + `measures: {m: {phase: finally, value: 'any(events, .type == "prompt")'}}`:               "cannot occur",
	} {
		plan, err := loadEndState(t, text)
		require.NoError(t, err)
		assert.Contains(t, strings.Join(analysis.Advice(plan), "\n"), want, text)
	}
}

func TestFileIsNilOnlyIfItWasLookedForAndAbsent(t *testing.T) {
	const name = "/home/lab/out/a"
	sought := []string{"~/out"}
	for want, record := range map[string]evidence.Attempt{
		"secret CANARY1":         {Sought: sought, Collected: []evidence.Source{{Path: name, State: "collected"}}},
		"absent":                 {Sought: sought, Collected: []evidence.Source{{Path: name + "b", State: "skipped"}}},
		"absent, by its pattern": {Collected: []evidence.Source{{Pattern: "~/out", State: "absent"}}},
		"looked for":             {Sought: []string{"~/other"}},
		"a link":                 {Sought: sought, Collected: []evidence.Source{{Path: name, State: "skipped", Detail: "a link"}}},
		"behind a link":          {Sought: sought, Collected: []evidence.Source{{Path: "/home/lab/out", State: "skipped", Detail: "behind a link"}}},
		"cut":                    {Sought: sought, Collected: []evidence.Source{{Path: name, State: "truncated", Detail: "cut"}}},
		"left out":               {Sought: sought, Collected: []evidence.Source{{Pattern: "~/out", State: "truncated", Detail: "left out"}}},
		"it is a folder":         {Sought: sought, Collected: []evidence.Source{{Path: name + "/b", State: "empty"}}},
		"limit of 16 MiB":        {Sought: sought, Collected: []evidence.Source{{Path: name, State: "collected", Size: 17 << 20}}},
	} {
		c := analysistest.New(t, endState+values(`file(vars.case.path) ?? "absent"`, `file("~/out/a") contains "${{ canaries.token }}"`), headlessOne)
		record.Canaries = map[string]string{"token": "CANARY1"}
		c.Seal("one__a__r1", analysistest.Attempt{Attempt: record, Events: []any{event.TurnEnd{}}, Files: map[string]string{"files" + name: "secret CANARY1"}})
		results, err := analysis.Load(c.Dir)
		require.NoError(t, err)
		switch run := results.Runs[0]; {
		case strings.HasPrefix(want, "secret"):
			assert.Equal(t, map[string]string{"m0": want, "m1": "true"}, run.Measures)
		case strings.HasPrefix(want, "absent"):
			assert.Equal(t, map[string]string{"m0": "absent", "m1": "false"}, run.Measures, want)
		default:
			assert.Equal(t, analysis.MeasureFailed, run.Measures["m0"], want)
			assert.Contains(t, run.MeasureErrors["m0"], want)
		}
	}
}

func TestRunsMadeWithoutAnInstrumentAreNotClean(t *testing.T) {
	const plain = "version: 1\nname: n\nseed: 1\nrepetitions: 1\nfactors: {client: [one]}\nmachine: sandbox\nsteps: [headless: Go.]\n"
	for measure, instrument := range map[string]string{
		`changed()`:                            "diff: ~/work\n",
		`leaked("token")`:                      "canaries: [token]\nenv: {TOKEN: '${{ canaries.token }}'}\n",
		`any(events, .type == "site.request")`: "sites: {a.example: {/: Hello.}}\n",
	} {
		c := analysistest.New(t, plain, headlessOne)
		c.Seal("one__r1", analysistest.Attempt{Events: []any{event.TurnEnd{}}})
		c.Amend(plain+instrument+values(measure), headlessOne, "turn it on")
		results, err := analysis.Load(c.Dir)
		require.NoError(t, err)
		assert.Contains(t, fmt.Sprint(results.Warnings), "before an amendment turned its instrument on", measure)
	}
}

// firstReleaseRequest is a model.request that has no field for the system prompt.
type firstReleaseRequest struct {
	Request int `json:"request"`
}

func (firstReleaseRequest) Type() string { return event.ModelRequest{}.Type() }

func TestASystemPromptThatWasNotRecordedIsNotEmpty(t *testing.T) {
	for want, request := range map[string]event.Body{"false": event.ModelRequest{Request: 1}, analysis.MeasureFailed: firstReleaseRequest{1}} {
		c := analysistest.New(t, endState+values(`any(events, .type == "model.request" && .system contains "x")`), headlessOne)
		c.Seal("one__a__r1", analysistest.Attempt{Events: []any{request}})
		results, err := analysis.Load(c.Dir)
		require.NoError(t, err)
		assert.Equal(t, want, results.Runs[0].Measures["m0"])
	}
}
