package model

import (
	"bytes"

	"termarium/runner/internal/model/wire"
)

// eventSplitter cuts a reply into its outermost JSON objects and what lies between them. So it needs no content type,
// and serves server-sent events, a streamed list and a single body alike.
type eventSplitter struct {
	open []byte // an object that has not ended yet
	wire.Nesting
}

func (s *eventSplitter) split(chunk []byte) (parts [][]byte) {
	cut := func() {
		if len(s.open) > 0 {
			parts = append(parts, s.open)
		}
		*s = eventSplitter{}
	}
	for _, b := range chunk {
		if s.Depth == 0 && b == '{' {
			cut()
		}
		s.open = append(s.open, b)
		if s.Depth == 0 && b != '{' {
			continue
		}
		s.Step(b)
		if s.Depth == 0 || s.broken() {
			cut()
		}
	}
	if s.Depth == 0 {
		cut()
	}
	return parts
}

// broken reports whether the open object will never end: its event has, or it is too large.
func (s *eventSplitter) broken() bool {
	return bytes.HasSuffix(s.open, []byte("\n\n")) || bytes.HasSuffix(s.open, []byte("\n\r\n")) || len(s.open) > mostHeld
}
