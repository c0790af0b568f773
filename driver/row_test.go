package driver

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence/event"
)

const (
	right = "\x1b[C"

	colouredRow = `selected: {match: '\pL+', style: standout}
    row: true
    options:
      once: ^Allow once$
      session: {label: ^Allow always$, confirm: {match: 'Always\?', label: ^Confirm$}}
      deny: ^Reject$`
)

var grants = []string{"Allow once", "Allow always", "Reject"}

// inRow returns a menu whose options stand side by side, each in one of two formats.
func inRow(question, highlighted, other string, options ...string) *menu {
	return &menu{question: question, options: options, sideways: true, draw: func(m *menu) []string {
		row := "┃ "
		for i, option := range m.options {
			format := other
			if i == m.at {
				format = highlighted
			}
			row += strings.Replace(format, "@", option, 1)
		}
		return []string{m.question, "", row + "         ⇆ move"}
	}}
}

// Formats of an option in a row.
const (
	onOrange = "\x1b[48;5;215m @ \x1b[m "
	onGrey   = "\x1b[48;5;236m @ \x1b[m "
	inverse  = "\x1b[7m @ \x1b[m "
	plain    = " @  "
)

// grantsInRow plays a client that asks a second time before a lasting grant.
func grantsInRow(highlighted, other string) *fake {
	return plays(func(f *fake) {
		if f.show(inRow(askTool, highlighted, other, grants...)) == "Allow always" {
			f.show(inRow("Always?", highlighted, other, "Cancel", "Confirm"))
		}
		f.done()
	})
}

func TestOptionsInARow(t *testing.T) {
	looks := map[string]struct{ selected, highlighted, other string }{
		"a background":              {"{match: '\\pL+', style: standout}", onOrange, plain},
		"a background behind each":  {"{match: '\\pL+', style: standout}", onOrange, onGrey},
		"inverse, as standout":      {"{match: '\\S.*\\S', style: standout}", inverse, plain},
		"a named colour":            {"{match: '\\S+', style: 'bg=#FFAF5F'}", onOrange, onGrey},
		"bold and underlined":       {"{match: '\\S+', style: bold underline}", "\x1b[1;4m@\x1b[m  ", "\x1b[1m@\x1b[m  "},
		"a marker, between slashes": {"'● '", "● @ / ", "○ @ / "},
	}
	answers := map[string]struct {
		chosen []string
		keys   string
	}{
		"once":        {[]string{"Allow once"}, enter},
		"preselected": {[]string{"Allow once"}, enter},
		"session":     {[]string{"Allow always", "Confirm"}, right + enter + right + enter},
		"deny":        {[]string{"Reject"}, right + right + enter},
	}
	for name, look := range looks {
		for answer, want := range answers {
			t.Run(name+", "+answer, func(t *testing.T) {
				f := grantsInRow(look.highlighted, look.other)
				rule := strings.Replace(colouredRow, `{match: '\pL+', style: standout}`, look.selected, 1)
				onFakeClock(t, f, []string{toolRule, rule}, func(r *rig) {
					r.answers = []string{answer}
					require.NoError(r, r.prompt("hi"))
					assert.Equal(r, want.chosen, f.chosen)
					assert.Equal(r, want.keys, strings.Join(f.keys[2:], ""))
					assert.Equal(r, []string{"tool " + strings.Replace(answer, "preselected", "once", 1)}, dialogsOf(r))

					saved := Explain(r.cfg.Profile, r.saved["dialog-tool"])
					assert.Equal(r, []string{"once", "session", "deny"}, saved.Offered)
					assert.Equal(r, "enter", strings.TrimSuffix(saved.Keys[eventsOf[event.Dialog](r)[0].Answer], ", then its confirmation"))
				})
			})
		}
	}
}

func TestNoEnterInARowWhoseHighlightIsInDoubt(t *testing.T) {
	for name, c := range map[string]struct {
		selected, highlighted, other, answer string
		key                                  func(*fake, string) bool
	}{
		"selected is a border":    {selected: `'^┃  \b'`, highlighted: onOrange, other: plain, answer: "once"},
		"so, and preselected":     {selected: `'^┃  \b'`, highlighted: onOrange, other: plain, answer: "preselected"},
		"every option stands out": {selected: `{match: '\pL+', style: bold}`, highlighted: "\x1b[1m@\x1b[m  ", other: "\x1b[1m@\x1b[m  ", answer: "once"},
		"one match spans them":    {selected: `{match: '\pL.*\pL', style: bold}`, highlighted: "\x1b[1m@\x1b[m  ", other: "\x1b[1m@\x1b[m  ", answer: "deny"},
		"right does nothing":      {selected: `{match: '\pL+', style: standout}`, highlighted: onOrange, other: plain, answer: "deny", key: ignores(right)},
	} {
		t.Run(name, func(t *testing.T) {
			f := grantsInRow(c.highlighted, c.other)
			f.key = c.key
			rule := strings.Replace(colouredRow, `{match: '\pL+', style: standout}`, c.selected, 1)
			onFakeClock(t, f, []string{toolRule, rule}, func(r *rig) {
				r.answers = []string{c.answer}
				r.blames(r.prompt("hi"), event.UnansweredDialog, event.OriginProfile)
				assert.Empty(r, f.chosen)
				assert.Equal(r, []string{"tool "}, dialogsOf(r))
			})
		})
	}
}

func TestAMeaningThatARowLacksIsTheClientsDoing(t *testing.T) {
	onFakeClock(t, grantsInRow(onOrange, plain), []string{toolRule, colouredRow}, func(r *rig) {
		r.answers = []string{"project"}
		r.blames(r.prompt("hi"), event.UnansweredDialog, event.OriginClient)
	})
}

func TestAListWithAColouredHighlight(t *testing.T) {
	f := plays(func(f *fake) {
		f.show(&menu{question: askTool, options: yesNo, draw: func(m *menu) []string {
			rows := []string{m.question}
			for i, option := range m.options {
				rows = append(rows, map[bool]string{true: "\x1b[36m"}[i == m.at]+"  "+option+"\x1b[m")
			}
			return rows
		}})
		f.done()
	})
	onFakeClock(t, f, []string{toolRule, strings.Replace(toolRule, `'^\s*❯ '`, `{match: '\S+', style: 'fg=#00cdcd'}`, 1)}, func(r *rig) {
		r.answers = []string{"always"}
		require.NoError(r, r.prompt("hi"))
		assert.Equal(r, []string{"Yes, always"}, f.chosen)
	})
}

func TestConfirmation(t *testing.T) {
	first := func(f *fake) { f.show(inRow(askTool, onOrange, plain, grants...)) }
	second := func(options ...string) func(*fake) {
		return func(f *fake) { f.show(inRow("Always?", onOrange, plain, options...)) }
	}
	for name, c := range map[string]struct {
		answer string
		then   func(*fake)
		chosen []string
		fails  bool
	}{
		"after another option": {answer: "once", then: second("Confirm", "Cancel"), chosen: []string{"Allow once"}, fails: true},
		"with another label":   {answer: "session", then: second("Sure", "Cancel"), chosen: []string{"Allow always"}, fails: true},
		"never asked":          {answer: "session", then: func(*fake) {}, chosen: []string{"Allow always"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := plays(func(f *fake) {
				first(f)
				c.then(f)
				f.done()
			})
			onFakeClock(t, f, []string{toolRule, colouredRow}, func(r *rig) {
				r.answers = []string{c.answer}
				if err := r.prompt("hi"); c.fails {
					r.blames(err, event.UnansweredDialog, event.OriginProfile)
				} else {
					require.NoError(r, err)
				}
				assert.Equal(r, c.chosen, f.chosen)
				assert.Equal(r, []string{"tool " + c.answer}, dialogsOf(r))
			})
		})
	}
}

func TestAStepThatEndsMeanwhileStillConfirms(t *testing.T) {
	f := &fake{}
	onFakeClock(t, f, []string{toolRule, colouredRow}, func(r *rig) {
		r.answers = []string{"session"}
		go func() {
			f.show(inRow(askTool, onOrange, plain, grants...))
			f.show(inRow("Always?", onOrange, plain, "Confirm", "Cancel"))
		}()
		require.NoError(r, r.watch(second/2))
		assert.Equal(r, []string{"Allow always", "Confirm"}, f.chosen)
	})
}

func TestAToolsNameIsSplitByThePlansServers(t *testing.T) {
	var asked map[string]string
	onFakeClock(t, plays(asks("Allow tool my_lab_do_it?", yesNo...)), []string{"(?P<tool>", "(?P<mcp>"}, func(r *rig) {
		require.NoError(r, r.prompt("hi"))
		want := map[string]string{"mcp": "my_lab_do_it", "server": "my_lab", "tool": "do_it"}
		assert.Equal(r, want, asked)
		assert.Equal(r, want, eventsOf[event.Dialog](r)[0].Captures)
	}, func(cfg *Config) {
		cfg.ToolOrigin = func(name string) (string, string) { return "my_lab", strings.TrimPrefix(name, "my_lab_") }
		cfg.Answer = func(_ string, captures map[string]string) []string {
			asked = captures
			return []string{"once"}
		}
	})
}
