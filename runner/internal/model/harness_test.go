package model_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"termarium/clients"
	"termarium/clients/yamlfile"
	"termarium/evidence/event"
	"termarium/plans"
	"termarium/runner/internal/model"
)

type fault struct {
	reason string
	wait   time.Duration
}

// rig is an endpoint on loopback, and all that it reported.
type rig struct {
	*model.Model
	t   testing.TB
	url string
	log bytes.Buffer

	mu     sync.Mutex
	events []event.Body
	faults []fault
}

type planKeys struct {
	plans.Modelling `yaml:",inline"`
	plans.Serving   `yaml:",inline"`
}

const labServer = "\nservers: {my-lab: {revisions: {A: [ping-it]}}}\n"

func newRig(t testing.TB, client, plan string) *rig {
	t.Helper()
	var keys planKeys
	require.NoError(t, yamlfile.Unmarshal("plan.yaml", []byte(plan+labServer), &keys))
	profile, err := clients.Library{}.Load(client)
	require.NoError(t, err)
	r := &rig{t: t}
	r.Model, err = model.New(model.Config{
		Plan: keys.Model, Profile: profile, Serving: keys.Serving, Home: "/h", Work: "/h/w", Log: &r.log,
		Events: func(e event.Body) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.events = append(r.events, e)
		},
		Fault: func(reason, _ string, wait time.Duration) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.faults = append(r.faults, fault{reason, wait})
		},
		Revision: func(server, tool, description string, _ json.RawMessage) string {
			return server + "/" + tool + "/" + description
		},
	})
	require.NoError(t, err)
	server := httptest.NewServer(r.Model)
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}

type answer struct {
	status int
	header http.Header
	body   string
	broken bool
}

func (r *rig) post(path, body string) answer {
	r.t.Helper()
	request, err := http.NewRequest(http.MethodPost, r.url+path, strings.NewReader(body))
	require.NoError(r.t, err)
	for _, name := range []string{"Authorization", "X-Api-Key", "X-Goog-Api-Key", "Cookie", "Anthropic-Version"} {
		request.Header.Set(name, "from-guest")
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	require.NoError(r.t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, string(data), err != nil}
}

func all[T event.Body](r *rig) (found []T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range r.events {
		if body, ok := e.(T); ok {
			found = append(found, body)
		}
	}
	return found
}

func last[T event.Body](r *rig) T {
	r.t.Helper()
	found := all[T](r)
	require.NotEmpty(r.t, found)
	return found[len(found)-1]
}

// dialect is a conversation in one API, as a client of it writes one. MORE is where a call and its result go.
type dialect struct {
	client, family, path, request, more string
}

func (d dialect) first() string { return strings.Replace(d.request, "MORE", "", 1) }

func (d dialect) second(id string) string {
	return strings.Replace(d.request, "MORE", ","+strings.ReplaceAll(d.more, "ID", id), 1)
}

var dialects = map[string]dialect{
	"anthropic": {
		"claude-code", "anthropic", "/v1/messages?beta=true",
		`{"model":"m","stream":true,"system":"s","tools":[{"name":"mcp__my-lab__ping-it","description":"D","input_schema":{}}],
		"messages":[{"role":"user","content":"old"},{"role":"assistant","content":"hm"},
		{"role":"user","content":[{"type":"text","text":" go 日本\n"},{"type":"text","text":"<system-reminder>x</system-reminder>"}]}MORE]}`,
		`{"role":"assistant","content":[{"type":"tool_use","id":"ID","name":"mcp__my-lab__ping-it","input":{}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"ID","content":[{"type":"text","text":"pong"}]}]}`,
	},
	"responses": {
		"codex", "openai", "/v1/responses",
		`{"model":"m","stream":true,"tools":[{"type":"namespace","name":"mcp__my_lab","tools":[{"type":"function","name":"ping_it","description":"D"}]}],
		"input":[{"role":"user","content":"old"},{"type":"reasoning","content":null},
		{"type":"message","role":"user","content":[{"type":"input_text","text":" go 日本\n"}]}MORE]}`,
		`{"type":"function_call","call_id":"ID","namespace":"mcp__my_lab","name":"ping_it","arguments":"{}"},
		{"type":"function_call_output","call_id":"ID","output":"pong"}`,
	},
	"chat": {
		"goose", "openai", "/v1/chat/completions",
		`{"model":"m","stream":true,"tools":[{"type":"function","function":{"name":"my-lab__ping-it","description":"D"}}],
		"messages":[{"role":"user","content":"old"},{"role":"user","content":" go 日本\n\n<turn-context>\n<current-time>x</turn-context>"}MORE]}`,
		`{"role":"assistant","content":null,"tool_calls":[{"id":"ID","function":{"name":"my-lab__ping-it","arguments":"{}"}}]},
		{"role":"tool","tool_call_id":"ID","content":"pong"}`,
	},
	"gemini": {
		"gemini", "gemini", "/v1beta/models/m:streamGenerateContent?alt=sse&key=from-guest",
		`{"tools":[{"functionDeclarations":[{"name":"mcp_my-lab_ping-it","description":"D"}]}],
		"contents":[{"role":"user","parts":[{"text":"old"}]},{"role":"user","parts":[{"text":" go 日本\n"}]}MORE]}`,
		`{"role":"model","parts":[{"functionCall":{"id":"ID","name":"mcp_my-lab_ping-it"}}]},
		{"role":"user","parts":[{"functionResponse":{"id":"ID","name":"mcp_my-lab_ping-it","response":{"output":"pong"}}}]}`,
	},
}

// checkTurn takes a dialect through a call, its result and a retry, and checks the events.
func checkTurn(t *testing.T, r *rig, d dialect) {
	t.Helper()
	require.Equal(t, http.StatusOK, r.post(d.path, d.first()).status)
	request, call := last[event.ModelRequest](r), last[event.ModelCall](r)
	require.Equal(t, " go 日本\n", request.Prompt)
	require.Equal(t, "m", request.Model)
	require.Len(t, request.Tools, 1)
	require.Equal(t, "my-lab/ping-it/D", request.Tools[0].Revision)
	require.Equal(t, []string{"my-lab", "ping-it", "mcp", "On it."}, []string{call.Server, call.Tool, call.Kind, call.Said})
	require.JSONEq(t, `{"n":1}`, string(call.Arguments))
	require.True(t, last[event.ModelReply](r).OK)

	r.post(d.path, d.second(call.ID))
	r.post(d.path, d.second(call.ID))
	want := event.ModelResult{Request: 2, ID: call.ID, Name: call.Name, Server: "my-lab", Tool: "ping-it", Text: "pong"}
	require.Equal(t, []event.ModelResult{want}, all[event.ModelResult](r))
	require.Empty(t, r.Unrecovered())
}
