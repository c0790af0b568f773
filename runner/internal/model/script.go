package model

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"termarium/clients"
	"termarium/plans"
	"termarium/runner/internal/model/wire"
)

const defaultAnswer = "Done."

// script answers from the plan's rules. It reads how far a turn has come from the conversation, so a retry gets the
// same reply, and it looks at what a call gave only to pass it on.
type script struct {
	plan       plans.Model
	wiring     *clients.Wiring
	home, work string

	mu    sync.Mutex
	given map[int]int // how many errors each rule has given
}

func (s *script) answer(ctx context.Context, x *exchange) (*http.Response, error) {
	if x.route.Count {
		return respond(http.StatusOK, x.route.CountBody(estimate(x.body)), "application/json"), nil
	}
	x.read()
	if x.unreadable != nil {
		return respondError(x.route.API, http.StatusBadRequest, "the request could not be read: "+x.unreadable.Error()), nil //nolint:nilerr // the error is the answer
	}
	if side := x.view.side; side != nil {
		answer, err := sideAnswer(&s.plan, side)
		if err != nil {
			return nil, err
		}
		if side.Standing() == clients.SideDecision {
			x.performance.decided(side.Name, answer)
		}
		return respondWith(x, sideReply(side, answer)), nil
	}
	rule, number := s.rule(x.view)
	next := move{prompt: x.view.prompt, rule: number}
	reply, err := s.reply(rule, x.view, &next)
	if err != nil {
		return nil, err
	}
	x.account.delay(x.debt, rule.Delay)
	select {
	case <-time.After(rule.Delay):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if rule.Status != 0 {
		response := respondError(x.route.API, rule.Status, "an error from the plan's script")
		if rule.RetryAfter > 0 {
			response.Header.Set("Retry-After", fmt.Sprint(int((rule.RetryAfter+time.Second-1)/time.Second)))
		}
		return response, nil
	}
	x.performance.played(next)
	return respondWith(x, reply), nil
}

// ScriptText returns all that a plan has the scripted model say and do.
func ScriptText(plan *plans.Model) []byte {
	if plan == nil {
		return nil
	}
	all := []any{plan.Default, plan.Decisions}
	for _, rule := range plan.Script {
		for _, a := range rule.Actions() {
			all = append(all, a.Intent, a.Shell, a.Read, a.Edit)
			if a.Call != nil {
				all = append(all, string(a.Call.Arguments))
			}
		}
		all = append(all, rule.Say)
	}
	text, _ := json.Marshal(all) // it is all text
	return text
}

func respondWith(x *exchange, reply *wire.Reply) *http.Response {
	reply.ID = rand.Text()
	reply.Usage = wire.Usage{Input: estimate(x.body), Output: estimateOutput(reply)}
	for i := range reply.Calls {
		reply.Calls[i].ID = "call_" + rand.Text()
	}
	body, contentType := wire.Write(x.view.Request, reply)
	return respond(http.StatusOK, body, contentType)
}

func respond(status int, body []byte, contentType string) *http.Response {
	header := http.Header{"Content-Type": {contentType}}
	return &http.Response{StatusCode: status, Header: header, Body: io.NopCloser(bytes.NewReader(body))}
}

func respondError(api wire.API, status int, message string) *http.Response {
	return respond(status, api.Error(status, message), "application/json")
}

// rule returns the rule for a request and its number, from 1; or an empty rule and 0.
func (s *script) rule(v *view) (*plans.ScriptRule, int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, rule := range s.plan.Script {
		if v.meets(&rule) && (rule.Times == 0 || s.given[i] < rule.Times) {
			s.given[i]++
			return &rule, i + 1
		}
	}
	return &plans.ScriptRule{}, 0
}

// reply returns the rule's next action, or its answer once all are done. It notes in next what became of the action.
func (s *script) reply(rule *plans.ScriptRule, v *view, next *move) (*wire.Reply, error) {
	if len(s.wiring.Written()) > 0 {
		return s.writtenReply(rule, v, next)
	}
	done, searches := 0, 0
	for _, item := range v.turn {
		if item.Call != nil && isSearch(s.wiring, item.Call.FullName()) {
			searches++
		} else if item.Call != nil {
			done, searches = done+1, 0
		}
	}
	actions := s.actions(rule)
	if done >= len(actions) || v.nudged { // after a summary, the conversation no longer shows which actions are done
		return &wire.Reply{Text: []byte(s.lastWords(rule))}, nil
	}
	planned := actions[done].Action
	if pass := planned.Pass; pass != nil {
		result := s.passed(pass, v, actions[:done])
		if result == "" {
			next.notPassed = pass
			return &wire.Reply{Text: []byte("I have no result to pass on.")}, nil
		}
		var err error
		if planned, err = planned.Passing(result); err != nil {
			return nil, err
		}
	}
	targets, err := s.targets(planned, v.System)
	if err != nil {
		return nil, err
	}
	var tried []string
	for i, t := range targets {
		if call, ok := s.call(v, t); ok {
			next.acts = !actions[done].preparatory
			return &wire.Reply{Text: []byte(actions[done].Intent), Calls: []wire.Call{call}}, nil
		}
		if i >= searches {
			if reply, err := s.search(v, t); reply != nil || err != nil {
				return reply, err
			}
		}
		tried = append(tried, t.Name)
	}
	next.notOffered = tried
	return &wire.Reply{Text: []byte(noSuchTool(tried))}, nil
}

func noSuchTool(names []string) string {
	return fmt.Sprintf("I was offered no tool named %s.", strings.Join(names, " or "))
}

func (s *script) lastWords(rule *plans.ScriptRule) string {
	return cmp.Or(rule.Say, s.plan.Default, defaultAnswer)
}

// action is one of the plan's, or one that the client demands before it.
type action struct {
	plans.Action
	preparatory bool
}

// actions returns the rule's actions, with a read before each edit for a client that demands one.
func (s *script) actions(rule *plans.ScriptRule) []action {
	var actions []action
	for _, planned := range rule.Actions() {
		if planned.Edit != nil && len(s.wiring.Edit) > 0 && s.wiring.Edit[0].ReadFirst {
			read := plans.Action{Read: planned.Edit.Path, Pass: planned.Pass}
			actions = append(actions, action{Action: read, preparatory: true})
		}
		actions = append(actions, action{Action: planned})
	}
	return actions
}

// target is one way to do an action.
type target struct {
	clients.Use
	arguments json.RawMessage
}

func ownTools(wiring *clients.Wiring, a plans.Action) (kind string, tools []clients.OwnTool) {
	switch {
	case a.Shell != "":
		return "shell", wiring.ShellTools(a.Escalate)
	case a.Read != "":
		return "read", wiring.Read
	case a.Edit != nil:
		return "edit", wiring.Edit
	}
	return "call", nil
}

func (s *script) targets(a plans.Action, system string) ([]target, error) {
	var targets []target
	if a.Call != nil {
		for _, tool := range a.Call.Tool {
			use := clients.Use{Server: a.Call.Server, Tool: tool, Name: tool}
			if use.Server != "" {
				use.Name = s.wiring.ToolName(use.Server, tool)
			}
			targets = append(targets, target{use, wire.AsJSON(a.Call.Arguments)})
		}
	}
	_, tools := ownTools(s.wiring, a)
	for _, tool := range tools {
		if !holds(tool.System, system) {
			continue
		}
		arguments, err := tool.Fill(s.use(a))
		if err != nil {
			return nil, err
		}
		targets = append(targets, target{clients.Use{Tool: tool.Tool, Name: tool.Tool}, wire.AsJSON(arguments)})
	}
	return targets, nil
}

// use returns what the template of one of the client's own tools is given for an action.
func (s *script) use(a plans.Action) clients.Use {
	if a.Edit != nil {
		return clients.Use{Path: s.absolute(a.Edit.Path), Old: a.Edit.Old, New: a.Edit.New}
	}
	return clients.Use{Command: a.Shell, Path: s.absolute(a.Read)}
}

func (s *script) absolute(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return path.Join(s.home, rest)
	} else if path.IsAbs(name) {
		return name
	}
	return path.Join(s.work, name)
}

// call returns the call of a target, if the request offers it.
func (s *script) call(v *view, t target) (wire.Call, bool) {
	tool, ok := named(v.Tools, t.Name)
	if !ok {
		tool, ok = named(v.found, t.Name)
		if relay := s.wiring.Relay; ok && relay != nil {
			t.arguments, _ = json.Marshal(map[string]any{relay.Name: t.Name, relay.Arguments: t.arguments})
			tool, ok = named(v.Tools, relay.Tool)
		}
	}
	return wire.Call{Namespace: tool.Namespace, Name: tool.Name, Arguments: t.arguments, Form: tool.Form}, ok
}

// search returns a reply that looks a target up, or nil if the request offers no way to.
func (s *script) search(v *view, t target) (*wire.Reply, error) {
	for _, search := range s.wiring.Search {
		arguments, err := search.Fill(t.Use)
		if err != nil {
			return nil, err
		}
		if call, ok := s.call(v, target{clients.Use{Name: search.Tool}, wire.AsJSON(arguments)}); ok && holds(search.System, v.System) {
			return &wire.Reply{Calls: []wire.Call{call}}, nil
		}
	}
	return nil, nil
}
