package infer

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"termarium/driver/screen"
)

// move is an arrow key with the screens before and after it.
type move struct {
	before, after moment
	forward       bool // down or right
}

// cell is a character as it is drawn.
type cell struct {
	char rune
	screen.Style
}

func cellsOf(row screen.Row) (cells []cell) {
	for _, run := range row.Runs {
		for _, r := range run.Text {
			cells = append(cells, cell{r, run.Style})
		}
	}
	return cells
}

// menu returns the options among which the highlight was seen to move, as they were before.
func (m move) menu() (menu, bool) {
	if len(m.before.Rows) != len(m.after.Rows) {
		return menu{}, false
	}
	if list, ok := markedMenu(m.before, m.movedFrom); ok {
		return list, true
	}
	var restyled []int
	for y := range slices.Backward(m.before.Rows) {
		if list, ok := m.alongRow(y); ok {
			return list, true
		}
		if len(m.restyled(y)) > 0 {
			restyled = append(restyled, y)
		}
	}
	return m.amongRows(restyled)
}

// movedFrom reports whether a marker left a row in the key's direction.
func (m move) movedFrom(y int, marker string) bool {
	start := markedRow().FindString(m.before.Rows[y].Text)
	if strings.HasPrefix(m.after.Rows[y].Text, start) {
		return false
	}
	for to, row := range m.after.Rows {
		arrived := strings.HasPrefix(row.Text, start) && !strings.HasPrefix(m.before.Rows[to].Text, start)
		if arrived && (strings.Contains(usualMarkers, marker) || to > y == m.forward) {
			return true
		}
	}
	return false
}

// restyled returns the letters of a row that have only changed their style.
func (m move) restyled(y int) (columns []int) {
	before, after := cellsOf(m.before.Rows[y]), cellsOf(m.after.Rows[y])
	for x := range min(len(before), len(after)) {
		if isWordy(before[x].char) && before[x].char == after[x].char && before[x].Style != after[x].Style {
			columns = append(columns, x)
		}
	}
	return columns
}

// amongRows reads a list whose highlight is a style alone. The rows that changed come lowest first.
func (m move) amongRows(restyled []int) (menu, bool) {
	if len(restyled) < 2 {
		return menu{}, false
	}
	from, to := restyled[0], restyled[1]
	if m.forward {
		from, to = to, from
	}
	x := m.restyled(to)[0]
	style := highlightStyle(cellsOf(m.after.Rows[to])[x].Style, cellsOf(m.before.Rows[to])[x].Style, 0, false)
	list := listAround(m.before, from, indentOf(m.before.Rows[from].Text))
	list.selected = styleCue(style)
	return list, style != "" && len(list.labels) > 1
}

var (
	// rowOption is words with single blanks between them.
	rowOption = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\pL\pN][^ ]*( [\pL\pN(][^ ]*)*`) })
	rowMarker = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([` + usualMarkers + `]) ?[\pL\pN]`) })
)

// maxOptionGap is the most characters between two options on a row. A hint at the row's end stands further off.
const maxOptionGap = 6

// alongRow reads options that stand side by side, if the highlight moved from one to another.
func (m move) alongRow(y int) (menu, bool) {
	before, after := m.before.Rows[y], m.after.Rows[y]
	if !slices.Equal(words(before.Text), words(after.Text)) {
		return menu{}, false
	}
	list := menu{first: y, last: y, row: true}
	var starts []int
	end := 0
	for _, at := range rowOption().FindAllStringIndex(before.Text, -1) {
		if len(starts) > 0 && len([]rune(before.Text[end:at[0]])) > maxOptionGap {
			break
		}
		list.labels = append(list.labels, before.Text[at[0]:at[1]])
		starts = append(starts, len([]rune(before.Text[:at[0]])))
		end = at[1]
	}
	was, is := rowMarker().FindStringSubmatchIndex(before.Text), rowMarker().FindStringSubmatchIndex(after.Text)
	if was != nil && is != nil && was[0] != is[0] {
		list.selected = Quote(literal(before.Text[was[2]:was[3]]) + " ?")
		return list, len(starts) > 1
	}
	restyled := m.restyled(y)
	changed := slices.DeleteFunc(starts, func(x int) bool { return !slices.Contains(restyled, x) })
	if len(changed) != 2 {
		return menu{}, false
	}
	to := changed[0]
	if m.forward {
		to = changed[1]
	}
	style := highlightStyle(cellsOf(after)[to].Style, cellsOf(before)[to].Style, usualBackground(after), true)
	list.selected = styleCue(style)
	return list, style != ""
}

func usualBackground(row screen.Row) (usual screen.Color) {
	counts := map[screen.Color]int{}
	for _, c := range cellsOf(row) {
		counts[c.BG]++
		if counts[c.BG] > counts[usual] {
			usual = c.BG
		}
	}
	return usual
}

// highlightStyle says what an option gained with the highlight. It prefers words that hold under any theme.
func highlightStyle(on, off screen.Style, usual screen.Color, inRow bool) string {
	switch {
	case on.Inverse && !off.Inverse:
		return "inverse"
	case inRow && on.BG != usual && off.BG == usual:
		return "standout"
	case on.Underline && !off.Underline:
		return "underline"
	case on.BG != off.BG && on.BG != 0:
		return "bg=" + on.BG.Hex()
	case on.FG != off.FG && on.FG != 0:
		return "fg=" + on.FG.Hex()
	case on.Bold && !off.Bold:
		return "bold"
	}
	return ""
}

func styleCue(style string) string { return fmt.Sprintf(`{match: '\S+', style: %s}`, Quote(style)) }
