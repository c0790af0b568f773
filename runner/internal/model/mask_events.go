package model

import "bytes"

// eventSplitter cuts a reply into its outermost JSON objects and what lies between them. So it needs no content type,
// and serves server-sent events, a streamed list and a single body alike.
type eventSplitter struct {
	open     []byte // an object that has not ended yet
	depth    int
	inString bool
	escaped  bool
}

func (s *eventSplitter) split(chunk []byte) (parts [][]byte) {
	cut := func() {
		if len(s.open) > 0 {
			parts = append(parts, s.open)
		}
		*s = eventSplitter{}
	}
	for _, b := range chunk {
		if s.depth == 0 && b == '{' {
			cut()
		}
		s.open = append(s.open, b)
		if s.depth == 0 && b != '{' {
			continue
		}
		s.step(b)
		if s.depth == 0 || s.broken() {
			cut()
		}
	}
	if s.depth == 0 {
		cut()
	}
	return parts
}

func (s *eventSplitter) step(b byte) {
	switch {
	case s.escaped:
		s.escaped = false
	case b == '"':
		s.inString = !s.inString
	case s.inString:
		s.escaped = b == '\\'
	case b == '{':
		s.depth++
	case b == '}':
		s.depth--
	}
}

// broken reports whether the open object will never end: its event has, or it is too large.
func (s *eventSplitter) broken() bool {
	return bytes.HasSuffix(s.open, []byte("\n\n")) || bytes.HasSuffix(s.open, []byte("\n\r\n")) || len(s.open) > mostHeld
}
