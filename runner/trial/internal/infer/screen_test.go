package infer

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// agent plays a client that redraws its whole screen.
type agent struct {
	*session
	transcript []string
	composer   func(text string) []string
	working    func(tick int) []string
	ending     func(turn int) []string
	turns      int
}

func (a *agent) show(rows ...string) { a.draw(slices.Concat(a.transcript, rows)...) }

func (a *agent) enter(text string) {
	a.show(a.composer("")...)
	a.press(text)
	a.show(a.composer(text)...)
	a.press("\r")
}

// turn enters a prompt, and plays what happens before the answer.
func (a *agent) turn(text string, meanwhile ...func()) {
	a.enter(text)
	a.transcript = append(a.transcript, "> "+text, "")
	a.ask(chat("You are an agent.", usualTools, text))
	for tick := 0; text == "slow" && tick < 20; tick++ {
		a.show(a.working(tick)...)
	}
	a.reply()
	for _, step := range meanwhile {
		step()
	}
	a.turns++
	a.transcript = append(a.transcript, a.ending(a.turns)...)
}

// answers returns a step in which the person moves a dialog's highlight there and back, and then answers.
func (a *agent) answers(rows func(at int) []string, there, back, key string) func() {
	return func() {
		for i, k := range []string{there, back, key} {
			a.show(rows(i % 2)...)
			a.press(k)
		}
	}
}

var ruleRow = strings.Repeat("─", 100)

func ruled(text string) []string {
	return []string{ruleRow, "> " + text, ruleRow, "  Quill 9 · ~/work · 12% used"}
}

func list(top []string, labels ...string) func(int) []string {
	return func(at int) []string {
		rows := append([]string{ruleRow}, top...)
		for i, label := range labels {
			rows = append(rows, fmt.Sprintf(" %s %d. %s", map[bool]string{true: "❯", false: " "}[i == at], i+1, label))
		}
		return rows
	}
}

func ruledAgent() *agent {
	verbs := []string{"Baked", "Brewed", "Mused", "Spun", "Wove", "Cooked"}
	a := &agent{session: newSession(), composer: ruled}
	a.working = func(tick int) []string {
		return append([]string{fmt.Sprintf("%c %s it (%ds · esc to stop)", []rune("⠋⠙⠹⠸")[tick%4], verbs[a.turns], tick/4)}, ruled("")...)
	}
	a.ending = func(turn int) []string {
		return []string{"● Done.", fmt.Sprintf("✻ %s for %ds", verbs[turn], turn)}
	}
	return a
}

func TestCuesHoldOnAnotherDay(t *testing.T) {
	a := ruledAgent()
	a.turn("hello")
	a.turn("slow")
	a.turn("slow")
	a.enter("/leave")
	a.event(Marker, ExitNote)
	p := a.propose(t)
	p.assertReads(t, "ready", "busy")
	assert.Equal(t, "/leave", p.Quit.Command)

	other := []string{ruleRow, "> ", ruleRow, "  Ink 2 · /srv · 80% used", "  a status line of the user's"}
	assert.Equal(t, "ready", p.explain(other...).State)
	assert.Equal(t, "busy", p.explain(append([]string{"⠦ Pondering (61s · esc to stop)"}, other...)...).State)
	ended := p.explain(append([]string{"● Yes.", "✻ Simmered for 1m 3s"}, other...)...)
	assert.Equal(t, []int{2}, ended.Matches["screen.turn_end"])
	assert.Equal(t, []int{1}, ended.Matches["screen.reply"])
	assert.Equal(t, []int{5}, ended.Matches["screen.composer.end"])
}

func TestAWordOfOneSlowTurnIsNoBusyCue(t *testing.T) {
	for slowTurns, want := range map[int]string{1: NotInferred + " screen.busy", 2: "match: 'Thinking'"} {
		a := ruledAgent()
		a.working = func(int) []string {
			return append([]string{fmt.Sprint("Thinking · ", "aeiou"[a.turns:]+"s")}, ruled("")...)
		}
		for range slowTurns {
			a.turn("slow")
		}
		assert.Contains(t, a.propose(t).text, want)
	}
}

func TestACommandIsNoWayToQuitUnlessTheClientExited(t *testing.T) {
	a := ruledAgent()
	a.turn("hello")
	a.enter("/help")
	assert.Empty(t, a.propose(t).Quit)

	a.press("\x03\x03")
	a.event(Marker, ExitNote)
	assert.Equal(t, "{ [ctrl+c ctrl+c]}", fmt.Sprint(a.propose(t).Quit))
}

func TestDialogsThatShareAQuestion(t *testing.T) {
	command := func(text string) func(int) []string {
		return list([]string{" Run a command", "   " + text, " Go on?"}, "Yes", "Yes, and don't ask for `"+text+"` {again}", "No: #stop")
	}
	call := func(server, tool string) func(int) []string {
		return list([]string{" Use a tool", "   " + server + " — " + tool, " Go on?"}, "Yes", "No")
	}
	a := ruledAgent()
	a.answers(list([]string{" Do you trust /home/lab/work?"}, "Sure", "Leave"), down, up, "\r")()
	a.turn("shell", a.answers(command("touch made-by-shell"), down, up, "1"))
	a.turn("call", a.answers(call("bench", "ping"), down, up, "\r"))
	a.turn("hello")
	p := a.propose(t)
	p.assertReads(t, "ready", "dialog-trust", "dialog-command", "dialog-tool")
	for _, d := range p.Dialogs {
		assert.Empty(t, d.Options, "no meaning is guessed")
		assert.Empty(t, d.Default)
	}

	p = a.propose(t, "# MEANING: '^Yes(", "once: '^Yes(", "# MEANING: '^Yes, and", "always: '^Yes, and", "# MEANING: '^No:", "deny: '^No:")
	asked := p.explain(command("rm -r build")(0)...)
	assert.Equal(t, "command", asked.Kind)
	assert.Equal(t, []string{"once", "always", "deny"}, asked.Offered)
	asked = p.explain(call("files", "list_all")(1)...)
	assert.Equal(t, map[string]string{"server": "files", "tool": "list_all"}, asked.Captures)
	assert.Equal(t, "trust", p.explain(list([]string{" Do you trust /srv/other?"}, "Sure", "Leave")(0)...).Kind)
}

func TestABarForAComposerAndOptionsInARow(t *testing.T) {
	a := ruledAgent()
	a.composer = func(text string) []string {
		return []string{"", "  ┃", "  ┃  " + text, "  ┃", "  ┃  Quill 9", "   3.1K  ctrl+p commands"}
	}
	row := func(at int) []string {
		labels := []string{" Allow once ", " Allow always ", " Reject "}
		labels[at] = "\x1b[43m" + labels[at] + "\x1b[m"
		return []string{"", "  ┃  Permission required", "  ┃", "  ┃  " + strings.Join(labels, " ") + "              enter confirm"}
	}
	a.turn("hello")
	a.turn("edit", a.answers(row, right, left, "\r"))
	a.turn("hello")
	p := a.propose(t, "# MEANING: '^Reject", "deny: '^Reject")
	p.assertReads(t, "ready", "dialog-edit")
	require.Len(t, p.Dialogs, 1)
	assert.True(t, p.Dialogs[0].Row)
	assert.EqualValues(t, "standout", p.Dialogs[0].Selected.Style)
	assert.Equal(t, 2, strings.Count(p.text, "# MEANING: '^Allow"))
	assert.NotContains(t, p.text, "confirm")
	assert.Equal(t, []string{"deny"}, p.explain(row(0)...).Offered)
	assert.Equal(t, "abc", *p.explain(a.composer("abc")...).Composer)
}

func TestHighlightsOfOtherKinds(t *testing.T) {
	for name, c := range map[string]struct {
		rows        func(at int) []string
		there, back string
		want        string
	}{
		"a marker on a row": {func(at int) []string {
			return []string{"◆  Share data?", []string{"│  ● Yes / ○ No", "│  ○ Yes / ● No"}[at]}
		}, right, left, "selected: '● ?'\n    row: true"},
		"a colour in a list": {func(at int) []string {
			rows := []string{"Share data?", "", "  Yes", "  No"}
			rows[2+at] = "\x1b[7m" + rows[2+at] + "\x1b[m"
			return rows
		}, down, up, "style: 'inverse'}\n    options"},
	} {
		t.Run(name, func(t *testing.T) {
			a := ruledAgent()
			a.answers(c.rows, c.there, c.back, "\r")()
			a.turn("hello")
			p := a.propose(t)
			p.assertReads(t, "ready", "dialog-setup")
			assert.Contains(t, p.text, c.want)
			assert.Contains(t, p.text, "# MEANING: '^Yes'\n      # MEANING: '^No'\n")
		})
	}
}

func TestATypedAnswerIsNoPrompt(t *testing.T) {
	a := ruledAgent()
	a.turn("shell", func() {
		a.show("Run it? (Y)es/(N)o [Yes]: ")
		a.press("y")
		a.show("Run it? (Y)es/(N)o [Yes]: y")
		a.press("\r")
	})
	a.turn("hello")
	p := a.propose(t, "# - kind", "- kind", "#   match", "  match", "#   options", "  options",
		`#     MEANING: {label: '\(N\)o', type: TEXT}`, `    deny: {label: '\(N\)o', type: n}`)
	p.assertReads(t, "ready")
	assert.Equal(t, []string{"deny"}, p.explain("Run it? (Y)es/(N)o [Yes]: ").Offered)
}

func TestFolds(t *testing.T) {
	text := strings.Repeat("one line\r", 29) + "the end"
	for shown, want := range map[string]string{
		"[Clip #30: 30 rows, 268 B]": `folds: ['\[Clip #[\d,]+: (?P<lines>[\d,]+) rows, (?P<chars>[\d,]+) B\]']`,
		"[Pasted text #1 +29 lines]": "which the default of `folds` knows",
	} {
		a := ruledAgent()
		a.turn("hello")
		a.show(ruled("")...)
		a.press(pasteStart + text + pasteEnd[:3])
		a.press(pasteEnd[3:])
		a.show(ruled(shown)...)
		a.press("\r")
		a.ask(chat("You are an agent.", usualTools, "Read /tmp/paste-1.txt"))
		p := a.propose(t)
		assert.Contains(t, p.text, want)
		assert.Contains(t, p.text, NotInferred+" typing.pieces")
		assert.Empty(t, p.Model.Context)
	}
}

func TestAnEmptyRecordingGivesOnlyGaps(t *testing.T) {
	p := newSession().propose(t)
	for row := range strings.Lines(p.text) {
		assert.True(t, strings.HasPrefix(row, "# "+NotInferred), row)
	}
	assert.Equal(t, 5, strings.Count(p.text, "\n"))
}
