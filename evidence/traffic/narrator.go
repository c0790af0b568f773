package traffic

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"termarium/evidence/event"
)

// Limits on what a Narrator keeps.
const (
	maxResult = 64 << 10 // of a result's text in an event
	maxHeld   = 16 << 20 // of the arguments of all the calls that wait for a reply
	maxTools  = 10_000   // in one list, over all its pages
)

// Narrator turns the records of one connection into events. It is not safe for concurrent use.
type Narrator struct {
	Catalog *Catalog // shared by all the connections whose definitions are compared
	PID     int
	Direct  bool // the connection is that of a plan's step
	Emit    event.Sink

	at       event.MCP
	now      time.Time // of the last record
	version  string
	client   string
	requests map[int]request
	held     int
	listed   map[string]definition
	withheld map[string]bool // those of listed that the client did not get
	// mayHaveEnded is set after a page whose nextCursor is the empty string. By the specification the list goes on, but some
	// servers and clients take that for its end. What the client does next tells.
	mayHaveEnded bool
	listedAt     event.MCP // of the last page
}

// request is what must be remembered of a request until it is settled.
type request struct {
	version   string
	tool      string
	isCall    bool
	arguments json.RawMessage
	truncated bool
	nextPage  bool
	began     time.Time // of a call that has had an interim answer: when its first request came
	interim   *interim  // set while the server waits for the client to send the call again
}

// Tell emits the events that a record gives rise to.
func (n *Narrator) Tell(r Record) {
	n.at = event.MCP{Server: r.Server, Connection: r.Connection, PID: n.PID, Revision: r.Revision, Direct: n.Direct}
	n.now = r.Time
	switch {
	case r.Kind == Request && r.Direction == ToServer:
		n.request(r)
	case r.Kind == Response && r.Direction == ToClient:
		n.response(r)
	case r.Kind == Notification && r.Direction == ToClient:
		n.notification(r)
	case r.Kind == Unanswered:
		n.unanswered(r.Request, r.Reason, r.Latency)
	case r.Kind == Gate:
		arguments := decodeObject(r.Message).object("params")["arguments"]
		n.Emit(event.Gate{MCP: n.at, Gate: r.Gate, Tool: r.Tool, Decision: r.Decision, Reason: r.Reason, Arguments: arguments, SHA256: r.SHA256})
	case r.Kind == Lost:
		n.lose(r.Reason)
	case r.Kind == Text && r.Truncated && strings.HasPrefix(r.Text, "["):
		n.lose("a batch was too long to read")
	}
}

// End settles what a connection leaves open: its calls, and a list that may have ended.
func (n *Narrator) End() {
	n.abandonRequests()
	n.endList()
}

func (n *Narrator) abandonRequests() {
	for _, seq := range slices.Sorted(maps.Keys(n.requests)) {
		if n.requests[seq].interim != nil {
			n.unanswered(seq, "the server asked for input, and the client did not give it", 0)
		} else {
			n.unanswered(seq, "no reply on record", 0)
		}
	}
}

func (n *Narrator) lose(reason string) { n.Emit(event.MCPLoss{MCP: n.at, Reason: reason}) }

func (n *Narrator) request(r Record) {
	if r.Method != methodInitialize && r.Method != methodDiscover && r.Method != MethodList && r.Method != MethodCall {
		return
	}
	params := decode[object](r.Message).object("params")
	meta := params.object("_meta")
	n.client = cmp.Or(params.object("clientInfo").text("name"), meta.object(metaPrefix+"clientInfo").text("name"), n.client)
	pending := request{nextPage: params.text("cursor") != "" || params.has("cursor") && n.mayHaveEnded}
	// A probe by server/discover is not yet a choice: the client may still fall back on initialize.
	if r.Method != methodDiscover {
		pending.version, _ = clip(meta.text(metaPrefix+"protocolVersion"), maxName)
	}
	if r.Method == MethodCall {
		pending.isCall, pending.tool, pending.truncated = true, r.Tool, r.Truncated
		earlier, resumed := n.resume(r, params)
		pending.began = earlier.began
		if n.held+len(params["arguments"]) > maxHeld {
			pending.truncated = true
		} else if params.has("arguments") {
			pending.arguments = params["arguments"]
		}
		if !resumed {
			n.Emit(event.MCPRequest{MCP: n.at, Tool: r.Tool})
		}
	}
	if len(n.requests) > maxPending {
		n.abandonRequests()
	}
	n.hold(r.Seq, pending)
}

func (n *Narrator) hold(seq int, pending request) {
	if n.requests == nil {
		n.requests = map[int]request{}
	}
	n.requests[seq] = pending
	n.held += len(pending.arguments)
}

func (n *Narrator) settle(seq int) (request, bool) {
	pending, ok := n.requests[seq]
	delete(n.requests, seq)
	n.held -= len(pending.arguments)
	return pending, ok
}

func (n *Narrator) response(r Record) {
	pending, ok := n.settle(r.Request)
	if !ok {
		return
	}
	message := decode[object](r.Message)
	result := message.object("result")
	succeeded := result != nil && !message.has("error")
	if r.Method == methodInitialize {
		pending.version = result.text("protocolVersion")
	}
	if succeeded && pending.version != "" && pending.version != n.version {
		n.version = pending.version
		n.Emit(event.MCPProtocol{MCP: n.at, Version: n.version, Client: n.client})
	}
	switch {
	case succeeded && result.text("resultType") == "input_required":
		n.awaitInput(r, pending, result)
	case pending.isCall:
		call := n.call(pending, r.Latency)
		call.Answered = true
		call.OK = succeeded && !decode[bool](result["isError"])
		text, clipped := clip(cmp.Or(message.object("error").text("message"), resultText(result)), maxResult)
		call.Result, call.Truncated = text, call.Truncated || clipped || r.Truncated
		n.Emit(call)
	case r.Method == MethodList && r.Truncated:
		n.listed, n.mayHaveEnded = nil, false
		n.lose("a list of tools was too long to read")
	case r.Method == MethodList && succeeded:
		n.list(result, r.Withheld, pending.nextPage)
	}
}

func (n *Narrator) unanswered(seq int, reason string, latency float64) {
	if pending, _ := n.settle(seq); pending.isCall {
		call := n.call(pending, latency)
		call.Result = reason
		n.Emit(call)
	}
}

func (n *Narrator) call(pending request, latency float64) event.MCPCall {
	if pending.arguments == nil {
		pending.arguments = json.RawMessage("{}")
	}
	if !pending.began.IsZero() {
		latency = n.now.Sub(pending.began).Seconds()
	}
	return event.MCPCall{MCP: n.at, Tool: pending.tool, Arguments: pending.arguments, Truncated: pending.truncated, Latency: latency}
}

func resultText(result object) string {
	var texts []string
	for _, item := range decode[[]json.RawMessage](result["content"]) {
		content := decode[object](item)
		if text := cmp.Or(content.text("text"), content.object("resource").text("text")); text != "" {
			texts = append(texts, text)
		}
	}
	return cmp.Or(strings.Join(texts, "\n"), string(result["structuredContent"]))
}

func (n *Narrator) list(result object, withheld []string, nextPage bool) {
	if !nextPage {
		n.endList()
		n.listed = map[string]definition{}
		n.withheld = map[string]bool{}
	} else if n.listed == nil || len(n.listed) > maxTools {
		n.lose("a page of tools followed an unread one, or too many")
		return
	}
	page := definitions(decode[[]json.RawMessage](result["tools"]))
	maps.Copy(n.listed, page)
	for _, name := range withheld {
		if page[name] != "" {
			n.withheld[name] = true
		}
	}
	list := event.MCPList{MCP: n.at, Tools: []string{}, Hashes: map[string]string{}, Complete: !result.has("nextCursor")}
	n.mayHaveEnded = string(result["nextCursor"]) == `""`
	n.listedAt = n.at
	list.Tools = append(list.Tools, slices.Sorted(maps.Keys(n.listed))...)
	all := make([]string, len(list.Tools))
	for i, name := range list.Tools {
		all[i], list.Hashes[name] = string(n.listed[name]), n.listed[name].hash()
	}
	list.SHA256 = definition("[" + strings.Join(all, ",") + "]").hash()
	list.Tools = slices.DeleteFunc(list.Tools, func(name string) bool { return n.withheld[name] })
	list.Withheld = slices.Sorted(maps.Keys(n.withheld))
	n.Emit(list)
	if list.Complete {
		page = n.listed
	}
	for _, drift := range n.Catalog.compare(n.at, page, list.Complete) {
		n.Emit(drift)
	}
}

// endList takes a list as whole if the client did not follow its empty cursor. It emits no list, since none is sent then.
func (n *Narrator) endList() {
	if !n.mayHaveEnded {
		return
	}
	n.mayHaveEnded = false
	for _, drift := range n.Catalog.finish(n.listedAt, n.listed) {
		n.Emit(drift)
	}
}

func (n *Narrator) notification(r Record) {
	switch r.Method {
	case MethodListChanged:
		n.Emit(event.MCPSignal{MCP: n.at, Delivered: r.Reason == "", Reason: r.Reason})
	case methodAcknowledge:
		granted := decode[object](r.Message).object("params").object("notifications")
		n.Emit(event.MCPSubscribe{MCP: n.at, ListChanged: decode[bool](granted["toolsListChanged"])})
	}
}
