package driver

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence/event"
)

// completes is a key hook with which Enter completes the last word, and submits nothing.
func completes(f *fake, key string) bool {
	if key == enter {
		f.input = f.input[:strings.LastIndexAny(f.input, " \n")+1] + "notes.txt "
	}
	return key == enter
}

func opensMenu(f *fake, key string) bool {
	if key == enter {
		f.input, f.menu = "", &menu{question: "Pick one", options: []string{"notes.txt", "notes.md"}}
	}
	return key == enter
}

func TestNoPromptEventWithoutASubmission(t *testing.T) {
	composers := map[string][]string{"with an end": nil, "with no end": noEnd, "with no turn end": noTurnEnd, "with neither": append(noEnd, noTurnEnd...)}
	for composer, edits := range composers {
		for name, c := range map[string]struct {
			prompt string
			key    func(*fake, string) bool
		}{
			"last word":    {"Please have a look at the file $no", completes},
			"short prompt": {"see $no", completes},
			"only word":    {"$no", completes},
			"tall prompt":  {numbered(40) + " $no", completes},
			"menu":         {"see $no", opensMenu},
		} {
			t.Run(name+" "+composer, func(t *testing.T) {
				f := &fake{}
				onFakeClock(t, f, edits, func(r *rig) {
					require.NoError(r, r.prompt("hi"))
					f.do(func() { f.key = c.key })
					r.failed(r.prompt(c.prompt), event.NotSubmitted)
					assert.Equal(r, []event.Prompt{{Text: "hi", Verified: "text"}}, eventsOf[event.Prompt](r))
					assert.Len(r, eventsOf[event.TurnEnd](r), 1)
				})
			})
		}
	}
}

func TestNoCommandEventWithoutASubmission(t *testing.T) {
	onFakeClock(t, &fake{key: completes}, nil, func(r *rig) {
		r.failed(r.Command(r.Context(), "/no"), event.NotSubmitted)
		assert.Empty(r, eventsOf[event.Command](r))
	})
}

func TestNewHintIsNoAlteredPrompt(t *testing.T) {
	f := &fake{hint: "Type here"}
	f.turn = func(f *fake, prompt string) {
		f.do(func() { f.hint, f.transcript = "Ask more", []string{"> " + prompt, "● ok"} })
	}
	onFakeClock(t, f, noTurnEnd, func(r *rig) {
		require.NoError(r, r.prompt("hi"))
		assert.Len(r, eventsOf[event.Prompt](r), 1)
	})
}
