package screen

import "github.com/hinshun/vt10x"

// savedCursor is what ESC 7 saves. The zero value is what ESC 8 restores if nothing was saved.
type savedCursor struct {
	x, y        int
	pen         Style
	lineDrawing bool
	originMode  bool // rows count from the top of the scrolling region
}

// savedHere returns the saved cursor of the screen in use. xterm keeps one for each screen, and vt10x one for both.
func (s *Screen) savedHere() *savedCursor {
	if s.mode(vt10x.ModeAltScreen) {
		return &s.saved.alternate
	}
	return &s.saved.main
}

func (s *Screen) saveCursor() {
	const origin = 1 << 2 // vt10x's cursorOrigin
	s.flush()
	c := s.vt.Cursor()
	*s.savedHere() = savedCursor{x: c.X, y: c.Y, pen: s.pen, lineDrawing: s.lineDrawing, originMode: c.State&origin != 0}
}

func (s *Screen) restoreCursor() {
	saved := s.savedHere()
	s.pen = saved.pen
	s.setLineDrawing(saved.lineDrawing)
	if saved.originMode {
		s.sendf("\x1b[?6h\x1b[%d;%dH", max(saved.y-s.top, 0)+1, saved.x+1)
	} else {
		s.sendf("\x1b[?6l\x1b[%d;%dH", saved.y+1, saved.x+1)
	}
}
