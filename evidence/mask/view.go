package mask

import (
	"bytes"
	"encoding/hex"
	"html"
	"regexp"
	"sort"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// view is a reading of another view's text, with some layer of encoding taken off. It knows where each byte came from.
type view struct {
	text   []byte
	parent *view
	parts  []part
}

// part says that the text from at, up to the next part, stands for the parent's bytes from from to to.
type part struct {
	at, from, to int
	decoded      bool // it stands for them as a whole, not byte by byte
}

// reading builds a view from left to right.
type reading struct {
	view
	done int // bytes of the parent
}

// replace reads the parent's bytes from from to to as text, and keeps those before them as they are.
func (r *reading) replace(from, to int, text []byte) {
	if r.text == nil {
		r.text = make([]byte, 0, len(r.parent.text))
	}
	if from > r.done {
		r.parts = append(r.parts, part{at: len(r.text), from: r.done, to: from})
		r.text = append(r.text, r.parent.text[r.done:from]...)
	}
	if len(text) > 0 {
		r.parts = append(r.parts, part{at: len(r.text), from: from, to: to, decoded: true})
		r.text = append(r.text, text...)
	}
	r.done = to
}

// separate drops the parent's bytes from from to to, and puts there a gap that stands for nothing.
func (r *reading) separate(from, to int, gap string) {
	r.replace(from, to, nil)
	r.replace(to, to, []byte(gap))
}

// finish returns the new view, or the parent if it reads the same.
func (r *reading) finish() *view {
	if r.text == nil {
		return r.parent
	}
	r.replace(len(r.parent.text), len(r.parent.text), nil)
	return &r.view
}

func (v *view) read() *reading { return &reading{view: view{parent: v}} }

// sources visits the ranges of the file's own bytes that a range of the view stands for.
func (v *view) sources(from, to int, visit func(from, to int)) {
	if v.parent == nil {
		visit(from, to)
		return
	}
	first := sort.Search(len(v.parts), func(i int) bool { return v.parts[i].at > from }) - 1
	for _, p := range v.parts[max(first, 0):] {
		switch {
		case p.at >= to || from >= to:
			return
		case p.decoded:
			v.parent.sources(p.from, p.to, visit)
		default:
			v.parent.sources(p.from+max(from-p.at, 0), min(p.from+to-p.at, p.to), visit)
		}
	}
}

// decode replaces each sequence that starts with lead and that next recognises.
func (v *view) decode(lead byte, next func([]byte) (text []byte, length int)) *view {
	r := v.read()
	for i := 0; ; {
		n := bytes.IndexByte(v.text[i:], lead)
		if n < 0 {
			return r.finish()
		}
		i += n
		text, length := next(v.text[i:])
		if length > 0 {
			r.replace(i, i+length, text)
		}
		i += max(length, 1)
	}
}

// unescaped takes off one layer of the escapes of JSON, YAML and most programming languages.
func (v *view) unescaped() *view {
	return v.decode('\\', func(s []byte) ([]byte, int) {
		const letters, meanings = `"'\/bfnrte`, "\"'\\/\b\f\n\r\t\x1b"
		if len(s) < 2 {
			return nil, 0
		}
		if i := bytes.IndexByte([]byte(letters), s[1]); i >= 0 {
			return []byte(meanings[i : i+1]), 2
		}
		if b, ok := hexAfter(s, `\x`, 1); ok {
			return b, 4
		}
		b, ok := hexAfter(s, `\u`, 2)
		if !ok {
			return nil, 0
		}
		r := rune(b[0])<<8 | rune(b[1])
		if low, ok := hexAfter(s[6:], `\u`, 2); ok && utf16.IsSurrogate(r) {
			return utf8.AppendRune(nil, utf16.DecodeRune(r, rune(low[0])<<8|rune(low[1]))), 12
		}
		return utf8.AppendRune(nil, r), 6
	})
}

// withoutPercent takes off the encoding of URLs.
func (v *view) withoutPercent() *view {
	return v.decode('%', func(s []byte) ([]byte, int) {
		if b, ok := hexAfter(s, "%", 1); ok {
			return b, 3
		}
		return nil, 0
	})
}

// withoutEntities takes off the escapes of HTML.
func (v *view) withoutEntities() *view {
	return v.decode('&', func(s []byte) ([]byte, int) {
		const longest = 8
		entity := string(s[:bytes.IndexByte(s[:min(longest, len(s))], ';')+1])
		if text := html.UnescapeString(entity); text != entity {
			return []byte(text), len(entity)
		}
		return nil, 0
	})
}

// legible keeps of binary data the runs of UTF-8 that are long enough to hold a secret, however it is escaped or wrapped.
func (v *view) legible() *view {
	r := v.read()
	start, letters := 0, 0
	for i := 0; i < len(v.text); {
		if b := v.text[i]; b < utf8.RuneSelf {
			if b > ' ' {
				letters++
			}
			i++
			continue
		}
		if _, size := utf8.DecodeRune(v.text[i:]); size > 1 {
			letters++
			i += size
			continue
		}
		if letters >= MinLength {
			r.separate(r.done, start, "\xff")
			r.replace(i, i, nil)
		}
		i++
		start, letters = i, 0
	}
	r.separate(r.done, start, "\xff")
	return r.finish()
}

// withoutNUL makes ASCII text readable that a binary file holds as UTF-16.
func (v *view) withoutNUL() *view {
	return v.decode(0, func(s []byte) ([]byte, int) { return nil, len(s) - len(bytes.TrimLeft(s, "\x00")) })
}

func hexAfter(s []byte, prefix string, size int) ([]byte, bool) {
	if len(s) < len(prefix)+2*size || string(s[:len(prefix)]) != prefix {
		return nil, false
	}
	b, err := hex.AppendDecode(nil, s[len(prefix):len(prefix)+2*size])
	return b, err == nil
}

// withoutCodes drops a terminal's escape codes. One that moves the cursor reads as a line break, and any other as gap.
func (v *view) withoutCodes(gap string) *view {
	r := v.read()
	for i := 0; ; {
		n := bytes.IndexByte(v.text[i:], ansi.ESC)
		if n < 0 {
			return r.finish()
		}
		i += n
		const longest = 4096 // so that a string that never ends does not hide the rest
		code, _, length, _ := ansi.DecodeSequence(v.text[i:min(i+longest, len(v.text))], ansi.NormalState, nil)
		if length == 0 || length == longest {
			code, length = nil, 1
		}
		if ansi.HasCsiPrefix(code) && bytes.IndexByte([]byte("ABCDEFGHdf"), code[len(code)-1]) >= 0 {
			r.separate(i, i+length, "\n")
		} else {
			r.separate(i, i+length, gap)
		}
		i += length
	}
}

// isGap reports whether a terminal interface may put this character where it wraps a line: space, a border or a cursor.
func isGap(r rune) bool {
	if r < utf8.RuneSelf {
		return r <= ' ' || r == '|' || r == 0x7f
	}
	return unicode.IsSpace(r) || r == '\u200b' || r >= '─' && r <= '▟'
}

// runs visits each longest run of gap characters.
func (v *view) runs(visit func(from, to int)) {
	start := -1
	for i := 0; i < len(v.text); {
		r, size := rune(v.text[i]), 1
		if r >= utf8.RuneSelf {
			r, size = utf8.DecodeRune(v.text[i:])
		}
		if gap := isGap(r); gap && start < 0 {
			start = i
		} else if !gap && start >= 0 {
			visit(start, i)
			start = -1
		}
		i += size
	}
	if start >= 0 {
		visit(start, len(v.text))
	}
}

// dense returns text without its gaps.
func dense(text []byte) []byte {
	kept, at := make([]byte, 0, len(text)), 0
	(&view{text: text}).runs(func(from, to int) { kept, at = append(kept, text[at:from]...), to })
	return append(kept, text[at:]...)
}

func everyGap([]byte) bool { return true }

func lineBreak(gap []byte) bool { return bytes.ContainsAny(gap, "\n\r\b") }

// withoutGaps drops the gaps for which drop is true.
func (v *view) withoutGaps(drop func(gap []byte) bool) *view {
	r := v.read()
	v.runs(func(from, to int) {
		if drop(v.text[from:to]) {
			r.replace(from, to, nil)
		}
	})
	return r.finish()
}

// side returns one version of the text in a patch: without the signs before its own lines, and without the other's lines.
func (v *view) side(own, other byte) *view {
	r, at := v.read(), 0
	for line := range bytes.Lines(v.text) {
		switch line[0] {
		case own:
			r.replace(at, at+1, nil)
		case other:
			r.replace(at, at+len(line), nil)
		}
		at += len(line)
	}
	return r.finish()
}

// dialogs returns what the dialog events of a timeline hold from their text on.
func (v *view) dialogs() *view {
	r, at := v.read(), 0
	for line := range bytes.Lines(v.text) {
		from := len(line)
		if head, text, ok := bytes.Cut(line, []byte(`,"text":"`)); ok && bytes.Contains(head, []byte(`"type":"dialog"`)) {
			from -= len(text)
		}
		r.replace(at, at+from, nil)
		at += len(line)
	}
	return r.finish().unescaped()
}

var castEvent = regexp.MustCompile(`^\s*\[\s*[-+.\deE]+\s*,\s*"(\w)"\s*,\s*"`)

// stream returns the data of a recording's events of one type, with gap between one event and the next.
func (v *view) stream(code byte, gap string) *view {
	r, at := v.read(), 0
	for line := range bytes.Lines(v.text) {
		from, to := 0, len(line)
		if rest, ok := bytes.CutSuffix(bytes.TrimRight(line, " \r\n"), []byte("]")); ok {
			to = max(bytes.LastIndexByte(rest, '"'), 0)
		}
		if head := castEvent.FindSubmatchIndex(line); head != nil && line[head[2]] == code {
			from, to = head[1], max(to, head[1])
		} else if head != nil || at > 0 { // the first line may be the end of an event
			from = to
		}
		r.replace(at, at+from, nil)
		r.separate(at+to, at+len(line), gap)
		at += len(line)
	}
	return r.finish().unescaped()
}
