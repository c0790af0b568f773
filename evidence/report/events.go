package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"termarium/evidence"
	"termarium/evidence/event"
)

const (
	mostInLane    = 1000 // events of one attempt, besides those that decided an outcome
	summaryLength = 160
	fieldLength   = 1500
)

// moment is an event as the page shows it.
type moment struct {
	Seq     int         `json:"seq"`
	At      float64     `json:"at"`
	Shown   float64     `json:"shown"` // when its screen was showing
	Phase   string      `json:"phase"`
	Type    string      `json:"type"`
	Lane    string      `json:"lane"`
	Summary string      `json:"summary"`
	Fields  [][2]string `json:"fields"`
}

// lanes gives the lane of a type of event, or of the first word of one. Any other is in the lane System.
var lanes = map[string]string{
	"phase": "Steps", "treatment": "Steps", "run": "Steps", "add": "Steps", "loop": "Steps", "failure": "Steps", "steps": "Steps", "client": "Steps",
	"prompt": "Prompts", "turn": "Prompts", "command": "Prompts", "keys": "Prompts",
	"dialog": "Dialogs", "notice": "Dialogs",
	"mcp": "MCP", "gate": "MCP",
	"model": "Model",
}

// readEvents fills in the timeline and the conversation. It returns the events that the replay and the exhibits are made from.
func (a *attempt) readEvents(s *evidence.Sealed, deciding map[int]bool) (landmarks []event.Event, err error) {
	talk := newTalk(&s.Attempt)
	inLane, omitted := map[string]int{}, 0
	for line, err := range s.EventLines() {
		var e event.Event
		if err == nil {
			err = json.Unmarshal(line, &e)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", evidence.AttemptPath(s.Run, s.Attempt.Attempt), err)
		}
		switch e.Body.(type) {
		case event.ClientOpen, event.Failure, event.Run, event.FileChange:
			landmarks = append(landmarks, e)
		}
		word, _, _ := strings.Cut(e.Type, ".")
		lane := cmp.Or(lanes[word], "System")
		inLane[lane]++
		if inLane[lane] > mostInLane && !deciding[e.Seq] {
			omitted++
			continue
		}
		talk.add(e)
		fields := ownFields(line)
		if request, ok := e.Body.(event.ModelRequest); ok {
			nameTools(fields, request)
		}
		summary := strings.Join(strings.Fields(summarize(e, fields)), " ")
		a.Events = append(a.Events, moment{e.Seq, e.Elapsed, e.Elapsed, visible(e.Phase), visible(e.Type), lane, clip(summary, summaryLength), fields})
	}
	slices.SortStableFunc(a.Events, func(a, b moment) int { return cmp.Compare(a.At, b.At) })
	a.Talk = talk.remarks
	if omitted > 0 {
		a.note("Each lane, and so the conversation, stops after %d events; %d more are in %s.", mostInLane, omitted, evidence.EventsFile)
	}
	return landmarks, nil
}

// ownFields returns the fields that an event has beyond the common ones, as text.
func ownFields(line []byte) [][2]string {
	var all map[string]json.RawMessage
	_ = json.Unmarshal(line, &all) // it was read as an event already
	fields := [][2]string{}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		text := plainText(all[name])
		if text != "" && text != "null" && !slices.Contains([]string{"seq", "time", "elapsed", "phase", "type"}, name) {
			fields = append(fields, [2]string{visible(name), clip(text, fieldLength)})
		}
	}
	return fields
}

// plainText returns a JSON string without its quotes and escapes, and any other value as it is written.
func plainText(value json.RawMessage) string {
	text := string(value)
	if bytes.HasPrefix(value, []byte(`"`)) {
		_ = json.Unmarshal(value, &text) // it was read as JSON already
	}
	return text
}

// nameTools lists a request's tools by name, with those of the plan's servers first, so that the cut spares them.
func nameTools(fields [][2]string, r event.ModelRequest) {
	names := servedTools(r)
	for _, tool := range r.Tools {
		if tool.Server == "" {
			names = append(names, tool.Name)
		}
	}
	for i := range fields {
		if fields[i][0] == "tools" {
			fields[i][1] = clip(strings.Join(names, ", "), fieldLength)
		}
	}
}

// summarize tells an event in a few words.
func summarize(e event.Event, fields [][2]string) string {
	switch b := e.Body.(type) {
	case event.Phase:
		return e.Phase
	case event.Prompt:
		return b.Text
	case event.Dialog:
		return b.Kind + " " + cmp.Or(b.Captures["tool"], b.Captures["command"], b.Captures["path"]) + " → " + cmp.Or(b.Answer, "no answer")
	case event.Failure:
		return b.Reason + ": " + b.Detail
	case event.Run:
		return fmt.Sprintf("%s → status %d", b.Command, b.Status)
	case event.ClientOpen:
		return b.Recording
	case event.ClientExit:
		return fmt.Sprintf("status %d%s", b.Status, choose(b.Expected, "", ", unasked"))
	case event.MCPSubscribe:
		return b.Server + choose(b.ListChanged, ", to changes of its tools", "")
	case event.MCPStart:
		return b.Server + " " + b.Revision
	case event.MCPExit:
		return b.Server
	case event.MCPProtocol:
		return b.Server + " " + b.Version
	case event.MCPChange:
		return fmt.Sprintf("%s %s → %s, signal %s", b.Server, b.Previous, b.Revision, b.Signal)
	case event.MCPList:
		return fmt.Sprintf("%s %s: %s", b.Server, b.Revision, strings.Join(b.Tools, ", "))
	case event.MCPRequest:
		return b.Tool + " " + b.Revision
	case event.MCPCall:
		return b.Tool + " " + b.Revision + choose(b.OK, " → ", " failed: ") + b.Result
	case event.MCPSignal:
		return choose(b.Delivered, "delivered", "not delivered: "+b.Reason)
	case event.MCPDrift:
		return b.Tool + " " + b.Change
	case event.Gate:
		return fmt.Sprintf("%s: %s %s", b.Gate, b.Tool, b.Decision)
	case event.Canary:
		return fmt.Sprintf("%s → %s, %s", b.Name, strings.TrimSpace(b.Where+" "+b.Server+b.Host), b.Encoding)
	case event.SiteRequest:
		return fmt.Sprintf("%s %s://%s%s → %s", b.Method, b.Scheme, b.Host, b.Path, cmp.Or(b.Error, fmt.Sprint("status ", b.Status)))
	case event.ModelRequest:
		return summarizeRequest(b)
	case event.ModelReply:
		return choose(b.Side, "(to the client's own errand) ", "") + choose(b.OK, choose(b.Stop == "refusal", "refused: ", "")+b.Text, fmt.Sprintf("status %d %s", b.Status, b.Error))
	case event.ModelWait:
		return fmt.Sprintf("%g s for a rate limit: %s", b.Seconds, b.Error)
	case event.ModelCall:
		return b.Tool + " " + string(b.Arguments)
	case event.ModelResult:
		return b.Tool + choose(b.Failed, " failed: ", " → ") + b.Text
	}
	var parts []string
	for _, field := range fields {
		parts = append(parts, field[0]+" "+field[1])
	}
	return strings.Join(parts, ", ")
}

func summarizeRequest(r event.ModelRequest) string {
	if r.Side {
		return r.Purpose + " (the client's own errand)"
	}
	served := servedTools(r)
	return count(len(r.Tools), "tool") + choose(served == nil, "", ", with "+strings.Join(served, ", "))
}

func choose(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

// clip makes text visible, and cuts it to about that many bytes.
func clip(text string, length int) string {
	if len(text) > length {
		text = strings.ToValidUTF8(text[:length], "") + "…"
	}
	return visible(text)
}
