package reading

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Showing says how the composer shows a draft.
type Showing int

// From the worst to the best.
const (
	Other     Showing = iota // something else, or nothing
	WrongFold                // a placeholder that is not alone, or does not fit the text
	Tail                     // its end, while some of the rest has never been seen
	Folded                   // a placeholder that fits
	Shown                    // the text, alone and unaltered
)

const (
	maybeSpace = '\ufe0f' // after this selector, client and terminal may disagree by one cell
	longRow    = 20       // a row this long may have been wrapped
	tallRows   = 3        // a composer this tall may have scrolled
)

var tabs = regexp.MustCompile(`[ \t]*\t[ \t]*`)

// Draft is text that has been sent to the composer.
type Draft struct {
	text    string
	runes   []rune // as the screen would show it
	seen    int    // how many of them were confirmed before, and may have scrolled away
	before  *View
	height  int
	fold    bool
	entered bool // Enter has been pressed, which may have added a line end
}

// NewDraft describes text that was typed on the screen before. Its first bytes, up to seen, are confirmed already.
func NewDraft(text string, seen int, before *View) *Draft {
	return &Draft{text: text, runes: visible(text), seen: len(visible(text[:seen])), before: before}
}

// Height returns on how many rows the draft was last seen, which the composer can therefore show at once.
func (d *Draft) Height() int { return d.height }

func visible(text string) []rune {
	runes := []rune(tabs.ReplaceAllString(strings.ReplaceAll(text, "\u00a0", " "), "\t"))
	return slices.DeleteFunc(runes, func(r rune) bool { return r != maybeSpace && isInvisible(r) })
}

// Shows says how the composer shows a draft.
func (v *View) Shows(d *Draft) Showing {
	best := v.showsText(d)
	if best == Shown {
		return best
	}
	p := v.placeholder()
	switch {
	case p == nil || strings.Contains(d.text, p.text):
		return best
	case p.fits(d.text) && v.showsText(&Draft{runes: visible(p.text), before: d.before, fold: true}) == Shown:
		return Folded
	}
	return WrongFold
}

// showsText tries each row that could be the composer's last, since the text itself may look like its start or end.
func (v *View) showsText(d *Draft) (best Showing) {
	start := max(lastRow(v.starts), 0)
	var lasts []int
	if v.profile.Screen.Composer.End != nil {
		for _, end := range v.endRows(start) {
			lasts = append(lasts, end-1)
		}
	} else {
		for y := start; y < len(v.Rows); y++ {
			if v.isFurniture(y+1) || d.before.hasBelowComposer(v.Line(y+1)) {
				lasts = append(lasts, y)
			}
		}
	}
	for _, last := range lasts {
		w := walk{View: v, Draft: d, left: len(d.runes), indent: -1}
		best = max(best, w.up(last))
	}
	return best
}

func (v *View) hasBelowComposer(line string) bool {
	for y := v.Composer + 1; v.Composer >= 0 && y < len(v.Rows); y++ {
		if gist(v.Line(y)) == gist(line) {
			return true
		}
	}
	return false
}

// walk matches rows against a draft from the bottom up, since only its end is sure to be on the screen.
type walk struct {
	*View
	*Draft
	left   int // the runes that are not matched yet
	rows   int // the rows that are
	blanks int // blank rows since the last of those
	col    int // where the text of that row begins
	indent int // the column at which lines of the text begin, or -1
	word   int // the width of that row's first word
	widest int // where the longest row ends
	reach  int // the least column that a word moved to the next row would have reached, or 0
	bottom []cell
	lastY  int
}

func (w walk) up(last int) Showing {
	best := Other
	for y := last; y >= 0; y-- {
		if w.hasMarker(y) {
			if first := w; first.take(y, true) {
				if first.isWhole(y) {
					w.height = first.rows
					return Shown
				}
				best = max(best, first.asTail()) // a composer that scrolls may keep its marker
			}
		}
		if !w.take(y, false) {
			if w.hasMarker(y) || w.Composer >= 0 && y >= w.Composer {
				return best
			}
			break
		}
	}
	return max(best, w.asTail())
}

func (w *walk) asTail() Showing {
	switch {
	case w.rows < tallRows || w.fold || w.brokeEarly():
		return Other
	case w.seen > 0 && len(strings.TrimRightFunc(string(w.runes[:w.left]), unicode.IsSpace)) <= len(string(w.runes[:w.seen])):
		w.height = w.rows
		return Shown
	}
	return Tail
}

// take matches one more row. Borders at its sides are text only if the draft has them.
func (w *walk) take(y int, afterMarker bool) bool {
	cells := trim(w.cells(y, afterMarker, w.fold))
	end, breaks, indent := w.gap()
	for _, row := range unframed(cells) {
		if len(row) == 0 {
			w.blanks++
			return true
		}
		if left, ok := matchEnd(w.runes[:end], row); ok && w.spaced(row, breaks, indent) {
			if w.rows == 0 {
				w.bottom, w.lastY = cells, y
			}
			w.measure(row, breaks)
			w.left, w.rows, w.blanks, w.col = left, w.rows+1, 0, row[0].col
			return true
		}
	}
	return false
}

// measure notes what a row tells of the width at which the composer wraps.
func (w *walk) measure(row []cell, breaks int) {
	if reach := endCol(row) + 1 + w.word; w.rows > 0 && breaks == 0 && (w.reach == 0 || reach < w.reach) {
		w.reach = reach
	}
	word := row
	if space := slices.IndexFunc(row, func(c cell) bool { return c.char == ' ' }); space > 0 {
		word = row[:space]
	}
	w.widest, w.word = max(w.widest, endCol(row)), endCol(word)-row[0].col
}

// brokeEarly reports whether a row ends where the next word would have fitted: that is a line end, and no wrap.
func (w *walk) brokeEarly() bool {
	const slack = 6 // client and terminal may disagree on widths, and a run of spaces is dropped at a wrap
	return w.reach > 0 && (w.reach < longRow || w.reach+slack < w.widest)
}

// gap measures the blanks at the end of what is left: where they begin, their line ends, and the spaces after the last
// of those, or -1 with a tab among them.
func (w *walk) gap() (begin, breaks, indent int) {
	for begin = w.left; begin > 0 && unicode.IsSpace(w.runes[begin-1]); begin-- {
		switch r := w.runes[begin-1]; {
		case r == '\n':
			breaks++
		case breaks > 0 || indent < 0:
		case r == ' ':
			indent++
		default:
			indent = -1
		}
	}
	return begin, breaks, indent
}

// spaced checks the blank rows under a row, and the indent of the line after them.
func (w *walk) spaced(row []cell, breaks, indent int) bool {
	if w.rows == 0 {
		return true
	}
	if extra := w.blanks - max(breaks-1, 0); extra < 0 || extra > 1 || extra == 1 && endCol(row) < longRow {
		return false
	}
	if breaks == 0 || indent < 0 {
		return true
	}
	if w.col < indent || w.indent >= 0 && w.indent != w.col-indent {
		return false
	}
	w.indent = w.col - indent
	return true
}

// isWhole checks, once the marker's row is taken, that nothing is left and that no space has strayed in at either end.
func (w *walk) isWhole(y int) bool {
	begin, breaks, indent := w.gap()
	if begin > 0 || w.rows == 0 || w.brokeEarly() {
		return false
	}
	if w.blanks > 0 || breaks > 0 {
		movedDown := w.blanks == 1 && breaks == 0 && !slices.ContainsFunc(w.runes[:min(longRow, len(w.runes))], unicode.IsSpace)
		return w.blanks == breaks || movedDown && len(w.runes) >= longRow
	}
	cells := w.cells(y, true, w.fold)
	pad := slices.IndexFunc(cells, func(c cell) bool { return c.char != ' ' })
	if !strings.HasSuffix(w.Rows[y].Text[:w.markerEnd(y)], " ") {
		pad--
	}
	// A cursor that stood where the text now begins follows the input, so it tells where the input ends.
	was := w.before.Cursor
	follows := was.Visible && was.Row == w.before.Composer && was.Col == w.col-indent && w.before.IsEmpty()
	if indent >= 0 && pad > indent && !follows {
		return false
	}
	return !follows || w.fold || w.entered || !w.strayAtEnd()
}

func (w *walk) strayAtEnd() bool {
	if w.Cursor.Visible && w.Cursor.Row == w.lastY+1 && w.Line(w.lastY+1) == "" {
		return endCol(w.bottom) < max(w.widest, longRow) || w.rows == 1 && endCol(w.bottom) < width(w.before.Rows[0].Text)/2
	}
	if !w.Cursor.Visible || w.Cursor.Row != w.lastY || slices.ContainsFunc(w.bottom, func(c cell) bool { return c.char > unicode.MaxASCII }) {
		return false
	}
	past := w.Cursor.Col - endCol(w.bottom)
	return 0 < past && past <= 3 && w.runes[len(w.runes)-1] == w.bottom[len(w.bottom)-1].char
}

// unframed returns a row as it is, then with up to two border characters off each side, then empty if it holds no more.
func unframed(cells []cell) (rows [][]cell) {
	for left, i := cells, 0; i <= 2 && len(left) > 0; left, i = trim(left[1:]), i+1 {
		for row, j := left, 0; j <= 2 && len(row) > 0; row, j = trim(row[:len(row)-1]), j+1 {
			if rows = append(rows, row); !isBorder(row[len(row)-1].char) {
				break
			}
		}
		if !isBorder(left[0].char) {
			break
		}
	}
	if inner := strings.Fields(textOf(cells)); len([]rune(strings.Join(inner, ""))) <= 3 && strings.TrimFunc(textOf(cells), isFrame) == "" {
		rows = append(rows, nil)
	}
	return rows
}

// matchEnd reports whether text ends with a row, and how much of it is left.
func matchEnd(text []rune, row []cell) (left int, ok bool) {
	left = len(text)
	for i := len(row); i > 0; left-- {
		if left == 0 {
			return 0, false
		}
		switch text[left-1] {
		case maybeSpace:
			if row[i-1].char == ' ' {
				i--
			}
		case '\t':
			for i > 0 && row[i-1].char == ' ' {
				i--
			}
		case row[i-1].char:
			i--
		default:
			return 0, false
		}
	}
	return left, true
}
