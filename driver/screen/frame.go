package screen

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hinshun/vt10x"
)

// Frame is one complete picture of the screen. It never changes.
type Frame struct {
	Rows   []Row
	Cursor Cursor
	Modes  Modes

	history history
}

// history counts what the client has done to the screen so far.
type history struct {
	scrolled  int
	repaints  int
	sequences int
}

// DrawnSince reports whether the client has sent any control sequence since an earlier frame.
func (f *Frame) DrawnSince(earlier *Frame) bool {
	return f.history.sequences != earlier.history.sequences
}

// ScrolledSince returns by at least how many rows the text has scrolled since an earlier frame. It is 0 if the client
// has since drawn from the top, after which old text may stand anywhere.
func (f *Frame) ScrolledSince(earlier *Frame) int {
	if f.history.repaints != earlier.history.repaints {
		return 0
	}
	return f.history.scrolled - earlier.history.scrolled
}

// Cursor is a place on the screen, counted from 0.
type Cursor struct {
	Row, Col int
	Visible  bool
}

// Modes are the kinds of input that the client has asked for.
type Modes struct {
	BracketedPaste    bool
	ApplicationCursor bool
}

// Row is one row, padded with spaces to the screen's width. U+00A0 reads as a space.
type Row struct {
	Text string
	Runs []Run // the same text, split where its style changes
}

// Run is text in one style.
type Run struct {
	Text string
	Style
}

// Text returns the padded rows, joined by line ends.
func (f *Frame) Text() string {
	rows := make([]string, len(f.Rows))
	for i, row := range f.Rows {
		rows[i] = row.Text
	}
	return strings.Join(rows, "\n")
}

// Lines returns the rows without their trailing blanks.
func (f *Frame) Lines() []string {
	lines := make([]string, len(f.Rows))
	for i, row := range f.Rows {
		lines[i] = strings.TrimRight(row.Text, " ")
	}
	return lines
}

// drawnRow keeps a row with the cells that it was made from, since most rows are the same in the next frame.
type drawnRow struct {
	cells []vt10x.Glyph
	row   Row
}

func (s *Screen) capture() *Frame {
	x, y, _ := s.cursor()
	f := &Frame{
		Rows:   make([]Row, s.rows),
		Cursor: Cursor{y, x, s.vt.CursorVisible()},
		Modes:  Modes{s.paste, s.mode(vt10x.ModeAppCursor)},

		history: s.history,
	}
	cells := make([]vt10x.Glyph, s.cols)
	for y := range f.Rows {
		for x := range cells {
			cells[x] = s.vt.Cell(x, y)
		}
		if drawn := &s.drawn[y]; !slices.Equal(cells, drawn.cells) {
			drawn.cells, drawn.row = append(drawn.cells[:0], cells...), s.row(cells)
		}
		f.Rows[y] = s.drawn[y].row
	}
	return f
}

func (s *Screen) row(cells []vt10x.Glyph) Row {
	var row Row
	var starts []int
	text := make([]byte, 0, len(cells))
	for x := 0; x < len(cells); x++ {
		if style := styleOf(cells[x]); x == 0 || style != row.Runs[len(row.Runs)-1].Style {
			row.Runs, starts = append(row.Runs, Run{Style: style}), append(starts, len(text))
		}
		if cells[x].Char < utf8.RuneSelf {
			text = append(text, byte(cells[x].Char))
			continue
		}
		char := s.clusters.text(cells[x].Char)
		base, _ := utf8.DecodeRuneInString(char)
		wide := Width(base) == 2
		switch {
		case wide && x+1 < len(cells) && cells[x+1].Char == filler:
			x++
		case wide || cells[x].Char == filler || base == '\u00a0': // half of a wide character shows as a blank
			char = " "
		}
		text = append(text, char...)
	}
	row.Text, starts = string(text), append(starts, len(text))
	for i := range row.Runs {
		row.Runs[i].Text = row.Text[starts[i]:starts[i+1]]
	}
	return row
}
