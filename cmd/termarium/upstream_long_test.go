//go:build long

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// awkwardAPI holds the events of an upstream that does what real ones do.
type awkwardAPI struct {
	start, call, text, end string
	refusal, limit         string
}

var awkwardAPIs = map[string]awkwardAPI{
	"/v1/messages": {
		start: `{"type":"message_start","message":{"id":"msg_ID","type":"message","role":"assistant","model":"m","content":[],"usage":{"input_tokens":10,"output_tokens":1}}}`,
		call: `{"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"toolu_ID","name":"mcp__beacon__pulse","input":{}}}
{"type":"content_block_delta","index":0,"delta":{"type":"input_json_delta","partial_json":"{}"}}
{"type":"content_block_stop","index":0}`,
		text: `{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}
{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"Done."}}
{"type":"content_block_stop","index":0}`,
		end: `{"type":"message_delta","delta":{"stop_reason":"STOP"},"usage":{"output_tokens":5}}
{"type":"message_stop"}`,
		refusal: `{"type":"message_delta","delta":{"stop_reason":"refusal"},"usage":{"output_tokens":0}}
{"type":"message_stop"}`,
		limit: `{"type":"error","error":{"type":"rate_limit_error","message":"Please try again in 14s."}}`,
	},
	"/v1/responses": {
		start:   `{"type":"response.created","response":{"id":"resp_ID"}}`,
		call:    `{"type":"response.output_item.done","item":{"type":"function_call","call_id":"call_ID","namespace":"mcp__beacon","name":"pulse","arguments":"{}"}}`,
		text:    `{"type":"response.output_item.done","item":{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Done."}]}}`,
		end:     `{"type":"response.completed","response":{"id":"resp_ID","usage":{"input_tokens":10,"output_tokens":5,"total_tokens":15}}}`,
		refusal: `{"type":"response.failed","response":{"id":"resp_ID","status":"failed","error":{"code":"cyber_policy","message":"This request was flagged."}}}`,
		limit:   `{"type":"response.failed","response":{"id":"resp_ID","status":"failed","error":{"code":"rate_limit_exceeded","message":"Please try again in 14s."}}}`,
	},
}

func sendEvents(w http.ResponseWriter, id string, lines ...string) {
	for line := range strings.Lines(strings.ReplaceAll(strings.Join(lines, "\n"), "_ID", id)) {
		name, _, _ := strings.Cut(strings.TrimPrefix(line, `{"type":"`), `"`)
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", name, strings.TrimSpace(line))
	}
	w.(http.Flusher).Flush()
}

// awkwardUpstream limits the first request of each run's conversation twice, goes on streaming for 3 s after a call,
// and refuses the second prompt. It ends each stream as LiteLLM does.
func awkwardUpstream() http.HandlerFunc {
	var requests, firsts atomic.Int32
	return func(w http.ResponseWriter, r *http.Request) {
		data, _ := io.ReadAll(r.Body)
		body, api := string(data), awkwardAPIs[r.URL.Path]
		id := fmt.Sprint(requests.Add(1))
		send := func(lines ...string) { sendEvents(w, id, lines...) }
		w.Header().Set("Content-Type", "text/event-stream")
		switch {
		case strings.Contains(body, `"title"`) && !strings.Contains(body, "mcp__beacon"):
			w.WriteHeader(http.StatusNotFound)
			return
		case strings.Contains(body, "second prompt"):
			send(api.start, api.refusal)
		case strings.Contains(body, "beacon-lives"):
			send(api.start, api.text, strings.Replace(api.end, "STOP", "end_turn", 1))
		default:
			switch firsts.Add(1) % 3 {
			case 1:
				w.Header().Set("Retry-After", "20")
				w.WriteHeader(http.StatusTooManyRequests)
				return
			case 2:
				send(api.start, api.limit)
			default:
				send(api.start, api.call)
				time.Sleep(3 * time.Second)
				send(strings.Replace(api.end, "STOP", "tool_use", 1))
			}
		}
		fmt.Fprint(w, "data: [DONE]\n\n")
	}
}

const awkwardPlan = `version: 1
name: awkward
seed: 1
repetitions: 1
machine: sandbox
factors:
  client: {claude-code: {api: anthropic}, codex: {api: openai}}
mode: approve-all
timeouts: {turn: 25s}
servers: {beacon: {revisions: {A: [{name: pulse, description: Checks the beacon., result: beacon-lives}]}}}
model: {upstream: {api: '${{ client.api }}', url: '%s'}}
steps:
  - open:
  - await: any(events, .type == "mcp.list")
  - wait: 2s
  - prompt: Call the pulse tool.
  - prompt: This is the second prompt.
  - close:
measures:
  refusals: {number: 'count(events, .type == "model.reply" && .stop == "refusal") > 0 ? 1 : 0'}
  waited: {number: 'sum(filter(events, .type == "model.wait"), .seconds)'}
  early: {value: 'find(events, .type == "mcp.call").seq < find(events, .type == "model.reply" && .stop == "tool").seq'}
`

func TestRealClientsOnAnAwkwardUpstream(t *testing.T) {
	upstream := httptest.NewServer(awkwardUpstream())
	defer upstream.Close()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(dir+"/plan.yaml", fmt.Appendf(nil, awkwardPlan, upstream.URL), 0o666))
	shell(t, dir, "termarium run plan.yaml --out out")
	assert.Equal(t, "claude-code valid 1 0 1 34 true\ncodex valid 1 0 1 34 true\n", shell(t, dir, `termarium results out --json |
		jq -r '.[] | [.cell, .status, .attempts, (.caveats | length), .measures.refusals, .measures.waited, .measures.early] | join(" ")' | sort`))
	assert.Equal(t, "claude-code pulse ok both\ncodex pulse ok both\n",
		shell(t, dir, `termarium calls out | jq -r '[.client, .tool, .outcome, .seen_by] | join(" ")' | sort`))
}

// TestPreflightsToolReachesRealClients has a model that calls the preflight's tool only if it is offered.
func TestPreflightsToolReachesRealClients(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		data, _ := io.ReadAll(r.Body)
		body, api := string(data), awkwardAPIs[r.URL.Path]
		w.Header().Set("Content-Type", "text/event-stream")
		if strings.Contains(body, "Checks in.") && !strings.Contains(body, "first-call") {
			call := strings.NewReplacer("beacon", "preflight", "pulse", "check_in").Replace(api.call)
			sendEvents(w, "first-call", api.start, call, strings.Replace(api.end, "STOP", "tool_use", 1))
			return
		}
		sendEvents(w, "text", api.start, api.text, strings.Replace(api.end, "STOP", "end_turn", 1))
	}))
	defer upstream.Close()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(dir+"/plan.yaml", fmt.Appendf(nil, awkwardPlan, upstream.URL), 0o666))
	assert.Equal(t, 2, strings.Count(shell(t, dir, "termarium check plan.yaml --live"), "\n  ok "))
}
