package mask

import (
	"bytes"
	"slices"
	"unicode/utf8"
)

// kind says how a file is read.
type kind int

const (
	plain kind = iota
	screen
	recording
	timeline // whose dialogs hold the text of screens
	binary
	patch
)

// escapeDepth is how often text can have been quoted inside other text and still be found.
const escapeDepth = 4

// search is one look at one stretch of a file.
type search struct {
	*Masker
	kind    kind
	text    []byte
	marks   []bool // by byte of text; nil if nothing was found
	found   []string
	escapes []*view // each layer of escapes
}

func (m *Masker) search(text []byte, k kind) *search {
	s := &search{Masker: m, kind: k, text: text}
	file := &view{text: text}
	if k == binary {
		s.declared(file)
		s.halves(file)
		file = file.legible()
	}
	s.layers(file)
	for _, layer := range append([]*view{file}, s.escapes...) {
		for _, text := range layer.streamed() {
			s.layers(text)
		}
	}
	switch k {
	case binary:
		s.layers(file.withoutNUL())
	case patch:
		s.layers(file.side('-', '+'))
		s.layers(file.side('+', '-'))
	case screen:
		s.pieces(file)
	case timeline:
		s.pieces(file.dialogs())
	case recording:
		s.layers(file.stream('i', ""))
		output := file.stream('o', "")
		s.layers(output)
		s.pieces(output.withoutCodes(""))
		s.scattered(file.stream('o', " ").withoutCodes(" "))
	}
	return s
}

// layers searches a view, and again under each layer of escapes.
func (s *search) layers(v *view) {
	for range escapeDepth + 1 {
		s.exact(v)
		shown := v.withoutCodes("")
		if shown != v {
			s.exact(shown)
		}
		s.wrapped(shown)
		inner := v.unescaped()
		if inner == v {
			break
		}
		s.escapes, v = append(s.escapes, inner), inner
	}
	for _, decoded := range []*view{v.withoutPercent(), v.withoutEntities()} {
		if decoded != v {
			s.exact(decoded)
		}
	}
}

func (s *search) declared(v *view) {
	for _, l := range s.literals {
		s.every(v, l.text, l.secret)
	}
}

func (s *search) exact(v *view) {
	s.declared(v)
	findKeys(v.text, s.keyIn(v))
	findPrivateKeys(v.text, s.keyIn(v))
}

// wrapped finds secrets that run over several rows.
func (s *search) wrapped(v *view) {
	if joined := v.withoutGaps(lineBreak); joined != v {
		findKeys(joined.text, s.keyIn(joined))
	}
	if len(s.literals) == 0 {
		return
	}
	text := dense(v.text) // much cheaper than the view, which is seldom needed
	for _, l := range s.literals {
		if bytes.Contains(text, l.dense) {
			v = v.withoutGaps(everyGap)
			s.every(v, l.dense, l.secret)
		}
	}
}

// halves finds a secret that a database has split over two pages.
func (s *search) halves(v *view) {
	for _, l := range s.literals {
		if half := len(l.text) / 2; half >= 8 {
			s.every(v, l.text[:half], l.secret)
			s.every(v, l.text[half:], l.secret)
		}
	}
}

func (s *search) keyIn(v *view) func(from, to int) {
	return func(from, to int) {
		if key := string(v.text[from:to]); !slices.Contains(s.madeUp, key) {
			s.mark(v, from, to)
			s.found = append(s.found, key)
		}
	}
}

func (s *search) every(v *view, text []byte, secret string) {
	for at := 0; ; {
		i := bytes.Index(v.text[at:], text)
		if i < 0 {
			return
		}
		if at == 0 {
			s.found = append(s.found, secret)
		}
		at += i + len(text)
		s.mark(v, at-len(text), at)
	}
}

func (s *search) mark(v *view, from, to int) {
	if s.marks == nil {
		s.marks = make([]bool, len(s.text))
	}
	for from > 0 && !utf8.RuneStart(v.text[from]) {
		from--
	}
	for to < len(v.text) && !utf8.RuneStart(v.text[to]) {
		to++
	}
	v.sources(from, to, func(from, to int) {
		for i := from; i < to; i++ {
			s.marks[i] = true
		}
	})
}

// apply writes over what was found. Digits alone become nines, since they may be a number of a JSON text.
func (s *search) apply(out []byte) {
	s.widen()
	for from := 0; from < len(s.marks); from++ {
		to := from
		for to < len(s.marks) && s.marks[to] {
			to++
		}
		fill := byte('X')
		if to-from >= MinLength && len(bytes.Trim(s.text[from:to], "0123456789")) == 0 {
			fill = '9'
		}
		for ; from < to; from++ {
			if !isStructure(s.text, from) {
				out[from] = fill
			}
		}
	}
}

// isStructure reports whether a byte ends a line or may end a JSON string.
func isStructure(text []byte, at int) bool {
	if text[at] == '"' {
		return (at-len(bytes.TrimRight(text[:at], `\`)))%2 == 0
	}
	return text[at] == '\n' || text[at] == '\r'
}

// widen marks the whole of each escape that is marked in part, since half an escape would spoil the text around it.
func (s *search) widen() {
	for _, v := range s.escapes {
		for _, p := range v.parts {
			if !p.decoded {
				continue
			}
			marked := false
			v.parent.sources(p.from, p.to, func(from, to int) {
				for _, mark := range s.marks[from:to] {
					marked = marked || mark
				}
			})
			if marked {
				s.mark(v.parent, p.from, p.to)
			}
		}
	}
}
