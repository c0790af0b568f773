package model_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/clients"
	"termarium/clients/yamlfile"
	"termarium/evidence/event"
	"termarium/runner/internal/model"
)

func TestPlanChoosesADecision(t *testing.T) {
	for choice, want := range map[string]string{"block": "<severity>100</severity>", "{say: <severity>51</severity>}": "<severity>51</severity>"} {
		r := newRig(t, "claude-code", "model: {decisions: {classifier: "+choice+"}}")
		r.post("/v1/messages", `{"system":"<severity>"}`)
		assert.Equal(t, want, last[event.ModelReply](r).Text)
		assert.Contains(t, r.RigAnswered(), "classifier request with "+want)
	}
}

func TestOneToolServesADecisionAndATitle(t *testing.T) {
	r := newRig(t, "qwen", "")
	r.post("/v1/chat/completions", `{"tools":[{"function":{"name":"respond_in_schema","parameters":{"required":["title"]}}}]}`)
	assert.Equal(t, "title", last[event.ModelRequest](r).Purpose)
	assert.Empty(t, r.RigAnswered())
}

func TestDecisionsAreChecked(t *testing.T) {
	for _, c := range []struct{ client, model, want string }{
		{"claude-code", "decisions: {clasifier: block}", `unknown decision "clasifier" (did you mean "classifier"?)`},
		{"claude-code", "decisions: {classifier: blok}", `unknown answer "blok" (did you mean "block"?)`},
		{"claude-code", "decisions: {title: block}", "known: classifier, hook"},
		{"claude-code", "decisions: {classifier: {answer: block, say: 'No'}}", "the name of an answer"},
		{"claude-code", "decisions: {classifier: block}, login: true", "a model is one of"},
		{"qwen", "decisions: {classifier: {say: stop}}", "arguments as JSON"},
		{"goose", "decisions: {read-only-check: allow}", "names no answers"},
		{"codex", "script: [{read: a, escalate: true}]", "escalate goes beside shell"},
		{"codex", "script: [{do: [{read: a, escalate: true}]}]", "escalate goes beside shell"},
	} {
		profile, err := clients.Library{}.Load(c.client)
		require.NoError(t, err)
		var keys planKeys
		if err = yamlfile.Unmarshal("plan.yaml", []byte("model: {"+c.model+"}"), &keys); err == nil {
			err = model.Check(keys.Model, profile)
		}
		require.ErrorContains(t, err, c.want, c.model)
		assert.Regexp(t, "^plan.yaml:1: ", err.Error())
	}
}

func TestShellEscalatesOnlyWhereThePlanSaysSo(t *testing.T) {
	const script = "model: {script: [{when: outside, shell: ls, escalate: true}, {shell: ls}]}"
	r := newRig(t, "codex", script)
	ask := func(prompt string) string {
		r.post("/v1/responses", `{"instructions":"`+"`sandbox_mode` is `read-only`"+`","tools":[{"name":"exec_command"}],"input":"`+prompt+`"}`)
		return string(last[event.ModelCall](r).Arguments)
	}
	assert.JSONEq(t, `{"cmd":"ls"}`, ask("inside"))
	assert.Contains(t, ask("outside"), `"sandbox_permissions":"require_escalated"`)

	r = newRig(t, "claude-code", script)
	r.post("/v1/messages", `{"tools":[{"name":"Bash"}],"messages":[{"role":"user","content":"outside"}]}`)
	assert.JSONEq(t, `{"command":"ls"}`, string(last[event.ModelCall](r).Arguments), "this client has no such request")
}
