package traffic

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"time"
)

// Limits on the bytes of one message that are kept.
const (
	MaxMessage = 256 << 10 // the default
	MaxList    = 4 << 20   // for a list of tools, which is of use only whole; also the most that can be asked for
	edge       = 1 << 10   // of each end of a longer message
)

// Frame is one line of a stream, or one message of an HTTP body.
type Frame struct {
	Time       time.Time
	Direction  string
	Data       []byte // all of it or, if Tail is set, its start
	Tail       []byte
	Size       int64
	Unfinished bool
	Withheld   []string     // the tools that a gate takes out of it
	Stream     int          // tells apart the HTTP exchanges of one connection, whose ids may clash
	Written    func() error // if set, waits until the frame is in its receiver's pipe
}

// Framer cuts a stream into lines in bounded memory, however long they are.
type Framer struct {
	Direction string
	Limit     int // the longest line that is kept whole

	head, tail []byte
	size       int64
	isList     bool
}

var listStart = regexp.MustCompile(`"tools"\s*:\s*\[`)

// Cut takes the next bytes of the stream, and returns the lines that they finish. Blank lines are left out.
func (f *Framer) Cut(p []byte) []Frame {
	var frames []Frame
	for {
		line, rest, finished := bytes.Cut(p, []byte{'\n'})
		f.add(line)
		if !finished {
			return frames
		}
		frames, p = append(frames, f.take(false)...), rest
	}
}

// End returns the unfinished last line, if there is one.
func (f *Framer) End() []Frame { return f.take(true) }

func (f *Framer) add(p []byte) {
	f.size += int64(len(p))
	if f.tail == nil {
		f.head = append(f.head, p...)
		if len(f.head) <= f.Limit {
			return
		}
		f.isList = f.isList || listStart.Match(f.head[:min(edge, len(f.head))])
		if f.isList && len(f.head) <= MaxList {
			return
		}
		p, f.head = f.head, f.head[:min(edge, f.Limit)]
	}
	f.tail = append(f.tail, p[max(0, len(p)-edge):]...)
	f.tail = f.tail[max(0, len(f.tail)-edge):]
}

func (f *Framer) take(unfinished bool) []Frame {
	frame := Frame{
		Time: time.Now(), Direction: f.Direction, Data: slices.Clone(f.head), Tail: f.tail, Size: f.size, Unfinished: unfinished,
	}
	f.head, f.tail, f.size, f.isList = f.head[:0], nil, 0, false
	if frame.Tail == nil && len(bytes.TrimSpace(frame.Data)) == 0 {
		return nil
	}
	return []Frame{frame}
}

// outline rebuilds a long message without its long part, from its two ends. SDKs write the id, the tool's name and
// isError on either side of that part. It returns nil unless the ends are those of a JSON object.
func outline(head, tail []byte) json.RawMessage {
	message, long, rest := leadingMembers(head)
	if message == nil {
		return nil
	}
	inner, _, _ := leadingMembers(rest)
	if inner == nil {
		inner = object{}
	}
	// A suffix that starts inside a string or a deeper value has unbalanced quotes or brackets, so it is never valid.
	for i, c := range tail {
		if c != ',' && c != '}' {
			continue
		}
		suffix := bytes.TrimPrefix(tail[i:], []byte{','})
		if !json.Valid(slices.Concat([]byte(`{"":{`), suffix)) {
			continue
		}
		last := decode[object](slices.Concat([]byte(`{"":{`), suffix))
		if json.Unmarshal(last[""], &inner) != nil {
			continue
		}
		delete(last, "")
		for key, value := range last {
			message[key] = value
		}
		break
	}
	message[long], _ = json.Marshal(inner)
	data, _ := json.Marshal(message)
	return data
}

// leadingMembers returns the whole members at the start of a cut object, then the key and the start of the cut one.
func leadingMembers(data []byte) (members object, cut string, rest []byte) {
	dec := json.NewDecoder(bytes.NewReader(data))
	if open, _ := dec.Token(); open != json.Delim('{') {
		return nil, "", nil
	}
	members = object{}
	for {
		token, _ := dec.Token()
		key, ok := token.(string)
		if !ok {
			return members, "", nil
		}
		rest = bytes.TrimLeft(data[dec.InputOffset():], ": \t")
		var value json.RawMessage
		if dec.Decode(&value) != nil || dec.InputOffset() == int64(len(data)) {
			return members, key, rest
		}
		members[key] = value
	}
}
