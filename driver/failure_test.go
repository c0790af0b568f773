package driver

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/clients"
	"termarium/evidence/event"
)

// freezes returns a turn that leaves some rows on the screen, and never draws again.
func freezes(rows ...string) func(*fake) {
	return func(f *fake) {
		time.Sleep(second / 10)
		_, _ = f.out.Write([]byte("\x1b[H\x1b[2J" + strings.Join(rows, "\r\n")))
	}
}

// plays returns a fake that echoes each prompt and then does a turn.
func plays(turn func(*fake)) *fake {
	return &fake{turn: func(f *fake, prompt string) {
		f.echo(prompt)
		turn(f)
	}}
}

func TestOriginOfATimeout(t *testing.T) {
	const spinner, rule = "Working (esc to interrupt)", "────────────"
	for _, c := range []struct {
		name   string
		turn   func(*fake)
		origin string
	}{
		{"busy", func(f *fake) { f.do(func() { f.busy = true }) }, event.OriginClient},
		{"frozen with no cue", freezes("> hi", "thinking"), event.OriginClient},
		{"frozen blank", freezes(), event.OriginClient},
		{"busy under an answered dialog", func(f *fake) {
			f.ask(askTool, yesNo...)
			freezes("> hi", askTool, "Allowed", spinner)(f)
		}, event.OriginClient},
		{"asks for ever", func(f *fake) {
			for f.ask(askTool, yesNo...) != "" {
				f.work(second)
			}
		}, event.OriginClient},
		{"ready with no end line", func(f *fake) { f.work(second); f.say("● ok") }, event.OriginProfile},
		{"ended with no ready cue", freezes("> hi", "● ok", "Done in 1s", "What next"), event.OriginProfile},
		{"another footer", freezes("> hi", "● ok", "> ", rule, "F1 for help"), event.OriginProfile},
		{"unknown menu", asks("Run echo?", yesNo...), event.OriginProfile},
		{"unknown menu under a spinner", freezes("> hi", spinner, "Run echo?", "❯ 1. Sure", "  2. Nope"), event.OriginProfile},
		{"another highlight", freezes("> hi", spinner, askTool, "* Yes, once", "  No"), event.OriginProfile},
		{"yes or no", freezes("> hi", "Overwrite it [y/N] "), event.OriginProfile},
		{"open question", freezes("> hi", "Which file? "), event.OriginProfile},
	} {
		t.Run(c.name, func(t *testing.T) {
			onFakeClock(t, plays(c.turn), nil, func(r *rig) {
				r.answers = []string{"once"}
				assert.Equal(r, time.Minute, r.blames(r.prompt("hi"), event.Timeout, c.origin))
			})
		})
	}
}

func TestAHangStaysTheClientsInLaterSteps(t *testing.T) {
	onFakeClock(t, plays(freezes("> hi", "thinking")), nil, func(r *rig) {
		r.blames(r.prompt("hi"), event.Timeout, event.OriginClient)
		assert.Equal(r, 20*second, r.blames(r.prompt("hi"), event.Timeout, event.OriginClient))
	})
}

func TestUnknownScreenBetweenTurnsIsTheProfiles(t *testing.T) {
	onFakeClock(t, &fake{}, nil, func(r *rig) {
		require.NoError(r, r.prompt("hi"))
		freezes("A new version is out")(r.fake)
		time.Sleep(second)
		r.blames(r.prompt("hi"), event.Timeout, event.OriginProfile)
	})
}

func TestFailuresSayHowLongTheyWaited(t *testing.T) {
	onFakeClock(t, &fake{menu: &menu{question: "Who?", options: yesNo}}, nil, func(r *rig) {
		assert.Equal(r, 20*second, r.blames(r.Ready(r.Context()), event.NotReady, event.OriginProfile))
	})
	onFakeClock(t, &fake{swallow: time.Hour}, nil, func(r *rig) {
		assert.Equal(r, unsubmitted, r.blames(r.prompt("hi"), event.NotSubmitted, event.OriginProfile))
	})
	onFakeClock(t, &fake{key: func(*fake, string) bool { return true }}, nil, func(r *rig) {
		assert.GreaterOrEqual(r, r.blames(r.prompt("hi"), event.PromptMangled, event.OriginProfile), attempts*response)
	})
	onFakeClock(t, &fake{}, nil, func(r *rig) {
		var absent clients.Pattern
		require.NoError(r, absent.Match.UnmarshalText([]byte("absent")))
		require.NoError(r, r.Ready(r.Context()))
		assert.Equal(r, 3*second, r.blames(r.Expect(r.Context(), absent, 3*second), event.Timeout, event.OriginClient))
		r.wire.exit(1, nil)
		assert.Zero(r, r.blames(r.watch(time.Hour), event.ClientExited, event.OriginClient))
	})
}
