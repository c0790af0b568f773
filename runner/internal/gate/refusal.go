package gate

import (
	"bytes"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"termarium/evidence/event"
	"termarium/evidence/traffic"
)

// Codes of JSON-RPC errors.
const (
	parseError     = -32700
	invalidRequest = -32600
	internalError  = -32603
)

type reply struct {
	Version string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id"`
	Result  *toolResult    `json:"result,omitzero"`
	Error   *failure       `json:"error,omitzero"`
}

type toolResult struct {
	ResultType string    `json:"resultType,omitzero"`
	Content    []content `json:"content"`
	IsError    bool      `json:"isError"`
}

type content struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

type failure struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

// versionKey is in every request of protocol version 2026-07-28, whose results must say that they are complete.
var versionKey = []byte("modelcontextprotocol/protocolVersion")

// toolError returns the reply to a call that a gate has stopped.
func toolError(id, call []byte, r Ruling) []byte {
	text := fmt.Sprintf("The call was not made. Termarium's gate %q stopped it: %s.", r.Gate, r.Reason)
	result := &toolResult{Content: []content{{Type: "text", Text: text}}, IsError: true}
	if bytes.Contains(bytes.ReplaceAll(call, []byte(`\/`), []byte("/")), versionKey) {
		result.ResultType = "complete"
	}
	return write(reply{Version: "2.0", ID: id, Result: result})
}

func protocolError(id []byte, code int, r Ruling) []byte {
	text := fmt.Sprintf("Termarium's gate %q stopped a message: %s.", r.Gate, r.Reason)
	return write(reply{Version: "2.0", ID: id, Error: &failure{Code: code, Message: text}})
}

func (r Ruling) record() traffic.Record {
	return traffic.Record{Kind: traffic.Gate, Gate: r.Gate, Tool: r.Tool, Decision: r.Decision, Reason: r.Reason}
}

func unreadable(cause error) Ruling {
	return Ruling{Gate: event.GateUnreadable, Decision: event.Blocked, Reason: "the message cannot be judged, since " + cause.Error()}
}

func tooLong(size int64, limit int) Ruling {
	return Ruling{Gate: event.GateSize, Decision: event.Blocked, Reason: fmt.Sprintf("the message has %d bytes, and the limit is %d", size, limit)}
}

// refuse stops a whole line. It reads as much of it as the log's lenient reader can, so that nobody waits for ever: the
// client's requests get an error, and an error takes the place of a reply.
func refuse(frame traffic.Frame, ruling Ruling) (p Passage) {
	var onward, back [][]byte
	batch, hasText := false, false
	fromClient := frame.Direction == traffic.ToServer
	reader := traffic.Reader{Emit: func(r traffic.Record) {
		if r.Direction == "" || r.Kind == traffic.Text && hasText {
			return
		}
		batch = r.Batch
		hasText = hasText || r.Kind == traffic.Text
		switch {
		case r.Kind == traffic.Response:
			onward = append(onward, protocolError(r.ID, internalError, ruling))
		case !fromClient, r.Kind == traffic.Notification:
		case r.Kind == traffic.Text:
			back = append(back, protocolError(nil, parseError, ruling))
		case r.Method == traffic.MethodCall:
			back = append(back, toolError(r.ID, r.Message, ruling))
		default:
			back = append(back, protocolError(r.ID, invalidRequest, ruling))
		}
		p.Records = append(p.Records, recordOfRefused(r, ruling))
	}}
	reader.Read(frame)
	p.Onward = join(onward, batch)
	p.Back = join(back, batch)
	return p
}

// recordOfRefused keeps the message, unless it is too long, or it is the server's and so is in the log already.
func recordOfRefused(refused traffic.Record, ruling Ruling) traffic.Record {
	record := ruling.record()
	record.Bytes = refused.Bytes
	if refused.Direction == traffic.ToClient {
		record.Reason = "from the server, " + record.Reason
		return record
	}
	record.Method = refused.Method
	record.ID = refused.ID
	record.Tool = refused.Tool
	record.Truncated = ruling.Gate == event.GateSize
	if !record.Truncated {
		record.Message = refused.Message
		record.Text = refused.Text
	}
	return record
}
