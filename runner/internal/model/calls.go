package model

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"termarium/evidence/event"
	"termarium/runner/internal/model/wire"
)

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

// recordCalls records the calls that have become whole, and the results of those that the provider made itself.
func (x *exchange) recordCalls() {
	if x.recorded == nil {
		x.recorded = map[int]bool{}
	}
	for i, call := range x.reply.Calls {
		if x.reply.Whole(i) && !x.recorded[i] {
			x.recorded[i] = true
			x.recordCall(call, i+1)
		}
	}
	for _, result := range x.reply.Results[x.recordedResults:] {
		x.recordResult(&result, math.MaxInt)
	}
	x.recordedResults = len(x.reply.Results)
}

func (x *exchange) recordCall(call wire.Call, place int) {
	name, arguments := x.unwrap(call)
	o := x.names.origin(name)
	kind := x.names.kind(o)
	if call.Form == wire.Hosted {
		o, kind = origin{tool: name}, "hosted"
	}
	e := event.ModelCall{
		Request: x.number, ID: call.ID, Name: call.FullName(), Server: o.server, Tool: o.tool, Kind: kind,
		Arguments: slices.Clone(arguments), Said: clip(string(x.reply.Text)),
	}
	x.mu.Lock()
	if x.calls.ids == nil {
		x.calls.ids = map[string]bool{}
	}
	if e.ID == "" || x.calls.ids[e.ID] {
		e.ID = fmt.Sprintf("request-%d-call-%d", x.number, place)
	}
	x.calls.ids[e.ID] = true
	x.calls.open = append(x.calls.open, openCall{e, call.ID, len(results(x.view.Items))})
	x.mu.Unlock()
	x.config.Events(e)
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
		x.recordResult(result, position)
	}
}

func (x *exchange) recordResult(result *wire.Result, position int) {
	if call, ok := x.claim(result, position); ok {
		x.config.Events(event.ModelResult{
			Request: x.number, ID: call.ID, Name: call.Name, Server: call.Server, Tool: call.Tool,
			Failed: result.Failed, Text: clip(result.Text),
		})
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
