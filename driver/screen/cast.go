package screen

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"
	"time"
	"unicode/utf8"
)

// Kinds of event in a recording.
const (
	Output = "o"
	Input  = "i"
	resize = "r"
	marker = "m"
)

// maxLine is the longest line of a recording, in bytes.
const maxLine = 64 << 20

// header is the first line of a Recorder's file.
type header struct {
	Version   int               `json:"version"`
	Width     int               `json:"width"`
	Height    int               `json:"height"`
	Timestamp int64             `json:"timestamp,omitempty"`
	Env       map[string]string `json:"env,omitempty"`
}

// format is what a Player needs of a first line. Version 3 has the size under term.
type format struct {
	Version       int
	Width, Height int
	Term          struct{ Cols, Rows int }
}

// Recorder writes an asciicast v2 file, each line with one Write. It is safe for concurrent use.
type Recorder struct {
	mu      sync.Mutex
	out     io.Writer
	line    bytes.Buffer
	written int64
	limit   int64
	cut     bool
	start   time.Time
	partial map[string][]byte // by kind: the start of a character whose rest has not come
	err     error
}

// NewRecorder starts a recording. An error in writing its header comes back from Record.
func NewRecorder(w io.Writer, rows, cols int) *Recorder {
	r := &Recorder{out: w, start: time.Now(), partial: map[string][]byte{}}
	r.encode(header{2, cols, rows, r.start.Unix(), map[string]string{"TERM": "xterm-256color"}})
	r.flush()
	return r
}

// markerRoom is the part of a limit that is kept for the marker, in bytes.
const markerRoom = 128

// Limit caps the file at a size in bytes; 0 means no cap. The first event that does not fit is replaced by a marker that
// says so, and nothing follows it. The header and the marker are written however small the cap is.
func (r *Recorder) Limit(size int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.limit = size
}

// Cut reports whether the limit has been reached.
func (r *Recorder) Cut() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.cut
}

// Record adds Output or Input, which may be split within a character. After an error it records nothing more.
func (r *Recorder) Record(kind string, data []byte) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cut || r.err != nil {
		return r.err
	}
	if held := r.partial[kind]; len(held) > 0 {
		data = append(held, data...)
	}
	whole := len(data)
	for i := max(len(data)-utf8.UTFMax+1, 0); i < len(data); i++ {
		if !utf8.FullRune(data[i:]) {
			whole = i
			break
		}
	}
	r.partial[kind] = bytes.Clone(data[whole:])
	if whole == 0 {
		return nil
	}
	at := float64(time.Since(r.start).Microseconds()) / 1e6
	r.encode([]any{at, kind, string(data[:whole])})
	if r.limit > 0 && r.written+int64(r.line.Len()) > r.limit-markerRoom {
		r.cut = true
		r.encode([]any{at, marker, fmt.Sprintf("The recording was cut here, at its cap of %d bytes.", r.limit)})
	}
	r.flush()
	return r.err
}

// encode makes a value the line that flush writes.
func (r *Recorder) encode(value any) {
	r.line.Reset()
	encoder := json.NewEncoder(&r.line)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // text and finite numbers always encode
}

func (r *Recorder) flush() {
	r.written += int64(r.line.Len())
	_, r.err = r.out.Write(r.line.Bytes())
}

// Event is one line of a recording.
type Event struct {
	Time float64 // seconds from the start
	Kind string
	Data string
}

// Player replays an asciicast v2 or v3 file on a screen, in constant memory.
type Player struct {
	*Screen
	name    string
	lines   *bufio.Scanner
	line    int
	torn    bool // the file ends within the current line
	version int
	elapsed float64 // the sum of the intervals so far, in version 3
}

// NewPlayer reads a recording's header. The name is used in errors.
func NewPlayer(name string, r io.Reader) (*Player, error) {
	p := &Player{name: name, lines: bufio.NewScanner(r), line: 1}
	p.lines.Buffer(nil, maxLine)
	p.lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		p.torn = atEOF && bytes.IndexByte(data, '\n') < 0
		return bufio.ScanLines(data, atEOF)
	})
	if !p.lines.Scan() && p.lines.Err() != nil {
		return nil, p.errorf("%w", p.lines.Err())
	}
	var h format
	if err := json.Unmarshal(bytes.TrimPrefix(p.lines.Bytes(), []byte("\ufeff")), &h); err != nil || h.Version != 2 && h.Version != 3 {
		return nil, p.errorf(`not an asciicast v2 or v3 recording, which starts with a line like {"version": 2, "width": 80, "height": 24}`)
	}
	p.version = h.Version
	if h.Version == 3 {
		h.Width, h.Height = h.Term.Cols, h.Term.Rows
	}
	if min(h.Width, h.Height) < 1 || max(h.Width, h.Height) > MaxSize {
		return nil, p.errorf("the size is %d by %d; width and height must be from 1 to %d", h.Width, h.Height, MaxSize)
	}
	p.Screen = New(h.Height, h.Width)
	return p, nil
}

func (p *Player) errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", p.name, p.line, fmt.Errorf(format, args...))
}

// Next draws the next event and returns it. At the end it returns io.EOF; a last line that was cut short is left out.
// To see every complete frame, call Frame after each Output event at which Complete holds.
func (p *Player) Next() (Event, error) { return p.NextUntil(math.Inf(1)) }

// NextUntil is like Next, but ends the replay at the first event that is later than the given second.
func (p *Player) NextUntil(at float64) (Event, error) {
	e, err := p.read()
	switch {
	case err != nil:
		return e, err
	case e.Time > at:
		return e, io.EOF
	case e.Kind == Output:
		_, _ = p.Write([]byte(e.Data)) // it never fails
		p.Replies()
	case e.Kind == resize:
		var cols, rows int
		if _, err := fmt.Sscanf(e.Data, "%dx%d", &cols, &rows); err != nil {
			return e, p.errorf("expected a size such as 80x24, found %q", e.Data)
		}
		p.Resize(rows, cols)
	}
	return e, nil
}

func (p *Player) read() (e Event, err error) {
	for p.line++; p.lines.Scan(); p.line++ {
		line := bytes.TrimSpace(p.lines.Bytes())
		if len(line) == 0 || p.version == 3 && line[0] == '#' {
			continue
		}
		fields := []any{&e.Time, &e.Kind, &e.Data}
		if err := json.Unmarshal(line, &fields); err == nil && len(fields) == 3 {
			return p.timed(e)
		}
		if p.torn {
			return e, io.EOF
		}
		return e, p.errorf(`expected an event such as [1.5, "o", "text"]`)
	}
	if err := p.lines.Err(); err != nil {
		return e, p.errorf("%w", err)
	}
	return e, io.EOF
}

// timed gives an event its time from the start. Version 3 has the interval since the event before.
func (p *Player) timed(e Event) (Event, error) {
	if p.version != 3 {
		return e, nil
	}
	const longest = 1e9 // seconds; it keeps the sum finite
	if e.Time < 0 || e.Time > longest {
		return e, p.errorf("the interval is %g seconds; it must be from 0 to %g", e.Time, longest)
	}
	p.elapsed += e.Time
	e.Time = math.Round(p.elapsed*1e6) / 1e6 // so that 0.1 and 0.2 make 0.3
	return e, nil
}

// Replay returns the last complete frame after all of a recording's output up to a second, which may be infinite.
func Replay(name string, r io.Reader, at float64) (*Frame, error) {
	p, err := NewPlayer(name, r)
	for err == nil {
		_, err = p.NextUntil(at)
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return p.Frame(), nil
}
