// Package screen turns a client's output into frames of text. It puts a front end before vt10x, which alone misdraws
// wide characters, split input and many sequences of modern clients, and it reads and writes asciicast recordings.
package screen

import (
	"bytes"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/ansi/parser"
	"github.com/hinshun/vt10x"
)

// MaxSize is the most rows, and the most columns, that a screen has.
const MaxSize = 1000

// Screen is a terminal. It is not safe for concurrent use; the frames that it returns are.
type Screen struct {
	rows, cols int
	parser     *ansi.Parser
	partial    []byte // the start of a character whose rest has not come
	unread     []byte // what follows the current byte in this Write
	replies    []byte
	held       *Frame // the last complete frame, while a synchronized update is open
	drawn      []drawnRow
	history    history
	state
}

// state is what a full reset clears.
type state struct {
	vt          vt10x.Terminal
	queue       []byte // plain sequences that vt10x has yet to get
	pen         Style
	lineDrawing bool // letters stand for the DEC line-drawing characters
	saved       struct{ main, alternate savedCursor }
	vtPen       Style // the style that vt10x has
	top, bottom int   // the scrolling region
	last        rune
	clusters    clusters
	paste       bool
	insert      bool
	updating    bool
}

// New returns an empty screen. A size is brought within 2 and MaxSize.
func New(rows, cols int) *Screen {
	s := &Screen{parser: new(ansi.Parser)}
	s.rows, s.cols = clampSize(rows), clampSize(cols)
	s.parser.SetParamsSize(parser.MaxParamsSize)
	s.parser.SetDataSize(256)
	s.parser.SetHandler(ansi.Handler{Print: s.print, Execute: s.control, HandleCsi: s.csi, HandleEsc: s.escape, HandleOsc: s.osc})
	s.reset()
	return s
}

func clampSize(n int) int { return min(max(n, 2), MaxSize) }

func (s *Screen) reset() {
	s.state = state{vt: vt10x.New(vt10x.WithSize(s.cols, s.rows)), bottom: s.rows - 1}
	s.history.repaints++
	s.drawn, s.held = make([]drawnRow, s.rows), nil
}

// Resize changes the screen's size, without reflowing its text.
func (s *Screen) Resize(rows, cols int) {
	s.flush()
	s.rows, s.cols = clampSize(rows), clampSize(cols)
	s.vt.Resize(s.cols, s.rows)
	s.top, s.bottom, s.drawn = 0, s.rows-1, make([]drawnRow, s.rows)
}

// Write draws output, which may be split anywhere. It never fails.
func (s *Screen) Write(p []byte) (int, error) {
	s.unread = p
	if len(s.partial) > 0 {
		s.unread, s.partial = slices.Concat(s.partial, p), nil
	}
	for len(s.unread) > 0 {
		if b := s.unread[0]; b < utf8.RuneSelf {
			s.unread = s.unread[1:]
			// The parser would end a malformed sequence such as ESC[-1@ early, and print its last byte.
			if s.parser.State() != parser.CsiIntermediateState || b < '0' || b > '?' {
				s.parser.Advance(b)
			}
			continue
		}
		if !utf8.FullRune(s.unread) {
			s.partial = bytes.Clone(s.unread)
			break
		}
		r, size := utf8.DecodeRune(s.unread)
		s.unread = s.unread[size:]
		s.beyondASCII(r)
	}
	s.unread = nil
	s.flush()
	return len(p), nil
}

// beyondASCII takes the characters that the parser is not given, since it would let a broken one swallow an escape.
func (s *Screen) beyondASCII(r rune) {
	const stringTerminator, lastControl = 0x9c, 0x9f
	switch s.parser.State() {
	case parser.GroundState:
		if r > lastControl {
			s.print(r)
		}
	case parser.OscStringState, parser.DcsStringState, parser.SosStringState, parser.PmStringState, parser.ApcStringState:
		if r == stringTerminator {
			s.parser.Reset()
		}
	default:
		s.parser.Reset()
	}
}

// Replies returns the answers to the queries that were drawn since the last call.
func (s *Screen) Replies() []byte {
	replies := s.replies
	s.replies = nil
	return replies
}

func (s *Screen) reply(format string, args ...any) {
	const most = 4096 // a client that asks more without reading is not waiting for the answers
	if len(s.replies) < most {
		s.replies = fmt.Appendf(s.replies, format, args...)
	}
}

// Complete reports whether the output so far ends outside a synchronized update.
func (s *Screen) Complete() bool { return !s.updating }

// Frame returns the last complete frame: a synchronized update shows only once it has ended.
func (s *Screen) Frame() *Frame {
	if s.updating {
		return s.held
	}
	return s.capture()
}

func (s *Screen) setUpdating(on bool) {
	// An update that ends within this Write can never be seen half drawn, so it needs no copy of the screen.
	if on && !s.updating && !bytes.Contains(s.unread, []byte(ansi.ResetModeSynchronizedOutput)) {
		s.held = s.capture()
	}
	s.updating = on
}

func (s *Screen) send(sequence string) { s.queue = append(s.queue, sequence...) }

func (s *Screen) sendf(format string, args ...any) { s.queue = fmt.Appendf(s.queue, format, args...) }

func (s *Screen) flush() {
	if len(s.queue) > 0 {
		_, _ = s.vt.Write(s.queue) // it fails only on a broken character, and gets none
		s.queue = s.queue[:0]
	}
}

// cursor returns the cursor's place, and whether it waits past the last column to wrap.
func (s *Screen) cursor() (x, y int, wrapping bool) {
	const wrapNext = 1 << 1 // vt10x's cursorWrapNext
	s.flush()
	c := s.vt.Cursor()
	return c.X, c.Y, c.State&wrapNext != 0
}

func (s *Screen) mode(flag vt10x.ModeFlag) bool {
	s.flush()
	return s.vt.Mode()&flag != 0
}
