package screen

import (
	"unicode"
	"unicode/utf8"

	"github.com/hinshun/vt10x"
	"golang.org/x/text/width"
)

// A cell of vt10x holds one rune. Runes of the last private-use plane stand for what it cannot hold.
const (
	filler       = 0x100000 // the second cell of a wide character
	firstCluster = filler + 1
	maxClusters  = 0xfff0
	maxCluster   = 64 // bytes
)

// clusters numbers the characters that have combining marks on them.
type clusters struct {
	texts []string
	runes map[string]rune
}

func (c *clusters) text(r rune) string {
	if r < firstCluster {
		return string(r)
	}
	return c.texts[r-firstCluster]
}

func (c *clusters) rune(text string) rune {
	if r, ok := c.runes[text]; ok {
		return r
	}
	if len(c.texts) == maxClusters {
		return utf8.RuneError
	}
	if c.runes == nil {
		c.runes = map[string]rune{}
	}
	c.runes[text] = firstCluster + rune(len(c.texts))
	c.texts = append(c.texts, text)
	return c.runes[text]
}

// Width returns the number of cells that a character takes: 0, 1 or 2.
func Width(r rune) int {
	switch {
	case r < 0x300:
		return 1
	case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf) || 0x1160 <= r && r <= 0x11ff:
		return 0
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}

func (s *Screen) print(r rune) {
	cells := Width(r)
	if cells == 0 {
		s.combine(r)
		return
	}
	s.last = r
	if r >= filler {
		r = s.clusters.rune(string(r))
	}
	if cells == 2 {
		if x, _, wrapping := s.cursor(); x == s.cols-1 && !wrapping {
			s.put(' ', 1, Style{BG: s.pen.BG})
		}
		if _, _, wrapping := s.cursor(); wrapping && !s.mode(vt10x.ModeWrap) {
			return
		}
	}
	if s.insert {
		if _, _, wrapping := s.cursor(); !wrapping {
			s.sendf("\x1b[%d@", cells)
		}
	}
	s.put(r, cells, s.pen)
}

func (s *Screen) put(r rune, cells int, style Style) {
	s.usePen(style)
	s.queue = utf8.AppendRune(s.queue, r)
	if cells == 2 {
		s.queue = utf8.AppendRune(s.queue, filler)
	}
}

// combine adds a mark to the character before the cursor. Clients draw U+200B as a cursor, and the variation selectors
// only choose a glyph, so these are dropped.
func (s *Screen) combine(mark rune) {
	if mark == '\u200b' || mark == '\ufe0e' || mark == '\ufe0f' {
		return
	}
	x, y, wrapping := s.cursor()
	if !wrapping {
		x--
	}
	cells := 1
	if x > 0 && s.vt.Cell(x, y).Char == filler {
		x, cells = x-1, 2
	}
	if x < 0 {
		return
	}
	base := s.vt.Cell(x, y)
	if text := s.clusters.text(base.Char); base.Char != filler && len(text) < maxCluster {
		s.sendf("\x1b[%dG", x+1)
		s.put(s.clusters.rune(text+string(mark)), cells, styleOf(base))
	}
}
