package reading

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"termarium/driver/screen"
)

// cell is a character of the composer, with its column.
type cell struct {
	char rune
	col  int
}

// composerStarts returns the composer's markers. A composer that has none, such as one between two rules, is found by
// the rows around it, and the pattern's group input then says where its text begins.
func (v *View) composerStarts() []Match {
	start := v.profile.Screen.Composer.Start.Pattern
	starts := v.matches("screen.composer.start", start)
	group := slices.Index(start.Match.Groups(), "input")
	for i, m := range starts {
		if group >= 0 && m.groups[2*group] >= 0 {
			at := m.groups[2*group]
			y := v.rowAt(at)
			starts[i] = Match{Rule: m.Rule, First: y, Last: y, start: at, end: at, groups: []int{at, at}}
		}
	}
	return starts
}

// findComposer places the composer: from the last row that matches its start, down to its end.
func (v *View) findComposer() {
	v.Composer = -1
	start, turnEnd := lastRow(v.starts), lastRow(v.turnEnds)
	if start < 0 {
		return
	}
	// With a turn's end inside it, the row is the echo of an old prompt.
	if v.profile.Screen.Composer.End != nil {
		ends := v.endRows(start)
		if len(ends) > 0 && (turnEnd <= start || turnEnd >= ends[0]) {
			v.Composer, v.inputEnd = start, ends[0]
		}
	} else if turnEnd <= start || lastRow(v.ready) >= turnEnd {
		v.Composer, v.inputEnd = start, start+1
		for !v.isFurniture(v.inputEnd) {
			v.inputEnd++
		}
	}
}

// endRows returns the rows below y that match the composer's end.
func (v *View) endRows(y int) (rows []int) {
	end := v.profile.Screen.Composer.End
	for _, m := range v.matches("", *end) {
		if m.start == m.end || strings.TrimSpace(v.text[m.start:m.end]) == "" { // one match may span many blank rows
			m.First = max(m.First, min(y+1, m.Last))
		}
		if m.First > y {
			rows = append(rows, m.First)
		}
	}
	return rows
}

// isFurniture reports whether a row plainly is no part of a composer that has no end pattern.
func (v *View) isFurniture(y int) bool {
	return y >= len(v.Rows) || v.Cursor.Visible && v.Cursor.Row == y-1 || onRow(v.ready, y) || onRow(v.busy, y) ||
		!slices.ContainsFunc(v.cells(y, false, false), func(c cell) bool { return !isFrame(c.char) })
}

// cells returns the characters of a row that may be input. Ghost text reads as blanks unless it is wanted.
func (v *View) cells(y int, afterMarker, ghosts bool) []cell {
	row := v.Rows[y]
	drop := make([]bool, len(row.Text))
	mark := func(from, to int) {
		for i := from; i < min(to, len(drop)); i++ {
			drop[i] = true
		}
	}
	if afterMarker {
		mark(0, v.markerEnd(y))
	}
	for _, strip := range v.profile.Screen.Composer.Strip {
		for _, m := range strip.Find(row.Text) {
			mark(m[0], m[1])
		}
	}
	var cells []cell
	offset, col := 0, 0
	for _, run := range row.Runs {
		ghost := !ghosts && v.isGhost(run)
		for at, r := range run.Text {
			switch {
			case drop[offset+at] || isInvisible(r):
			case ghost:
				cells = append(cells, cell{' ', col})
			default:
				cells = append(cells, cell{r, col})
			}
			col += screen.Width(r)
		}
		offset += len(run.Text)
	}
	return cells
}

// markerEnd returns where the composer's marker ends on a row that has it.
func (v *View) markerEnd(y int) int {
	m := v.starts[slices.IndexFunc(v.starts, func(m Match) bool { return m.Last == y })]
	return min(m.groups[1]-v.offsets[y], len(v.Rows[y].Text))
}

func (v *View) hasMarker(y int) bool {
	return slices.ContainsFunc(v.starts, func(m Match) bool { return m.Last == y })
}

// isGhost reports whether a run is a hint or a suggestion. So is the one cell under a cursor that the client draws, since
// typed text ends before the cursor.
func (v *View) isGhost(run screen.Run) bool {
	return run.Dim || run.Ghost() && !v.profile.Screen.Composer.GreyInput || run.Inverse && utf8.RuneCountInString(run.Text) == 1
}

// isInvisible reports whether a character leaves no trace that could be checked.
func isInvisible(r rune) bool {
	return r >= 0x300 && unicode.In(r, unicode.Cf, unicode.Variation_Selector)
}

func textOf(cells []cell) string {
	var b strings.Builder
	for _, c := range cells {
		b.WriteRune(c.char)
	}
	return b.String()
}

// Input returns what the composer holds, without ghost text, one line for each row. Where its first row has scrolled
// away, that is the whole screen.
func (v *View) Input() string { return v.input(false) }

func (v *View) input(ghosts bool) string {
	from, to := v.Composer, v.inputEnd
	if from < 0 {
		from, to = 0, len(v.Rows)
	}
	var lines []string
	for y := from; y < to; y++ {
		lines = append(lines, strings.TrimFunc(textOf(v.cells(y, y == v.Composer, ghosts)), isFrame))
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

// IsEmpty reports whether there is a composer that shows nothing, or only the ready cue.
func (v *View) IsEmpty() bool {
	return v.Composer >= 0 && v.placeholder() == nil && (v.Input() == "" || slices.ContainsFunc(v.ready, func(m Match) bool {
		return m.First == v.Composer && m.end > v.offsets[v.Composer]+v.markerEnd(v.Composer)
	}))
}

// Held returns what the composer holds, or nothing if that is only a hint.
func (v *View) Held() string {
	if v.IsEmpty() {
		return ""
	}
	return v.Input()
}

// Hint returns the text in the composer that is taken for a hint, if it holds no input.
func (v *View) Hint() string {
	if !v.IsEmpty() {
		return ""
	}
	return v.input(true)
}

// HasInput reports whether the composer surely holds input, and not a hint in plain colours.
func (v *View) HasInput() bool {
	if v.Composer < 0 || v.IsEmpty() {
		return false
	}
	text := trim(v.cells(v.inputEnd-1, v.inputEnd-1 == v.Composer, false))
	atEnd := len(text) > 0 && v.Cursor == screen.Cursor{Row: v.inputEnd - 1, Col: endCol(text), Visible: true}
	return atEnd || v.placeholder() != nil
}

func trim(cells []cell) []cell {
	for len(cells) > 0 && unicode.IsSpace(cells[0].char) {
		cells = cells[1:]
	}
	for len(cells) > 0 && unicode.IsSpace(cells[len(cells)-1].char) {
		cells = cells[:len(cells)-1]
	}
	return cells
}

func endCol(cells []cell) int {
	last := cells[len(cells)-1]
	return last.col + screen.Width(last.char)
}

// SameComposer reports whether two views have the same input, with the cursor at the same column.
func (v *View) SameComposer(other *View) bool {
	return v.Cursor.Col == other.Cursor.Col && v.Input() == other.Input() && v.input(true) == other.input(true)
}

// Gist returns the input without what a clock on the same rows would change.
func (v *View) Gist() string { return gist(v.Input()) }

// IsTall reports whether some of the input may be out of sight.
func (v *View) IsTall() bool { return v.Composer < 0 || v.inputEnd-v.Composer >= tallRows }
