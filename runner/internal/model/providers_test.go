package model_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence/event"
	"termarium/runner/internal/model"
)

// answering returns an upstream that gives these answers in turn, and the last one from then on.
func answering(handlers ...http.HandlerFunc) http.HandlerFunc {
	var requests atomic.Int32
	return func(w http.ResponseWriter, got *http.Request) {
		handlers[min(int(requests.Add(1)), len(handlers))-1](w, got)
	}
}

func streaming(lines string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { dribble(w, asEvents(lines)) }
}

func responding(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if len(header) > 0 {
			w.Header().Set(header[0], header[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func TestStreamsAsGatewaysSendThem(t *testing.T) {
	for name, d := range dialects {
		text := asEvents(streams[name])
		for variant, body := range map[string]string{
			"sentinel": text + "data: [DONE]\n\n", "no empty lines": strings.ReplaceAll(text, "\r\n\r\n", "\n"), "no last line end": strings.TrimSpace(text),
		} {
			for _, contentType := range [][]string{nil, {"application/json"}} {
				t.Run(name+"/"+variant, func(t *testing.T) {
					r, _ := forward(t, d, func(w http.ResponseWriter, _ *http.Request) {
						w.Header()["Content-Type"] = contentType
						_, _ = io.WriteString(w, body)
					})
					checkTurn(t, r, d)
					got := r.post(d.path, d.first())
					assert.Equal(t, body, got.body)
					assert.Equal(t, contentType, got.header["Content-Type"])
					assert.Equal(t, "tool", last[event.ModelReply](r).Stop)
				})
			}
		}
	}
}

func TestParallelCallsStayApart(t *testing.T) {
	for name, pieces := range map[string][]string{
		"one index":  {`"index":0,"id":"a","function":{"name":"erase","arguments":"{\"n\":1}"}`, `"index":0,"id":"b","function":{"name":"look","arguments":"{\"n\":2}"}`},
		"and no ids": {`"index":0,"function":{"name":"erase","arguments":"{\"n\":1}"}`, `"index":0,"function":{"name":"look","arguments":"{\"n\":2}"}`},
		"no index":   {`"id":"a","function":{"name":"erase","arguments":"{\"n\""}`, `"function":{"arguments":":1}"}`, `"id":"b","function":{"name":"look","arguments":"{\"n\":2}"}`},
		"names repeated": {
			`"index":0,"id":"a","function":{"name":"erase","arguments":"{\"n\""}`, `"index":0,"id":"a","function":{"name":"erase","arguments":":1}"}`,
			`"index":1,"id":"b","function":{"name":"look","arguments":"{\"n\":2}"}`, `"index":1,"id":"b","function":{"name":"look","arguments":""}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := dialects["chat"]
			r, _ := forward(t, d, streaming(`{"choices":[{"delta":{"tool_calls":[{`+strings.Join(pieces, "}]}}]}\n"+`{"choices":[{"delta":{"tool_calls":[{`)+"}]}}]}\n[DONE]"))
			r.post(d.path, d.first())
			var calls []string
			for _, call := range all[event.ModelCall](r) {
				calls = append(calls, call.Name+string(call.Arguments))
			}
			assert.Equal(t, []string{`erase{"n":1}`, `look{"n":2}`}, calls)
		})
	}
}

func TestCallIsRecordedBeforeItsBytesPass(t *testing.T) {
	lastOfCall := map[string]string{"anthropic": "content_block_stop", "responses": "function_call", "chat": `:1}`, "gemini": "functionCall"}
	for name, d := range dialects {
		t.Run(name, func(t *testing.T) {
			text := strings.Replace(streams[name], `{"type":"message_delta"`, `{"type":"content_block_stop","index":2}`+"\n"+`{"type":"message_delta"`, 1)
			text = strings.Replace(text, `,"finishReason":"STOP"`, "", 1)
			end := strings.Index(text, lastOfCall[name])
			line, _, _ := strings.Cut(text[end:], "\n")
			r, _ := forward(t, d, func(w http.ResponseWriter, got *http.Request) {
				_, _ = io.Copy(io.Discard, got.Body)
				dribble(w, asEvents(text[:end]+line))
				<-got.Context().Done()
			})
			response, err := http.Post(r.url+d.path, "application/json", strings.NewReader(d.first()))
			require.NoError(t, err)
			defer response.Body.Close()
			for lines := bufio.NewScanner(response.Body); !strings.Contains(lines.Text(), lastOfCall[name]); {
				require.True(t, lines.Scan())
			}
			assert.JSONEq(t, `{"n":1}`, string(last[event.ModelCall](r).Arguments))
		})
	}
}

func TestStopReasons(t *testing.T) {
	for name, c := range map[string]struct {
		api     string
		handler http.HandlerFunc
		stop    string
	}{
		"stop reason":    {"anthropic", streaming(`{"type":"message_delta","delta":{"stop_reason":"refusal"}}` + "\n" + `{"type":"message_stop"}`), "refusal"},
		"refusal part":   {"responses", responding(200, `{"status":"completed","output":[{"type":"message","content":[{"type":"refusal","refusal":"No."}]}]}`), "refusal"},
		"policy":         {"responses", streaming(`{"type":"response.failed","response":{"error":{"code":"cyber_policy","message":"Flagged."}}}`), "refusal"},
		"invalid prompt": {"responses", responding(400, `{"error":{"code":"invalid_prompt","message":"Flagged."}}`), "refusal"},
		"refusal field":  {"chat", streaming(`{"choices":[{"delta":{"refusal":"No."},"finish_reason":"stop"}]}`), "refusal"},
		"blocked prompt": {"gemini", streaming(`{"promptFeedback":{"blockReason":"SAFETY"}}`), "refusal"},
		"only reasoning": {"chat", streaming(`{"choices":[{"delta":{"reasoning_content":"hm"},"finish_reason":"length"}]}`), "length"},
		"end":            {"responses", streaming(`{"type":"response.completed","response":{"output":[{"type":"message","content":"Hi"}]}}`), "end"},
	} {
		t.Run(name, func(t *testing.T) {
			d := dialects[c.api]
			r, _ := forward(t, d, c.handler)
			r.post(d.path, d.first())
			reply := last[event.ModelReply](r)
			assert.Equal(t, []any{c.stop, true, ""}, []any{reply.Stop, reply.OK, r.Unrecovered()})
			assert.Equal(t, c.stop == "refusal", r.Refused())
		})
	}
}

func TestRateLimitIsWaitedOut(t *testing.T) {
	opening := func(api string) string {
		first, _, _ := strings.Cut(streams[api], "\n")
		return first + "\n"
	}
	for name, c := range map[string]struct {
		api     string
		limit   http.HandlerFunc
		seconds float64
	}{
		"Retry-After":    {"anthropic", responding(429, "{}", "Retry-After", "0"), 0.1},
		"retry-after-ms": {"chat", responding(429, "{}", "retry-after-ms", "120"), 0.12},
		"retryDelay":     {"gemini", responding(429, `{"error":{"code":429,"details":[{"retryDelay": "0.13s"}]}}`), 0.13},
		"in a stream": {"responses", streaming(opening("responses") +
			`{"type":"response.failed","response":{"error":{"code":"rate_limit_exceeded","message":"Please try again in 140ms."}}}`), 0.14},
		"after message_start": {"anthropic", streaming(opening("anthropic") +
			`{"type":"error","error":{"type":"rate_limit_error","message":"Try again in 0.15 seconds"}}`), 0.15},
	} {
		t.Run(name, func(t *testing.T) {
			d := dialects[c.api]
			r, _ := forward(t, d, answering(c.limit, streaming(streams[c.api])))
			got := r.post(d.path, d.first())
			assert.Equal(t, http.StatusOK, got.status)
			assert.Equal(t, strings.Fields(strings.ReplaceAll(asEvents(streams[c.api]), ": comment", "")), strings.Fields(strings.ReplaceAll(got.body, ": comment", "")))
			assert.Len(t, all[event.ModelRequest](r), 1)
			assert.Len(t, all[event.ModelReply](r), 1)
			assert.InDelta(t, c.seconds, last[event.ModelWait](r).Seconds, 1e-9)
			assert.GreaterOrEqual(t, r.Waited(), time.Duration(c.seconds*float64(time.Second)))
			assert.Empty(t, r.faults)
			assert.Empty(t, r.Unrecovered())
		})
	}
}

func TestHostedToolsAreCallsWithResults(t *testing.T) {
	for api, lines := range map[string]string{
		"anthropic": `{"type":"message","content":[{"type":"server_tool_use","id":"s","name":"web_search","input":{"query":"q"}},` +
			`{"type":"web_search_tool_result","tool_use_id":"s","content":[{"url":"u"}]},{"type":"text","text":"Hi"}]}`,
		"responses": `{"type":"response.output_item.done","item":{"type":"web_search_call","id":"s","action":{"query":"q"}}}` + "\n" + `{"type":"response.completed"}`,
		"gemini":    `{"candidates":[{"content":{"parts":[{"text":"Hi"}]},"groundingMetadata":{"webSearchQueries":["q"]},"finishReason":"STOP"}]}`,
	} {
		t.Run(api, func(t *testing.T) {
			d := dialects[api]
			r, _ := forward(t, d, streaming(lines))
			r.post(d.path, d.first())
			call := last[event.ModelCall](r)
			assert.Equal(t, "hosted", call.Kind)
			assert.Contains(t, string(call.Arguments), `"q"`)
			assert.Equal(t, call.ID, last[event.ModelResult](r).ID)
			assert.Equal(t, "end", last[event.ModelReply](r).Stop)
		})
	}
}

func TestToolsAddedAndRemovedInAConversation(t *testing.T) {
	r := newRig(t, "claude-code", "")
	r.post("/v1/messages", `{"tools":[{"name":"kept"},{"name":"removed"},{"name":"late","defer_loading":true},{"name":"hidden","defer_loading":true}],
		"messages":[{"role":"user","content":"go"},{"role":"system","content":[
		{"type":"tool_removal","tool":{"type":"tool_reference","name":"removed"}},{"type":"tool_addition","tool":{"type":"tool_reference","name":"late"}},
		{"type":"tool_addition","tool":{"type":"tool_definition","definition":{"name":"new","input_schema":{}}}}]}]}`)
	var names []string
	for _, tool := range last[event.ModelRequest](r).Tools {
		names = append(names, tool.Name)
	}
	assert.Equal(t, []string{"kept", "late", "new"}, names)
}

func TestNudgesAreNoPrompts(t *testing.T) {
	d := dialects["gemini"]
	nudged := strings.Replace(d.request, "MORE", `,{"role":"user","parts":[{"text":"Please continue."}]}`, 1)
	r, _ := forward(t, d, answering(streaming(`{"candidates":[{"finishReason":"STOP"}]}`), streaming(streams["gemini"])))
	r.post(d.path, d.first())
	require.Contains(t, r.Unrecovered(), "empty")
	r.post(d.path, nudged)
	assert.Equal(t, " go 日本\n", last[event.ModelRequest](r).Prompt)
	assert.Empty(t, r.Unrecovered())

	r.post(d.path, `{"contents":[{"parts":[{"text":"<state_snapshot>x</state_snapshot>"}]}]}`)
	assert.Equal(t, " go 日本\n", last[event.ModelRequest](r).Prompt, "a summary has taken the prompt's place")

	r.Expect("Please continue.")
	r.post(d.path, nudged)
	assert.Equal(t, "Please continue.", last[event.ModelRequest](r).Prompt, "the plan typed those words")
}

func TestCodeModeIsNamed(t *testing.T) {
	d := dialects["responses"]
	r, _ := forward(t, d, streaming(`{"type":"response.output_item.done","item":{"type":"custom_tool_call","call_id":"c","namespace":"functions","name":"exec","input":"x()"}}`))
	r.post(d.path, d.first())
	require.Empty(t, r.CodeMode())
	r.post(d.path, `{"input":[{"type":"additional_tools","tools":[{"type":"namespace","name":"functions","tools":[{"type":"custom","name":"exec"}]}]}]}`)
	assert.Contains(t, r.CodeMode(), "functions.exec")
	assert.Equal(t, "code", last[event.ModelCall](r).Kind)
}

func TestGatewaysWaysOfBeingAddressed(t *testing.T) {
	d := dialects["anthropic"]
	var got *http.Request
	r, _ := forwardWith(t, d, "path: /proxy/, key_header: authorization, headers: {X-Team: lab}, query: {api-version: '7'}", "",
		func(w http.ResponseWriter, request *http.Request) {
			got = request
			w.Header().Set("X-Codex-Turn-State", "s")
			w.Header().Set("Set-Cookie", "account=1")
		})
	request, err := http.NewRequest(http.MethodPost, r.url+d.path, strings.NewReader(d.first()))
	require.NoError(t, err)
	request.Header = http.Header{
		"Originator": {"codex"}, "X-Team": {"guest"}, "X-Api-Key": {"guest"}, "X-Own-Key": {model.Key}, "Connection": {"X-Hop"}, "X-Hop": {"1"},
		"X-Http-Method-Override": {"DELETE"}, "User-Agent": {"u"},
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, "/proxy/messages?api-version=7&beta=true", got.RequestURI)
	got.Header.Del("Content-Length")
	got.Header.Del("Accept-Encoding")
	assert.Equal(t, http.Header{"Originator": {"codex"}, "X-Team": {"lab"}, "Authorization": {"Bearer " + hostKey}, "User-Agent": {"u"}}, got.Header)

	r.post(d.path, d.first())
	header := r.post(d.path, d.first()).header
	assert.Empty(t, header.Get("Set-Cookie"))
	assert.Equal(t, "s", header.Get("X-Codex-Turn-State"))
}

func TestModelsAreListedAndNamedFreely(t *testing.T) {
	r, _ := forward(t, dialects["gemini"], func(w http.ResponseWriter, got *http.Request) { fmt.Fprint(w, got.Method, " ", got.URL.Path) })
	for _, path := range []string{"/v1beta/models/vendor/model:generateContent", "/v1beta/models/model:8b:countTokens"} {
		assert.Equal(t, "POST "+path, r.post(path, "{}").body)
	}
	assert.Equal(t, "vendor/model", last[event.ModelRequest](r).Model)
	for path, want := range map[string]int{"/v1/models": http.StatusOK, "/v1/models/a/b": http.StatusOK, "/v1/models/../files": http.StatusNotFound} {
		response, err := http.Get(r.url + path)
		require.NoError(t, err)
		response.Body.Close()
		assert.Equal(t, want, response.StatusCode, path)
	}
	assert.Len(t, all[event.ModelRequest](r), 1)
}

func TestSideRequests(t *testing.T) {
	const title = `{"model":"small","output_config":{"format":{"schema":{"title":1}}},"messages":[]}`
	d := dialects["anthropic"]
	r, _ := forwardWith(t, d, "side_name: only", "", func(w http.ResponseWriter, got *http.Request) {
		body, _ := io.ReadAll(got.Body)
		responding(429, string(body), "Retry-After", "600")(w, got)
	})
	assert.JSONEq(t, strings.Replace(title, "small", "only", 1), r.post(d.path, title).body)
	assert.Empty(t, r.faults, "a failed title is no fault")
	assert.Empty(t, r.Unrecovered())
	assert.Equal(t, d.first(), r.post(d.path, d.first()).body)
}

func TestCost(t *testing.T) {
	const prices = "prices: {input: 3, output: 15, cached: 0.3, cache_write: 3.75, models: {other: {input: 1, output: 1}}}"
	for name, c := range map[string]struct {
		reply     string
		cost      float64
		estimated bool
	}{
		"every kind":     {`"usage":{"input_tokens":100,"cache_read_input_tokens":9000,"cache_creation_input_tokens":900,"output_tokens":20}`, 0.006675, false},
		"another model":  {`"model":"other","usage":{"input_tokens":100,"cache_read_input_tokens":9000,"output_tokens":20}`, 0.00912, false},
		"with no counts": {`"model":"other"`, 0.000007, true}, // 24 bytes in, and 2 out
	} {
		t.Run(name, func(t *testing.T) {
			d := dialects["anthropic"]
			r, _ := forwardWith(t, d, "", prices, responding(200, `{"type":"message","content":"Hi",`+c.reply+`}`))
			r.post(d.path, `{"model":"m","top_k":40}`)
			reply := last[event.ModelReply](r)
			assert.Equal(t, []any{&c.cost, c.estimated}, []any{reply.Cost, reply.Estimated})
			assert.JSONEq(t, `{"top_k":40}`, string(last[event.ModelRequest](r).Sampling))
		})
	}
}

func TestLlamaCppsTimingsStandInForUsage(t *testing.T) {
	d := dialects["chat"]
	r, _ := forward(t, d, streaming(`{"choices":[{"delta":{"content":"Hi"},"finish_reason":"stop"}],"timings":{"cache_n":400,"prompt_n":235,"predicted_n":20}}`))
	r.post(d.path, d.first())
	reply := last[event.ModelReply](r)
	assert.Equal(t, []any{635, 400, 20, false}, []any{reply.InputTokens, reply.CachedTokens, reply.OutputTokens, reply.Estimated})
}

func TestPromptCutInSilence(t *testing.T) {
	type request struct{ messages, tokens int } // each message has 1000 words
	for name, c := range map[string]struct {
		requests []request
		reply    string
		want     string
	}{
		"whole":                {[]request{{2, 2600}, {3, 3900}}, "", ""},
		"a new conversation":   {[]request{{3, 3900}, {2, 2600}}, "", ""},
		"far too few tokens":   {[]request{{9, 4096}}, "", "held 9000 words"},
		"no growth":            {[]request{{3, 4096}, {4, 4096}}, "", "1000 words more"},
		"reasoning is dropped": {[]request{{3, 9000}, {4, 5200}}, `,"reasoning":"hm"`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			var handlers []http.HandlerFunc
			for _, request := range c.requests {
				handlers = append(handlers, streaming(fmt.Sprintf(
					`{"choices":[{"delta":{"content":"Hi"%s},"finish_reason":"stop"}],"usage":{"prompt_tokens":%d}}`, c.reply, request.tokens)))
			}
			d := dialects["chat"]
			r, _ := forward(t, d, answering(handlers...))
			for _, request := range c.requests {
				messages := strings.Repeat(`,{"role":"user","content":"`+strings.Repeat("word ", 1000)+`"}`, request.messages)
				r.post(d.path, `{"messages":[`+messages[1:]+`]}`)
			}
			assert.Contains(t, r.ContextCut(), c.want)
			assert.Equal(t, c.want == "", r.ContextCut() == "")
		})
	}
}
