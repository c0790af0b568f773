package reading

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"termarium/clients"
	"termarium/driver/screen"
)

// locate returns the offsets of a pattern's matches in the view's text, and of their groups. Text in other columns or in
// another style than the pattern's is blank to it.
func (v *View) locate(p clients.Pattern) [][]int {
	if p.Style == "" && p.Columns == (clients.Columns{}) {
		return p.Find(v.text)
	}
	from := p.From(v.text)
	seen := []byte(v.text)
	for y, row := range v.Rows {
		text := seen[v.offsets[y]:][:len(row.Text)]
		if v.offsets[y] < from {
			blank(text)
			continue
		}
		blankOtherStyles(text, row, p.Style.Words())
		blankOtherColumns(text, row, p.Columns)
	}
	return slices.DeleteFunc(p.Match.Find(string(seen)), func(match []int) bool { return match[0] < from })
}

func blank(text []byte) { copy(text, bytes.Repeat([]byte{' '}, len(text))) }

// blankOtherStyles blanks the bytes of a row's text that are not drawn with every one of some words of style.
func blankOtherStyles(text []byte, row screen.Row, wanted []string) {
	if len(wanted) == 0 {
		return
	}
	standout, hasStandout := standoutGround(row)
	for _, run := range row.Runs {
		words := run.Words()
		if hasStandout && run.Ground() == standout {
			words = append(words, clients.Standout)
		}
		if slices.ContainsFunc(wanted, func(word string) bool { return !slices.Contains(words, word) }) {
			blank(text[:len(run.Text)])
		}
		text = text[len(run.Text):]
	}
}

// standoutGround returns the background, of those behind a row's words, that is furthest from the one that most of the row
// has. A theme may give every option a background of its own, and the highlighted one a brighter one.
func standoutGround(row screen.Row) (ground screen.Color, ok bool) {
	var usual screen.Color
	cells := map[screen.Color]int{}
	for _, run := range row.Runs {
		cells[run.Ground()] += utf8.RuneCountInString(run.Text)
		if cells[run.Ground()] > cells[usual] {
			usual = run.Ground()
		}
	}
	ground = usual
	for _, run := range row.Runs {
		if strings.TrimFunc(run.Text, isFrame) != "" && run.Ground().Distance(usual) > ground.Distance(usual) {
			ground = run.Ground()
		}
	}
	return ground, ground != usual
}

func blankOtherColumns(text []byte, row screen.Row, columns clients.Columns) {
	col, cols := 0, width(row.Text)
	for at, r := range row.Text {
		if !columns.Holds(col, cols) {
			blank(text[at : at+utf8.RuneLen(r)])
		}
		col += screen.Width(r)
	}
}

func width(text string) (cols int) {
	for _, r := range text {
		cols += screen.Width(r)
	}
	return cols
}

// withoutColumns returns a frame in which some columns are blank.
func withoutColumns(f *screen.Frame, columns clients.Columns) *screen.Frame {
	cut := *f
	cut.Rows = make([]screen.Row, len(f.Rows))
	for y, row := range f.Rows {
		col, cols := 0, width(row.Text)
		var whole strings.Builder
		for _, run := range row.Runs {
			var text strings.Builder
			for _, r := range run.Text {
				if columns.Holds(col, cols) {
					text.WriteString(strings.Repeat(" ", screen.Width(r)))
				} else {
					text.WriteRune(r)
				}
				col += screen.Width(r)
			}
			whole.WriteString(text.String())
			cut.Rows[y].Runs = append(cut.Rows[y].Runs, screen.Run{Text: text.String(), Style: run.Style})
		}
		cut.Rows[y].Text = whole.String()
	}
	return &cut
}
