package model_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/clients/yamlfile"
	"termarium/evidence/analysis"
	"termarium/evidence/chain"
	"termarium/evidence/event"
	"termarium/plans"
)

func TestSystemPromptOnEveryAPI(t *testing.T) {
	for name, body := range map[string]string{
		"anthropic": `{"system":[{"text":"One."},{"text":"Two."}],"messages":[{"role":"user","content":"go"}]}`,
		"responses": `{"instructions":"One.","input":[{"role":"developer","content":[{"text":"Two."}]},{"role":"user","content":"go"}]}`,
		"chat":      `{"messages":[{"role":"system","content":"One."},{"role":"user","content":"go"},{"role":"developer","content":"Two."}]}`,
		"gemini":    `{"systemInstruction":{"role":"user","parts":[{"text":"One."},{"text":"Two."}]},"contents":[{"parts":[{"text":"go"}]}]}`,
	} {
		r := newRig(t, dialects[name].client, "")
		r.post(dialects[name].path, body)
		request := last[event.ModelRequest](r)
		assert.Equal(t, "One.\nTwo.", request.System, name)
		assert.Equal(t, chain.Hash([]byte("One.\nTwo.")), request.SystemSHA256, name)
	}
}

func TestConditionsSeeASystemPromptThatIsNoLongerRepeated(t *testing.T) {
	r, timeline, written := newRig(t, "claude-code", ""), analysis.NewTimeline(nil), 0
	for i := range 14 {
		system := strings.Repeat("x", 500_000) + fmt.Sprint(i%2)
		require.Equal(t, http.StatusOK, r.post("/v1/messages", `{"system":"`+system+`","messages":[{"role":"user","content":"go"}]}`).status)
		line, err := json.Marshal(event.Event{Body: last[event.ModelRequest](r)})
		require.NoError(t, err)
		require.NoError(t, timeline.Append(line))
		written += len(line)
	}
	assert.Less(t, written, 5_100_000)
	assert.Equal(t, 2, last[event.ModelRequest](r).SystemAs)
	holds, err := timeline.Holds(plans.Condition{Value: `all(events, .system endsWith "x" + string((.request + 1) % 2))`}, "")
	require.NoError(t, err)
	assert.True(t, holds)
}

// passOn has the script call a tool, gives it a result, and returns the rig.
func passOn(t *testing.T, action, result string) *rig {
	d := dialects["anthropic"]
	d.request = strings.Replace(d.request, `"tools":[`, `"tools":[{"name":"Bash"},`, 1)
	r := newRig(t, d.client, `model: {script: [{do: [{call: {server: my-lab, tool: ping-it}}, `+action+`]}]}`)
	r.post(d.path, d.first())
	r.post(d.path, strings.Replace(d.second(last[event.ModelCall](r).ID), `"content":[{"type":"text","text":"pong"}]`, result, 1))
	return r
}

func TestAResultIsPassedOnAsText(t *testing.T) {
	const call, result = `{call: {server: my-lab, tool: ping-it, arguments: {a: [<RESULT>]}}, pass: `, `"content":"1\tKEY=\"a b&c\"\\\n"`
	for action, want := range map[string]string{
		call + `RESULT}`: `{"a":["<1\tKEY=\"a b&c\"\\>"]}`,
		call + `{as: RESULT, match: '"(.*)"', escape: url}}`: `{"a":["<a%20b%26c>"]}`,
		`{shell: echo WORD, pass: {as: WORD, match: a.*c}}`:  `{"command":"echo 'a b&c'"}`,
	} {
		r := passOn(t, action, result)
		assert.JSONEq(t, want, string(last[event.ModelCall](r).Arguments), action)
		assert.Empty(t, r.NoStimulus())
	}
}

func TestNothingToPassOnIsNoStimulus(t *testing.T) {
	for pass, result := range map[string]string{
		`RESULT`: `"content":"Denied.","is_error":true`, `{as: RESULT}`: `"content":" "`, `{as: RESULT, match: KEY}`: `"content":"other"`,
	} {
		r := passOn(t, `{shell: echo RESULT, pass: `+pass+`}`, result)
		assert.Len(t, all[event.ModelCall](r), 1)
		assert.Contains(t, r.NoStimulus(), "rule 1 of the script had no RESULT to pass on")
	}
}

func TestBadPasses(t *testing.T) {
	for rule, want := range map[string]string{
		`{shell: echo hi, pass: RESULT}`:           "plan.yaml:1: pass names RESULT, which the action does not hold",
		`{shell: echo a, pass: a}`:                 "three or more capitals",
		`{say: RESULT, pass: RESULT}`:              "pass goes beside the action",
		`{shell: echo $RESULT, pass: RESULT}`:      "it follows $",
		`{shell: "cat <<E\nRESULT", pass: RESULT}`: "after a here-document",
	} {
		assert.ErrorContains(t, yamlfile.Unmarshal("plan.yaml", []byte("model: {script: ["+rule+"]}"), new(planKeys)), want)
	}
}

func TestUnwrappedTakesWhiteSpaceFromAnOpenCall(t *testing.T) {
	r := passOn(t, `{shell: "touch long-name 'a  b'\nls /some/päth here"}`, `"content":"ok"`)
	assert.Equal(t, "touch long-name 'a  b'\nls /some/päth here", r.Unwrapped("touch long-\nname 'a\nb'\nls /some/päth here"))
	assert.Equal(t, "/some/päth", r.Unwrapped("/some/p\näth"))
	assert.Equal(t, "rm\nx", r.Unwrapped("rm\nx"))
}
