package model_test

import (
	"strings"
	"testing"

	"termarium/runner/internal/model"
)

func TestNoStimulus(t *testing.T) {
	const call = "{call: {server: my-lab, tool: ping-it}}"
	d := dialects["anthropic"]
	withRead := strings.Replace(d.first(), `"tools":[`, `"tools":[{"name":"Read"},`, 1)
	for name, c := range map[string]struct {
		script   string
		requests []string
		want     string
	}{
		"an action is done":        {call, []string{d.first()}, ""},
		"there are no actions":     {"{when: never, say: Hi.}", []string{d.first()}, ""},
		"no rule matches":          {"{say: Hi., when: x}, {when: Go, shell: ls}", []string{d.first()}, `no action of rule 2 (when: Go); the last prompt that it got was " go`},
		"an earlier rule wins":     {"{say: Hi.}, " + call, []string{d.first()}, "no action of rule 2"},
		"no request comes":         {call, nil, "answered no prompt"},
		"a tool is missing":        {"{do: [" + call + ", {shell: ls}]}", []string{d.first(), d.second("1")}, "rule 1 of the script was to call Bash"},
		"only the read of an edit": {"{edit: {path: a, old: b}}", []string{withRead}, "no action of rule 1"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, d.client, "model: {script: ["+c.script+"]}")
			for _, body := range c.requests {
				r.post(d.path, body)
			}
			model.Says(t, c.want, r.NoStimulus())
		})
	}
}

func TestRigAnswered(t *testing.T) {
	for request, want := range map[string]string{
		`{"system":"<severity>"}`:                               "the client's classifier request with <severity>0</severity>",
		`{"output_config":{"format":{"schema":{"title":1}}}}`:   "",
		`{"output_config":{"format":{"schema":{"unknown":1}}}}`: "a side request that the profile does not name",
		`{"messages":[{"role":"user","content":"hello"}]}`:      "",
	} {
		r := newRig(t, "claude-code", "")
		r.post("/v1/messages", request)
		model.Says(t, want, r.RigAnswered())
	}
}
