package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
)

// Reader builds a Reply from the bytes of a response, as they come.
type Reader struct {
	Reply Reply

	api    API
	stream bool
	line   []byte
	data   []byte
}

// NewReader returns a reader for a stream of server-sent events, or else for one JSON body.
func NewReader(api API, stream bool) *Reader { return &Reader{api: api, stream: stream} }

// Feed takes the next bytes.
func (r *Reader) Feed(chunk []byte) {
	if !r.stream {
		r.data = append(r.data, chunk...)
		return
	}
	for part := range bytes.Lines(chunk) {
		if r.line = append(r.line, part...); part[len(part)-1] == '\n' {
			r.endLine()
		}
	}
}

// End says that no more bytes will come.
func (r *Reader) End() {
	if len(r.line) > 0 {
		r.endLine()
	}
	r.dispatch()
}

func (r *Reader) endLine() {
	line := bytes.TrimRight(r.line, "\r\n")
	if data, ok := bytes.CutPrefix(line, []byte("data:")); ok {
		r.data = append(append(r.data, data...), '\n')
	} else if len(line) == 0 {
		r.dispatch()
	}
	r.line = r.line[:0]
}

func (r *Reader) dispatch() {
	data := bytes.TrimSpace(r.data)
	r.data = nil
	if len(data) == 0 {
		return
	}
	if err := r.api.readReply(data, &r.Reply); err != nil {
		r.Reply.Error = cmp.Or(r.Reply.Error, fmt.Sprintf("not the %s API's form (%v): %.200s", r.api.Name(), err, data))
	}
}

// apiError is an error as any of the APIs writes it. Some local servers give a bare string.
type apiError struct {
	message string
	limited bool
}

var limitCodes = regexp.MustCompile(`^(429|rate_limit_error|rate_limit_exceeded|insufficient_quota|RESOURCE_EXHAUSTED)$`)

func (e *apiError) UnmarshalJSON(data []byte) error {
	var fields struct{ Message, Type, Code, Status json.RawMessage }
	if data[0] != '{' {
		e.message = unquoted(data)
		return nil
	}
	err := json.Unmarshal(data, &fields)
	e.message = cmp.Or(unquoted(fields.Message), string(data))
	for _, code := range []json.RawMessage{fields.Type, fields.Code, fields.Status} {
		e.limited = e.limited || limitCodes.MatchString(unquoted(code))
	}
	return err
}

func (r *Reply) fail(e *apiError) {
	if e != nil {
		r.Error, r.Limited = e.message, e.limited
	}
}
