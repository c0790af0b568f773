package driver

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence/event"
)

var typedRule = []string{
	`match: 'Allow tool (?P<tool>\S+)\?'
    ` + toolRule,
	`match: '^Run it\? .*\[Yes\]:'
    options: {once: {label: '\(Y\)es', type: y}, always: {label: '\(A\)lways', type: a}, deny: {label: '\(N\)o', type: 'no'}}`,
}

// asksInLine plays a client that reads an answer after its question, and shows of it what echo returns.
func asksInLine(echo func(typed string) string) *fake {
	typed := ""
	f := plays(func(f *fake) {
		f.show(&menu{draw: func(*menu) []string { return []string{"Run it? (Y)es/(N)o [Yes]: " + echo(typed)} }})
		f.done()
	})
	f.key = func(f *fake, key string) bool {
		m := f.menu
		switch {
		case m == nil:
			return false
		case key == enter:
			f.menu, f.chosen = nil, append(f.chosen, typed)
			m.answer <- typed
		default:
			typed += key
		}
		return true
	}
	return f
}

func TestTypedAnswer(t *testing.T) {
	same := func(typed string) string { return typed }
	for name, c := range map[string]struct {
		echo           func(string) string
		answer, chosen string
	}{
		"one letter":            {same, "once", "y"},
		"a word":                {same, "deny", "no"},
		"not among the options": {same, "always", ""},
		"nothing is selected":   {same, "preselected", ""},
		"no echo":               {func(string) string { return "" }, "deny", ""},
		"altered":               {strings.ToUpper, "deny", ""},
		"text is there already": {func(typed string) string { return "y" + typed }, "deny", ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := asksInLine(c.echo)
			onFakeClock(t, f, typedRule, func(r *rig) {
				r.answers = []string{c.answer}
				if err := r.prompt("hi"); c.chosen == "" {
					r.blames(err, event.UnansweredDialog, event.OriginProfile)
					assert.Empty(r, f.chosen)
					assert.Equal(r, []string{"tool "}, dialogsOf(r))
				} else {
					require.NoError(r, err)
					assert.Equal(r, []string{c.chosen}, f.chosen)
					assert.Equal(r, []string{"tool " + c.answer}, dialogsOf(r))
				}
			})
		})
	}
}

func TestATypedQuestionWithTextBelowItIsOver(t *testing.T) {
	p := profile(t, typedRule...)
	assert.Equal(t, map[string]string{"once": `type "y", enter`, "deny": `type "no", enter`}, Explain(p, "Run it? (Y)es/(N)o [Yes]:\n\n").Keys)

	e := Explain(p, "Run it? (Y)es/(N)o [Yes]: y\nRunning\n")
	assert.Equal(t, "unknown", e.State)
	assert.Equal(t, []string{"dialogs[0].match matches row 1, but it does not end the screen"}, e.Misses)
}
