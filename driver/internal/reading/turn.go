package reading

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

const (
	echoHead     = 24 // bytes by which an echo is known
	endingLength = 5  // rows by which a turn's end is told from another
)

var (
	digits     = regexp.MustCompile(`\d+`)
	echoMarker = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\pL{1,8}[:>]|[^\pL\pN\s]{1,3}) *`) })
	retrying   = regexp.MustCompile(`(?i)\b(retry|retrying|reconnecting|try again)\b`)
)

// gist is a line without what a clock or a counter changes.
func gist(line string) string { return digits.ReplaceAllString(flat(line), "0") }

// Turn follows one prompt from its Enter to its end.
type Turn struct {
	draft   *Draft
	entered *View
	head    string
	worked  bool // it was seen busy, or asking
	taken   bool // and the composer was then rid of the prompt
	opened  bool // it was seen with no turn's end after the prompt
}

// NewTurn starts a turn from the view on which Enter is pressed.
func NewTurn(d *Draft, entered *View) *Turn {
	line, _, _ := strings.Cut(strings.TrimSpace(d.text), "\n")
	head := flat(line)
	sent := *d
	sent.entered = true
	return &Turn{draft: &sent, entered: entered, head: strings.ToValidUTF8(head[:min(len(head), echoHead)], "")}
}

// Observe must see every frame after the Enter, since a turn may come and go between two looks.
func (t *Turn) Observe(v *View) {
	working := v.State == Busy || v.State == Asking
	t.worked = t.worked || working
	t.taken = t.taken || working && v.Composer >= 0 && !t.Remains(v)
	if !t.opened && (working || v.State == Ready) && !t.Remains(v) {
		t.opened = len(v.turnEnds) == 0 || t.echo(v) > lastRow(v.turnEnds)
	}
}

// echo returns the last row of the transcript that starts with the prompt or its placeholder, or -1.
func (t *Turn) echo(v *View) int {
	bottom := len(v.Rows)
	if v.Composer >= 0 && (v.State != Busy || v.profile.Screen.Composer.End != nil) {
		bottom = v.Composer
	}
	for y := bottom - 1; y >= 0; y-- {
		line := v.Line(y)
		marker := echoMarker().FindString(line)
		if v.hasMarker(y) {
			marker, line = "", v.Rows[y].Text[v.markerEnd(y):]
		} else if last := strings.TrimSpace(marker); last == "" || !strings.ContainsAny(last, markers+":") {
			continue
		}
		if t.begins(v, line[len(marker):]) {
			return y
		}
	}
	return -1
}

func (t *Turn) begins(v *View, text string) bool {
	for _, fold := range v.profile.TypingRules().Folds {
		if fold.Matches(text) {
			return true
		}
	}
	return t.head != "" && strings.HasPrefix(flat(text), t.head)
}

// Queued reports whether the client says that the prompt waits.
func (t *Turn) Queued(v *View) bool {
	cues := v.profile.Screen.Queued
	queued := v.Find("", cues...)
	return len(below(queued, lastRow(v.turnEnds))) > 0 && len(queued) > len(t.draft.before.Find("", cues...))
}

// Remains reports whether the prompt is still in the composer, as it was or altered.
func (t *Turn) Remains(v *View) bool {
	if t.taken || len(v.turnEnds) > len(t.draft.before.turnEnds) {
		return false
	}
	held := v.Shows(t.draft) >= Tail
	working := v.State == Asking || v.State == Busy
	switch {
	case held && v.profile.Screen.Composer.End == nil:
		// A client that prints line by line leaves the text where it was, and goes on below it.
		return !working || v.Cursor.Visible && v.Cursor == t.entered.Cursor
	case held:
		return true
	}
	return !working && !t.worked && t.isAltered(v) && !t.hasNewEnd(v)
}

// isAltered reports whether Enter seems to have edited the prompt in place, as when it completes the last word.
func (t *Turn) isAltered(v *View) bool {
	if v.profile.Screen.Composer.End == nil && t.wentOnBelow(v) {
		return false
	}
	if v.Composer < 0 { // its first row has scrolled away, or something else has taken its place
		return t.entered.Composer < 0 && v.keepsMostRows(t.entered)
	}
	if v.IsEmpty() || v.Input() == t.draft.before.Input() {
		return false
	}
	if t.begins(v, v.Input()) {
		return true
	}
	// A short prompt can change from its first letter on. But other text may also be a menu's option, or a new hint.
	isHint := v.Cursor.Visible && v.Cursor.Row == v.Composer && v.Cursor.Col == t.draft.before.Cursor.Col
	return !v.Asks() && !isHint && !t.hasNewEcho(v) && (v.State == Ready || v.Composer == t.entered.Composer)
}

// wentOnBelow reports whether a client that prints line by line has left the rows of the prompt.
func (t *Turn) wentOnBelow(v *View) bool {
	atLineStart := v.Cursor.Col == 0 && v.Cursor != t.entered.Cursor
	return atLineStart || strings.HasPrefix(v.Input(), t.entered.Input()+"\n")
}

func (t *Turn) hasNewEcho(v *View) bool {
	return t.echo(v) >= 0 && (t.echo(t.entered) < 0 || len(v.starts) > len(t.entered.starts))
}

// keepsMostRows reports whether more than half of an earlier view's rows are still on the screen.
func (v *View) keepsMostRows(earlier *View) bool {
	lines := v.Lines()
	kept := slices.DeleteFunc(earlier.Lines(), func(line string) bool { return line == "" || !slices.Contains(lines, line) })
	return 2*len(kept) > len(earlier.Rows)
}

// OpenedMenu reports whether all that Enter is seen to have done is to open a menu that the profile does not know.
func (t *Turn) OpenedMenu(v *View) bool {
	return v.Asks() && v.Dialog == nil && !t.worked && t.echo(v) <= lastRow(v.turnEnds)
}

// Stuck reports whether nothing on the screen suggests that the client will still take the prompt.
func (t *Turn) Stuck(v *View) bool {
	movedOn := v.profile.Screen.Composer.End == nil && v.Cursor.Col == 0 && v.Cursor != t.entered.Cursor
	return v.State != Busy && v.State != Asking && (t.Queued(v) || t.Remains(v) && !movedOn)
}

// Ignored reports whether the client has drawn since a view, yet sits idle with the prompt in its composer.
func (t *Turn) Ignored(v, since *View) bool {
	return v != since && !t.worked && !v.Asks() && v.Shows(t.draft) >= Folded
}

// Submitted reports whether the prompt has left the composer, and whether the client is also seen to act on it.
func (t *Turn) Submitted(v *View) (left, acted bool) {
	if t.Queued(v) || t.Remains(v) {
		return false, false
	}
	return true, v.State == Busy || v.State == Asking
}

// Progress is how far a turn has come.
type Progress int

// How sure it is that a turn is over.
const (
	Going  Progress = iota
	Silent          // ready, but with no sure sign that the turn began
	Idle            // ready after the turn began, with no line that ends it
	Ended           // ready after the line that ends it
)

// Progress says how far the turn has come.
func (t *Turn) Progress(v *View) Progress {
	if v.State != Ready || t.Queued(v) || t.Remains(v) {
		return Going
	}
	if t.hasNewEnd(v) {
		return Ended
	}
	if row := t.errorRow(v); row >= 0 {
		if retrying.MatchString(v.text[v.offsets[row]:v.offsets[max(row, v.Composer)]]) {
			return Silent
		}
		return Idle
	}
	if len(v.profile.Screen.TurnEnd) == 0 {
		return t.idleProgress(v)
	}
	return t.endProgress(v)
}

// UnmarkedProgress is Progress for a turn that may end without the line that ends most.
func (t *Turn) UnmarkedProgress(v *View) Progress {
	if v.State != Ready || t.Queued(v) || t.Remains(v) {
		return Going
	}
	return t.idleProgress(v)
}

// idleProgress weighs a ready screen of a client that does not mark a turn's end. One that is slow to take a long prompt
// can look ready for seconds, so where the profile knows an answer, the turn needs one or must have been busy.
func (t *Turn) idleProgress(v *View) Progress {
	cues := v.profile.Screen.Reply
	replies, echo, before := v.Find("", cues...), t.echo(v), t.draft.before
	answered := len(below(replies, echo)) > 0
	switch {
	case len(cues) == 0 && (t.worked || t.hasNewWords(v)):
		return Idle
	case len(cues) == 0:
		return Silent
	case answered && (t.worked || echo >= 0 && t.echo(before) < 0 || len(replies) > len(before.Find("", cues...))):
		return Idle
	case t.worked || answered && echo >= 0:
		return Silent
	}
	return Going
}

// endProgress weighs whether the last turn's end on the screen is this turn's. Equal turns can fill a screen, so that one
// more changes nothing; and an old turn can change, as when a tip under it goes and older rows come back into sight.
func (t *Turn) endProgress(v *View) Progress {
	end, echo, before := lastRow(v.turnEnds), t.echo(v), t.draft.before
	if end < 0 || echo > end {
		return Going
	}
	more, own, scroll := len(v.turnEnds) > len(before.turnEnds), t.endsOwnEcho(v), v.ScrolledSince(before.Frame)
	switch {
	case t.opened, len(before.turnEnds) == 0, v.Line(end) != before.Line(lastRow(before.turnEnds)):
		return Ended
	case scroll > 0 && end > lastRow(before.turnEnds)-scroll+1:
		return Ended
	case own && !t.endsOwnEcho(before), more && (own || t.worked):
		return Ended
	}
	now, then := v.ending(), before.ending()
	n := min(len(now), len(then))
	switch {
	case !own && !more && slices.Equal(now[:n], then[:n]):
		return Going
	case t.worked, more && len(v.starts) == 1: // the client draws no echo
		return Idle
	}
	return Silent
}

// endsOwnEcho reports whether the last turn on the screen began with this prompt's text.
func (t *Turn) endsOwnEcho(v *View) bool {
	echo := t.echo(v)
	return echo >= 0 && len(below(v.turnEnds, echo)) == 1
}

func (t *Turn) hasNewEnd(v *View) bool { return t.endProgress(v) == Ended }

// ending returns the last turn's end and the rows above it, upwards.
func (v *View) ending() []string {
	end := lastRow(v.turnEnds)
	lines := []string{v.Line(end)}
	for y := end - 1; y >= 0 && len(lines) < endingLength; y-- {
		if line := gist(v.Line(y)); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// hasNewWords reports whether the transcript has gained a row that is not the prompt's echo.
func (t *Turn) hasNewWords(v *View) bool {
	count := map[string]int{}
	for y := range t.draft.before.Rows {
		count[gist(t.draft.before.Line(y))]++
	}
	prompt := flat(t.draft.text)
	for y := range v.Composer {
		line := v.Line(y)
		if count[gist(line)]--; count[gist(line)] >= 0 || !strings.ContainsFunc(line, isWordy) || v.hasMarker(y) || t.begins(v, line) {
			continue
		}
		if !strings.Contains(prompt, flat(line[len(echoMarker().FindString(line)):])) {
			return true
		}
	}
	return false
}

// errorRow returns the row of a provider's error in this turn that no answer follows, or -1.
func (t *Turn) errorRow(v *View) int {
	cues := &v.profile.Screen
	faults := v.Find("", cues.Error...)
	if len(faults) == 0 {
		return -1
	}
	fault, echo := faults[len(faults)-1], t.echo(v)
	old := t.draft.before.Find("", cues.Error...)
	if fault.First < echo || len(faults) <= len(old) && (echo < 0 || !t.worked && !t.opened) {
		return -1
	}
	if len(below(v.Find("", cues.Reply...), fault.Last)) > 0 || len(cues.Reply) == 0 && v.hasAnswerAfter(fault) {
		return -1
	}
	return fault.First
}

// hasAnswerAfter guesses, for a profile with no reply cue, whether any words under an error are an answer.
func (v *View) hasAnswerAfter(fault Match) bool {
	indent := func(y int) int { return len(v.Rows[y].Text) - len(strings.TrimLeft(v.Rows[y].Text, " ")) }
	attached := true
	for y := fault.Last + 1; y < v.Composer && !onRow(v.turnEnds, y); y++ {
		line := v.Line(y)
		attached = attached && line != "" && (indent(y) > indent(fault.First) || !strings.HasSuffix(v.Rows[y-1].Text, " "))
		if !attached && strings.ContainsFunc(line, unicode.IsLetter) && !retrying.MatchString(line) && !onRow(v.ready, y) {
			return true
		}
	}
	return false
}

// Fault returns what shows that a finished turn got no answer from the provider, or nothing.
func (t *Turn) Fault(v *View) string {
	if row := t.errorRow(v); row >= 0 {
		return cmp.Or(v.LineFrom(row), "an error")
	}
	echo, end := t.echo(v), lastRow(v.turnEnds)
	// A client may draw its answer below the line that ends the turn.
	if cues := v.profile.Screen.Reply; len(cues) == 0 || echo < 0 || end < echo || len(below(v.Find("", cues...), echo)) > 0 {
		return ""
	}
	between := flat(v.text[v.offsets[echo]:v.offsets[v.turnEnds[len(v.turnEnds)-1].First]])
	if between == flat(t.draft.text) {
		return "an empty reply"
	}
	return ""
}

// MayBeOver reports whether the client could be idle, though something else than its ready cue shows.
func (t *Turn) MayBeOver(v *View) bool {
	return len(v.profile.Screen.TurnEnd) == 0 || t.hasNewEnd(v)
}
