package screen

import (
	"cmp"
	"fmt"

	"github.com/charmbracelet/x/ansi"
	"github.com/hinshun/vt10x"
)

// Color is an RGB colour. The zero value is the terminal's default.
type Color uint32

const colorSet = 1 << 24

func rgb(r, g, b int) Color { return colorSet | Color(r&0xff<<16|g&0xff<<8|b&0xff) }

func (c Color) parts() (r, g, b int) { return int(c >> 16 & 0xff), int(c >> 8 & 0xff), int(c & 0xff) }

// Hex returns the colour as #rrggbb, or nothing for the default.
func (c Color) Hex() string {
	if c == 0 {
		return ""
	}
	return fmt.Sprintf("#%06x", uint32(c&^colorSet))
}

// Distance returns how far apart two colours are: the sum of the differences in red, green and blue.
func (c Color) Distance(other Color) int {
	r, g, b := c.parts()
	otherR, otherG, otherB := other.parts()
	return max(r-otherR, otherR-r) + max(g-otherG, otherG-g) + max(b-otherB, otherB-b)
}

// sixteen holds xterm's first sixteen colours.
var sixteen = [16]Color{
	0x000000, 0xcd0000, 0x00cd00, 0xcdcd00, 0x0000ee, 0xcd00cd, 0x00cdcd, 0xe5e5e5,
	0x7f7f7f, 0xff0000, 0x00ff00, 0xffff00, 0x5c5cff, 0xff00ff, 0x00ffff, 0xffffff,
}

func indexed(n int) Color {
	if n < len(sixteen) {
		return sixteen[n] | colorSet
	}
	r, g, b, _ := ansi.IndexedColor(min(n, 255)).RGBA()
	return rgb(int(r>>8), int(g>>8), int(b>>8))
}

// Style is how text is drawn. The colours are as the client set them: Inverse has not swapped them.
type Style struct {
	FG, BG                                Color
	Bold, Dim, Italic, Underline, Inverse bool
}

// Ground returns the colour that shows behind the text, on a terminal that draws white on black.
func (s Style) Ground() Color {
	if s.Inverse {
		return cmp.Or(s.FG, rgb(0xff, 0xff, 0xff))
	}
	return cmp.Or(s.BG, rgb(0, 0, 0))
}

// Ghost reports whether the style is dim or grey, as clients draw hints and suggestions.
func (s Style) Ghost() bool {
	r, g, b := s.FG.parts()
	low, high := min(r, g, b), max(r, g, b)
	return s.Dim || s.FG != 0 && high-low <= 0x28 && low >= 0x30 && high <= 0xbc
}

// apply carries out an SGR sequence.
func (s *Style) apply(params ansi.Params) {
	if len(params) == 0 {
		*s = Style{}
	}
	for len(params) > 0 {
		used := 1
		for used < len(params) && params[used-1].HasMore() {
			used++
		}
		switch code := param(params, 0, 0); code {
		case 38:
			used = extendedColor(params, used, &s.FG)
		case 48:
			used = extendedColor(params, used, &s.BG)
		case 58:
			used = extendedColor(params, used, new(Color))
		case 4:
			s.Underline = used == 1 || param(params, 1, 0) != 0
		default:
			s.set(code)
		}
		params = params[min(used, len(params)):]
	}
}

// extendedColor reads a colour written with semicolons, or with colons in a group of parameters, and returns how many
// parameters it took.
func extendedColor(params ansi.Params, group int, color *Color) int {
	used := 2
	switch param(params, 1, 0) {
	case 5:
		*color, used = indexed(param(params, 2, 0)), 3
	case 2:
		used = min(max(group, 5), 6) // the colon form may name a colour space first
		*color = rgb(param(params, used-3, 0), param(params, used-2, 0), param(params, used-1, 0))
	}
	if group > 1 {
		return group
	}
	return used
}

func (s *Style) set(code int) {
	switch {
	case code == 0:
		*s = Style{}
	case code == 1:
		s.Bold = true
	case code == 2:
		s.Dim = true
	case code == 22:
		s.Bold, s.Dim = false, false
	case code == 3 || code == 23:
		s.Italic = code == 3
	case code == 24:
		s.Underline = false
	case code == 7 || code == 27:
		s.Inverse = code == 7
	case code == 39:
		s.FG = 0
	case code == 49:
		s.BG = 0
	case code%10 > 7:
	case code/10 == 3:
		s.FG = indexed(code % 10)
	case code/10 == 4:
		s.BG = indexed(code % 10)
	case code/10 == 9:
		s.FG = indexed(code%10 + 8)
	case code/10 == 10:
		s.BG = indexed(code%10 + 8)
	}
}

// The bits of a vt10x glyph's mode. It has none for dim, so blink stands in.
const (
	attrInverse   = 1 << 0
	attrUnderline = 1 << 1
	attrBold      = 1 << 2
	attrItalic    = 1 << 4
	attrDim       = 1 << 5
)

// usePen makes vt10x draw in a style.
func (s *Screen) usePen(style Style) {
	if style == s.vtPen {
		return
	}
	s.vtPen = style
	s.send("\x1b[0")
	for i, on := range [...]bool{style.Bold, style.Italic, style.Underline, style.Dim, style.Inverse} {
		if on {
			s.queue = append(s.queue, ';', "13457"[i])
		}
	}
	for i, color := range [...]Color{style.FG, style.BG} {
		if r, g, b := color.parts(); color != 0 {
			s.sendf(";%d8;2;%d;%d;%d", 3+i, r, g, b)
		}
	}
	s.send("m")
}

// useEraser makes vt10x erase with the background colour alone.
func (s *Screen) useEraser() { s.usePen(Style{BG: s.pen.BG}) }

func styleOf(g vt10x.Glyph) Style {
	color := func(c vt10x.Color) Color {
		if c >= vt10x.DefaultFG {
			return 0
		}
		return Color(c) | colorSet
	}
	style := Style{
		FG: color(g.FG), BG: color(g.BG), Bold: g.Mode&attrBold != 0, Dim: g.Mode&attrDim != 0,
		Italic: g.Mode&attrItalic != 0, Underline: g.Mode&attrUnderline != 0, Inverse: g.Mode&attrInverse != 0,
	}
	if style.Inverse {
		style.FG, style.BG = style.BG, style.FG
	}
	return style
}
