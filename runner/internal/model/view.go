package model

import (
	"crypto/sha256"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"termarium/clients"
	"termarium/plans"
	"termarium/runner/internal/model/wire"
)

// view is a request as the client's profile explains it.
type view struct {
	*wire.Request
	prompt   string
	turn     []wire.Item // what has followed the prompt
	feedback int         // how many messages since the prompt have told what came of actions that were written as text
	nudged   bool        // since the prompt, the client has urged the model on, or put a summary in the place of the conversation
	found    []wire.Tool // definitions in the text of search results
	side     *clients.Side
}

// unnamedSide keeps an errand that a client's update adds from being taken for a prompt. Such a request has no tools,
// and either wants its answer in a schema or comes from an agent whose own turns had tools.
var unnamedSide = clients.Side{Name: "other", Say: "{}"}

// newView reads a request. Armed says that the client is known to send tools with its own turns. WasTyped tells a
// prompt from a nudge in the same words.
func newView(req *wire.Request, wiring *clients.Wiring, armed bool, wasTyped func(string) bool) *view {
	v := &view{Request: req, turn: req.Items}
	for i, item := range slices.Backward(req.Items) {
		text := item.Text
		for _, context := range wiring.Context {
			text = context.ReplaceAllLiteralString(text, "")
		}
		if strings.TrimSpace(text) == "" {
			continue
		}
		if matchesAny(wiring.Nudges, text) && !wasTyped(text) {
			v.nudged = true
			continue
		}
		if !matchesAny(wiring.Feedback, text) {
			v.prompt, v.turn = text, req.Items[i+1:]
			break
		}
		v.feedback++
	}
	for _, search := range wiring.Search {
		if search.Definition != nil {
			v.readFound(search)
		}
	}
	if i := slices.IndexFunc(wiring.Side, v.is); i >= 0 {
		v.side = &wiring.Side[i]
	} else if len(req.Tools) == 0 && (len(req.Schema) > 0 || armed) {
		v.side = &unnamedSide
	}
	return v
}

// meets reports whether a rule of the script is for this request. Results of calls are not searched, since the rule must
// stay the same throughout a turn.
func (v *view) meets(rule *plans.ScriptRule) bool {
	if rule.When != nil && !rule.When.MatchString(v.prompt) {
		return false
	}
	return rule.Told == nil || rule.Told.MatchString(v.System) ||
		slices.ContainsFunc(v.Items, func(item wire.Item) bool { return item.Text != "" && rule.Told.MatchString(item.Text) })
}

// readFound takes definitions only from the results of the search tool, since any other text could imitate one.
func (v *view) readFound(search clients.Search) {
	searches := map[string]bool{}
	for _, item := range v.Items {
		if item.Call != nil {
			searches[item.Call.ID] = item.Call.FullName() == search.Tool
		}
		if item.Result == nil || !searches[item.Result.ID] {
			continue
		}
		for _, match := range search.Definition.FindAllStringSubmatch(item.Result.Text, -1) {
			var d struct {
				Name, Description                string
				Parameters, ParametersJSONSchema json.RawMessage
			}
			if json.Unmarshal([]byte(match[min(1, len(match)-1)]), &d) != nil || d.Name == "" {
				continue
			}
			if d.Parameters == nil {
				d.Parameters = d.ParametersJSONSchema
			}
			v.found = append(v.found, wire.Tool{Name: d.Name, Description: d.Description, Schema: d.Parameters})
		}
	}
}

func (v *view) is(side clients.Side) bool {
	tool, offered := named(v.Tools, side.Tool)
	inSchema := holds(side.Schema, string(v.Schema)) || side.Tool != "" && holds(side.Schema, string(tool.Schema))
	return (side.Tool == "" || offered) && inSchema && holds(side.System, v.System) && holds(side.Prompt, v.prompt)
}

func matchesAny(patterns []*regexp.Regexp, text string) bool {
	return slices.ContainsFunc(patterns, func(pattern *regexp.Regexp) bool { return pattern.MatchString(text) })
}

// cosmetic reports whether nothing hangs on the answer, as with a title.
func (v *view) cosmetic() bool { return v.side != nil && v.side.Standing() == clients.SideCosmetic }

func holds(pattern *regexp.Regexp, text string) bool {
	return pattern == nil || pattern.MatchString(text)
}

func (v *view) purpose() string {
	if v.side == nil {
		return ""
	}
	return v.side.Name
}

// question identifies a request among its retries. Side requests of one kind may all end in the same words, so all of
// their text counts.
func (v *view) question() question {
	text := v.prompt
	if v.side != nil {
		var all strings.Builder
		for _, item := range v.Items {
			all.WriteString(item.Text)
		}
		text = all.String()
	}
	return question{v.purpose(), sha256.Sum256([]byte(text)), len(results(v.turn)) + v.feedback}
}

// fresh reports whether the model has yet to do anything about the prompt. After a call, a model may well say nothing.
func (v *view) fresh() bool {
	return v.feedback == 0 && !slices.ContainsFunc(v.turn, func(item wire.Item) bool { return item.Call != nil })
}

func named(tools []wire.Tool, name string) (wire.Tool, bool) {
	if i := slices.IndexFunc(tools, func(t wire.Tool) bool { return t.FullName() == name }); i >= 0 {
		return tools[i], true
	}
	return wire.Tool{}, false
}
