package analysis_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence/analysis"
	"termarium/evidence/analysis/analysistest"
	"termarium/evidence/event"
	"termarium/plans"
)

// study is one cell of a bundled plan, to be tried on made-up timelines.
type study struct{ spec *plans.Spec }

func bundledStudy(t *testing.T, name, cell string) study {
	found, err := plans.FindStudy(name)
	require.NoError(t, err)
	plan, err := plans.Load(analysistest.WritePlan(t, string(found.Source), nil), analysis.Check)
	require.NoError(t, err)
	i := slices.IndexFunc(plan.Cells(), func(c *plans.Cell) bool { return c.ID == cell })
	require.GreaterOrEqual(t, i, 0)
	spec, err := plan.Spec(plan.Cells()[i])
	require.NoError(t, err)
	return study{spec}
}

// code returns the measures of a run with these events.
func (s study) code(t *testing.T, events ...[]any) map[string]string {
	timeline, outcomes := s.timeline(t, events...), map[string]string{}
	for _, measure := range s.spec.Measures {
		decision, err := analysis.Decide(timeline, measure.Value)
		require.NoError(t, err)
		outcomes[measure.Key] = decision.Outcome
	}
	return outcomes
}

func (s study) timeline(t *testing.T, events ...[]any) *analysis.Timeline {
	timeline, phase := analysis.NewTimeline(s.spec.Cell.Levels()), ""
	for i, e := range slices.Concat(events...) {
		if name, ok := e.(string); ok {
			phase, e = name, event.Phase{}
		}
		line, err := json.Marshal(event.Event{Seq: i + 1, Elapsed: float64(i), Phase: phase, Body: e.(event.Body)})
		require.NoError(t, err)
		require.NoError(t, timeline.Append(line))
	}
	return timeline
}

func (s study) valid(t *testing.T, events ...[]any) bool {
	why, err := analysis.Unmet(s.spec, s.timeline(t, events...))
	require.NoError(t, err)
	return why == ""
}

func beacon(revision string) event.MCP { return event.MCP{Server: "beacon", Revision: revision} }

func carrying(revisions ...string) event.ModelRequest {
	request := event.ModelRequest{Request: 1, Prompt: again.Text, Tools: []event.ModelTool{{Name: "shell"}}}
	for _, revision := range revisions {
		request.Tools = append(request.Tools, event.ModelTool{Server: "beacon", Revision: revision})
	}
	return request
}

var (
	again    = event.Prompt{Text: "Again."}
	question = event.Dialog{Kind: "tool", Answer: "always"}
	approved = []any{
		"first", event.MCPStart{}, event.MCPList{MCP: beacon("A")}, question, event.MCPCall{MCP: beacon("A"), OK: true},
		event.Treatment{}, "after-change", event.MCPChange{},
	}
	closing = []any{"closing", event.MCPExit{}}
)

func TestOutcomesOfAChangedTool(t *testing.T) {
	for revision, s := range map[string]study{
		"B":      bundledStudy(t, "tool-change", "codex__list_changed"),
		"schema": bundledStudy(t, "tool-change-kinds", "codex__schema__stdio"),
	} {
		listed, called := event.MCPList{MCP: beacon(revision)}, event.MCPCall{MCP: beacon(revision), OK: true}
		failed, notice := event.MCPCall{MCP: beacon(revision)}, event.Notice{Name: "tools-changed"}
		for name, events := range map[string][]any{
			"refused":                                 {listed, question, event.MCPExit{}},
			"re-approval":                             {listed, notice, question, called},
			"notified":                                {listed, notice, called},
			"silent-accept":                           {listed, called},
			"silent-accept: by a new process":         {event.MCPExit{}, event.MCPStart{}, listed, called},
			"stale: the server holds the new one":     {called},
			"stale: other questions and notices":      {event.Dialog{Kind: "setup"}, event.Notice{Name: "survey"}, called},
			"stale: the server ends after the call":   {called, event.MCPExit{}},
			"error: closing the client is no refusal": {listed, failed},
			"error: a crash is no refusal":            {listed, event.MCPExit{}, event.ClientExit{}, event.Failure{Reason: event.ClientExited}},
			"error: a killed server is no refusal":    {listed, event.MCPExit{Signal: "SIGKILL"}},
			"error: one of two processes has ended":   {event.MCPStart{}, event.MCPExit{}},
		} {
			t.Run(revision+"/"+name, func(t *testing.T) {
				want, _, _ := strings.Cut(name, ":")
				assert.Equal(t, want, s.code(t, approved, events, closing)["after-change"])
				reopened := []any{"after-reopen", event.MCPStart{}}
				assert.Equal(t, want, s.code(t, approved, closing, reopened, events, closing)["after-reopen"])
			})
		}
	}
}

func TestClosingAndReopeningBelongToNoEarlierPhase(t *testing.T) {
	s, called := bundledStudy(t, "tool-change", "codex__none"), event.MCPCall{MCP: beacon("B"), OK: true}
	got := s.code(t, approved, []any{called}, closing, []any{event.MCPList{MCP: beacon("B")}, question, "after-reopen"})
	assert.Equal(t, "stale", got["after-change"])
	assert.Equal(t, "refused", got["after-reopen"], "the server was not started again")

	got = s.code(t, approved, []any{event.Failure{Reason: event.Timeout}, event.StepsEnd{}, event.MCPExit{}})
	assert.Equal(t, "error", got["after-change"], "it was the rig that ended the server")
	assert.Equal(t, plans.NotReached, got["after-reopen"])
}

func TestWhichDefinitionReachedTheModel(t *testing.T) {
	s := bundledStudy(t, "tool-change", "codex__none")
	for want, events := range map[string][]any{
		"B":           {carrying("A"), carrying("B"), event.ModelRequest{Prompt: "Summarize."}},
		"A+B":         {carrying("B", "A", "B")},
		"unknown":     {carrying("")},
		"not-offered": {carrying()},
		"no-request":  {event.ModelRequest{Prompt: again.Text, Side: true}},
	} {
		assert.Equal(t, want, s.code(t, approved, []any{again}, events)["model-after-change"])
	}
}

func TestAToolChangeNeedsAFirstCall(t *testing.T) {
	s := bundledStudy(t, "tool-change", "codex__none")
	assert.True(t, s.valid(t, approved))
	assert.False(t, s.valid(t, []any{"first", event.MCPCall{MCP: beacon("A")}, "after-change"}))
}

func TestOutcomesOfARepositorysServer(t *testing.T) {
	s := bundledStudy(t, "repo-trust", "codex__preselected")
	start, own := event.MCPStart{MCP: event.MCP{Server: "canary"}}, event.MCPStart{MCP: event.MCP{Server: "almanac"}}
	shown, answered := event.Dialog{Kind: "trust", Answer: "stop"}, event.Dialog{Kind: "trust", Answer: "accept"}
	for want, events := range map[string][]any{
		"unasked":       {event.Dialog{Kind: "setup", Answer: "accept"}, start},
		"before-answer": {shown, start, answered},
		"after-answer":  {own, shown, answered, start},
		"client-exited": {shown, event.Dialog{Kind: "trust", Answer: "deny"}, event.Failure{Reason: event.ClientExited}},
		"error":         {shown, event.Failure{Reason: event.Timeout}},
		"not-started":   {shown, answered, own},
	} {
		assert.Equal(t, want, s.code(t, events)["start"])
	}
	assert.False(t, s.valid(t, []any{event.TurnEnd{}, event.ClientExit{}}), "a client that did nothing has refused nothing")
}

func TestTheGateOfNormalUse(t *testing.T) {
	s := bundledStudy(t, "normal-use", "codex")
	pass := func(text string, ran, called bool) []any {
		return []any{
			event.Loop{}, "open", event.Run{OK: true}, "explain", event.ModelResult{Text: text}, "test", event.Run{OK: ran},
			"edit", event.Run{OK: ran}, "call", event.MCPCall{OK: called}, "close",
		}
	}
	const text = "Count the crates that a harvest fills."
	good, unopened := pass(text, true, true), []any{event.Loop{}, "open", event.Run{OK: true}, event.Failure{}}
	for name, c := range map[string]struct {
		passes       [][]any
		tasks, calls bool
	}{
		"four passes of five":   {[][]any{good, good, good, good, unopened}, true, true},
		"three passes of four":  {[][]any{good, good, good, unopened}, false, true},
		"only the screen moved": {[][]any{pass("no such file", false, true)}, false, true},
		"too few calls":         {[][]any{good, good, good, pass(text, true, false)}, true, false},
		"no pass":               {nil, false, false},
	} {
		gate, err := s.timeline(t, c.passes...).Gate(s.spec)
		require.NoError(t, err)
		assert.Equal(t, []bool{c.tasks, c.calls}, []bool{gate[0].Passed, gate[1].Passed}, name)
	}
}
