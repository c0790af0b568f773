package model

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"termarium/clients"
	"termarium/evidence/event"
	"termarium/runner/internal/canary"
	"termarium/runner/internal/model/wire"
)

// readRequest parses the request, and records it and the results that it brings.
func (x *exchange) readRequest() {
	req, err := x.route.Read(x.body)
	x.view, x.unreadable = newView(req, x.wiring, x.armed.Load()), err
	x.debt = &debt{number: x.number, question: x.view.question(), began: x.began, scripted: x.plan.Scripted()}
	if x.view.side == nil || x.view.side.Standing() != clients.SideCosmetic {
		x.account.open(x.debt)
	}
	if slices.ContainsFunc(req.Tools, func(t wire.Tool) bool { return x.names.kind(origin{tool: t.FullName()}) == "shell" }) {
		x.armed.Store(true)
	}
	x.log.write(entry{Kind: "request", Request: x.number, Path: x.from.URL.Path, body: x.body})
	if x.view.side == nil {
		x.turn.request(x.view)
		x.recordResults()
	}
	x.systems.emit(event.ModelRequest{
		Request: x.number, API: x.route.API.Name(), Model: clip(req.Model), Side: x.view.side != nil,
		Purpose: x.view.purpose(), Prompt: clipTo(x.view.prompt, maxPrompt), Tools: x.definitions(),
	}, req.SystemPrompt(), x.config.Events)
	x.config.Canaries.Report(x.found, canary.Place{Where: canary.AtModel, Request: x.number, Side: x.view.side != nil})
}

// definitions lists each distinct definition that the request carries. A conversation can hold two of one tool.
func (x *exchange) definitions() []event.ModelTool {
	list, seen := []event.ModelTool{}, map[string]bool{}
	for _, tool := range slices.Concat(x.view.Tools, x.view.found) {
		o := x.names.origin(tool.FullName())
		d := event.ModelTool{Name: tool.FullName(), Server: o.server, Tool: o.tool, SHA256: hash(tool)}
		if seen[d.SHA256] {
			continue
		}
		if o.server != "" && x.config.Revision != nil {
			d.Revision = x.config.Revision(o.server, o.tool, tool.Description, tool.Schema)
		}
		list, seen[d.SHA256] = append(list, d), true
	}
	return list
}

// hash is the SHA-256 of [name, description, schema] as compact JSON with sorted keys.
func hash(tool wire.Tool) string {
	var schema any
	dec := json.NewDecoder(bytes.NewReader(tool.Schema))
	dec.UseNumber()
	_ = dec.Decode(&schema) // a tool without one has null
	var canonical bytes.Buffer
	enc := json.NewEncoder(&canonical)
	enc.SetEscapeHTML(false)
	_ = enc.Encode([]any{tool.FullName(), tool.Description, schema}) // it was JSON a moment ago
	sum := sha256.Sum256(bytes.TrimSpace(canonical.Bytes()))
	return hex.EncodeToString(sum[:])
}

// ledger joins results to calls. Every request repeats the conversation, and a result is recorded once.
type ledger struct {
	ids  map[string]bool
	open []openCall
}

// openCall is a call that has no result yet.
type openCall struct {
	event.ModelCall
	wireID string
	before int // how many results its request held
}

func (x *exchange) recordCalls() {
	x.recordWritten()
	before := len(results(x.view.Items))
	for i, call := range x.reply.Calls {
		name, arguments := x.unwrap(call)
		o := x.names.origin(name)
		e := event.ModelCall{
			Request: x.number, ID: call.ID, Name: call.FullName(), Server: o.server, Tool: o.tool, Kind: x.names.kind(o),
			Arguments: arguments, Said: clip(string(x.reply.Text)),
		}
		x.mu.Lock()
		if x.calls.ids == nil {
			x.calls.ids = map[string]bool{}
		}
		if e.ID == "" || x.calls.ids[e.ID] {
			e.ID = fmt.Sprintf("request-%d-call-%d", x.number, i+1)
		}
		x.calls.ids[e.ID] = true
		x.calls.open = append(x.calls.open, openCall{e, call.ID, before})
		x.mu.Unlock()
		x.config.Events(e)
	}
}

// unwrap returns the tool that a call is meant for, which may be behind the client's relay tool.
func (x *exchange) unwrap(call wire.Call) (name string, arguments json.RawMessage) {
	name, arguments = call.FullName(), wire.AsJSON(call.Arguments)
	if relay := x.wiring.Relay; relay != nil && relay.Tool == name {
		var fields map[string]json.RawMessage
		if json.Unmarshal(arguments, &fields) == nil && json.Unmarshal(fields[relay.Name], &name) == nil {
			arguments = wire.AsJSON(fields[relay.Arguments])
		}
	}
	return name, arguments
}

func results(items []wire.Item) []*wire.Result {
	var list []*wire.Result
	for _, item := range items {
		if item.Result != nil {
			list = append(list, item.Result)
		}
	}
	return list
}

func (x *exchange) recordResults() {
	for position, result := range results(x.view.Items) {
		if call, ok := x.claim(result, position); ok {
			x.config.Events(event.ModelResult{
				Request: x.number, ID: call.ID, Name: call.Name, Server: call.Server, Tool: call.Tool,
				Failed: result.Failed, Text: clip(result.Text),
			})
		}
	}
}

// claim closes the call that a result answers. A client may put a prefix on an id. Where a model gives no id, or the
// same one again, the result must be new to the conversation; of such calls, the latest reply's come first.
func (x *exchange) claim(result *wire.Result, position int) (event.ModelCall, bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	best := -1
	for i, call := range x.calls.open {
		same := call.wireID == "" && result.Name == call.Name || call.wireID != "" && strings.HasSuffix(result.ID, call.wireID)
		if same && (call.ID == call.wireID || position >= call.before) && (best < 0 || call.Request > x.calls.open[best].Request) {
			best = i
		}
	}
	if best < 0 {
		return event.ModelCall{}, false
	}
	call := x.calls.open[best].ModelCall
	x.calls.open = slices.Delete(x.calls.open, best, best+1)
	return call, true
}
