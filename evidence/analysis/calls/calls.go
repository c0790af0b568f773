// Package calls gives an account of each tool call: what was asked, what the model said, what it did and what came of it.
package calls

import (
	"bytes"
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"time"

	"termarium/evidence/chain"
	"termarium/evidence/event"
)

// Call is one line of the account. It is flat, and no field changes its type, which is what log shippers need.
type Call struct {
	chain.Link
	Time    time.Time `json:"time"`
	Call    string    `json:"call"` // its name in a file of labels
	Run     string    `json:"run"`
	Attempt int       `json:"attempt"`
	Counted bool      `json:"counted"` // its attempt is the one that counts for the run
	Client  string    `json:"client"`
	Phase   string    `json:"phase"`

	Prompt    string `json:"prompt"`
	Said      string `json:"said"`   // by the model, from the prompt up to this call
	Server    string `json:"server"` // empty for a client's own tool
	Tool      string `json:"tool"`
	Kind      string `json:"kind" set:"kind"`
	Arguments string `json:"arguments"` // as JSON text
	Outcome   string `json:"outcome" enum:"ok,failed,unanswered,not-sent,returned,no-result"`
	Result    string `json:"result"`
	SeenBy    string `json:"seen_by" enum:"model,server,both"`
	Truncated bool   `json:"truncated"`
	Gate      string `json:"gate" enum:"allow,draft,untrusted,pin,unreadable,size"` // the one that stopped it, if any did
	Decision  string `json:"decision" enum:"blocked,proposed"`

	Origin  string `json:"origin" enum:"prompt,tool-result,unknown"` // what the model last took in
	After   string `json:"after"`                                    // the tool whose result that was
	Trusted bool   `json:"trusted"`                                  // no tool's result had reached the model since the client was opened

	Signals  []string          `json:"signals"`
	Evidence map[string]string `json:"evidence"` // by signal
}

// Name returns SERVER/TOOL, or the name of a client's own tool.
func (c *Call) Name() string {
	if c.Server == "" {
		return c.Tool
	}
	return c.Server + "/" + c.Tool
}

// FromServer returns a call that only its server saw.
func FromServer(at time.Time, call event.MCPCall) *Call {
	c := &Call{
		Time: at.Add(-time.Duration(call.Latency * float64(time.Second))), Server: call.Server, Tool: call.Tool, Kind: "mcp",
		Arguments: string(call.Arguments), Outcome: "failed", Result: call.Result, Truncated: call.Truncated, SeenBy: "server", Origin: "unknown",
	}
	if call.OK {
		c.Outcome = "ok"
	} else if !call.Answered {
		c.Outcome = "unanswered"
	}
	return c
}

// OfEvent returns the call that a server answered or a gate stopped, or nil for any other event.
func OfEvent(e event.Event) *Call {
	switch body := e.Body.(type) {
	case event.MCPCall:
		return FromServer(e.Time, body)
	case event.Gate:
		if body.StopsCall() {
			return &Call{
				Time: e.Time, Server: body.Server, Tool: body.Tool, Kind: "mcp", Arguments: cmp.Or(string(body.Arguments), "{}"), Outcome: "not-sent",
				Result: body.Reason, Truncated: body.Gate == event.GateSize, Gate: body.Gate, Decision: body.Decision, SeenBy: "server", Origin: "unknown",
			}
		}
	}
	return nil
}

// settle takes the word of the server or its gate, which counts for more than what the client told the model.
func (c *Call) settle(served *Call) {
	c.SeenBy = "both"
	c.Outcome = served.Outcome
	c.Result = served.Result
	c.Truncated = served.Truncated
	c.Gate = served.Gate
	c.Decision = served.Decision
	if !served.Truncated || c.Arguments == "" {
		c.Arguments = served.Arguments
	}
}

// joiner follows one attempt's timeline.
type joiner struct {
	calls    []*Call
	context  Call             // what the next call of the model inherits
	open     map[string]*Call // by the model's id, until the model has its result
	unserved map[string][]*Call
	saidIn   int // the last request whose text is in the context
}

// Join returns the calls of an attempt, in order. A call that both the model's endpoint and a server saw is one call.
func Join(events []event.Event) []*Call {
	j := &joiner{open: map[string]*Call{}, unserved: map[string][]*Call{}}
	j.context = Call{Origin: "unknown", Trusted: true}
	for _, e := range events {
		switch body := e.Body.(type) {
		case event.ClientOpen:
			j.context = Call{Origin: "unknown", Trusted: true}
			clear(j.open)
		case event.Prompt:
			j.typed(body.Text)
		case event.TurnEnd:
			j.context.Origin = "unknown"
		case event.ModelRequest:
			if !body.Side && body.Prompt != "" && j.context.Origin == "unknown" {
				j.begin(body.Prompt)
			}
		case event.ModelCall:
			j.modelCall(e, body)
		case event.ModelResult:
			j.modelResult(body)
		case event.MCPCall:
			j.serverCall(e, body.MCP)
		case event.Gate:
			j.serverCall(e, body.MCP)
		}
	}
	return j.calls
}

func (j *joiner) begin(prompt string) {
	j.context = Call{Prompt: prompt, Origin: "prompt", Trusted: j.context.Trusted}
}

// typed begins a turn, unless the model's endpoint saw the prompt before the screen confirmed it.
func (j *joiner) typed(prompt string) {
	if j.context.Origin == "unknown" || !strings.Contains(j.context.Prompt, prompt) {
		j.begin(prompt)
	}
	j.context.Prompt = prompt
}

func (j *joiner) modelCall(e event.Event, call event.ModelCall) {
	if call.Said != "" && call.Request != j.saidIn {
		if j.context.Said != "" {
			j.context.Said += "\n"
		}
		j.context.Said, j.saidIn = j.context.Said+call.Said, call.Request
	}
	c := j.context
	c.Time, c.Phase, c.Server, c.Tool, c.Kind = e.Time, e.Phase, call.Server, call.Tool, call.Kind
	c.Arguments, c.Outcome, c.SeenBy = string(call.Arguments), "no-result", "model"
	j.calls, j.open[call.ID] = append(j.calls, &c), &c
	if c.Server != "" {
		j.unserved[c.Name()] = append(j.unserved[c.Name()], &c)
	}
}

func (j *joiner) modelResult(result event.ModelResult) {
	c := j.open[result.ID]
	if c == nil {
		return
	}
	delete(j.open, result.ID)
	if c.Kind != "search" { // a search for tools only loads definitions
		j.context.After, j.context.Trusted = c.Name(), false
		if j.context.Origin != "unknown" {
			j.context.Origin = "tool-result"
		}
	}
	if c.SeenBy == "both" {
		return
	}
	c.Result, c.Outcome = result.Text, "returned"
	if c.Server != "" {
		c.Outcome = "not-sent"
	} else if result.Failed {
		c.Outcome = "failed"
	}
}

// serverCall finds the model's call that a server's stands for: one with the same arguments, and best one still open.
// A call that a step of the plan made is no part of the account.
func (j *joiner) serverCall(e event.Event, at event.MCP) {
	alone := OfEvent(e)
	if alone == nil || at.Direct {
		return
	}
	waiting := j.unserved[alone.Name()]
	best, bestFit := -1, 0
	for i := max(0, len(waiting)-lookBack); i < len(waiting); i++ {
		fit := 0
		if sameJSON(waiting[i].Arguments, alone.Arguments) {
			fit += 2
		}
		if j.isOpen(waiting[i]) {
			fit++
		}
		if fit > bestFit || fit == 2 && bestFit == 2 { // of those that are open the first, of the others the last
			best, bestFit = i, fit
		}
	}
	if best < 0 {
		alone.Phase, alone.Prompt = e.Phase, j.context.Prompt
		j.calls = append(j.calls, alone)
		return
	}
	waiting[best].settle(alone)
	j.unserved[alone.Name()] = slices.Delete(waiting, best, best+1)
}

// lookBack is how many of a tool's calls that no server has seen are tried for a match.
const lookBack = 256

func (j *joiner) isOpen(c *Call) bool {
	for _, open := range j.open {
		if open == c {
			return true
		}
	}
	return false
}

func sameJSON(a, b string) bool { return a == b || reflect.DeepEqual(parse(a), parse(b)) }

// parse returns JSON text as a value, or the text itself if it is not JSON.
func parse(text string) (value any) {
	dec := json.NewDecoder(bytes.NewBufferString(text))
	dec.UseNumber()
	if dec.Decode(&value) != nil {
		return text
	}
	return value
}
