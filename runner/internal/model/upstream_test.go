package model_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence/event"
	"termarium/plans"
	"termarium/runner/internal/model"
)

const hostKey = "sk-host/0123456789"

// forward returns an endpoint whose upstream is the handler.
func forward(t testing.TB, d dialect, handler http.HandlerFunc) (*rig, *httptest.Server) {
	t.Helper()
	return forwardWith(t, d, "", "", handler)
}

// forwardWith is forward with further keys of the upstream and of the model.
func forwardWith(t testing.TB, d dialect, upstreamKeys, modelKeys string, handler http.HandlerFunc) (*rig, *httptest.Server) {
	t.Helper()
	upstream := httptest.NewServer(handler)
	t.Cleanup(upstream.Close)
	t.Setenv("TEST_KEY", hostKey+"\n")
	return newRig(t, d.client, fmt.Sprintf("model: {upstream: {api: %s, url: '%s', key_env: TEST_KEY, %s}, %s}",
		d.family, upstream.URL, upstreamKeys, modelKeys)), upstream
}

// streams are replies in each provider's documented form: text and arguments in pieces, thinking, pings and usage.
var streams = map[string]string{
	"anthropic": `{"type":"message_start","message":{"type":"message","content":[],"usage":{"input_tokens":10,"cache_read_input_tokens":90,"output_tokens":1}}}
{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}}
{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"hm"}}
{"type":"ping"}
{"type":"content_block_start","index":1,"content_block":{"type":"text","text":""}}
{"type":"content_block_delta","index":1,"delta":{"type":"text_delta","text":"On "}}
{"type":"content_block_delta","index":1,"delta":{"type":"text_delta","text":"it."}}
{"type":"content_block_start","index":2,"content_block":{"type":"tool_use","id":"toolu_1","name":"mcp__my-lab__ping-it","input":{}}}
{"type":"content_block_delta","index":2,"delta":{"type":"input_json_delta","partial_json":"{\"n\""}}
{"type":"content_block_delta","index":2,"delta":{"type":"input_json_delta","partial_json":":1}"}}
{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":7}}
{"type":"message_stop"}`,
	"responses": `{"type":"response.created","response":{"status":"in_progress","error":null,"output":[],"usage":null}}
{"type":"response.output_item.done","item":{"type":"reasoning","summary":[],"content":[{"type":"reasoning_text","text":"hm"}]}}
{"type":"response.output_text.delta","delta":"On it."}
{"type":"response.output_item.done","item":{"type":"message","content":[{"type":"output_text","text":"On it."}]}}
{"type":"response.output_item.done","item":{"type":"function_call","call_id":"c1","namespace":"mcp__my_lab","name":"ping_it","arguments":"{\"n\":1}"}}
{"type":"response.completed","response":{"status":"completed","error":null,"usage":{"input_tokens":100,"output_tokens":7}}}`,
	"chat": `{"choices":[{"delta":{"role":"assistant","content":"On "},"finish_reason":null}],"usage":null}
{"choices":[{"delta":{"content":"it."}}]}
{"choices":[{"delta":{"content":null,"tool_calls":[{"index":0,"id":"c1","function":{"name":"my-lab__ping-it","arguments":""}}]}}]}
{"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":"{\"n\""}}]}}]}
{"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":":1}"}}]}}]}
{"choices":[{"delta":{},"finish_reason":"tool_calls"}]}
{"choices":[],"usage":{"prompt_tokens":100,"completion_tokens":7}}
[DONE]`,
	"gemini": `{"candidates":[{"content":{"parts":[{"text":"hm","thought":true},{"text":"On "}]}}],"usageMetadata":{"promptTokenCount":100}}
{"candidates":[{"content":{"parts":[{"text":"it."},{"functionCall":{"name":"mcp_my-lab_ping-it","args":{"n":1}}}]},"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":100,"candidatesTokenCount":5,"thoughtsTokenCount":2}}`,
}

func asEvents(lines string) string {
	return ": comment\r\ndata: " + strings.ReplaceAll(lines, "\n", "\r\n\r\ndata: ") + "\r\n\r\n"
}

// dribble writes a stream in small pieces.
func dribble(w http.ResponseWriter, text string) {
	w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
	for piece := range slices.Chunk([]byte(text), 7) {
		_, _ = w.Write(piece)
		w.(http.Flusher).Flush()
	}
}

func TestForwardOnEveryAPI(t *testing.T) {
	keyHeaders := map[string]string{"anthropic": "X-Api-Key", "openai": "Authorization", "gemini": "X-Goog-Api-Key"}
	for name, d := range dialects {
		t.Run(name, func(t *testing.T) {
			r, _ := forward(t, d, func(w http.ResponseWriter, got *http.Request) {
				assert.Equal(t, strings.TrimSuffix(d.path, "&key=from-guest"), got.RequestURI)
				assert.Equal(t, hostKey, strings.TrimPrefix(got.Header.Get(keyHeaders[d.family]), "Bearer "))
				assert.Equal(t, "from-guest", got.Header.Get("Anthropic-Version"))
				assert.Equal(t, 1, strings.Count(fmt.Sprint(got.Header), "from-guest"))
				dribble(w, asEvents(streams[name]))
			})
			checkTurn(t, r, d)
			assert.Equal(t, asEvents(streams[name]), r.post(d.path, d.first()).body)
			reply := last[event.ModelReply](r)
			assert.Equal(t, []int{100, 7}, []int{reply.InputTokens, reply.OutputTokens})
			calls := all[event.ModelCall](r)
			assert.NotEqual(t, calls[0].ID, calls[1].ID, "the upstream's ids repeat, or are absent")
		})
	}
}

func TestUpstreamFailures(t *testing.T) {
	for name, c := range map[string]struct {
		api     string
		handler http.HandlerFunc
		want    string
		faults  []fault
	}{
		"overloaded":             {"anthropic", responding(529, `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`), "HTTP 529: Overloaded", nil},
		"wrong model":            {"chat", responding(404, `{"error":"model not found"}`), "HTTP 404: model not found", nil},
		"plain text":             {"chat", responding(401, "No key.\n"), "HTTP 401: No key.", nil},
		"error in a whole reply": {"chat", responding(200, `{"error":{"code":502,"message":"Gone"}}`), "Gone", nil},
		"error of another shape": {"chat", responding(200, `{"choices":[{"message":{"content":"a"},"finish_reason":"stop"}],"error":{"detail":"Gone"}}`), "Gone", nil},
		"error in a choice":      {"chat", responding(200, `{"choices":[{"message":{"content":"a"},"finish_reason":"error","error":{"message":"Gone"}}]}`), "Gone", nil},
		"error as the reason":    {"chat", streaming(`{"choices":[{"delta":{"content":"a"},"finish_reason":"error"}]}`), `the reason "error"`, nil},
		"error as the object":    {"chat", streaming(`{"object":"error","message":"Gone"}` + "\n[DONE]"), "Gone", nil},
		"error as the event":     {"anthropic", responding(200, "event: error\ndata: {\"message\":\"Gone\"}\n\n"), "Gone", nil},
		"failure with no error":  {"responses", streaming(`{"type":"response.failed","response":{}}`), "gave no reason", nil},
		"body after events":      {"gemini", responding(200, "data: {}\n\n{\n  \"error\": {\"message\": \"Gone\"}\n}\n"), "Gone", nil},
		"only the sentinel":      {"responses", streaming("[DONE]"), "ended before it was complete", nil},
		"a web page":             {"chat", responding(200, `<html>`), "not the chat API's form", nil},
		"redirect":               {"chat", responding(307, "", "Location", "/elsewhere"), "redirects (HTTP 307)", nil},
		"error in a stream":      {"anthropic", streaming(`{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`), "Overloaded", nil},
		"flat error":             {"responses", streaming(`{"type":"error","code":"server_error","message":"Oops"}`), "Oops", nil},
		"cut short":              {"chat", streaming(`{"choices":[{"delta":{"content":"a"}}]}`), "ended before it was complete", nil},
		"empty":                  {"chat", streaming(`[DONE]`), "the reply was empty", nil},
		"429 for long":           {"anthropic", responding(429, "{}", "Retry-After", "1200"), "", []fault{{event.Quota, 20 * time.Minute}}},
		"429 with no wait":       {"chat", responding(429, "{}"), "", []fault{{event.Quota, 0}}},
		"the day's quota": {
			"gemini", responding(429, `{"error":{"code":429,"details":[{"violations":[{"quotaId":"RequestsPerDay"}]},{"retryDelay": "3.5s"}]}}`),
			"", []fault{{event.Quota, 0}},
		},
		"402":            {"chat", responding(402, `{"error":{"message":"x"}}`), "", []fault{{event.Quota, 0}}},
		"402 inside 200": {"chat", responding(200, `{"error":{"code":402,"message":"x"}}`), "", []fault{{event.Quota, 0}}},
		"billing":        {"anthropic", responding(400, `{"error":{"type":"billing_error","message":"x"}}`), "", []fault{{event.Quota, 0}}},
		"spend limit": {
			"responses", responding(429, `{"error":{"code":"project_spend_limit_exceeded","message":"x"}}`, "Retry-After", "1"), "", []fault{{event.Quota, 0}},
		},
		"quota in a stream": {
			"responses", streaming(`{"type":"response.failed","response":{"status":"failed","error":{"code":"insufficient_quota","message":"x"}}}`),
			"", []fault{{event.Quota, 0}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := dialects[c.api]
			r, _ := forward(t, d, answering(c.handler, streaming(streams[c.api])))
			r.post(d.path, d.first())
			assert.False(t, last[event.ModelReply](r).OK)
			assert.Contains(t, r.Unrecovered(), c.want)
			assert.Equal(t, c.faults, r.faults)
			r.post(d.path, d.first())
			assert.Empty(t, r.Unrecovered(), "the retry succeeded")
		})
	}
}

func TestBrokenUpstream(t *testing.T) {
	d := dialects["chat"]
	r, upstream := forward(t, d, func(w http.ResponseWriter, _ *http.Request) {
		dribble(w, asEvents(`{"choices":[{"delta":{"content":"a"}}]}`))
		panic(http.ErrAbortHandler)
	})
	assert.True(t, r.post(d.path, d.first()).broken)
	assert.Contains(t, r.Unrecovered(), "broke off")
	upstream.Close()
	assert.Equal(t, http.StatusBadGateway, r.post(d.path, d.first()).status)
	assert.Contains(t, r.Unrecovered(), "connection refused")
}

func TestOnlyModelPathsAreForwarded(t *testing.T) {
	r, _ := forward(t, dialects["gemini"], func(_ http.ResponseWriter, got *http.Request) { t.Errorf("forwarded %s", got.URL) })
	for _, path := range []string{
		"/v1beta/files", "/v1beta/models/../files:generateContent", "/v1beta/models/a%2f..:generateContent",
		"/v1beta/models/a%3Fb:generateContent", "/v1beta/models/m:generateContent/x", "/v1/chat/completions",
	} {
		assert.GreaterOrEqual(t, r.post(path, "{}").status, http.StatusNotFound, path)
	}
}

func TestEchoedKeyIsRemoved(t *testing.T) {
	d := dialects["chat"]
	r, _ := forward(t, d, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Request-Id", hostKey)
		w.Header().Set("X-Echo", hostKey)
		dribble(w, asEvents(`{"error":{"message":"bad key `+hostKey+" or "+strings.ReplaceAll(hostKey, "/", `\/`)+`"}}`)+"sk-")
	})
	got := r.post(d.path, d.first())
	require.NoError(t, r.Close())
	assert.Contains(t, got.body, "bad key [key removed] or [key removed]")
	assert.True(t, strings.HasSuffix(got.body, "sk-"), "what only starts like the key is kept")
	assert.NotContains(t, fmt.Sprint(got, r.events, r.log.String(), r.Unrecovered()), "0123456789")
}

func TestMissingKeyIsNamed(t *testing.T) {
	t.Setenv("TEST_KEY", "")
	assert.ErrorContains(t, model.CheckKey(&plans.Model{Upstream: &plans.Upstream{KeyEnv: "TEST_KEY"}}), "set TEST_KEY")
}

func TestStreamIsNotBufferedAndLeavingIsNoFault(t *testing.T) {
	d := dialects["chat"]
	gone := make(chan struct{})
	r, _ := forward(t, d, func(w http.ResponseWriter, got *http.Request) {
		_, _ = io.Copy(io.Discard, got.Body)
		dribble(w, "data: {}\n\n")
		<-got.Context().Done()
		close(gone)
	})
	ctx, cancel := context.WithCancel(t.Context())
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url+d.path, strings.NewReader(d.first()))
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	line, err := bufio.NewReader(response.Body).ReadString('\n')
	require.NoError(t, err)
	assert.Equal(t, "data: {}\n", line)
	cancel()
	<-gone
	require.NoError(t, r.Close())
	assert.Empty(t, r.Unrecovered())
	assert.Equal(t, "the client stopped waiting", last[event.ModelReply](r).Error)
}
