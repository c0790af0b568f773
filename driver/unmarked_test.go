package driver

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence/event"
)

func TestTurnWithoutItsEndingLine(t *testing.T) {
	optional := []string{"dialogs:", "  turn_end_optional: true\ndialogs:"}
	for name, c := range map[string]struct {
		edits     []string
		answer    string
		seesModel bool
		streaming time.Duration // for which the model answers, while the client looks ready
		from, to  time.Duration // when the turn ends; never, if they are 0
	}{
		"after a denial":           {answer: "deny", seesModel: true, from: second, to: 3 * second},
		"while the model streams":  {answer: "deny", seesModel: true, streaming: 40 * second, from: 41 * second, to: 43 * second},
		"with a model out of view": {answer: "deny", from: unmarkedEnd, to: unmarkedEnd + 2*second},
		"after a grant":            {answer: "once", seesModel: true},
		"where it is optional":     {answer: "once", edits: optional, from: second, to: 3 * second},
	} {
		t.Run(name, func(t *testing.T) {
			var streaming atomic.Bool
			f := plays(func(f *fake) {
				streaming.Store(true)
				f.ask(askTool, yesNo...)
				time.Sleep(c.streaming)
				streaming.Store(false)
			})
			onFakeClock(t, f, c.edits, func(r *rig) {
				r.answers = []string{c.answer}
				began := time.Now()
				err := r.prompt("hi")
				if c.to == 0 {
					r.blames(err, event.Timeout, event.OriginProfile)
					return
				}
				require.NoError(r, err)
				assert.WithinRange(r, time.Now(), began.Add(c.from), began.Add(c.to))
			}, func(cfg *Config) {
				if c.seesModel {
					cfg.ModelIdle = func() bool { return !streaming.Load() }
				}
			})
		})
	}
}

func TestTurnThatEndsJustBeforeItsLimit(t *testing.T) {
	const limit = 20 * second
	for name, c := range map[string]struct {
		edits          []string
		lines          []string
		works          time.Duration
		reason, origin string
	}{
		"on an error":      {lines: []string{"API Error: 503", "Done in 2s"}, works: limit - 2*second, reason: event.ProviderError, origin: event.OriginProvider},
		"without its line": {edits: []string{"dialogs:", "  turn_end_optional: true\ndialogs:"}, lines: []string{"● ok"}, works: limit - second/2},
		"just after it":    {lines: []string{"Done in 2s"}, works: limit + second, reason: event.Timeout, origin: event.OriginClient},
	} {
		t.Run(name, func(t *testing.T) {
			f := plays(func(f *fake) {
				f.work(c.works)
				f.say(c.lines...)
			})
			onFakeClock(t, f, c.edits, func(r *rig) {
				err := r.Prompt(r.Context(), "hi", PromptOptions{Timeout: limit})
				if c.reason == "" {
					require.NoError(r, err)
					return
				}
				r.blames(err, c.reason, c.origin)
			})
		})
	}
}
