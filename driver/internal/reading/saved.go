package reading

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"termarium/clients"
	"termarium/driver/screen"
)

// pastNote starts the last line of a saved screen on which the session's memory set some cues aside.
const pastNote = "\fRows that repeat a prompt or an answered dialog:"

// Save returns the screen as text from which Load makes the same decision.
func (v *View) Save() string {
	text := v.Drawn.Text() + "\n"
	for y := range v.Rows {
		if v.needsStyles(y) {
			text += v.Drawn.StyleNote(y)
		}
	}
	if len(v.past) > 0 {
		text += pastNote
		for _, y := range slices.Compact(slices.Sorted(slices.Values(v.past))) {
			text += fmt.Sprint(" ", y+1)
		}
		text += "\n"
	}
	return text
}

// needsStyles reports whether a row would read otherwise as plain text: a cue on a style may see it, or it is a row of the
// composer with a hint on it.
func (v *View) needsStyles(y int) bool {
	if v.Composer >= 0 && v.Composer <= y && y < v.inputEnd && !slices.Equal(v.cells(y, y == v.Composer, true), v.cells(y, y == v.Composer, false)) {
		return true
	}
	return slices.ContainsFunc(v.cues(), func(c cue) bool { return c.Style != "" && v.offsets[y] >= c.From(v.text) }) && v.Line(y) != ""
}

// Load reads a screen that was saved, or copied from a terminal.
func Load(p *clients.Profile, text string) *View {
	r := Reader{Profile: p}
	text, note, _ := strings.Cut(text, pastNote)
	for word := range strings.FieldsSeq(note) {
		if row, err := strconv.Atoi(word); err == nil {
			r.Past = append(r.Past, row-1)
		}
	}
	return r.Read(screen.Parse(text))
}

// Matches returns where each rule of the profile matched.
func (v *View) Matches() []Match {
	cues := &v.profile.Screen
	all := slices.Concat(v.ready, v.Find("screen.busy", cues.Busy...), v.turnEnds, v.starts[max(len(v.starts)-1, 0):],
		v.Find("screen.queued", cues.Queued...), v.Find("screen.error", cues.Error...),
		v.Find("screen.reply", cues.Reply...), v.Find("screen.quota", cues.Quota...))
	if v.Composer >= 0 && cues.Composer.End != nil {
		all = append(all, Match{Rule: "screen.composer.end", First: v.inputEnd, Last: v.inputEnd})
	}
	if cues.Sidebar != nil {
		all = append(all, v.whole().Find("screen.sidebar.when", cues.Sidebar.When)...)
	}
	for _, r := range v.rules {
		all = append(all, v.Find(r.matchKey, r.Match)...)
	}
	if d := v.Dialog; d != nil {
		all = append(all, d.highlight)
		for _, meaning := range d.Options.Keys() {
			if row, ok := d.Index(meaning); ok {
				all = append(all, Match{Rule: "option " + meaning, First: d.rows[row].y, Last: d.rows[row].y})
			}
		}
	}
	for _, n := range v.profile.Notices {
		all = append(all, v.Find("notice "+n.Name, n.Match)...)
	}
	return all
}
