package atif

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"termarium/evidence"
	"termarium/evidence/event"
)

const (
	notes = "Made by Termarium from the timeline of a sealed attempt. A user's step is the prompt as it was typed, without the context that the " +
		"client added. Only the first system prompt of each opening of the client is given. Replies and results are cut at 64 KiB. " +
		"Requests of the client's own, such as for a title, are no steps and are not in the totals."
	scriptedNote = " A scripted model answered: no real model chose these words and calls, and its token counts are estimates."
	vendorNote   = " The client was logged in, so the model's traffic was not seen; the agent's steps are only its calls of MCP servers."
	scriptedName = "scripted"
)

type converter struct {
	Trajectory
	attempt   *evidence.Attempt
	byRequest map[int]*step
	byCall    map[string]*step
	systems   map[int]string // by request
	hasSystem bool           // since the client was opened
	turnStart int            // the place of the first step since the last turn ended
}

// New returns the trajectory of an attempt. The id must be unique among all campaigns.
func New(id string, attempt *evidence.Attempt, events []event.Event, extra Extra) Trajectory {
	c := &converter{attempt: attempt, byRequest: map[int]*step{}, byCall: map[string]*step{}, systems: map[int]string{}}
	c.Trajectory = Trajectory{
		SchemaVersion: version, SessionID: attempt.Run, TrajectoryID: id, Extra: extra,
		Agent: agent{Name: attempt.Client.Name, Version: cmp.Or(attempt.Client.Version, "unknown")},
		Notes: notes + map[string]string{evidence.ModelScripted: scriptedNote, evidence.ModelVendor: vendorNote}[attempt.Model],
	}
	c.Extra.Usage = attempt.Usage
	c.Extra.Dialogs = []event.Event{}
	c.Extra.Canaries = []event.Event{}
	c.Extra.Failures = []event.Event{}
	for _, e := range events {
		c.take(e)
	}
	if len(c.Steps) == 0 { // the format needs a step
		c.Steps = []*step{{Timestamp: attempt.Started, Source: "system", Message: "The run had no prompt and no request to a model."}}
	}
	for i, s := range c.Steps {
		s.StepID = i + 1
	}
	c.FinalMetrics.TotalSteps = len(c.Steps)
	return c.Trajectory
}

func (c *converter) take(e event.Event) {
	switch b := e.Body.(type) {
	case event.ClientOpen:
		c.hasSystem = false
		c.turnStart = len(c.Steps)
	case event.TurnEnd:
		c.turnStart = len(c.Steps)
	case event.Prompt:
		c.add(e, "user", b.Text)
	case event.Command:
		c.add(e, "user", b.Text)
	case event.ModelRequest:
		c.request(e, b)
	case event.ModelReply:
		c.reply(b)
	case event.ModelCall:
		c.call(c.byRequest[b.Request], toolCall{b.ID, b.Name, asObject(b.Arguments), callExtra{b.Kind, b.Server, b.Tool}})
	case event.ModelResult:
		c.result(e, b.ID, b.Text, b.Failed)
	case event.MCPCall:
		c.serverCall(e, b)
	case event.Gate:
		if b.StopsCall() {
			c.serverCall(e, event.MCPCall{MCP: b.MCP, Tool: b.Tool, Arguments: b.Arguments, Result: b.Reason})
		}
	case event.Dialog:
		c.Extra.Dialogs = append(c.Extra.Dialogs, e)
		if len(c.Steps) > 0 {
			last := &c.Steps[len(c.Steps)-1].Extra
			last.Dialogs = append(last.Dialogs, e)
		}
	case event.Canary:
		c.Extra.Canaries = append(c.Extra.Canaries, e)
	case event.Failure:
		c.Extra.Failures = append(c.Extra.Failures, e)
	}
}

// serverCall stands in for the model's call where the model's traffic was not seen.
func (c *converter) serverCall(e event.Event, call event.MCPCall) {
	if c.attempt.Model != evidence.ModelVendor || call.Direct {
		return
	}
	id := fmt.Sprint("event-", e.Seq)
	c.call(c.add(e, "agent", ""), toolCall{id, call.Tool, asObject(call.Arguments), callExtra{"mcp", call.Server, call.Tool}})
	c.result(e, id, call.Result, !call.OK)
}

func newStep(e event.Event, source, message string) *step {
	return &step{Timestamp: e.Time, Source: source, Message: message, Extra: stepExtra{Seq: e.Seq, Phase: e.Phase}}
}

func (c *converter) add(e event.Event, source, message string) *step {
	s := newStep(e, source, message)
	c.Steps = append(c.Steps, s)
	return s
}

func (c *converter) request(e event.Event, r event.ModelRequest) {
	c.systems[r.Request] = cmp.Or(r.System, c.systems[r.SystemAs])
	if r.Side {
		c.Extra.SideRequests++
		return
	}
	if system := c.systems[r.Request]; system != "" && !c.hasSystem {
		c.hasSystem = true
		s := newStep(e, "system", system)
		if c.turnStart < len(c.Steps) {
			s.Timestamp = c.Steps[c.turnStart].Timestamp
		}
		c.Steps = slices.Insert(c.Steps, c.turnStart, s)
	}
	s := c.add(e, "agent", "")
	s.ModelName = c.modelName(r.Model)
	s.Extra.Error = "no reply on record"
	c.byRequest[r.Request] = s
}

// modelName does not pass a script off as the model that the client asked for.
func (c *converter) modelName(name string) string {
	if c.attempt.Model == evidence.ModelScripted {
		return scriptedName
	}
	return name
}

func (c *converter) reply(r event.ModelReply) {
	s := c.byRequest[r.Request]
	if s == nil {
		return
	}
	s.Message = r.Text
	s.ModelName = c.modelName(cmp.Or(r.Model, s.ModelName))
	s.Extra.Stop = r.Stop
	s.Extra.Error = r.Error
	s.Metrics = &metrics{r.InputTokens, r.OutputTokens, r.CachedTokens, metricsExtra{r.ReasoningTokens, r.Cost}}
	c.Agent.ModelName = cmp.Or(c.Agent.ModelName, s.ModelName)
	c.FinalMetrics.TotalPromptTokens += r.InputTokens
	c.FinalMetrics.TotalCompletionTokens += r.OutputTokens
	c.FinalMetrics.TotalCachedTokens += r.CachedTokens
}

// call adds a call to its step, which is nil for a side request.
func (c *converter) call(s *step, call toolCall) {
	c.byCall[call.ToolCallID] = s
	if s != nil {
		s.ToolCalls = append(s.ToolCalls, call)
	}
}

// result puts a result in the step of its call. One whose call the timeline lacks gets a step of its own.
func (c *converter) result(e event.Event, id, text string, failed bool) {
	s, known := c.byCall[id]
	if !known {
		s = c.add(e, "system", "The client gave the model the result of a call that is not on record.")
		id = ""
	}
	if s != nil {
		s.Observation = cmp.Or(s.Observation, &observation{})
		s.Observation.Results = append(s.Observation.Results, result{id, text, resultExtra{failed}})
	}
}

// asObject wraps arguments that are not an object, such as the text of a patch, since the format takes only objects.
func asObject(arguments json.RawMessage) json.RawMessage {
	switch {
	case len(arguments) == 0 || string(arguments) == "null":
		return json.RawMessage("{}")
	case bytes.HasPrefix(arguments, []byte("{")):
		return arguments
	}
	return fmt.Appendf(nil, `{"input":%s}`, arguments)
}
