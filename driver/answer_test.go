package driver

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/clients"
	"termarium/evidence/event"
)

const (
	down, enter = "\x1b[B", "\r"

	toolRule = `selected: '^\s*❯ '
    options: {once: '^Yes, once', always: '^Yes, always', deny: '^No'}`
)

// withToolRule returns the edits that give the tool dialog another marker and other options.
func withToolRule(selected, options string) []string {
	return []string{toolRule, fmt.Sprintf("selected: '%s'\n    options: {%s}", selected, options)}
}

// ignores makes a fake take some keys, and do nothing but redraw.
func ignores(keys ...string) func(*fake, string) bool {
	return func(_ *fake, key string) bool { return slices.Contains(keys, key) }
}

// Each screen stays as it is, so that only the first key counts.
func TestNoKeyForAnOptionThatIsNotSeenToBeChosen(t *testing.T) {
	const (
		labels   = "once: Allow once, always: Allow always, deny: Reject"
		anchored = "once: ^Allow once, always: ^Allow always, deny: ^Reject"
		bar      = "┃  Allow once   Allow always   Reject"
	)
	for _, c := range []struct {
		name, selected, options, rows string
		offered                       []string
		answer, key, recorded         string
	}{
		{name: "one row and a border", selected: `^┃  \b`, options: labels, rows: bar, answer: "deny"},
		{name: "the first on such a row", selected: `^┃  \b`, options: labels, rows: bar, answer: "once"},
		{name: "only one of them labelled", selected: `^┃  \b`, options: anchored, rows: bar, answer: "once"},
		{name: "preselected on such a row", selected: `^┃  \b`, options: labels, rows: bar, answer: "preselected"},
		{name: "single spaces", selected: "❯ ", options: "once: Allow, deny: Deny", rows: "❯ Allow Deny", offered: []string{"once"}, answer: "deny"},
		{name: "numbered on one row", selected: "❯ ", options: "deny: Reject", rows: "❯ 1. Allow   2. Reject", answer: "deny"},
		{
			name: "the marker is before it", selected: "● ", options: labels, rows: "○ Allow once / ● Reject",
			offered: []string{"deny"}, answer: "deny", key: enter, recorded: "deny",
		},
		{
			name: "preselected behind a marker", selected: "❯ ", options: "deny: Reject, once: Allow once", rows: "❯ Allow once   Reject",
			offered: []string{"once"}, answer: "preselected", key: enter, recorded: "once",
		},
		{
			name: "keys of its own", selected: `^┃  \b`, options: "once: Allow once, deny: {label: Reject, keys: [esc]}", rows: bar,
			offered: []string{"deny"}, answer: "deny", key: "\x1b", recorded: "deny",
		},
		{
			name: "a grid", selected: "❯ ", options: labels + ", cancel: Cancel", rows: "❯ Allow once   Allow always\n  Cancel       Reject",
			offered: []string{"once"}, answer: "deny",
		},
		{
			name: "two meanings of one option", selected: "❯ ", options: "once: ^Yes, always: '^Yes, always', deny: ^No", rows: "❯ 1. Yes, always\n  2. No",
			offered: []string{"deny"}, answer: "once",
		},
		{
			name: "preselected with two meanings", selected: "❯ ", options: "once: ^Yes, always: '^Yes, always', deny: ^No", rows: "❯ 1. Yes, always\n  2. No",
			offered: []string{"deny"}, answer: "preselected", key: enter, recorded: "preselected",
		},
		{name: "a marker on every row", selected: "^• ", options: anchored, rows: "• Allow once\n• Reject", answer: "once"},
		{name: "preselected among several markers", selected: "^• ", options: anchored, rows: "• Allow once\n• Reject", answer: "preselected"},
		{
			name: "a description is no option", selected: "❯ ", options: anchored, rows: "❯ Allow once   Runs it\n  Reject       Does not",
			offered: []string{"once", "deny"}, answer: "once", key: enter, recorded: "once",
		},
		{
			name: "Enter as its key, with the highlight elsewhere", selected: "❯ ", options: "once: {label: Allow once, keys: [enter]}, deny: Reject",
			rows: "  Allow once\n❯ Reject", offered: []string{"once", "deny"}, answer: "once",
		},
		{
			name: "preselected needs no arrows", selected: "❯ ", options: "once: Allow once, deny: {label: Reject, keys: [down, enter]}",
			rows: "  Allow once\n❯ Reject", offered: []string{"once", "deny"}, answer: "preselected", key: enter, recorded: "deny",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := &fake{}
			onFakeClock(t, f, withToolRule(c.selected, c.options), func(r *rig) {
				text := askTool + "\n\n" + c.rows
				assert.ElementsMatch(r, c.offered, Explain(r.cfg.Profile, text).Offered)

				require.NoError(r, r.Ready(r.Context()))
				r.answers = []string{c.answer}
				freezes(strings.Split(text, "\n")...)(f)
				err := r.watch(time.Minute)
				if c.key == "" {
					r.blames(err, event.UnansweredDialog, event.OriginProfile)
				} else {
					require.NoError(r, err)
				}
				assert.Equal(r, []string{"tool " + c.recorded}, dialogsOf(r))
				assert.Equal(r, c.key, strings.Join(f.keys, ""))
			})
		})
	}
}

func TestOriginOfAnUnansweredDialog(t *testing.T) {
	for _, c := range []struct {
		name             string
		options, answers []string
		origin           string
	}{
		{"the plan has no answer", yesNo, nil, event.OriginClient},
		{"every option has another meaning", yesNo, []string{"session"}, event.OriginClient},
		{"an option has no meaning", []string{"Yes, once", "For now", "No"}, []string{"session"}, event.OriginProfile},
		{"the profile's label is absent", []string{"Yes, once", "Reject"}, []string{"deny"}, event.OriginProfile},
		{"the preferred one is in doubt", []string{"Yes, once", "No", "Not now"}, []string{"deny", "once"}, event.OriginProfile},
	} {
		t.Run(c.name, func(t *testing.T) {
			onFakeClock(t, plays(asks(askTool, c.options...)), nil, func(r *rig) {
				r.answers = c.answers
				r.blames(r.prompt("hi"), event.UnansweredDialog, c.origin)
				assert.Equal(r, []string{"tool "}, dialogsOf(r))
			})
		})
	}
}

func TestKeysThatDoNotBringTheHighlight(t *testing.T) {
	for _, c := range []struct {
		name, deny string
		key        func(*fake, string) bool
		options    []string
		recorded   string
	}{
		{name: "arrows are ignored", deny: "^No", key: ignores(down)},
		{name: "the label is on a wrapped row", deny: "^No", options: []string{"Yes, once\r\n  9. No more", "Yes, always"}},
		{name: "its own arrows are ignored", deny: "{label: ^No, keys: [down, down, enter]}", key: ignores(down)},
		{name: "its own arrows fall short", deny: "{label: ^No, keys: [down, enter]}"},
		{name: "its hot key is ignored", deny: "{label: ^No, keys: ['3', enter]}", key: ignores("3"), recorded: "deny"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.options == nil {
				c.options = yesNo
			}
			f := plays(asks(askTool, c.options...))
			f.key = c.key
			onFakeClock(t, f, withToolRule("^❯ ", "once: '^Yes, once', deny: "+c.deny), func(r *rig) {
				r.answers = []string{"deny"}
				assert.Positive(r, r.blames(r.prompt("hi"), event.UnansweredDialog, event.OriginProfile))
				assert.Equal(r, []string{"tool " + c.recorded}, dialogsOf(r))
				assert.Empty(r, f.chosen)
			})
		})
	}
}

func TestOwnArrowsThatArrive(t *testing.T) {
	f := plays(asks(askTool, yesNo...))
	onFakeClock(t, f, withToolRule("^❯ ", "deny: {label: ^No, keys: [down, down, enter]}"), func(r *rig) {
		r.answers = []string{"deny"}
		require.NoError(r, r.prompt("hi"))
		assert.Equal(r, []string{"No"}, f.chosen)
		assert.Equal(r, []string{"tool deny"}, dialogsOf(r))
	})
}

func TestIgnoredAnswerIsRecordedOnce(t *testing.T) {
	var result clients.Pattern
	require.NoError(t, result.Match.UnmarshalText([]byte("Ran it")))
	steps := map[string]func(*rig) error{
		"ready":       func(r *rig) error { return r.Ready(r.Context()) },
		"expect":      func(r *rig) error { return r.Expect(r.Context(), result, 0) },
		"short watch": func(r *rig) error { return r.watch(second) },
		"long watch":  func(r *rig) error { return r.watch(time.Minute) },
	}
	above := map[string]func(tick int) string{
		"still": func(int) string { return "Calling" },
		"clock": func(tick int) string { return fmt.Sprintf("Calling for %ds", tick) },
		"spctx": func(tick int) string { return []string{"Musing", "Brewing"}[tick/5%2] + " (esc to interrupt)" },
	}
	for stepName, step := range steps {
		for name, line := range above {
			t.Run(stepName+", "+name, func(t *testing.T) {
				f := &fake{key: ignores(enter)}
				onFakeClock(t, f, nil, func(r *rig) {
					r.answers = []string{"once"}
					require.NoError(r, r.Ready(r.Context()))
					f.do(func() { f.transcript, f.menu = []string{line(0)}, &menu{question: askTool, options: yesNo} })
					go func() {
						for tick := range 200 {
							f.do(func() { f.transcript = []string{line(tick)} })
							time.Sleep(second)
						}
					}()
					time.Sleep(second / 10)
					assert.GreaterOrEqual(r, r.blames(step(r), event.UnansweredDialog, event.OriginProfile), unheeded)
					assert.Equal(r, []string{"tool once"}, dialogsOf(r))
					assert.Equal(r, []string{enter}, f.keys)
				})
			})
		}
	}
}

// The fake draws no frame between the two questions.
func TestQuestionAskedAgainAtOnce(t *testing.T) {
	for name, c := range map[string]struct {
		answer string
		change func(*fake)
	}{
		"under a new row":         {change: func(f *fake) { f.transcript = append(f.transcript, "Ran it") }},
		"under another number":    {change: func(f *fake) { f.transcript = []string{"Call 2 of 2"} }},
		"with the highlight back": {answer: "always", change: func(f *fake) { f.menu.at = 0 }},
		"with other options":      {change: func(f *fake) { f.menu.options = yesNo[:2] }},
	} {
		t.Run(name, func(t *testing.T) {
			f := &fake{transcript: []string{"Call 1 of 2"}}
			f.key = func(f *fake, key string) bool {
				if key == enter {
					f.key = nil
					c.change(f)
				}
				return key == enter
			}
			onFakeClock(t, f, nil, func(r *rig) {
				answer := cmp.Or(c.answer, "once")
				r.answers = []string{answer}
				go f.ask(askTool, yesNo...)
				require.NoError(r, r.watch(second))
				require.NoError(r, r.watch(time.Minute))
				assert.Equal(r, []string{"tool " + answer, "tool " + answer}, dialogsOf(r))
				assert.Len(r, f.chosen, 1)
			})
		})
	}
}

func TestDialogThatNeverRestsIsTheProfiles(t *testing.T) {
	f := plays(func(f *fake) {
		for i := range 1000 {
			f.do(func() { f.menu = &menu{question: fmt.Sprintf("Allow tool t%d?", i), options: yesNo} })
			time.Sleep(second / 5)
		}
	})
	onFakeClock(t, f, nil, func(r *rig) {
		r.answers = []string{"once"}
		r.blames(r.prompt("hi"), event.Timeout, event.OriginProfile)
	})
}

// ranIt stands for an event that an answer causes.
var ranIt = event.Notice{Name: "ran"}

func TestAnswerIsRecordedIfAndOnlyIfItIsSent(t *testing.T) {
	// watch answers one dialog, until the cancellation that stop arranges.
	watch := func(t *testing.T, stop func(cancel func(), cfg *Config)) (events []event.Body) {
		f := &fake{}
		onFakeClock(t, f, nil, func(r *rig) {
			r.answers = []string{"deny"}
			go func() {
				if f.ask(askTool, yesNo...) != "" {
					r.cfg.Events(ranIt)
				}
			}()
			ctx, cancel := context.WithCancel(r.Context())
			defer cancel()
			stop(cancel, &r.cfg)
			require.NoError(r, r.Watch(ctx))
			dialogs := dialogsOf(r)
			assert.Len(r, f.chosen, len(dialogs))
			events = slices.Clone(r.events)
		})
		return events
	}
	const text = "Allow tool echo?\n  1. Yes, once\n  2. Yes, always\n❯ 3. No"
	answered := []event.Body{event.Dialog{Kind: "tool", Answer: "deny", Text: text, Captures: map[string]string{"tool": "echo"}}, ranIt}

	assert.Equal(t, answered, watch(t, func(cancel func(), cfg *Config) {
		emit := cfg.Events
		cfg.Events = func(body event.Body) {
			cancel()
			emit(body)
		}
	}), "cancelled by the dialog's own event")

	for after := 25 * time.Millisecond; after < second; after += 50 * time.Millisecond {
		events := watch(t, func(cancel func(), _ *Config) { time.AfterFunc(after, cancel) })
		if after < 400*time.Millisecond {
			assert.Empty(t, events, "cancelled after %s, before the dialog has settled", after)
		} else {
			assert.Equal(t, answered, events, "cancelled after %s", after)
		}
	}
}
