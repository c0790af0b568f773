package driver

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence/event"
)

const (
	second  = time.Second
	askTool = "Allow tool echo?"
)

var yesNo = []string{"Yes, once", "Yes, always", "No"}

func asks(question string, options ...string) func(*fake) {
	return func(f *fake) {
		f.ask(question, options...)
		f.done()
	}
}

func says(lines ...string) func(*fake) { return func(f *fake) { f.say(lines...) } }

func dialogsOf(r *rig) (dialogs []string) {
	for _, d := range eventsOf[event.Dialog](r) {
		dialogs = append(dialogs, d.Kind+" "+d.Answer)
	}
	return dialogs
}

// Each turn runs after an earlier one with the same prompt. It must not be taken for over until the fake has finished.
func TestReadingHazards(t *testing.T) {
	for _, h := range []struct {
		name    string
		turn    func(f *fake)
		late    bool // the echo is the turn's to draw
		edits   []string
		answers []string
		reason  string
		chosen  []string
		dialogs []string
		keys    string // all that follow the prompt's Enter, if the test cares
	}{
		{name: "ready cue while busy", edits: noTurnEnd, turn: func(f *fake) { f.work(9 * second); f.say("ok") }},
		{name: "nothing busy at first", edits: noTurnEnd, turn: func(f *fake) { time.Sleep(3 * second); f.work(second); f.say("ok") }},
		{
			name: "freezes before it is busy", late: true, edits: []string{noTurnEnd[0], "  reply: '^● '"},
			turn: func(f *fake) {
				f.say("Press Ctrl+O to expand")
				time.Sleep(4 * second)
				f.work(second)
				f.say("● ok")
			},
		},
		{name: "late echo", late: true, turn: func(f *fake) { time.Sleep(3 * second); f.echo("hi"); f.work(second); f.done() }},
		{name: "no echo", late: true, turn: func(f *fake) { f.work(second / 2); time.Sleep(second / 2); f.done() }},
		{name: "still with no spinner", turn: func(f *fake) { f.work(second); f.say("so far"); time.Sleep(30 * second); f.done() }},
		{name: "old spinner", turn: says("⠋ Working (esc to interrupt)", "ok", "Done in 2s")},
		{name: "an old turn changes", late: true, turn: func(f *fake) {
			f.do(func() { f.transcript = []string{"> hi", "● ok", "Tip: press t", "Done in 1s"} })
			time.Sleep(3 * second)
			f.echo("hi")
			f.done()
		}},
		{name: "two pictures in one frame", late: true, turn: func(f *fake) {
			f.done()
			time.Sleep(20 * time.Millisecond)
			f.do(func() { f.transcript = append(f.transcript[:3], "> hi") })
			time.Sleep(9 * second)
			f.done()
		}},
		{name: "long answer", turn: says(append(strings.Split(numbered(99), "\n"), "Done in 1s")...)},
		{name: "never ends", turn: func(f *fake) { f.do(func() { f.busy = true }) }, reason: event.Timeout, keys: "none"},
		{name: "quoted question", turn: says("It asked: "+askTool, "Allowed by you", "Done in 2s"), keys: "none"},
		{name: "quoted dialog", turn: says(askTool, "❯ 1. Yes, once", "  2. No", "Done in 2s"), keys: "none"},
		{name: "quoted dialog, no turn end", edits: noTurnEnd, turn: says(askTool, "❯ 1. Yes, once", "  2. No", "That is all."), keys: "none"},
		{
			name: "by label", turn: asks(askTool, "No, exit", "Yes, always", "Yes, once"), answers: []string{"session", "once"},
			chosen: []string{"Yes, once"}, dialogs: []string{"tool once"}, keys: "\x1b[B\x1b[B\r",
		},
		{
			name: "preselected", turn: asks(askTool, "No, exit", "Yes, once"), answers: []string{"preselected"},
			chosen: []string{"No, exit"}, dialogs: []string{"tool deny"}, keys: "\r",
		},
		{
			name: "options change places", answers: []string{"deny"}, chosen: []string{"No"}, dialogs: []string{"tool deny"},
			turn: func(f *fake) {
				time.AfterFunc(600*time.Millisecond, func() { f.do(func() { f.menu.options = []string{"No", "Yes, once", "Yes, always"} }) })
				asks(askTool, yesNo...)(f)
			},
		},
		{
			name: "vanishes and comes back", answers: []string{"once"}, chosen: []string{"Yes, once"}, dialogs: []string{"tool once"}, keys: "\r",
			turn: func(f *fake) {
				f.do(func() { f.menu = &menu{question: askTool, options: yesNo} })
				time.Sleep(second / 4)
				f.do(func() { f.menu = nil })
				time.Sleep(second / 4)
				asks(askTool, yesNo...)(f)
			},
		},
		{
			name: "twice in a row", answers: []string{"once"}, chosen: []string{"Yes, once", "Yes, once"}, dialogs: []string{"tool once", "tool once"},
			turn: func(f *fake) { f.ask(askTool, yesNo...); asks(askTool, yesNo...)(f) },
		},
		{
			name: "slow to close", answers: []string{"once"}, dialogs: []string{"tool once"}, keys: "\r",
			turn: func(f *fake) {
				f.do(func() {
					f.menu, f.key = &menu{question: askTool, options: yesNo}, func(*fake, string) bool { return true }
				})
				for i := range 80 {
					f.do(func() { f.banner = fmt.Sprint("12:00:", i) })
					time.Sleep(second / 10)
				}
				f.do(func() { f.menu = nil })
				f.done()
			},
		},
		{
			name: "old dialog above another", answers: []string{"once"}, chosen: []string{"Yes, once", "Yes, once"},
			dialogs: []string{"tool once", "command once"}, keys: "\r1",
			turn: func(f *fake) {
				f.ask(askTool, yesNo...)
				f.say(askTool, "❯ 1. Yes, once", "  2. Yes, always", "  3. No")
				f.work(3 * second)
				asks("Allow command ls?", yesNo...)(f)
			},
		},
		{
			name: "twice, with the highlight put back", answers: []string{"always"}, chosen: []string{"Yes, always", "Yes, always"},
			dialogs: []string{"tool always", "tool always"},
			turn: func(f *fake) {
				f.ask(askTool, yesNo...)
				f.say(askTool, "  1. Yes, once", "❯ 2. Yes, always", "  3. No", "")
				asks(askTool, yesNo...)(f)
			},
		},
		{
			name: "redrawn, and slow to close", answers: []string{"once"}, dialogs: []string{"tool once"}, keys: "\r",
			turn: func(f *fake) {
				f.do(func() {
					f.menu, f.key = &menu{question: askTool, options: yesNo}, func(*fake, string) bool { return true }
				})
				time.Sleep(5 * second)
				f.do(func() { f.menu = nil })
				f.done()
			},
		},
		{
			name: "reworded under an old question", answers: []string{"once"}, reason: event.Timeout, keys: "none",
			turn: func(f *fake) { f.say(askTool, ""); asks("Wipe the disk?", yesNo...)(f) },
		},
		{
			name: "reworded, and asked before the prompt", late: true, answers: []string{"once"}, reason: event.Timeout, keys: "none",
			turn: func(f *fake) { f.say(askTool); f.echo("hi"); asks("Wipe the disk", yesNo...)(f) },
		},
		{name: "repaints slowly for ever", edits: noTurnEnd, turn: func(f *fake) {
			f.work(second)
			go func() {
				for range 600 {
					_, _ = f.out.Write([]byte("\x1b[2J"))
					time.Sleep(80 * time.Millisecond)
					f.say()
					time.Sleep(120 * time.Millisecond)
				}
			}()
		}},
		{name: "no answer", turn: asks(askTool, yesNo...), reason: event.UnansweredDialog, dialogs: []string{"tool "}, keys: "none"},
		{
			name: "no lasting grant for a command", turn: asks("Allow command ls?", yesNo...), answers: []string{"always"},
			reason: event.UnansweredDialog, dialogs: []string{"command "}, keys: "none",
		},
		{
			name: "two labels match", turn: asks(askTool, "No", "Not now"), answers: []string{"deny"},
			reason: event.UnansweredDialog, dialogs: []string{"tool "}, keys: "none",
		},
		{name: "two kinds", turn: asks("Allow command or Allow tool x?", yesNo...), answers: []string{"once"}, reason: event.Timeout, keys: "none"},
		{name: "reworded", turn: asks("Run echo?", yesNo...), answers: []string{"once"}, reason: event.Timeout, keys: "none"},
		{name: "reworded above the composer", edits: noTurnEnd, turn: says("Run echo?", "❯ 1. Sure", "  2. Nope"), reason: event.Timeout, keys: "none"},
		{name: "503", turn: says("API Error: 503 overloaded", "Done in 2s"), reason: event.ProviderError},
		{name: "503 and no turn end", turn: says("⎿ Error: 503 overloaded"), reason: event.ProviderError},
		{name: "empty reply", turn: says("The model returned an empty response.", "Done in 2s"), reason: event.ProviderError},
		{name: "no reply at all", edits: withReply, turn: says("Done in 2s"), reason: event.ProviderError},
		{name: "reply below the turn's end", edits: withReply, turn: says("Done in 2s", "● ok")},
		{name: "reply that is drawn late", edits: withReply, turn: func(f *fake) { f.say("Done in 2s"); time.Sleep(2 * second); f.say("● ok") }},
		{name: "error in a box", edits: withBoxedError, turn: says("╭──", "│ no capacity", "Done in 2s"), reason: event.ProviderError},
		{name: "503 and a retry", turn: func(f *fake) { f.say("API Error: 503", "Retrying in 3s"); time.Sleep(3 * second); f.done() }},
		{name: "answer about errors", turn: says("A 503 error means that it is down.", "Done in 2s")},
		{name: "usage warning", turn: says("You've used 76% of your weekly limit", "Tip: limit resets on Monday", "Done in 2s")},
		{name: "quota that vanishes", reason: event.Quota, turn: func(f *fake) {
			f.do(func() { f.banner = "You've hit your usage limit" })
			f.do(func() { f.banner = "" })
			f.done()
		}},
	} {
		t.Run(h.name, func(t *testing.T) {
			f := &fake{}
			onFakeClock(t, f, append(h.edits, "notices:", "quit: /exit\nnotices:"), func(r *rig) {
				require.NoError(r, r.prompt("hi"))
				finished := make(chan struct{})
				r.answers = h.answers
				f.do(func() {
					f.keys, f.turn = nil, func(f *fake, prompt string) {
						if !h.late {
							f.echo(prompt)
						}
						f.do(func() { f.turn = nil })
						h.turn(f)
						close(finished)
					}
				})
				r.failed(r.prompt("hi"), h.reason)
				if h.reason == event.Timeout || h.reason == event.UnansweredDialog {
					require.NoError(r, r.Close(r.Context()))
				}
				assert.True(r, h.reason != "" || isClosed(finished), "the turn was taken for over too early")
				assert.Equal(r, h.dialogs, dialogsOf(r))
				assert.Equal(r, h.chosen, f.chosen)
				if h.keys != "" {
					assert.Equal(r, h.keys, cmp.Or(strings.Join(f.keys[2:], ""), "none"))
				}
			})
		})
	}
}

func TestBareEchoIsNoTurnEnd(t *testing.T) {
	f := &fake{transcript: []string{"welcome"}, turn: func(f *fake, prompt string) { f.say(prompt); time.Sleep(9 * second); f.done() }}
	onFakeClock(t, f, nil, func(r *rig) {
		require.NoError(r, r.prompt("Done in 5 minutes?"))
		assert.Contains(r, r.Snapshot(), "● ok")
	})
}

func TestClockDoesNotDelayTurns(t *testing.T) {
	f := &fake{}
	onFakeClock(t, f, nil, func(r *rig) {
		go func() {
			for i := range 2000 {
				f.do(func() { f.banner = fmt.Sprint("12:00:", i) })
				time.Sleep(15 * time.Millisecond)
			}
		}()
		require.NoError(r, r.Ready(r.Context()))
		start := time.Now()
		for range 30 { // enough to fill the screen with equal turns
			require.NoError(r, r.prompt("hi"))
		}
		assert.Len(r, f.submitted, 30)
		assert.Less(r, time.Since(start)/30, 300*time.Millisecond)
	})
}

func TestNoticesAreRecordedOnce(t *testing.T) {
	f := &fake{}
	onFakeClock(t, f, nil, func(r *rig) {
		count := func() int { return len(eventsOf[event.Notice](r)) }
		r.answers = []string{"once"}
		f.say("a", "b", "c", "Tools updated")
		require.NoError(r, r.prompt(numbered(21)))
		assert.Equal(r, 1, count(), "after a tall composer has covered it")

		f.say("Tools updated")
		require.NoError(r, r.watch(second))
		f.say("Tools updated")
		assert.Equal(r, 3, count(), "with an old one above")

		f.say(strings.Split(numbered(18), "\n")...)
		f.say("x", "Tools updated")
		assert.Equal(r, 4, count(), "as an old one scrolls away")

		_, _ = r.wire.out.Write([]byte("\x1b[2J"))
		time.Sleep(second)
		f.say()
		assert.Equal(r, 4, count(), "after a redraw")
	})
}

func TestNoticeKeysWaitUntilIdle(t *testing.T) {
	f := &fake{}
	f.turn = func(f *fake, prompt string) {
		f.echo(prompt)
		f.do(func() { f.banner = "Rate this session" })
		f.work(3 * second)
		time.Sleep(3 * second)
		f.done()
	}
	f.key = func(f *fake, key string) bool {
		if key == "0" {
			f.banner = ""
		}
		return key == "0"
	}
	onFakeClock(t, f, nil, func(r *rig) {
		require.NoError(r, r.prompt("hi"))
		assert.NotContains(r, f.keys, "0")
		require.NoError(r, r.watch(9*second))
		assert.Equal(r, []event.Notice{{Name: "survey"}}, eventsOf[event.Notice](r))
		assert.Equal(r, []string{"0"}, f.keys[2:])
	})
}
