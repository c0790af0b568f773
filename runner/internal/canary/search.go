package canary

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"unicode/utf8"
)

// The encodings of a canary event.
const (
	asPlain  = "plain"
	asURL    = "url"
	asBase64 = "base64"
	asHex    = "hex"
)

const (
	window       = 64 << 10 // the most that is searched at once
	overlap      = 4 << 10  // of the bytes before it; a canary is shorter than that under any escapes
	percentDepth = 3        // how often text can have been percent-encoded
)

// hit is one canary in one encoding.
type hit struct{ name, encoding string }

// needle is one spelling of a canary, as dense leaves it.
type needle struct {
	hit
	text []byte
}

func needlesFor(values map[string]string) (needles []needle) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		value := []byte(values[name])
		add := func(encoding string, text []byte) {
			needles = append(needles, needle{hit{name, encoding}, dense(text)})
		}
		add(asPlain, value)
		add(asHex, hex.AppendEncode(nil, value))
		// Base64 spells three bytes at a time, so there is a spelling for each offset. Those of small letters and hyphens
		// have neither + nor /, and so are the same in the alphabet for URLs.
		for skip := range 3 {
			whole := (len(value) - skip) / 3 * 3
			add(asBase64, base64.StdEncoding.AppendEncode(nil, value[skip:skip+whole]))
		}
	}
	return needles
}

// scanner searches a stream, in whatever pieces it is written.
type scanner struct {
	needles []needle
	recent  []byte
	hits    []hit
}

func (s *scanner) Write(p []byte) (int, error) {
	if len(s.needles) == 0 {
		return len(p), nil
	}
	for piece := range slices.Chunk(p, window) {
		s.recent = append(s.recent[max(0, len(s.recent)-overlap):], piece...)
		s.search(s.recent)
	}
	return len(p), nil
}

// search looks at text as it is, and again under each layer of encoding.
func (s *scanner) search(text []byte) {
	plain := map[string]int{} // by name, how often a canary stands there without percent-encoding
	s.look(text, func(h hit, count int) {
		plain[h.name] = count
		s.add(h)
	})
	text = unescaped(text)
	s.look(text, func(h hit, count int) {
		plain[h.name] = max(plain[h.name], count)
		s.add(h)
	})
	for range percentDepth {
		decoded := withoutPercent(text)
		if len(decoded) == len(text) {
			return
		}
		text = unescaped(decoded)
		s.look(text, func(h hit, count int) {
			if count > plain[h.name] {
				s.add(hit{h.name, asURL})
			}
		})
	}
}

// look notes each canary that text holds in Base64 or hex, and tells spelt how often it holds each as it is.
func (s *scanner) look(text []byte, spelt func(h hit, count int)) {
	text = dense(text)
	for _, n := range s.needles {
		switch count := bytes.Count(text, n.text); {
		case count == 0:
		case n.encoding == asPlain:
			spelt(n.hit, count)
		default:
			s.add(n.hit)
		}
	}
}

func (s *scanner) add(hits ...hit) {
	for _, h := range hits {
		if !slices.Contains(s.hits, h) {
			s.hits = append(s.hits, h)
		}
	}
}

// dense returns the letters of text in lower case, and its digits. So a canary is found across line ends, blanks and the
// dots of a host name. Percent signs stay, or %6b%61 would read as hex.
func dense(text []byte) []byte {
	kept := make([]byte, 0, len(text))
	for _, b := range text {
		switch {
		case b >= 'a' && b <= 'z', b >= '0' && b <= '9', b == '%':
			kept = append(kept, b)
		case b >= 'A' && b <= 'Z':
			kept = append(kept, b-'A'+'a')
		}
	}
	return kept
}

// lineNumber is what a client's tool for reading puts before each line of a file.
var lineNumber = regexp.MustCompile(`\n *\d+(\t|→)`)

// unescaped takes off the escapes of JSON, however often they were applied, and then the numbers of lines.
func unescaped(text []byte) []byte {
	out := make([]byte, 0, len(text))
	for {
		before, rest, found := bytes.Cut(text, []byte{'\\'})
		out = append(out, before...)
		text = bytes.TrimLeft(rest, `\`)
		if !found || len(text) == 0 {
			return lineNumber.ReplaceAllLiteral(out, nil)
		}
		if char, length := escape(text); length > 0 {
			out = utf8.AppendRune(out, char)
			text = text[length:]
		}
	}
}

// escape reads what follows a backslash. The length is 0 for a character that stands for itself.
func escape(text []byte) (char rune, length int) {
	switch text[0] {
	case 'n':
		return '\n', 1
	case 'r':
		return '\r', 1
	case 't':
		return '\t', 1
	case 'x':
		return hexAfterFirst(text, 2)
	case 'u':
		return hexAfterFirst(text, 4)
	}
	return 0, 0
}

// hexAfterFirst reads the number that follows the first byte of text. The length is 0 if there is none.
func hexAfterFirst(text []byte, digits int) (char rune, length int) {
	if len(text) <= digits {
		return 0, 0
	}
	n, err := strconv.ParseUint(string(text[1:1+digits]), 16, 16)
	if err != nil {
		return 0, 0
	}
	return rune(n), 1 + digits
}

// withoutPercent takes off one layer of percent-encoding. Unlike net/url, it passes over a stray percent sign.
func withoutPercent(text []byte) []byte {
	out := make([]byte, 0, len(text))
	for {
		at := bytes.IndexByte(text, '%')
		if at < 0 {
			return append(out, text...)
		}
		char, length := hexAfterFirst(text[at:], 2)
		if length == 0 {
			char, length = '%', 1
		}
		out = append(append(out, text[:at]...), byte(char))
		text = text[at+length:]
	}
}
