package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
)

// endOfStream ends a stream of Chat Completions. Gateways put it after the other APIs' streams too.
const endOfStream = "[DONE]"

// Reader builds a Reply from the bytes of a response, as they come. Like the clients, it goes by the bytes and not by
// the content type: the lines of server-sent events are read as such, and all others as one JSON body.
type Reader struct {
	Reply Reply

	api     API
	line    []byte
	name    string // of the open event
	data    []byte
	nesting Nesting // of data
	body    []byte
	opening bool
	events  int
}

// NewReader returns a reader for one response.
func NewReader(api API) *Reader { return &Reader{api: api} }

// Feed takes the next bytes.
func (r *Reader) Feed(chunk []byte) {
	for part := range bytes.Lines(chunk) {
		r.opening = false
		r.line = append(r.line, part...)
		if part[len(part)-1] == '\n' {
			r.endLine()
		}
	}
}

// Settled reports whether every byte so far has been read into the reply.
func (r *Reader) Settled() bool {
	return len(r.line)+len(r.name)+len(r.data)+len(r.body) == 0
}

// Opening reports whether the last line ended an event that only says that a reply will follow.
func (r *Reader) Opening() bool { return r.opening }

// End says that no more bytes will come.
func (r *Reader) End() {
	if len(r.line) > 0 {
		r.endLine()
	}
	r.dispatch()
	if body := bytes.TrimSpace(r.body); len(body) > 0 && (r.events == 0 || json.Valid(body)) {
		r.read(body) // the Gemini API ends a stream that fails with a plain body
	}
	r.body = nil
}

func (r *Reader) endLine() {
	line := bytes.TrimPrefix(bytes.TrimRight(r.line, "\r\n"), []byte("\ufeff"))
	field, value, _ := bytes.Cut(line, []byte(":"))
	switch string(bytes.TrimSpace(field)) {
	case "data":
		r.addData(value)
	case "event":
		r.name = string(bytes.TrimSpace(value))
	case "id", "retry":
	case "":
		if len(line) == 0 {
			r.dispatch()
		}
	default:
		if r.events == 0 || len(r.body) > 0 || line[0] == '{' {
			r.body = append(append(r.body, line...), '\n')
		}
	}
	r.line = r.line[:0]
}

// addData ends an event as soon as its data is whole, as Goose does, which waits for no empty line.
func (r *Reader) addData(value []byte) {
	r.data = append(append(r.data, value...), '\n')
	r.nesting.feed(value)
	if r.nesting.closed() || string(bytes.TrimSpace(value)) == endOfStream {
		r.dispatch()
	}
}

func (r *Reader) dispatch() {
	name, data := r.name, bytes.TrimSpace(r.data)
	r.name, r.data, r.nesting = "", nil, Nesting{}
	if len(data) == 0 {
		return
	}
	if r.events == 0 {
		r.body = nil // fields that no reader of events knows
	}
	r.events++
	switch {
	case name == "ping":
	case string(data) == endOfStream:
		r.Reply.Done = r.Reply.Done || r.api == chat{}
	case r.api == responses{} && name != "error" && !json.Valid(data): // Codex passes over it
	default:
		r.read(data)
		if name == "error" && r.Reply.Error == "" && !r.Reply.Refused {
			r.Reply.fail(parseError(data))
		}
		r.opening = !r.Reply.Begun() && r.Reply.Error == ""
	}
}

func (r *Reader) read(data []byte) {
	if err := r.api.readReply(data, &r.Reply); err != nil {
		r.Reply.Error = cmp.Or(r.Reply.Error, fmt.Sprintf("not the %s API's form (%v): %.200s", r.api.Name(), err, data))
	}
}

// ReadError reads the body of a response whose status is an error. It need not be JSON.
func ReadError(body []byte) *Reply {
	body = bytes.TrimSpace(body)
	if list := []json.RawMessage{}; json.Unmarshal(body, &list) == nil && len(list) > 0 { // as from Gemini's OpenAI endpoint
		body = list[0]
	}
	var wrapped struct{ Error, Detail *apiError }
	_ = json.Unmarshal(body, &wrapped) // then the body itself is the error
	reply := &Reply{}
	if len(body) > 0 {
		reply.fail(cmp.Or(wrapped.Error, wrapped.Detail, parseError(body)))
	}
	return reply
}
