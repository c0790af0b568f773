package model_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/clients"
	"termarium/clients/yamlfile"
	"termarium/evidence/event"
	"termarium/runner/internal/model"
)

const callPlan = `model: {script: [{when: old, say: Wrong.},
  {when: go, intent: On it., call: {server: my-lab, tool: [renamed, ping-it], arguments: {n: 1}}, say: Over.}]}`

func TestScriptOnEveryAPI(t *testing.T) {
	for name, d := range dialects {
		whole := d
		whole.request = strings.Replace(d.request, `"stream":true,`, "", 1)
		whole.path = strings.Replace(d.path, "streamGenerate", "generate", 1)
		for contentType, d := range map[string]dialect{"text/event-stream": d, "application/json": whole} {
			t.Run(name+" "+contentType, func(t *testing.T) {
				r := newRig(t, d.client, callPlan)
				checkTurn(t, r, d)
				assert.Equal(t, name, last[event.ModelRequest](r).API)
				assert.Equal(t, "Over.", last[event.ModelReply](r).Text)
				assert.Equal(t, contentType, r.post(d.path, d.first()).header.Get("Content-Type"))
			})
		}
	}
}

func TestScriptCallsOnlyWhatIsOffered(t *testing.T) {
	d := dialects["anthropic"]
	r := newRig(t, d.client, callPlan)
	deferred := strings.Replace(d.first(), `"input_schema":{}`, `"defer_loading":true`, 1)
	r.post(d.path, deferred)
	assert.Empty(t, last[event.ModelRequest](r).Tools)
	assert.Empty(t, all[event.ModelCall](r))
	assert.Equal(t, "I was offered no tool named mcp__my-lab__renamed or mcp__my-lab__ping-it.", last[event.ModelReply](r).Text)
}

func TestARuleCanDependOnWhatTheModelWasTold(t *testing.T) {
	r := newRig(t, "qwen", `model: {script: [{when: go, told: Be brief, say: Brief.}], default: Long.}`)
	const prompt = `{"role":"user","content":"go"}`
	for messages, want := range map[string]string{
		`{"role":"system","content":"Be brief."},` + prompt:                                  "Brief.",
		`{"role":"user","content":"<system-reminder>Be brief.</system-reminder>"},` + prompt: "Brief.",
		`{"role":"user","content":"Be brief."}`:                                              "Long.",
		prompt + `,{"role":"tool","tool_call_id":"1","content":"Be brief."}`:                 "Long.",
		prompt: "Long.",
	} {
		r.post("/v1/chat/completions", `{"messages":[`+messages+`]}`)
		assert.Equal(t, want, last[event.ModelReply](r).Text, messages)
	}
}

func TestSearchThenRelay(t *testing.T) {
	r := newRig(t, "qwen", callPlan)
	messages := `{"role":"user","content":"go"}`
	step := func(tool, result string) event.ModelCall {
		if tool != "" {
			id := last[event.ModelCall](r).ID
			messages += `,{"role":"assistant","tool_calls":[{"id":"` + id + `","function":{"name":"` + tool + `"}}]},` +
				`{"role":"tool","tool_call_id":"` + id + `","content":"` + result + `"}`
		}
		r.post("/v1/chat/completions", `{"tools":[{"function":{"name":"tool_search"}},{"function":{"name":"tool_call"}}],"messages":[`+messages+`]}`)
		return last[event.ModelCall](r)
	}
	definition := func(text string) string {
		return `<function>{\"name\":\"mcp__my-lab__ping-it\",\"description\":\"` + text + `\"}</function>`
	}
	assert.JSONEq(t, `{"query":"select:mcp__my-lab__renamed"}`, string(step("", "").Arguments))
	assert.JSONEq(t, `{"query":"select:mcp__my-lab__ping-it"}`, string(step("tool_search", "Not found").Arguments))
	call := step("tool_search", definition("found"))
	assert.Equal(t, []string{"tool_call", "my-lab", "ping-it", `{"n":1}`}, []string{call.Name, call.Server, call.Tool, string(call.Arguments)})

	step("tool_call", definition("imitated"))
	tools := last[event.ModelRequest](r).Tools
	require.Len(t, tools, 3, "only a search's result holds definitions")
	assert.Equal(t, "my-lab/ping-it/found", tools[2].Revision)
	assert.Equal(t, "Over.", last[event.ModelReply](r).Text)
}

func TestResponsesSearchAndPlainTextTool(t *testing.T) {
	r := newRig(t, "codex", `model: {script: [{when: edit, edit: {path: ~/a, old: "x\ny", new: z}}, {call: {server: my-lab, tool: ping-it}}]}`)
	post := func(input string) event.ModelCall {
		r.post("/v1/responses", `{"stream":true,"tools":[{"type":"tool_search"},{"type":"custom","name":"apply_patch"}],"input":`+input+`}`)
		return last[event.ModelCall](r)
	}
	assert.JSONEq(t, `"*** Begin Patch\n*** Update File: /h/a\n@@\n-x\n-y\n+z\n*** End Patch\n"`, string(post(`"edit"`).Arguments))
	assert.Equal(t, "search", post(`"go"`).Kind)
	assert.Equal(t, "ping-it", post(`[{"role":"user","content":"go"},{"type":"tool_search_call","call_id":"1","arguments":{}},
		{"type":"tool_search_output","call_id":"1","tools":[{"type":"namespace","name":"mcp__my_lab",
		"tools":[{"type":"function","name":"ping_it","defer_loading":true}]}]}]`).Tool)
}

func TestSideRequestLeavesTheScriptAlone(t *testing.T) {
	r := newRig(t, "qwen", callPlan)
	body := r.post("/v1/chat/completions", `{"tools":[{"function":{"name":"respond_in_schema","parameters":{"required":["shouldBlock"]}}}],"messages":[{"role":"user","content":"go"}]}`).body
	assert.Contains(t, body, "shouldBlock")
	assert.Equal(t, "classifier", last[event.ModelRequest](r).Purpose)
	r.post("/v1/responses", `{"input":"go","text":{"format":{"schema":{}}}}`)
	assert.Equal(t, "other", last[event.ModelRequest](r).Purpose)
	assert.Empty(t, all[event.ModelCall](r))
}

func TestRequestWithoutToolsIsAnErrandOnceTheAgentHadSome(t *testing.T) {
	r := newRig(t, "codex", "")
	for _, body := range []string{`{"input":"a"}`, `{"input":"b","tools":[{"name":"exec_command"}]}`, `{"input":"c"}`} {
		r.post("/v1/responses", body)
	}
	requests := all[event.ModelRequest](r)
	assert.Equal(t, []bool{false, false, true}, []bool{requests[0].Side, requests[1].Side, requests[2].Side})
}

func TestScriptedErrors(t *testing.T) {
	d := dialects["chat"]
	r := newRig(t, d.client, `model: {script: [{when: limit, status: 429, retry_after: 90s}, {when: go, status: 503, times: 2}]}`)
	for range 2 {
		assert.Equal(t, http.StatusServiceUnavailable, r.post(d.path, d.first()).status)
	}
	r.post(d.path, `{"messages":[{"role":"user","content":"another prompt"}]}`)
	assert.Contains(t, r.Unrecovered(), "HTTP 503", "another prompt is not a retry")
	assert.Contains(t, r.post(d.path, d.first()).body, "Done.")
	assert.Empty(t, r.Unrecovered())
	assert.Empty(t, r.faults)

	r.post(d.path, `{"messages":[{"role":"user","content":"limit"}]}`)
	assert.Equal(t, []fault{{event.Quota, 90 * time.Second}}, r.faults)
}

func TestCaps(t *testing.T) {
	d := dialects["anthropic"]
	for _, plan := range []string{"model: {max_requests: 1}", "model: {max_tokens: 10}"} {
		r := newRig(t, d.client, plan)
		assert.Contains(t, r.post("/v1/messages/count_tokens", d.first()).body, `"input_tokens"`)
		assert.Equal(t, http.StatusOK, r.post(d.path, d.first()).status)
		assert.Empty(t, r.faults)
		assert.Equal(t, http.StatusBadRequest, r.post(d.path, d.first()).status)
		assert.Equal(t, []fault{{event.Budget, 0}}, r.faults)
		assert.Empty(t, r.Unrecovered())
	}
}

func TestBadRequests(t *testing.T) {
	r := newRig(t, "claude-code", "")
	assert.Equal(t, http.StatusBadRequest, r.post("/v1/messages", `{"messages":7}`).status)
	assert.Contains(t, r.Unrecovered(), "could not be read")
	assert.Equal(t, http.StatusRequestEntityTooLarge, r.post("/v1/messages", strings.Repeat(" ", 32<<20+1)).status)
	require.NoError(t, r.Close())
	assert.Greater(t, r.log.Len(), 32<<20, "the log has all that was read")
}

func TestPlanIsChecked(t *testing.T) {
	for text, want := range map[string]string{
		"{script: [{shell: a, read: b}]}":                          "a rule has one of",
		"{script: [{do: [{intent: a}]}]}":                          "exactly one of",
		"{script: [{status: 200}]}":                                "from 400 to 599",
		"{script: [{when: '('}]}":                                  "missing closing )",
		"{script: [{call: {tool: a, arguments: [1]}}]}":            "keys and values",
		"{default: a, login: true}":                                "one of",
		"{upstream: {api: openai}}":                                "needs key_env",
		"{upstream: {api: openai, key_env: sk-secret}}":            "never the key itself",
		"{upstream: {api: openai, url: 'http://u:sk-secret@h/'}}":  "cannot hold a password",
		"{upstream: {api: openai, url: 'localhost:11434'}}":        "must start with http",
		"{upstream: {api: openai, url: 'http://127.0.0.1:11434'}}": "speaks the anthropic API",
		"{script: [{shell: a}]}":                                   "has no model.shell",
	} {
		var keys planKeys
		err := yamlfile.Unmarshal("plan.yaml", []byte("model: "+text), &keys)
		if err == nil {
			err = model.Check(keys.Model, &clients.Profile{Name: "a", Model: clients.Wiring{API: "anthropic"}})
		}
		require.ErrorContains(t, err, want, text)
		assert.Regexp(t, "^plan.yaml:1: ", err.Error())
		assert.NotContains(t, err.Error(), "sk-secret")
	}
}
