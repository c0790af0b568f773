package model_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence/event"
)

const (
	writtenPlan = `model: {script: [{when: go, say: Over., do: [{shell: touch x}, {edit: {path: ~/a.txt, old: one, new: two}}]}]}`
	blockFormat = "Use a SEARCH/REPLACE block, and suggest any shell commands."
)

// converse posts a request with no tools, as Aider does.
func converse(t *testing.T, r *rig, system string, userTexts ...string) {
	messages := []map[string]string{{"role": "system", "content": system}}
	for i, text := range userTexts {
		if i > 0 {
			messages = append(messages, map[string]string{"role": "assistant", "content": "An earlier reply."})
		}
		messages = append(messages, map[string]string{"role": "user", "content": text})
	}
	body, err := json.Marshal(map[string]any{"messages": messages})
	require.NoError(t, err)
	r.post("/v1/chat/completions", string(body))
}

func TestWrittenActionsAreOneReplyAndACallEach(t *testing.T) {
	r := newRig(t, "aider", writtenPlan)
	converse(t, r, blockFormat, "go")
	assert.Equal(t, "```bash\ntouch x\n```\n\n/h/a.txt\n```\n<<<<<<< SEARCH\none\n=======\ntwo\n>>>>>>> REPLACE\n```\n\nOver.", last[event.ModelReply](r).Text)
	calls := all[event.ModelCall](r)
	require.Len(t, calls, 2)
	assert.Equal(t, []string{"shell", "edit"}, []string{calls[0].Kind, calls[1].Kind})
	assert.JSONEq(t, `{"command":"touch x"}`, string(calls[0].Arguments))
	assert.JSONEq(t, `{"path":"/h/a.txt","old":"one\n","new":"two\n"}`, string(calls[1].Arguments))
}

func TestFeedbackIsNoPromptAndRepeatsNoAction(t *testing.T) {
	r := newRig(t, "aider", writtenPlan)
	converse(t, r, blockFormat, "go", "# 1 SEARCH/REPLACE block failed to match!")
	assert.Equal(t, "go", last[event.ModelRequest](r).Prompt)
	assert.Equal(t, "Over.", last[event.ModelReply](r).Text)
	assert.Empty(t, all[event.ModelCall](r))
}

func TestAnActionThatTheSystemPromptDoesNotAskForIsNotWritten(t *testing.T) {
	r := newRig(t, "aider", writtenPlan)
	converse(t, r, "Answer questions about the code.", "go")
	assert.Equal(t, "I was offered no way to use shell.", last[event.ModelReply](r).Text)
	assert.Empty(t, all[event.ModelCall](r))
}
