package traffic

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Methods of the protocol that are more than logged.
const (
	MethodCall        = "tools/call"
	MethodList        = "tools/list"
	MethodListChanged = "notifications/tools/list_changed"
	methodInitialize  = "initialize"
	methodDiscover    = "server/discover"
	methodListen      = "subscriptions/listen"
	methodAcknowledge = "notifications/subscriptions/acknowledged"
	methodCancelled   = "notifications/cancelled"
	metaPrefix        = "io.modelcontextprotocol/"
)

// Limits on what is remembered of requests that wait for a reply.
const (
	maxPending = 10_000
	maxName    = 1 << 10
)

// Reader turns the frames of one connection into records, pairing each reply with its request. It is not safe for
// concurrent use.
type Reader struct {
	Server     string // if empty, the name that the server gives itself, once it does
	Connection string
	Emit       func(Record)

	seq     int
	pending map[requestKey]Record
}

type requestKey struct {
	stream    int
	direction string
	id        string
}

// key makes ids that are the same JSON value, such as 1 and 1.0, the same key.
func key(stream int, direction string, id json.RawMessage) requestKey {
	return requestKey{stream, direction, string(canonical(id))}
}

// Add numbers a record and emits it.
func (r *Reader) Add(record Record) {
	r.seq++
	record.Server, record.Connection, record.Seq = r.Server, r.Connection, r.seq
	record.Time = cmp.Or(record.Time, time.Now()).UTC()
	r.Emit(record)
}

// Read emits a record for each message in a frame, or one for the frame if it holds none.
func (r *Reader) Read(f Frame) {
	record := Record{
		Time: f.Time, Direction: f.Direction, Bytes: f.Size, Truncated: f.Tail != nil, Unfinished: f.Unfinished,
	}
	data := bytes.TrimPrefix(f.Data, []byte("\ufeff")) // Codex and Goose read past a byte order mark
	if record.Truncated {
		data = outline(data, f.Tail)
	}
	if data = bytes.TrimSpace(data); !utf8.Valid(data) {
		data = bytes.ToValidUTF8(data, []byte("\ufffd"))
		if !record.Truncated {
			record.Base64 = f.Data
		}
	}
	if bytes.HasPrefix(data, []byte{'['}) {
		if batch := decode[[]json.RawMessage](data); len(batch) > 0 {
			for _, message := range batch {
				record.Batch, record.Bytes = true, int64(len(message))
				r.message(f, record, message, message)
				record.Base64 = nil
			}
			return
		}
	}
	r.message(f, record, data, f.Data)
}

func (r *Reader) message(f Frame, record Record, data, written []byte) {
	const long = 16 << 10
	message := decodeObject(data)
	record.Method = message.text("method")
	record.ID = slices.Clone(message["id"]) // a request that waits must not keep its whole frame
	record.Message = data
	record.verbatim = len(data) > long && bytes.IndexByte(data, '\n') < 0 && bytes.IndexByte(data, '\r') < 0
	switch {
	case len(record.Method) > maxName || len(record.ID) > maxName:
		r.text(record, written)
	case record.Method != "" && message.has("id"):
		r.request(f, record, message)
	case record.Method != "":
		r.notification(f, record, message)
	case message["result"] != nil || message["error"] != nil:
		r.response(f, record, message)
	default:
		r.text(record, written)
	}
}

func (r *Reader) text(record Record, data []byte) {
	record.Kind, record.Method, record.ID, record.Message, record.Text = Text, "", nil, nil, string(data)
	r.Add(record)
}

func (r *Reader) request(f Frame, record Record, message object) {
	record.Kind = Request
	if record.Method == MethodCall {
		record.Tool, _ = clip(message.object("params").text("name"), maxName)
	}
	k := key(f.Stream, f.Direction, record.ID)
	r.abandon(k, "its id was used again")
	if len(r.pending) >= maxPending {
		r.Abandon(-1, "more than "+strconv.Itoa(maxPending)+" requests were waiting")
	}
	r.Add(record)
	if r.pending == nil {
		r.pending = map[requestKey]Record{}
	}
	r.pending[k] = Record{Time: record.Time, Method: record.Method, ID: record.ID, Tool: record.Tool, Request: r.seq}
}

func (r *Reader) notification(f Frame, record Record, message object) {
	record.Kind = Notification
	if record.Method == MethodListChanged && f.Written != nil {
		if err := f.Written(); err != nil {
			record.Reason = "not written: " + err.Error()
		}
	}
	r.Add(record)
	if record.Method == methodCancelled {
		r.abandon(key(f.Stream, f.Direction, message.object("params")["requestId"]), "cancelled")
	}
}

func (r *Reader) response(f Frame, record Record, message object) {
	record.Kind = Response
	k := r.requestOf(f, record.ID)
	if request, ok := r.pending[k]; ok {
		delete(r.pending, k)
		record.Method, record.Tool, record.Request = request.Method, request.Tool, request.Request
		record.Latency = record.Time.Sub(request.Time).Seconds()
	}
	if record.Method == MethodList {
		record.Withheld = f.Withheld
	}
	if r.Server == "" && f.Direction == ToClient && slices.Contains([]string{methodInitialize, methodDiscover, MethodList}, record.Method) {
		result := message.object("result")
		name := cmp.Or(result.object("serverInfo").text("name"), result.object("_meta").object(metaPrefix+"serverInfo").text("name"))
		r.Server, _ = clip(name, maxName)
	}
	r.Add(record)
}

// requestOf returns the key of the request that a reply answers. An id such as "2" answers the request 2, unless a request
// waits under that very string: the TypeScript SDK converts a reply's id to a number.
func (r *Reader) requestOf(reply Frame, id json.RawMessage) requestKey {
	direction := ToServer
	if reply.Direction == ToServer {
		direction = ToClient
	}
	exact := key(reply.Stream, direction, id)
	_, waits := r.pending[exact]
	number, err := strconv.ParseFloat(strings.TrimSpace(decode[string](id)), 64)
	if waits || err != nil {
		return exact
	}
	return key(reply.Stream, direction, strconv.AppendFloat(nil, number, 'f', -1, 64))
}

// Abandon records that the requests still waiting on a stream, or with -1 on any, will get no reply.
func (r *Reader) Abandon(stream int, reason string) {
	oldestFirst := func(a, b requestKey) int { return r.pending[a].Request - r.pending[b].Request }
	for _, k := range slices.SortedFunc(maps.Keys(r.pending), oldestFirst) {
		if stream < 0 || k.stream == stream {
			r.abandon(k, reason)
		}
	}
}

func (r *Reader) abandon(k requestKey, reason string) {
	record, ok := r.pending[k]
	delete(r.pending, k)
	if ok && record.Method != methodListen { // a subscription is meant to stay open
		now := time.Now()
		record.Kind, record.Reason, record.Latency, record.Time = Unanswered, reason, now.Sub(record.Time).Seconds(), now
		r.Add(record)
	}
}

// Busy reports whether the server owes the client a reply.
func (r *Reader) Busy() bool {
	for k, request := range r.pending {
		if k.direction == ToServer && request.Method != methodListen {
			return true
		}
	}
	return false
}

// clip shortens text to at most n bytes, between characters, and reports whether it did.
func clip(text string, n int) (string, bool) {
	if len(text) <= n {
		return text, false
	}
	for n > 0 && !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:n], true
}
