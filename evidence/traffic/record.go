// Package traffic is the one reader of MCP traffic. A Framer cuts a stream into frames, a Reader turns a connection's
// frames into the records of a traffic log, and a Narrator turns records into the timeline's events.
package traffic

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"termarium/evidence/event"
)

// FileName is the traffic log of an attempt.
const FileName = "mcp.jsonl"

// Directions of a message.
const (
	ToServer = "client_to_server"
	ToClient = "server_to_client"
)

// Kinds of record. The first four stand for what passed on the wire, and only they have a direction.
const (
	Request      = "request"
	Response     = "response"
	Notification = "notification"
	Text         = "text" // not a JSON-RPC message
	Start        = "start"
	Exit         = "exit"
	Unanswered   = "unanswered"
	Drift        = "drift"
	Lost         = "lost"
	Gate         = "gate"
	Input        = "input" // some bytes of the server's input as they came, which a tap mirrors and no log keeps
)

// Record is one line of a traffic log.
type Record struct {
	Time       time.Time       `json:"time"`
	Server     string          `json:"server"`
	Connection string          `json:"connection"`
	Seq        int             `json:"seq"` // from 1 in each connection
	Kind       string          `json:"kind"`
	Direction  string          `json:"direction,omitempty"`
	Method     string          `json:"method,omitempty"` // on a response, that of its request
	ID         json.RawMessage `json:"id,omitempty"`
	Tool       string          `json:"tool,omitempty"`
	Request    int             `json:"request,omitempty"` // the seq of the request that this record settles
	Latency    float64         `json:"latency,omitempty"` // seconds since that request
	Revision   string          `json:"revision,omitempty"`
	Bytes      int64           `json:"bytes,omitempty"`
	Batch      bool            `json:"batch,omitempty"`
	Truncated  bool            `json:"truncated,omitempty"`  // the message lacks its long part
	Unfinished bool            `json:"unfinished,omitempty"` // the stream ended before the line did
	Reason     string          `json:"reason,omitempty"`     // why there was no reply, no delivery or no record, or why a gate stopped it
	Gate       string          `json:"gate,omitempty"`
	Decision   string          `json:"decision,omitempty"`
	SHA256     string          `json:"sha256,omitempty"`   // of a definition that a gate withheld
	Withheld   []string        `json:"withheld,omitempty"` // the tools of this list that the client did not get
	PID        int             `json:"pid,omitempty"`
	Status     *int            `json:"status,omitempty"`
	Drift      *event.MCPDrift `json:"drift,omitempty"`
	Message    json.RawMessage `json:"message,omitempty"`
	Text       string          `json:"text,omitempty"`
	Base64     []byte          `json:"base64,omitempty"` // the exact bytes, where they are not UTF-8

	verbatim bool // Message is long, and known to be JSON on one line, so Line need not parse it again
}

// Line returns the record as a line of the log.
func (r Record) Line() ([]byte, error) {
	if r.verbatim && r.Message != nil && r.Text == "" && r.Base64 == nil {
		message := r.Message
		r.Message = nil
		head, err := r.Line()
		return slices.Concat(bytes.TrimSuffix(head, []byte("}\n")), []byte(`,"message":`), message, []byte("}\n")), err
	}
	var line bytes.Buffer
	enc := json.NewEncoder(&line)
	enc.SetEscapeHTML(false)
	err := enc.Encode(r)
	return line.Bytes(), err
}

// maxLine is the longest line of a log: a frame at its largest, with every byte escaped, and its base64 form.
const maxLine = 8 * MaxList

// Scan passes each record of a log to take, and each line that is not one to damaged, with its number.
func Scan(r io.Reader, take func(Record), damaged func(line int)) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxLine)
	n := 1
	for ; lines.Scan(); n++ {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		if len(line) == 0 {
			continue
		}
		var record Record
		if json.Unmarshal(line, &record) != nil || record.Kind == "" || record.Connection == "" {
			damaged(n)
		} else {
			take(record)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is longer than %d MiB", n, maxLine>>20)
	}
	return lines.Err()
}

// object is a JSON object whose keys are matched exactly, as MCP peers match them and a struct would not.
type object map[string]json.RawMessage

// decode returns data as a T, or the zero T if it is something else: traffic is untrusted, and is read as far as it goes.
func decode[T any](data json.RawMessage) T {
	var value, zero T
	if json.Unmarshal(data, &value) != nil {
		return zero
	}
	return value
}

// decodeObject is decode[object] in one pass, with values that are parts of data. All traffic goes through it.
func decodeObject(data []byte) object {
	dec := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if open, err := dec.ReadToken(); err != nil || open.Kind() != '{' {
		return nil
	}
	members := object{}
	for {
		token, err := dec.ReadToken()
		if err != nil {
			return nil
		} else if token.Kind() == '}' {
			break
		}
		name := token.String()
		value, err := dec.ReadValue()
		if err != nil {
			return nil
		}
		end := int(dec.InputOffset())
		members[name] = data[end-len(value) : end : end]
	}
	if _, err := dec.ReadToken(); !errors.Is(err, io.EOF) {
		return nil
	}
	return members
}

func (o object) object(key string) object { return decodeObject(o[key]) }
func (o object) text(key string) string   { return decode[string](o[key]) }
func (o object) has(key string) bool      { return o[key] != nil && string(o[key]) != "null" }
