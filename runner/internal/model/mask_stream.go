package model

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"

	masking "termarium/evidence/mask"
)

const (
	// harmless is how many of a key's first characters may pass before it is known whether the rest follows. Ordinary
	// words often end in so few, and their events must not wait.
	harmless = 3
	// mostHeld bounds what waits behind a possible start of the key, and the size of one event.
	mostHeld = maxBody
)

// endOfReply matches the events after which no delta can complete a key.
var endOfReply = regexp.MustCompile(`^[^{]*\[DONE\]|"finish(_r|R)eason"\s*:\s*"\w|"type"\s*:\s*"(error|message_stop|response\.(completed|incomplete|failed))"`)

// streamMask removes a key that is split over the deltas of a reply. An event waits only while its text ends in more
// than a harmless start of the key, and passes unchanged unless the rest follows.
type streamMask struct {
	mask   mask
	events eventSplitter
	queue  []*heldEvent
	queued int                 // bytes
	starts map[string]keyStart // by the text that ends in it
}

// heldEvent is a JSON object of the stream, or what lies between two.
type heldEvent struct {
	raw    []byte
	deltas []*delta
}

type delta struct {
	masking.Delta
	event   *heldEvent
	text    string
	removed map[int]string // what stands in for each byte of text that is part of the key
}

// keyStart is the end of a text, which the next delta may make into the key.
type keyStart struct {
	text    string
	origins []deltaByte // of each byte
}

type deltaByte struct {
	*delta
	at int
}

// feed takes the next bytes of a reply, and writes those that may pass.
func (s *streamMask) feed(out *bytes.Buffer, chunk []byte) {
	for _, raw := range s.events.split(chunk) {
		s.add(raw)
	}
	if s.queued > mostHeld {
		clear(s.starts)
	}
	s.pass(out)
}

// end writes all that is left.
func (s *streamMask) end(out *bytes.Buffer) {
	s.add(s.events.open)
	clear(s.starts)
	s.pass(out)
}

func (s *streamMask) add(raw []byte) {
	e := &heldEvent{raw: raw}
	s.queue = append(s.queue, e)
	s.queued += len(raw)
	if bytes.HasPrefix(raw, []byte("{")) {
		// An event may run over several lines of data. Spaces in place of their prefixes keep every offset.
		for _, found := range masking.Deltas(bytes.ReplaceAll(raw, []byte("\ndata:"), []byte("\n     "))) {
			d := &delta{Delta: found, event: e, removed: map[int]string{}}
			_ = json.Unmarshal(raw[d.From-1:d.To+1], &d.text) // it was read as a string already
			e.deltas = append(e.deltas, d)
			for _, name := range d.Texts {
				s.extend(name, d)
			}
		}
	}
	if len(s.starts) > 0 && endOfReply.Match(raw) {
		clear(s.starts)
	}
}

// extend adds a delta to a text, marks the keys that it completes, and notes whether one may have begun.
func (s *streamMask) extend(name string, d *delta) {
	start := s.starts[name]
	text := start.text + d.text
	origin := func(i int) deltaByte {
		if i < len(start.text) {
			return start.origins[i]
		}
		return deltaByte{d, i - len(start.text)}
	}
	done := 0
	for at, length := s.mask.find(text); length > 0; at, length = s.mask.find(text[done:]) {
		from := done + at
		done = from + length
		for i := from; i < done; i++ {
			origin(i).removed[origin(i).at] = ""
		}
		origin(done - 1).removed[origin(done-1).at] = masked
	}
	next := keyStart{text: text[len(text)-s.mask.undecided(text[done:]):]}
	for i := len(text) - len(next.text); i < len(text); i++ {
		next.origins = append(next.origins, origin(i))
	}
	if next.text == "" {
		delete(s.starts, name)
	} else {
		s.starts[name] = next
	}
}

// pass writes the events that come before the first one that must wait.
func (s *streamMask) pass(out *bytes.Buffer) {
	waiting := map[*heldEvent]bool{}
	for _, start := range s.starts {
		if len(start.text) > harmless {
			for _, origin := range start.origins {
				waiting[origin.event] = true
			}
		}
	}
	for len(s.queue) > 0 && !waiting[s.queue[0]] {
		s.queue[0].write(out)
		s.queued -= len(s.queue[0].raw)
		s.queue = s.queue[1:]
	}
}

func (e *heldEvent) write(out *bytes.Buffer) {
	written := 0
	for _, d := range e.deltas {
		if len(d.removed) == 0 {
			continue
		}
		var text strings.Builder
		for i := range len(d.text) {
			if standIn, ok := d.removed[i]; ok {
				text.WriteString(standIn)
			} else {
				text.WriteByte(d.text[i])
			}
		}
		quoted, _ := json.Marshal(text.String()) // a string always can be
		out.Write(e.raw[written : d.From-1])
		out.Write(quoted)
		written = d.To + 1
	}
	out.Write(e.raw[written:])
}
