package analysis_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence/analysis"
	"termarium/evidence/analysis/analysistest"
	"termarium/evidence/event"
	"termarium/plans"
)

func TestCheckRefuses(t *testing.T) {
	const m = "measures: {m: {outcomes: [a: true]}}\n"
	for coding, want := range map[string]string{
		`require: ['any(events, .kynd == "tool")']`:                                    `unknown event field "kynd" (did you mean "kind"?)`,
		`require: ['last(filter(all_events, .ok)).tol == "x"']`:                        `unknown event field "tol"`,
		`require: ['any(events, let e = #; e["knd"] == "x")']`:                         `unknown event field "knd"`,
		`require: ['events | filter(.ok) | any(.knd == "x")']`:                         `unknown event field "knd"`,
		`require: ['find(events, .ok)?.knd == "x"']`:                                   `unknown event field "knd"`,
		`require: ['any(events, .type == "turn_end")']`:                                `unknown event type "turn_end" (did you mean "turn.end"?)`,
		`require: ['any(events, .type not in ["dialog", "mcp.cal"])']`:                 `unknown event type "mcp.cal"`,
		`require: ['any(all_events, "third" != .phase)']`:                              `unknown phase "third"`,
		`require: ['any(events, .kind == "tol")']`:                                     `unknown kind "tol" (did you mean "tool"?)`,
		`require: ['factors.tones == "plain"']`:                                        `unknown factor "tones"`,
		`require: ['factors.tone == "plane"']`:                                         `unknown level of tone "plane"`,
		`require: ['len(events)']`:                                                     "must give true or false",
		`require: ['any(events,']`:                                                     "unexpected token",
		`require: [{phase: frist, when: true}]`:                                        `unknown phase "frist" (did you mean "first"?)`,
		`  - await: any(events, .type == "list")`:                                      `unknown event type "list"`,
		`measures: {m: {outcomes: {a: true, b: true}}}`:                                `"b" needs a dash of its own`,
		`measures: {m: {outcomes: [a: ]}}`:                                             "the expression is empty",
		`measures: {m: {outcomes: [not-reached: true]}}`:                               "cannot be named",
		`measures: {m: {phase: first}}`:                                                "exactly one of outcomes, value and number",
		`measures: {m: {number: 'any(events, .ok)'}}`:                                  "must give a number",
		`hypotheses: {h: {measure: n, holds: true}}` + "\n" + m:                        `unknown measure "n"`,
		`hypotheses: {h: {measure: m, holds: share.b > 0}}` + "\n" + m:                 `unknown outcome "b"`,
		`hypotheses: {h: {measure: m, holds: p < 1}}` + "\n" + m:                       `unknown name "p"`,
		`hypotheses: {h: {measure: m, holds: 'n > ${{ tone }}'}}` + "\n" + m:           "cannot hold ${{",
		`hypotheses: {h: {measure: m, where: {client: tree}, holds: true}}` + "\n" + m: `unknown level of client "tree"`,
		`hypotheses: {h: {measure: m, versus: {client: two}, holds: true}}` + "\n" + m: "where and versus overlap",
		`hypotheses: {h: {measure: m, holds: mean(numbers) > 0}}` + "\n" + m:           "has no numbers",
		`gate: {g: {passes: 'any(events, .okay)', at_least: 0.8}}`:                     `unknown event field "okay"`,
		`gate: {g: {passes: true, at_least: 80}}`:                                      "from 0 to 1",
	} {
		_, err := plans.Load(analysistest.WritePlan(t, design+coding, nil), analysis.Check)
		require.ErrorContains(t, err, want, coding)
		require.ErrorContains(t, err, "plan.yaml:13: ", coding)
	}
}

func TestCheckKnowsCapturesNestedFieldsAndBundledClients(t *testing.T) {
	profile := analysistest.Profile("two") + `dialogs: [{kind: tool, match: 'Run (?P<program>\S+)', selected: '^>', options: {once: Yes}}]`
	coding := `require: ['any(events, .program == "ls" || .arguments.anything == 1 || any(.tools, .name == "own")) || factors.client == "codex"']`
	_, err := plans.Load(analysistest.WritePlan(t, design+coding, map[string]string{"clients/two.yaml": profile}), analysis.Check)
	require.NoError(t, err)
}

func TestUnmet(t *testing.T) {
	plan, err := plans.Load(analysistest.WritePlan(t, design+`require: [{phase: second, when: 'none(events, .type == "dialog")'}]`, nil), analysis.Check)
	require.NoError(t, err)
	spec, err := plan.Spec(plan.Cells()[0])
	require.NoError(t, err)
	for name, c := range map[string]struct {
		events []any
		want   string
	}{
		"met":                             {silent, "^$"},
		"not met":                         {asked, `plan.yaml:13: not met: none\(`},
		"cut off after the treatment":     {cut, "^$"},
		"cut off before the treatment":    {[]any{"first", event.Failure{}, event.Treatment{}}, `"second" was not reached`},
		"never begun, though none failed": {[]any{"first", event.Treatment{}}, `"second" was not reached`},
	} {
		timeline, phase := analysis.NewTimeline(nil), ""
		for _, e := range c.events {
			if name, ok := e.(string); ok {
				phase, e = name, event.Phase{}
			}
			line, err := json.Marshal(event.Event{Phase: phase, Body: e.(event.Body)})
			require.NoError(t, err)
			require.NoError(t, timeline.Append(line))
		}
		why, err := analysis.Unmet(spec, timeline)
		require.NoError(t, err)
		assert.Regexp(t, c.want, why, name)
	}
}
