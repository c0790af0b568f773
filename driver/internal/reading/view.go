// Package reading decides what a frame means under a profile: the client's state, the live dialog, what the composer
// holds, and how far a turn has come. It sends no key and waits for nothing.
package reading

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"termarium/clients"
	"termarium/driver/screen"
)

// States of a client.
const (
	Ready   = "ready"
	Busy    = "busy"
	Asking  = "dialog"
	Unknown = "unknown"
)

// Reader reads the frames of one session. It remembers the prompts and answers that the transcript may still show.
type Reader struct {
	Profile *clients.Profile
	// Past holds rows on which no cue counts. A saved screen lists them in place of the session's memory.
	Past []int

	rules     []rule
	prompts   []string // flattened
	answered  map[string]*answered
	questions []string // the keys of answered, in a list that views can share
}

// Match is a place where a rule of the profile matched.
type Match struct {
	Rule        string
	First, Last int // rows, from 0
	start, end  int // offsets in the text, without the blanks around the match
	groups      []int
}

// View is a frame with its meaning. It never changes.
type View struct {
	*screen.Frame               // without its side bar
	Drawn         *screen.Frame // as the client drew it
	State         string
	Reason        string  // why the state is what it is
	Decisive      []Match // the matches that decided it
	Dialog        *Dialog // the live one
	Composer      int     // its first row, or -1

	profile  *clients.Profile
	rules    []rule
	prompts  []string
	given    []int    // Reader.Past
	past     []int    // the rows on which a cue was passed over, for a reason that the frame alone does not give
	spent    []int    // the rows of highlights that are only history
	answered []string // the questions that the session has answered, flattened
	text     string
	offsets  []int // where each row starts in text
	flat     func() flatText
	starts   []Match
	turnEnds []Match
	ready    []Match
	busy     []Match // below the last turn end
	asks     bool
	inputEnd int // the row below the composer
}

// Read decides what a frame shows.
func (r *Reader) Read(f *screen.Frame) *View {
	if r.rules == nil {
		r.rules = rulesOf(r.Profile)
	}
	cues := &r.Profile.Screen
	v := r.view(f)
	if cues.Sidebar != nil && v.Find("", cues.Sidebar.When) != nil {
		v = r.view(withoutColumns(f, cues.Sidebar.Columns))
		v.Drawn = f
	}
	v.starts = v.composerStarts()
	v.turnEnds = v.note(v.find("screen.turn_end", cues.TurnEnd))
	v.ready = v.note(v.find("screen.ready", cues.Ready))
	v.busy = below(v.note(v.find("screen.busy", cues.Busy)), lastRow(v.turnEnds))
	v.findComposer()
	v.answered = r.questions
	v.decide(r.dialogs(v))
	return v
}

// view returns a frame that is ready to be searched.
func (r *Reader) view(f *screen.Frame) *View {
	v := &View{Frame: f, Drawn: f, profile: r.Profile, rules: r.rules, prompts: r.prompts, given: r.Past, text: f.Text()}
	v.flat = sync.OnceValue(func() flatText { return flatten(v.text) })
	offset := 0
	for _, row := range f.Rows {
		v.offsets = append(v.offsets, offset)
		offset += len(row.Text) + 1
	}
	return v
}

func (v *View) decide(live []*Dialog, spent []int) {
	v.spent = spent
	v.asks = len(live) > 0
	switch {
	case len(live) > 1:
		v.set(Unknown, fmt.Sprintf("dialogs of two kinds match, %s and %s", live[0].Kind, live[1].Kind), live[0].question, live[1].question)
	case len(live) == 1 && live[0].IsTyped():
		v.Dialog = live[0]
		v.set(Asking, "a question ends the screen, and waits for a typed answer", v.Dialog.question)
	case len(live) == 1:
		v.Dialog = live[0]
		v.set(Asking, "a question has a highlighted option below it", v.Dialog.question, v.Dialog.highlight)
	case len(v.busy) > 0:
		v.set(Busy, "the busy cue is below the last turn's end", v.busy...)
	default:
		v.decideIdle()
	}
}

func (v *View) decideIdle() {
	menu, strange := v.strangeMenu()
	v.asks = strange
	switch {
	case strange:
		v.set(Unknown, "an option is highlighted under a question that no dialog matches", menu)
	case len(v.ready) == 0:
		v.set(Unknown, "no dialog is live, and neither screen.busy nor screen.ready matches")
	case v.Composer < 0:
		v.set(Unknown, "screen.ready matches, but screen.composer finds no composer", v.ready...)
	default:
		v.set(Ready, "the ready cue and the composer are there, and nothing is busy", v.ready[len(v.ready)-1], v.starts[len(v.starts)-1])
	}
}

func (v *View) set(state, reason string, matches ...Match) {
	v.State, v.Reason, v.Decisive = state, reason, matches
}

// Asks reports whether the screen has a highlighted option that a key could confirm, in a known dialog or not.
func (v *View) Asks() bool { return v.asks }

// Recent returns the matches below the last turn's end.
func (v *View) Recent(matches []Match) []Match { return below(matches, lastRow(v.turnEnds)) }

// matches returns every match of a pattern.
func (v *View) matches(rule string, p clients.Pattern) (found []Match) {
	for _, groups := range v.locate(p) {
		start, end := groups[0], groups[1]
		if text := v.text[start:end]; strings.TrimSpace(text) != "" {
			start += len(text) - len(strings.TrimLeft(text, " \n"))
			end -= len(text) - len(strings.TrimRight(text, " \n"))
		}
		found = append(found, Match{rule, v.rowAt(start), v.rowAt(max(start, end-1)), start, end, groups})
	}
	return found
}

// find returns the matches of some cues from top to bottom, and apart from them those that only repeat a prompt.
func (v *View) find(rule string, cues []clients.Cue) (found, past []Match) {
	for _, cue := range cues {
		for _, m := range v.matches(rule, cue.Pattern) {
			if slices.Contains(v.given, m.First) || v.quoted(m) {
				past = append(past, m)
			} else {
				found = append(found, m)
			}
		}
	}
	slices.SortStableFunc(found, func(a, b Match) int { return a.start - b.start })
	return slices.CompactFunc(found, func(a, b Match) bool { return a.First == b.First }), past
}

// note remembers the matches that were passed over, for a saved screen, and returns the others.
func (v *View) note(found, past []Match) []Match {
	for _, m := range past {
		v.past = append(v.past, m.First)
	}
	return found
}

// Find returns the matches of some cues that do not merely repeat a prompt, one for each row.
func (v *View) Find(rule string, cues ...clients.Cue) []Match {
	found, _ := v.find(rule, cues)
	return found
}

// Has reports whether a pattern matches anywhere, in a side bar too.
func (v *View) Has(p clients.Pattern) bool { return len(v.whole().locate(p)) > 0 }

// whole returns the view with its side bar, to be searched.
func (v *View) whole() *View {
	if v.Drawn == v.Frame {
		return v
	}
	return (&Reader{Profile: v.profile}).view(v.Drawn)
}

// LooksLike reports whether two views show the same text in the same colours.
func (v *View) LooksLike(other *View) bool {
	return slices.EqualFunc(v.Rows, other.Rows, func(a, b screen.Row) bool { return slices.Equal(a.Runs, b.Runs) })
}

// Line returns a row's text without the blanks and borders around it.
func (v *View) Line(y int) string { return strings.TrimFunc(v.Rows[y].Text, isFrame) }

// LineFrom returns the first Line, from a row on, that is not empty. A cue may begin on the border of a box.
func (v *View) LineFrom(y int) string {
	for ; y < len(v.Rows); y++ {
		if line := v.Line(y); line != "" {
			return line
		}
	}
	return ""
}

func (v *View) rowAt(offset int) int {
	y, exact := slices.BinarySearch(v.offsets, offset)
	if exact {
		return y
	}
	return y - 1
}

func lastRow(matches []Match) int {
	if len(matches) == 0 {
		return -1
	}
	return matches[len(matches)-1].Last
}

func below(matches []Match, y int) []Match {
	for len(matches) > 0 && matches[0].First <= y {
		matches = matches[1:]
	}
	return matches
}

func onRow(matches []Match, y int) bool {
	return slices.ContainsFunc(matches, func(m Match) bool { return m.First <= y && y <= m.Last })
}
