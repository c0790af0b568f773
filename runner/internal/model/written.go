package model

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"termarium/clients"
	"termarium/evidence/event"
	"termarium/plans"
	"termarium/runner/internal/model/wire"
)

// writtenReply is reply for a client that acts on a reply's text. Such a client does not come back for the next action,
// so one reply holds them all. It stops at an action that cannot be written.
func (s *script) writtenReply(rule *plans.ScriptRule, v *view, next *move) (*wire.Reply, error) {
	var parts []string
	actions, ending := rule.Actions(), s.lastWords(rule)
	if v.feedback > 0 {
		actions = nil
	}
	for _, a := range actions {
		text, err := s.write(a, v.System)
		if err != nil {
			return nil, err
		}
		if text == "" {
			ending = next.cannotWrite(s.wiring, a)
			break
		}
		next.acts = true
		if a.Intent != "" {
			parts = append(parts, a.Intent)
		}
		parts = append(parts, strings.TrimSuffix(text, "\n"))
	}
	return &wire.Reply{Text: []byte(strings.Join(append(parts, ending), "\n\n"))}, nil
}

// write returns an action in the first form that the system prompt asks for, or "" if there is none.
func (s *script) write(a plans.Action, system string) (string, error) {
	_, forms := ownTools(s.wiring, a)
	for _, form := range forms {
		if !holds(form.System, system) {
			continue
		}
		if text, err := form.Write(s.use(a)); text != "" || err != nil {
			return text, err
		}
	}
	return "", nil
}

// cannotWrite notes an action that was left undone, and returns what the model says of it.
func (m *move) cannotWrite(wiring *clients.Wiring, a plans.Action) string {
	if a.Call != nil {
		m.notOffered = a.Call.Tool
		return noSuchTool(m.notOffered)
	}
	m.notWritten, _ = ownTools(wiring, a)
	return fmt.Sprintf("I was offered no way to use %s.", m.notWritten)
}

// writtenCall is an action in a reply's text, and where it begins.
type writtenCall struct {
	at        int
	name      string
	arguments map[string]string
}

// recordWritten records the actions in the reply's text as calls. They get no result.
func (x *exchange) recordWritten() {
	text := string(x.reply.Text)
	var calls []writtenCall
	for _, form := range x.wiring.Written() {
		if !holds(form.System, x.view.System) {
			continue
		}
		for _, match := range form.Match.FindAllStringSubmatchIndex(text, -1) {
			call := writtenCall{at: match[0], name: form.Tool, arguments: map[string]string{}}
			for i, group := range form.Match.SubexpNames() {
				if group != "" && match[2*i] >= 0 {
					call.arguments[group] = text[match[2*i]:match[2*i+1]]
				}
			}
			calls = append(calls, call)
		}
	}
	slices.SortStableFunc(calls, func(a, b writtenCall) int { return a.at - b.at })
	for i, call := range calls {
		arguments, _ := json.Marshal(call.arguments) // it is all text
		x.config.Events(event.ModelCall{
			Request: x.number, ID: fmt.Sprintf("request-%d-text-%d", x.number, i+1), Name: call.name, Tool: call.name,
			Kind: x.names.kind(origin{tool: call.name}), Arguments: arguments, Said: clip(strings.TrimSpace(text[:calls[0].at])),
		})
	}
}
