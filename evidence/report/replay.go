package report

import (
	"fmt"
	"io"
	"iter"
	"math"
	"strconv"
	"strings"
)

// Player replays a recording on the screen model that the driver reads.
type Player func(name string, cast io.Reader) iter.Seq2[Frame, error]

// Frame is a complete picture of a terminal, or the moment of a key.
type Frame struct {
	Time   float64 // seconds into the recording
	Input  bool    // a key was sent, and the other fields are empty
	Cols   int
	Rows   [][]Span // a row that has not changed is the very slice that it was
	Cursor *[2]int  // row and column; nil if it is hidden
}

// Span is text of one style that takes a known number of cells.
type Span struct {
	Text  string
	Cells int
	Style Style
}

// Style is how a span is drawn. A colour is #rrggbb, or empty for the terminal's own.
type Style struct {
	FG        string `json:"fg,omitempty"`
	BG        string `json:"bg,omitempty"`
	Bold      bool   `json:"bold,omitempty"`
	Dim       bool   `json:"dim,omitempty"`
	Italic    bool   `json:"italic,omitempty"`
	Underline bool   `json:"underline,omitempty"`
	Inverse   bool   `json:"inverse,omitempty"`
}

// replay holds each distinct row once, and for each frame the rows that changed.
type replay struct {
	Rows   int         `json:"rows"` // down to the last one that is ever drawn on
	Cols   int         `json:"cols"`
	Styles []Style     `json:"styles"`
	Lines  [][]any     `json:"lines"`  // style, cells and text, for each span in turn; line 0 is blank
	Frames [][]float64 `json:"frames"` // time, the cursor's row and column, and then row and line for each change
}

const (
	frameGap   = 0.04    // seconds; of frames closer than this the last is kept, and each that an event or a key met
	fullSize   = 2 << 20 // bytes of a replay after which frames are kept 25 times more seldom
	mostSize   = 8 << 20
	mostOutput = 32 << 20 // bytes of an attempt's recordings that are played
	clockSkew  = 0.1      // seconds by which a recording may have begun after its event
)

// film makes a replay from an attempt's recordings.
type film struct {
	replay
	events []moment // in order of time
	next   int      // the first event after the frame that is held
	held   *Frame   // the latest frame, if it is not in the replay yet
	kept   float64  // the time of the last one that is
	rows   [][]Span // and its rows
	shown  []int    // and their lines
	cursor [2]int
	styles map[Style]int
	lines  map[string]int
	size   int
}

func newFilm(events []moment) *film {
	return &film{
		replay: replay{Lines: [][]any{{}}}, events: events, kept: math.Inf(-1), cursor: [2]int{-1, -1},
		styles: map[Style]int{}, lines: map[string]int{"": 0},
	}
}

// add appends a recording that began that many seconds into the attempt.
func (f *film) add(frames iter.Seq2[Frame, error], began float64) error {
	f.keep()
	f.held = &Frame{Time: began}
	defer f.keep()
	for frame, err := range frames {
		if err != nil {
			return err
		}
		if f.size > mostSize {
			return fmt.Errorf("it is larger than %d MB; `termarium screen` shows any moment of it", mostSize>>20)
		}
		frame.Time = math.Round((began+frame.Time)*1e6) / 1e6
		gap := frameGap
		if f.size > fullSize {
			gap *= 25
		}
		if met := f.passEvents(frame); met || frame.Input || frame.Time-f.kept >= gap {
			f.keep()
		}
		if !frame.Input {
			f.held = &frame
		}
	}
	return nil
}

// passEvents reports whether an event happened since the last frame. A dialog is recorded just before the key that
// answers it, so it is shown as that key found it, even if the two clocks differ a little.
func (f *film) passEvents(frame Frame) bool {
	first := f.next
	for f.next < len(f.events) && f.events[f.next].At < frame.Time {
		f.next++
	}
	for i := f.next; frame.Input && i < len(f.events) && f.events[i].At < frame.Time+clockSkew; i++ {
		if f.events[i].Type == "dialog" {
			f.events[i].Shown = frame.Time
		}
	}
	return f.next > first
}

// keep adds the frame that is held to the replay, unless it changes nothing.
func (f *film) keep() {
	frame := f.held
	if f.held = nil; frame == nil {
		return
	}
	cursor := [2]int{-1, -1}
	if frame.Cursor != nil {
		cursor = *frame.Cursor
	}
	changes := []float64{frame.Time, float64(cursor[0]), float64(cursor[1])}
	for len(f.shown) < len(frame.Rows) {
		f.shown, f.rows = append(f.shown, 0), append(f.rows, nil)
	}
	for y, was := range f.rows {
		var row []Span
		if y < len(frame.Rows) {
			row = frame.Rows[y]
		}
		if len(row) == len(was) && (len(row) == 0 || &row[0] == &was[0]) {
			continue
		}
		f.rows[y] = row
		if line := f.line(row); line != f.shown[y] {
			f.shown[y], f.Rows, changes = line, max(f.Rows, y+1), append(changes, float64(y), float64(line))
		}
	}
	if f.Cols = max(f.Cols, frame.Cols); len(changes) > 3 || cursor != f.cursor {
		f.Frames, f.kept, f.cursor, f.size = append(f.Frames, changes), frame.Time, cursor, f.size+8*len(changes)
	}
}

func (f *film) line(row []Span) int {
	var key strings.Builder
	var line []any
	for _, span := range row {
		style, ok := f.styles[span.Style]
		if !ok {
			style, f.Styles, f.size = len(f.Styles), append(f.Styles, span.Style), f.size+100
			f.styles[span.Style] = style
		}
		key.WriteString(strconv.Itoa(style) + ":" + span.Text + "\n")
		line = append(line, style, span.Cells, span.Text)
	}
	if _, ok := f.lines[key.String()]; !ok {
		f.lines[key.String()], f.Lines, f.size = len(f.Lines), append(f.Lines, line), f.size+key.Len()+16*len(line)
	}
	return f.lines[key.String()]
}

// finish returns the replay, or nil if nothing was ever drawn.
func (f *film) finish() *replay {
	if f.Rows == 0 {
		return nil
	}
	finished := f.replay
	return &finished
}
