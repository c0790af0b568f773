package reading

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"termarium/clients"
)

// Dialog is a dialog of the profile as a frame shows it.
type Dialog struct {
	rule
	Captures map[string]string
	Selected int    // the highlighted option, counted from 0
	Typed    string // what stands after a question that takes a typed answer
	Key      string // the same while the question and the places of its options are, wherever the highlight is

	asked               string
	question, highlight Match
	count               int // of the question on the screen
	rows                []optionRow
	hasMarker           bool // the highlight is more than blanks and borders
	rivalled            bool // another option looks highlighted too
}

// answered is what the screen showed under a question when it was answered.
type answered struct {
	lingers bool // it has been on the screen ever since
	count   int  // how often the question was on the screen
	beneath int  // rows with text under its options
	ready   bool // the ready cue was among them
}

// isBehind reports whether the client has gone on below the dialog, which it has left in the transcript.
func (a *answered) isBehind(v *View, d *Dialog) bool {
	return !a.ready && v.readyBelow(d) || a.lingers && d.count <= a.count && v.beneath(d) > a.beneath
}

var keyHint = regexp.MustCompile(`(?i)\b(esc|enter|tab|ctrl)\b|[↑↓]`)

// Question is the same for two views of a dialog, even if one has only some of its options drawn.
func (d *Dialog) Question() string { return d.asked }

// firstOption returns the first row that surely is an option.
func (d *Dialog) firstOption() int { return d.rows[slices.Min(append(d.layout(), d.Selected))].y }

func (d *Dialog) lastRow() int { return d.rows[len(d.rows)-1].y }

// looksLikeMenu tells options from a composer or an echo that has the same marker.
func (d *Dialog) looksLikeMenu() bool {
	return d.rows[d.Selected].numbered && len(d.rows) > 1 || len(d.labelled()) >= min(2, len(d.Options))
}

// Answered tells the reader that the view's dialog got its answer, after which it may stay in the transcript.
func (r *Reader) Answered(v *View) {
	if r.answered == nil {
		r.answered = map[string]*answered{}
	}
	question := v.questionText(v.Dialog)
	if r.answered[question] == nil {
		r.questions = append(r.questions, question)
	}
	r.answered[question] = &answered{true, v.Dialog.count, v.beneath(v.Dialog), v.readyBelow(v.Dialog)}
}

func (v *View) questionText(d *Dialog) string { return flat(v.text[d.question.start:d.question.end]) }

func (v *View) readyBelow(d *Dialog) bool { return len(below(v.ready, d.lastRow())) > 0 }

func (v *View) beneath(d *Dialog) (rows int) {
	for y := d.lastRow() + 1; y < len(v.Rows); y++ {
		if v.Line(y) != "" {
			rows++
		}
	}
	return rows
}

// dialogs returns one live dialog for each kind that has one, and the rows of the highlights that are only history.
func (r *Reader) dialogs(v *View) (live []*Dialog, spent []int) {
	var drawn []*Dialog
	for i := range v.rules {
		if d := v.dialog(i); d != nil {
			drawn = append(drawn, d)
		}
	}
	slices.SortStableFunc(drawn, func(a, b *Dialog) int { return b.question.Last - a.question.Last })
	for _, d := range drawn {
		old := r.answered[v.questionText(d)]
		switch {
		case v.isHistory(d):
			spent = append(spent, d.highlight.Last)
		case old != nil && (d.question.Last < drawn[0].question.First || old.isBehind(v, d)):
			v.past = append(v.past, d.question.First)
			if len(live) == 0 || d.highlight.Last != live[0].highlight.Last {
				v.past = append(v.past, d.highlight.Last)
			}
		case !slices.ContainsFunc(live, func(other *Dialog) bool { return other.Kind == d.Kind }):
			live = append(live, d)
		}
	}
	for question, old := range r.answered {
		gone := !slices.ContainsFunc(drawn, func(d *Dialog) bool { return v.questionText(d) == question })
		old.lingers = old.lingers && (!gone || len(v.ready)+len(v.busy) == 0)
	}
	return live, slices.Concat(spent, v.past)
}

// dialog returns the last place where a rule's question waits for an answer.
func (v *View) dialog(i int) *Dialog {
	r := v.rules[i]
	questions := v.note(v.find(r.matchKey, []clients.Cue{r.Match}))
	if len(questions) == 0 {
		return nil
	}
	question := questions[len(questions)-1]
	d := v.menuOf(r, question)
	if d == nil {
		return nil
	}
	d.count = len(questions)
	d.question, d.Captures = question, r.Match.Match.Captures(v.text, question.groups)
	for _, name := range r.Titled {
		d.Captures[name] = strings.ToLower(strings.Join(strings.Fields(d.Captures[name]), "_"))
	}
	d.asked = fmt.Sprint(i, v.questionText(d))
	d.Key = fmt.Sprint(d.asked, d.labelled(), d.layout())
	return d
}

// menuOf returns the options that belong to a question, or nil if none of them is highlighted.
func (v *View) menuOf(r rule, question Match) *Dialog {
	if r.IsTyped() {
		return v.typedMenu(r, question)
	}
	highlights := v.matches(r.selectedKey, r.Selected.Pattern)
	for _, highlight := range slices.Concat(below(highlights, question.Last), below(highlights, question.First)) {
		top := question.Last
		if highlight.Last <= top { // the question's pattern takes in the options
			top = question.First
		}
		d := v.menu(r, highlight, top)
		if d != nil && (!onRow(v.starts, highlight.Last) || d.looksLikeMenu()) && !v.asksOtherwise(top, d.firstOption()) {
			d.rivalled = d.rivalled || v.hasRival(d, below(highlights, top))
			return d
		}
	}
	return nil
}

// asksOtherwise reports whether some options belong to another question than the one that matched: a prompt's echo lies
// between them, or they have their own in a later paragraph.
func (v *View) asksOtherwise(question, options int) bool {
	if echoes := below(v.starts, question); len(echoes) > 0 && echoes[0].First < options {
		return true
	}
	y := options - 1
	for y > question && v.Line(y) == "" {
		y--
	}
	for above := y - 1; above > question && strings.HasSuffix(v.Line(y), "?"); above-- {
		if v.Line(above) == "" {
			return true
		}
	}
	return false
}

// isHistory reports whether the client has plainly gone on below a dialog, or only quotes it.
func (v *View) isHistory(d *Dialog) bool {
	cues := &v.profile.Screen
	switch {
	case lastRow(v.turnEnds) > d.question.Last:
		return true
	case v.Composer <= d.lastRow():
		return false
	case cues.Composer.Modal:
		return true
	case len(cues.TurnEnd) > 0 || len(v.busy) > 0 || !v.readyBelow(d):
		return false
	}
	for y := d.lastRow() + 1; y < v.Composer; y++ {
		if line := v.Line(y); strings.ContainsFunc(line, unicode.IsLetter) && !keyHint.MatchString(line) {
			return true
		}
	}
	return false
}

// Preamble returns the letters and digits above the dialog's options, which tell it from an earlier one with the same
// question. It leaves out the busy cue's rows, which change by themselves.
func (v *View) Preamble() string { return v.preamble(isWordy) }

// PreambleWords is Preamble without the digits.
func (v *View) PreambleWords() string { return v.preamble(unicode.IsLetter) }

func (v *View) preamble(keep func(rune) bool) string {
	var kept strings.Builder
	for y := range v.Dialog.firstOption() {
		if onRow(v.busy, y) {
			continue
		}
		for _, r := range v.Rows[y].Text {
			if keep(r) {
				kept.WriteRune(r)
			}
		}
	}
	return kept.String()
}
