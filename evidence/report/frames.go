package report

import (
	"errors"
	"io"
	"iter"
	"strings"
	"unicode/utf8"

	"termarium/driver/screen"
)

// playCast yields a recording's keys and its complete frames.
func playCast(name string, cast io.Reader) iter.Seq2[Frame, error] {
	return func(yield func(Frame, error) bool) {
		var converter frameConverter
		player, err := screen.NewPlayer(name, cast)
		for more := true; more && err == nil; {
			var e screen.Event
			e, err = player.Next()
			switch {
			case err != nil:
			case e.Kind == screen.Input:
				more = yield(Frame{Time: e.Time, Input: true}, nil)
			case player.Complete():
				more = yield(converter.convert(player.Frame(), e.Time), nil)
			}
		}
		if err != nil && !errors.Is(err, io.EOF) {
			yield(Frame{}, err)
		}
	}
}

// frameConverter turns frames into the report's, and reuses the rows that have not changed.
type frameConverter struct {
	last *screen.Frame
	rows [][]Span
}

func (c *frameConverter) convert(f *screen.Frame, time float64) Frame {
	frame := Frame{Time: time, Cols: cells(f.Rows[0].Text), Rows: make([][]Span, len(f.Rows))}
	for y, row := range f.Rows {
		if y < len(c.rows) && &row.Runs[0] == &c.last.Rows[y].Runs[0] {
			frame.Rows[y] = c.rows[y]
		} else {
			frame.Rows[y] = spans(row)
		}
	}
	if f.Cursor.Visible {
		frame.Cursor = &[2]int{f.Cursor.Row, f.Cursor.Col}
	}
	c.last, c.rows = f, frame.Rows
	return frame
}

// spans splits a row wherever a browser might draw a character at another width than the terminal's.
func spans(row screen.Row) (all []Span) {
	for _, run := range row.Runs {
		style := Style{
			FG: run.FG.Hex(), BG: run.BG.Hex(), Bold: run.Bold, Dim: run.Dim, Italic: run.Italic, Underline: run.Underline, Inverse: run.Inverse,
		}
		start, alone := 0, false
		for i, r := range run.Text {
			if screen.Width(r) == 0 {
				continue
			}
			odd := r >= 0x180 && (r < '─' || r > '▟')
			if i > start && (odd || alone) {
				all, start = append(all, Span{Text: run.Text[start:i], Cells: cells(run.Text[start:i]), Style: style}), i
			}
			alone = odd
		}
		all = append(all, Span{Text: run.Text[start:], Cells: cells(run.Text[start:]), Style: style})
	}
	for len(all) > 0 {
		last := &all[len(all)-1]
		if last.Style.BG != "" || last.Style.Inverse || last.Style.Underline {
			break
		}
		if last.Text = strings.TrimRight(last.Text, " "); last.Text != "" {
			last.Cells = cells(last.Text)
			break
		}
		all = all[:len(all)-1]
	}
	return all
}

func cells(text string) (n int) {
	for _, r := range text {
		if r < utf8.RuneSelf {
			n++
		} else {
			n += screen.Width(r)
		}
	}
	return n
}
