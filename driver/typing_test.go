package driver

import (
	"cmp"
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

// typingHazard is a way in which a client loses or alters a prompt. With a reason, nothing may be submitted.
type typingHazard struct {
	name, prompt string
	fake         func() *fake
	edits        []string
	reason       string
	verified     string
}

func behaves() *fake { return &fake{} }

// alters returns a fake that changes the text that it gets, the first few times.
func alters(times int, change func(string) string) func() *fake {
	return func() *fake {
		left := times
		return &fake{key: func(f *fake, key string) bool {
			if len(key) < 4 || left == 0 {
				return false
			}
			left--
			f.input += change(key)
			return true
		}}
	}
}

// surveys returns a fake whose survey pops up with the text, and eats its digits.
func surveys(times int) func() *fake {
	return func() *fake {
		left := times
		return &fake{key: func(f *fake, key string) bool {
			switch {
			case key == "0" && f.banner != "":
				f.banner = ""
			case len(key) > 4 && left != 0:
				left--
				f.banner, f.input = "Rate this session: 1 2 3", strings.ReplaceAll(key, "3", "")
			default:
				return false
			}
			return true
		}}
	}
}

func folds(placeholder string) func() *fake {
	return func() *fake { return &fake{fold: func(string) string { return placeholder }} }
}

func numbered(lines int) string {
	var b strings.Builder
	for i := range lines {
		fmt.Fprintf(&b, "line %d of the prompt\n", i)
	}
	return clients.PromptText(b.String())
}

func replacing(old, with string) func(string) string {
	return func(text string) string { return strings.Replace(text, old, with, 1) }
}

const always, quotesAll = -1, "Explain these:\nesc to interrupt\n? for help\nDone in 3s\nAllow tool x?\n❯ Yes, once\n  No\nRate this session\nTools updated\nError: 503"

var typingHazards = []typingHazard{
	{name: "early Enter is swallowed", fake: func() *fake { return &fake{swallow: 140 * time.Millisecond} }},
	{name: "a burst with ! is a command", prompt: "wow! echo yes", fake: func() *fake { return &fake{noPaste: true} }},
	{name: "late survey", fake: surveys(1)},
	{name: "survey every time", fake: surveys(always), reason: event.PromptMangled},
	{name: "stray key before", fake: alters(1, func(s string) string { return "x" + s })},
	{name: "stray space before", fake: alters(1, func(s string) string { return " " + s })},
	{name: "stray key after", fake: alters(always, func(s string) string { return s + "x" }), reason: event.PromptMangled},
	{name: "stray line after", fake: alters(always, func(s string) string { return s + "\nx" }), edits: noEnd, reason: event.PromptMangled},
	{name: "left over text", fake: func() *fake { return &fake{input: "old"} }},
	{name: "only Backspace clears", fake: func() *fake {
		return &fake{input: "old\ntext", key: func(_ *fake, key string) bool { return key == "\x15" }}
	}},
	{name: "old echo", reason: event.PromptMangled, fake: func() *fake {
		return &fake{transcript: []string{"> call tool 3 now", strings.Repeat("─", 20)}, key: func(*fake, string) bool { return true }}
	}},
	{name: "equal suggestion, keys lost", reason: event.PromptMangled, fake: func() *fake {
		return &fake{hint: "\x1b[2mcall tool 3 now\x1b[0m", key: func(*fake, string) bool { return true }}
	}},
	{name: "equal suggestion in plain colours, keys lost", reason: event.PromptMangled, fake: func() *fake {
		return &fake{hint: "call tool 3 now", key: func(*fake, string) bool { return true }}
	}},
	{name: "equal suggestion", fake: func() *fake { return &fake{hint: "\x1b[7mc\x1b[0;90mall tool 3 now\x1b[0m"} }},
	{name: "hint in plain colours", fake: func() *fake { return &fake{hint: "Type here"} }},
	{name: "wrapping", prompt: strings.Repeat("seven c ", 20) + "end", fake: func() *fake { return &fake{width: 23} }},
	{name: "scroll bar and cursor", prompt: numbered(3) + "\n\nend │", fake: func() *fake {
		return &fake{frame: func(row string) string { return strings.ReplaceAll(row, " ", "\u00a0") + "\u200b\x1b[60G█" }}
	}},
	{name: "space lost within a row", fake: alters(always, replacing("tool 3", "tool3")), reason: event.PromptMangled},
	{name: "line end lost", prompt: "one\ntwo", fake: alters(always, replacing("\n", " ")), reason: event.PromptMangled},
	{name: "line end gained", fake: alters(always, replacing("tool ", "tool\n")), reason: event.PromptMangled},
	{name: "last character only suggested", reason: event.PromptMangled, fake: func() *fake {
		f := alters(always, replacing("now", "no"))()
		f.frame = replacing("3 no", "3 no\x1b[7mw\x1b[0m")
		return f
	}},
	{name: "blank line lost", prompt: "one\n\ntwo", fake: alters(always, replacing("\n\n", "\n")), reason: event.PromptMangled},
	{name: "indent lost", prompt: "if x:\n  a\nb", fake: alters(always, replacing("  a", "a")), reason: event.PromptMangled},
	{name: "accent lost", prompt: "cafe\u0301 now", fake: alters(always, replacing("\u0301", "")), reason: event.PromptMangled},
	{name: "CJK and emoji", prompt: strings.Repeat("日本語の🙂e\u0301 ❤️", 9), fake: behaves},
	{name: "folded lines", prompt: numbered(41), fake: folds("[Pasted text #1 +40 lines]"), verified: "placeholder"},
	{name: "folded characters", prompt: strings.Repeat("é", 1234), fake: folds("\x1b[2m[Pasted Content 1234 chars]\x1b[0m"), verified: "placeholder"},
	{name: "folded short", prompt: numbered(41), fake: folds("[Pasted text #1 +31 lines]"), reason: event.PromptMangled},
	{name: "folded with a stray key", prompt: numbered(41), fake: folds("x[Pasted text #1 +40 lines]"), reason: event.PromptMangled},
	{name: "final line ends", prompt: "one\r\n  two\n\n", fake: behaves},
	{name: "line end without paste", prompt: "one\ntwo", fake: func() *fake { return &fake{noPaste: true} }, reason: event.PromptMangled},
	{name: "lines like the composer", prompt: "quote:\n> one\n────────────\n> two", fake: func() *fake { return &fake{bare: true} }, edits: noEnd},
	{name: "no end", prompt: "one\n\ntwo", fake: func() *fake { return &fake{bare: true} }, edits: noEnd},
	{name: "quotes every cue", prompt: quotesAll, fake: behaves},
	{name: "quotes every cue, unindented", prompt: quotesAll, fake: func() *fake { return &fake{bare: true} }, edits: slices.Concat(noEnd, noTurnEnd)},
	{name: "is a cue", prompt: "Rate this session", fake: func() *fake { return &fake{noPaste: true} }},
	{name: "taller than the screen", prompt: numbered(100), fake: behaves},
	{name: "taller than the composer", prompt: strings.Repeat("word ", 600) + "end", fake: func() *fake { return &fake{viewport: 10} }},
	{name: "scrolls its marker away", prompt: numbered(60), fake: func() *fake {
		f := &fake{viewport: 8, transcript: []string{"> old", "Done in 1s"}}
		f.frame = func(row string) string {
			if strings.Count(f.input, "\n") >= f.viewport {
				return replacing("> ", "  ")(row)
			}
			return row
		}
		return f
	}},
	{name: "tall and altered out of sight", prompt: numbered(100), fake: alters(always, replacing("line 7 ", "line ")), reason: event.PromptMangled},
	{name: "Enter is ignored", reason: event.NotSubmitted, fake: func() *fake { return &fake{swallow: time.Hour} }},
	{name: "queued", reason: event.NotSubmitted, fake: func() *fake {
		return &fake{key: func(f *fake, key string) bool {
			if key == "\r" {
				f.banner, f.input = "Queued: "+f.input, ""
			}
			return key == "\r"
		}}
	}},
}

func (h typingHazard) text() string { return cmp.Or(h.prompt, "call tool 3 now") }

func TestTypingHazards(t *testing.T) {
	for _, h := range typingHazards {
		t.Run(h.name, func(t *testing.T) {
			onFakeClock(t, h.fake(), h.edits, func(r *rig) {
				r.failed(r.prompt(h.text()), h.reason)
				prompts, text := eventsOf[event.Prompt](r), clients.PromptText(h.text())
				count := func(key string) int { return strings.Count(strings.Join(r.fake.keys, ""), key) }
				if h.reason == "" {
					assert.Equal(r, []string{text}, r.fake.submitted)
					assert.Equal(r, []event.Prompt{{Text: text, Verified: cmp.Or(h.verified, "text")}}, prompts)
				} else {
					assert.Empty(r, r.fake.submitted)
					assert.Empty(r, prompts)
				}
				assert.Equal(r, map[bool]int{true: 0, false: 1}[h.reason == event.PromptMangled], count("\r"), "Enter keys")
				if h.reason == event.NotSubmitted || r.fake.fold != nil {
					assert.Equal(r, 1, count(pasteStart), "pastes")
				}
				if !strings.Contains(h.name, "survey") {
					assert.Empty(r, eventsOf[event.Notice](r))
				}
				assert.Equal(r, r.current().State, Explain(r.cfg.Profile, r.Snapshot()).State, "the saved screen")
			})
		})
	}
}

func TestNewlineKeys(t *testing.T) {
	edits := []string{"notices:", "typing: {newline: ctrl+j}\nnotices:"}
	onFakeClock(t, &fake{noPaste: true}, edits, func(r *rig) {
		require.NoError(r, r.prompt(numbered(30)))
		assert.Equal(r, []string{numbered(30)}, r.fake.submitted)
	})
}

func TestPiecesAreNotFolded(t *testing.T) {
	f := &fake{fold: func(paste string) string {
		if strings.Count(paste, "\n") > 2 || len(paste) > 50 {
			return "[Pasted text #1]"
		}
		return ""
	}}
	onFakeClock(t, f, []string{"notices:", "typing: {pieces: {chars: 50, breaks: 2, up_to: 900}}\nnotices:"}, func(r *rig) {
		short, long := "a\n\n\n\n\n\nb"+numbered(30), numbered(99)
		require.NoError(r, r.prompt(short))
		require.NoError(r, r.prompt(long))
		assert.Equal(r, []event.Prompt{{Text: short, Verified: "text"}, {Text: long, Verified: "placeholder"}}, eventsOf[event.Prompt](r))
		assert.Equal(r, []string{short, long}, f.submitted)
	})
}

func TestEnterAgain(t *testing.T) {
	edits := []string{"notices:", "typing: {enter_again: true}\nnotices:"}
	onFakeClock(t, &fake{swallow: time.Second}, edits, func(r *rig) {
		require.NoError(r, r.prompt("hi"))
		assert.Equal(r, []string{"\r", "\r"}, r.fake.keys[1:])
		assert.Equal(r, []string{"hi"}, r.fake.submitted)
	})
}

func TestDialogWhileTyping(t *testing.T) {
	f := &fake{noPaste: true}
	onFakeClock(t, f, nil, func(r *rig) {
		r.answers = []string{"deny"}
		time.AfterFunc(firstReady+35*time.Millisecond, func() { f.ask("Allow tool x?", "Yes, once", "No") })
		require.NoError(r, r.prompt("count 1 1 1"))
		assert.Equal(r, []string{"No"}, f.chosen)
		assert.Equal(r, []string{"count 1 1 1"}, f.submitted)
	})
}

func TestSpecialTextNeedsToBeMeant(t *testing.T) {
	p := profile(t)
	for _, text := range []string{"!ls", " /help", `a\`, "see @file", "a\tb"} {
		require.ErrorContains(t, p.CheckPrompt(text, false), "meant", text)
		require.NoError(t, p.CheckPrompt(text, true), text)
	}
	for _, text := range []string{"a\x1b[201~", "a\rb", "a\u009b", "\xff", " \n"} {
		require.Error(t, p.CheckPrompt(text, true), text)
	}
	require.NoError(t, p.CheckPrompt("mail a@b.c\n/tmp is fine! \\n", false))
}
