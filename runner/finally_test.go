package runner

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence/event"
)

func TestFinallyComesHoweverTheStepsEnded(t *testing.T) {
	const (
		finally = "finally: [run: {name: slow, command: hang, may_fail: true}, run: {name: probe, command: ls}]\n"
		capped  = "model: {max_requests: 1, at_cap: result, script: [{call: {tool: own}}]}\n"
	)
	for _, c := range []struct{ steps, rest, verdict string }{
		{"open, prompt: hello", "", "valid"},
		{"open, prompt: hang", "", "valid cut-short"},
		{"open, prompt: crash", "", "valid cut-short"},
		{"open, prompt: ask", "", "valid cut-short"},
		{"headless: hang", "", "valid cut-short"},
		{"open, prompt: model model hang", capped, "valid cut-short"},
		{"headless: model model hang", capped, "valid cut-short"},
		{"open, prompt: '42'", "", "invalid prompt-mangled profile"},
		{"run: crash", "", "invalid step-failed operator"},
	} {
		t.Run(c.steps, func(t *testing.T) {
			sealed, events := attemptOnFake(t, "steps: [treatment, "+c.steps+"]\n"+c.rest+finally)
			assert.Equal(t, c.verdict, brief(sealed), sealed.Detail)
			begins := slices.Index(events, event.Body(event.Phase{}))
			require.Positive(t, begins)
			runs := bodies[event.Run](events[begins:])
			require.Len(t, runs, 2)
			assert.True(t, runs[0].TimedOut)
			assert.Equal(t, event.Run{Name: "probe", Command: "ls", OK: true}, runs[1])
			assert.Empty(t, bodies[event.ClientExit](events[begins:]), "the client has gone by then")
		})
	}
}

func TestFinallyIsNoPlaceForALostGuestOrAFailedCommand(t *testing.T) {
	sealed, events := attemptOnFake(t, "steps: [treatment, open, prompt: vanish]\nfinally: [run: ls]\n")
	assert.Equal(t, "invalid machine-lost machine", brief(sealed))
	assert.Empty(t, bodies[event.Phase](events))

	sealed, _ = attemptOnFake(t, "steps: [treatment, open, prompt: hang]\nfinally: [run: crash]\n")
	assert.Equal(t, "invalid step-failed operator", brief(sealed))
}
