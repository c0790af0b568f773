package model_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/runner/internal/model"
)

// conversation is a request whose messages are the user's and the model's in turn. Each is a list of blocks.
func conversation(t *testing.T, messages ...[]string) string {
	t.Helper()
	var list []any
	for i, texts := range messages {
		var blocks []any
		for _, text := range texts {
			blocks = append(blocks, map[string]string{"type": "text", "text": text})
		}
		list = append(list, map[string]any{"role": []string{"user", "assistant"}[i%2], "content": blocks})
	}
	body, err := json.Marshal(map[string]any{"messages": list})
	require.NoError(t, err)
	return string(body)
}

func TestMangled(t *testing.T) {
	const prompt = " Read @my\\ notes.md, cafe\u0301:\r\n\tthen stop.\n"
	for name, c := range map[string]struct {
		messages [][]string
		want     string
	}{
		"as typed":              {[][]string{{prompt}}, ""},
		"tidied":                {[][]string{{"Read @/h/w/my notes.md , caf\u00e9:\n    then stop."}}, ""},
		"wrapped":               {[][]string{{"Today is Monday.", "<query>" + prompt + "</query>", "Be brief."}}, ""},
		"cut in a word":         {[][]string{{prompt[:3], prompt[3:]}}, ""},
		"cut at line ends":      {[][]string{{"Read @notes.md, café:", "then stop."}}, ""},
		"saved to a file":       {[][]string{{"See /tmp/paste-1.txt"}}, `was sent "See /tmp/paste-1.txt"`},
		"short of its end":      {[][]string{{prompt[:len(prompt)-4]}}, "no request of the turn held the prompt"},
		"only in a turn before": {[][]string{{prompt}, {"Done."}, {"[Pasted text]"}}, "[Pasted text]"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "claude-code", "")
			r.Expect(prompt)
			r.post("/v1/messages", conversation(t, c.messages...))
			model.Says(t, c.want, r.Mangled())
		})
	}
}

func TestOnlyTheTurnsConversationCanBeMangled(t *testing.T) {
	r := newRig(t, "claude-code", "")
	r.post("/v1/messages", conversation(t, []string{"before"}))
	r.Expect("hello")
	r.post("/v1/messages", `{"system":"<severity>","messages":[{"role":"user","content":"a side request"}]}`)
	assert.Empty(t, r.Mangled())

	r.Expect("hello")
	r.post("/v1/messages", `{"system":"<severity>","messages":[{"role":"user","content":"hello"}]}`)
	r.post("/v1/messages", conversation(t, []string{"hullo"}))
	assert.Contains(t, r.Mangled(), "hullo")
}
