package screen

import (
	"github.com/charmbracelet/x/ansi"
	"github.com/hinshun/vt10x"
)

func (s *Screen) control(b byte) {
	switch b {
	case '\n':
		if _, y, _ := s.cursor(); y == s.bottom && s.top == 0 {
			s.history.scrolled++
		}
		s.send("\n")
	case '\t':
		if _, _, wrapping := s.cursor(); wrapping {
			return
		}
		fallthrough
	case '\b', '\v', '\f', '\r':
		s.queue = append(s.queue, b)
	}
}

func (s *Screen) escape(cmd ansi.Cmd) {
	final := cmd.Final()
	if cmd.Intermediate() != 0 {
		if cmd.Intermediate() == '(' && (final == '0' || final == 'B') {
			s.setLineDrawing(final == '0')
		}
		return
	}
	switch final {
	case '7':
		s.saveCursor()
	case '8':
		s.restoreCursor()
	case 'D', 'E', 'H', 'M':
		s.useEraser()
		s.sendf("\x1b%c", final)
	case 'c':
		held, updating := s.held, s.updating
		s.reset()
		s.held, s.updating = held, updating
	}
}

func (s *Screen) setLineDrawing(on bool) {
	s.lineDrawing = on
	if on {
		s.send("\x1b(0")
	} else {
		s.send("\x1b(B")
	}
}

func (s *Screen) osc(cmd int, data []byte) {
	switch string(data) {
	case "10;?":
		s.reply("\x1b]%d;rgb:ffff/ffff/ffff\x1b\\", cmd)
	case "11;?":
		s.reply("\x1b]%d;rgb:0000/0000/0000\x1b\\", cmd)
	}
}

// param returns a parameter within a safe range, or the default where it is absent or zero.
func param(params ansi.Params, i, def int) int {
	if i >= len(params) || params[i].Param(0) <= 0 {
		return def
	}
	return min(params[i].Param(0), 9999)
}

func (s *Screen) csi(cmd ansi.Cmd, params ansi.Params) {
	s.history.sequences++
	final := cmd.Final()
	switch {
	case cmd.Intermediate() == '$' && cmd.Prefix() == '?' && final == 'p' && param(params, 0, 0) == 2026:
		s.reply("\x1b[?2026;2$y") // a client that hears of synchronized output marks its frames
	case cmd.Intermediate() != 0:
	case cmd.Prefix() == '?' && (final == 'h' || final == 'l'):
		for i := range params {
			s.privateMode(param(params, i, 0), final)
		}
	case cmd.Prefix() == '>' && final == 'c':
		s.reply("\x1b[>0;276;0c")
	case cmd.Prefix() != 0:
	case final == 'm':
		s.pen.apply(params)
	case final == 'c' || final == 'n':
		s.query(final, param(params, 0, 0))
	case final == 'h' || final == 'l':
		for i := range params {
			s.ansiMode(param(params, i, 0), final)
		}
	default:
		s.move(final, params)
		s.edit(final, params)
		if _, y, _ := s.cursor(); y == 0 || final == 'L' || final == 'T' || final == 'r' {
			s.history.repaints++
		}
	}
}

func (s *Screen) query(final byte, which int) {
	switch {
	case final == 'c' && which == 0:
		s.reply("\x1b[?62;22c")
	case final == 'n' && which == 5:
		s.reply("\x1b[0n")
	case final == 'n' && which == 6:
		x, y, _ := s.cursor()
		s.reply("\x1b[%d;%dR", y+1, x+1)
	}
}

func (s *Screen) move(final byte, params ansi.Params) {
	n := param(params, 0, 1)
	switch final {
	case 'A', 'F':
		if _, y, _ := s.cursor(); y >= s.top {
			n = min(n, y-s.top)
		}
		s.moveBy(n, 'A', final == 'F')
	case 'B', 'E':
		if _, y, _ := s.cursor(); y <= s.bottom {
			n = min(n, s.bottom-y)
		}
		s.moveBy(n, 'B', final == 'E')
	case 'C', 'D', 'G', 'I', 'Z', '`', 'a', 'd', 'e':
		s.sendf("\x1b[%d%c", min(n, MaxSize), final)
	case 'H', 'f':
		s.sendf("\x1b[%d;%dH", n, param(params, 1, 1))
	case 'r':
		if bottom := min(param(params, 1, s.rows), s.rows); n < bottom {
			s.top, s.bottom = n-1, bottom-1
			s.sendf("\x1b[%d;%dr", n, bottom)
		}
	case 's':
		s.saveCursor()
	case 'u':
		s.restoreCursor()
	case 'g':
		s.sendf("\x1b[%dg", param(params, 0, 0))
	}
}

func (s *Screen) moveBy(n int, direction byte, toStart bool) {
	if n > 0 {
		s.sendf("\x1b[%d%c", n, direction)
	}
	if toStart {
		s.send("\r")
	}
}

func (s *Screen) edit(final byte, params ansi.Params) {
	n := param(params, 0, 1)
	switch final {
	case '@', 'P', 'X', 'S', 'T':
		s.useEraser()
		s.sendf("\x1b[%d%c", n, final)
	case 'L', 'M':
		s.useEraser()
		s.sendf("\x1b[%d%c\r", n, final)
	case 'J', 'K':
		s.erase(final, param(params, 0, 0))
	case 'b':
		for i := 0; s.last != 0 && i < min(n, MaxSize); i++ {
			s.print(s.last)
		}
	}
}

func (s *Screen) erase(final byte, part int) {
	s.useEraser()
	x, y, wrapping := s.cursor()
	last := s.vt.Cell(x, y)
	if final == 'J' && part == 1 && y == 1 { // vt10x leaves the first row
		s.sendf("\x1b[1d\x1b[2K\x1b[2d")
	}
	s.sendf("\x1b[%d%c", part, final)
	if part == 0 && wrapping { // the cursor is past the last character, which stays
		s.sendf("\x1b[%dG", x+1)
		s.put(last.Char, 1, styleOf(last))
	}
}

func (s *Screen) ansiMode(mode int, final byte) {
	switch mode {
	case 4:
		s.insert = final == 'h'
	case 20:
		s.sendf("\x1b[20%c", final)
	}
}

func (s *Screen) privateMode(mode int, final byte) {
	on := final == 'h'
	switch mode {
	case 1, 6, 7, 25:
		s.sendf("\x1b[?%d%c", mode, final)
	case 47, 1047, 1048, 1049:
		if mode >= 1048 && on {
			s.saveCursor()
		}
		if mode != 1048 && on != s.mode(vt10x.ModeAltScreen) {
			s.usePen(Style{})
			s.sendf("\x1b[?47%c", final)
		}
		if mode == 1049 && on {
			s.erase('J', 2)
		}
		if mode >= 1048 && !on {
			s.restoreCursor()
		}
	case 2004:
		s.paste = on
	case 2026:
		s.setUpdating(on)
	}
}
