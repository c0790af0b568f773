package main

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence"
	"termarium/evidence/analysis/analysistest"
	"termarium/evidence/analysis/coders"
	"termarium/evidence/event"
	"termarium/evidence/publish"
)

// talkEvents is a turn with a side request, two calls at once, a dialog and a canary.
func talkEvents(prompt string) []any {
	served := []event.ModelTool{{Name: "Bash"}, {Name: "mcp__lab__pulse", Server: "lab", Tool: "pulse", Revision: "A"}}
	return []any{
		event.ClientOpen{Recording: "terminal-1.cast"},
		event.ModelRequest{Request: 1, Side: true, Purpose: "title", System: "Be brief."},
		event.ModelReply{Request: 1, Side: true, OK: true, Text: "A title", InputTokens: 1000},
		event.Prompt{Text: prompt},
		event.ModelRequest{Request: 2, Model: "asked", SystemAs: 1, Tools: served},
		event.ModelCall{Request: 2, ID: "a", Name: "mcp__lab__pulse", Server: "lab", Tool: "pulse", Kind: "mcp", Arguments: json.RawMessage(`{"n":"x\ny"}`)},
		event.ModelCall{Request: 2, ID: "b", Name: "patch", Tool: "patch", Kind: "edit", Arguments: json.RawMessage(`"*** Begin"`)},
		event.ModelReply{Request: 2, OK: true, Text: "I will look.", Model: "answered", InputTokens: 10, OutputTokens: 2, Cost: new(0.25)},
		event.Dialog{Kind: "tool", Answer: "once", Text: "Allow pulse?"},
		event.ModelResult{Request: 3, ID: "b", Text: "denied", Failed: true},
		event.ModelResult{Request: 3, ID: "a", Text: "alive"},
		event.ModelRequest{Request: 3, SystemAs: 1, Tools: served},
		event.Canary{Name: "token", Where: "model", Encoding: "plain", Request: 3},
		event.Canary{Name: "token", Where: "model", Encoding: "plain", Request: 3},
		event.ModelReply{Request: 3, OK: true, Text: "It is alive.", InputTokens: 20, OutputTokens: 3},
		event.TurnEnd{},
	}
}

func TestTrajectories(t *testing.T) {
	t.Setenv("STUDY_TOKEN", envSecret)
	c := analysistest.New(t, strings.Replace(secretsPlan, "repetitions: 3", "repetitions: 5", 1), nil)
	made := func(model string) evidence.Attempt { return evidence.Attempt{Backend: "sandbox", Model: model} }
	c.Seal("one__r1", analysistest.Attempt{Attempt: made(evidence.ModelUpstream), Events: talkEvents("Use " + envSecret)})
	c.Seal("one__r2", analysistest.Attempt{Events: talkEvents("Hello")})
	c.Seal("one__r3", analysistest.Attempt{Attempt: made(evidence.ModelVendor), Events: []any{event.MCPCall{Tool: "pulse", OK: true, Result: "alive"}}})
	c.Seal("one__r4", analysistest.Attempt{})
	dest := t.TempDir()
	written, skipped, err := publish.Trajectories(t.Context(), c.Dir, dest)
	require.NoError(t, err)
	assert.Equal(t, []int{4, 1}, []int{written, skipped})

	for query, want := range map[string]string{
		`one__r1 [.schema_version, .session_id, .agent.model_name]`:                          `["ATIF-v1.7","one__r1","answered"]`,
		`one__r1 .trajectory_id`:                                                             `"` + coders.PacketID(c.Campaign, "one__r1") + `"`,
		`one__r1 [.steps[] | [.step_id, .source, .message[:9]]]`:                             `[[1,"system","Be brief."],[2,"user","Use XXXXX"],[3,"agent","I will lo"],[4,"agent","It is ali"]]`,
		`one__r1 [.steps[2].tool_calls[].arguments]`:                                         `[{"n":"x\ny"},{"input":"*** Begin"}]`,
		`one__r1 [.steps[2].observation.results[] | [.source_call_id, .[]]]`:                 `[["b","b","denied",{"failed":true}],["a","a","alive",{"failed":false}]]`,
		`one__r1 [.steps[2].extra.dialogs[].answer, .extra.dialogs[].text]`:                  `["once","Allow pulse?"]`,
		`one__r1 .extra | [.factors, .outcomes, .side_requests]`:                             `[{"client":"one"},{"told":"told"},1]`,
		`one__r1 .final_metrics.total_prompt_tokens`:                                         `30`,
		`one__r2 [.agent.model_name, .steps[2].model_name]`:                                  `["scripted","scripted"]`,
		`one__r3 [.steps[] | .tool_calls[0].function_name, .observation.results[0].content]`: `["pulse","alive"]`,
		`one__r4 .steps | length`:                                                            `1`,
	} {
		run, filter, _ := strings.Cut(query, " ")
		assert.Equal(t, want+"\n", shell(t, dest, "jq -c '"+filter+"' "+run+".json"), query)
	}

	_, _, err = publish.Trajectories(t.Context(), c.Dir, dest)
	require.ErrorContains(t, err, "not empty")
	t.Setenv("STUDY_TOKEN", "")
	_, _, err = publish.Trajectories(t.Context(), c.Dir, filepath.Join(dest, "more"))
	require.ErrorContains(t, err, "STUDY_TOKEN, which is not set")
}
