package reading

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// columnBreak is what clients put between two options on one row.
var columnBreak = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[\pL\pN)\]](  +| +[/|│○◯●] | ?/ ?)[^\pL\pN]*[\pL\pN]`)
})

// place is where a meaning's label matches: the option, and the offsets in its text.
type place struct{ row, start, end int }

// places returns where a meaning's label matches, once for each option.
func (d *Dialog) places(meaning string) (found []place) {
	option, _ := d.Options.Get(meaning)
	for i, r := range d.rows {
		matches := option.Label.Find(r.label)
		if matches == nil {
			matches = option.Label.Find(r.label + "  ")
		}
		if matches != nil {
			found = append(found, place{i, matches[0][0], matches[0][1]})
		}
	}
	return found
}

// Index returns which option has a meaning. Exactly one must match its label.
func (d *Dialog) Index(meaning string) (row int, ok bool) {
	places := d.places(meaning)
	if len(places) != 1 {
		return 0, false
	}
	return places[0].row, true
}

// labelled returns the meanings that have a row, in the profile's order.
func (d *Dialog) labelled() []string {
	return slices.DeleteFunc(d.Options.Keys(), func(meaning string) bool { return len(d.places(meaning)) != 1 })
}

// Offered returns the meanings that are on the screen and can be chosen for certain, in the profile's order.
func (d *Dialog) Offered() []string {
	return slices.DeleteFunc(d.labelled(), func(meaning string) bool { return d.Obstacle(meaning) != "" })
}

// Obstacle says why a meaning whose label is on the screen cannot be chosen for certain. Otherwise it returns nothing.
func (d *Dialog) Obstacle(meaning string) string {
	option, _ := d.Options.Get(meaning)
	switch places := d.places(meaning); {
	case len(places) > 1:
		return "its label matches several rows"
	case len(places) == 0 || len(option.Keys) > 0 || d.IsTyped():
		return ""
	default:
		return d.obstacleToEnter(meaning, places[0])
	}
}

// obstacleToEnter says why the highlight cannot show that Enter would choose a meaning, or nothing if it can.
func (d *Dialog) obstacleToEnter(meaning string, p place) string {
	if d.rivalled {
		return "the pattern of selected matches several options"
	}
	if d.Row && !d.hasMarker {
		return "the pattern of selected matches no marker and no style, so it would not move with the highlight"
	}
	for _, other := range d.labelled() {
		if q := d.places(other)[0]; other != meaning && q.row == p.row && q.start < p.end && p.start < q.end {
			return "its label and that of " + other + " match the same option"
		}
	}
	if d.isShared(p.row) && !d.marks(p) {
		return "it shares a row with other options, and is not seen to be the highlighted one; see the dialog's key row"
	}
	return ""
}

// isShared reports whether a row may hold several options: two labels match apart on it, or it has columns and no list
// of options lies around it. In a list, a second column is a description.
func (d *Dialog) isShared(row int) bool {
	here := d.placesOn(row)
	for _, p := range here {
		if slices.ContainsFunc(here, func(q place) bool { return q.start >= p.end }) {
			return true
		}
	}
	return columnBreak().MatchString(d.rows[row].label) && !d.hasListAround(row)
}

func (d *Dialog) placesOn(row int) (found []place) {
	for _, meaning := range d.Options.Keys() {
		found = append(found, slices.DeleteFunc(d.places(meaning), func(p place) bool { return p.row != row })...)
	}
	return found
}

func (d *Dialog) hasListAround(row int) bool {
	for i, r := range d.rows {
		if i != row && (r.numbered || slices.Contains(d.layout(), i)) {
			return true
		}
	}
	return false
}

// marks reports whether the highlight's marker stands right before a label on a shared row. Blanks and borders are no
// marker there, since they stay where they are when the highlight moves along the row.
func (d *Dialog) marks(p place) bool {
	before := d.rows[p.row].label[:min(p.start, len(d.rows[p.row].label))]
	isWholeRow := !d.Row && d.rule.Selected.Style != "" // a style may be anywhere on it
	return p.row == d.Selected && d.hasMarker && !isWholeRow && !strings.ContainsFunc(before, isWordy)
}

// ShowsHighlight reports whether the screen tells which one option is highlighted.
func (d *Dialog) ShowsHighlight() bool {
	return !d.IsTyped() && !d.rivalled && (d.hasMarker || !d.Row && !d.isShared(d.Selected))
}

// Highlighted returns the meaning of the highlighted option, or nothing if that is not certain.
func (d *Dialog) Highlighted() string {
	for _, meaning := range d.labelled() {
		if p := d.places(meaning)[0]; p.row == d.Selected && d.obstacleToEnter(meaning, p) == "" {
			return meaning
		}
	}
	return ""
}

// KnowsEveryOption reports whether each option on the screen has a meaning, so that any other is surely not on offer.
func (d *Dialog) KnowsEveryOption() bool {
	for i, r := range d.rows {
		isHint := i != d.Selected && !r.numbered && keyHint.MatchString(r.label)
		if !isHint && (!slices.Contains(d.layout(), i) || d.isShared(i)) {
			return false
		}
	}
	return !d.rivalled && !d.IsTyped()
}

// hasRival reports whether another of some highlights marks an option of the dialog too.
func (v *View) hasRival(d *Dialog, highlights []Match) bool {
	return slices.ContainsFunc(highlights, func(m Match) bool {
		isOwn := m.start == d.highlight.start || m.Last == d.highlight.Last && (d.Row || d.rule.Selected.Style != "")
		if isOwn || v.quotedRow(m.Last) {
			return false
		}
		rival := Dialog{rule: d.rule, rows: []optionRow{v.highlightedRow(d.rule, m)}}
		return rival.rows[0].numbered && m.Last <= d.lastRow()+1 || len(rival.placesOn(0)) > 0
	})
}

// layout returns which option has each of the labelled meanings.
func (d *Dialog) layout() []int {
	var rows []int
	for _, meaning := range d.labelled() {
		row, _ := d.Index(meaning)
		rows = append(rows, row)
	}
	return rows
}
