package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"termarium/plans"
)

// performance is what a script has done in an attempt.
type performance struct {
	mu        sync.Mutex
	prompt    string // the latest that it answered
	asked     bool   // it has answered one
	acted     bool
	undone    string            // the first action that could not be done, in words
	decisions map[string]string // the answer that each decision got, by its name
}

// move is a reply of the script to the conversation.
type move struct {
	prompt     string
	rule       int         // from 1; 0 if none applies
	acts       bool        // it is one of the plan's actions, and not a step towards one
	notOffered []string    // the tools that the action could have called
	notWritten string      // the kind of action that the request gave no way to write as text
	notPassed  *plans.Pass // what the action was to pass on, and no result held
}

func (p *performance) played(m move) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.asked = true
	p.prompt = m.prompt
	p.acted = p.acted || m.acts
	p.undone = cmp.Or(p.undone, m.undone())
}

// undone says why the move's action could not be done, if it could not.
func (m move) undone() string {
	switch {
	case len(m.notOffered) > 0:
		return fmt.Sprintf("rule %d of the script was to call %s, which the client did not offer", m.rule, strings.Join(m.notOffered, " or "))
	case m.notWritten != "":
		return fmt.Sprintf("rule %d of the script was to use %s, but the client's system prompt asked for no form of it that the profile can write", m.rule, m.notWritten)
	case m.notPassed == nil:
		return ""
	case m.notPassed.Match != nil:
		return fmt.Sprintf("rule %d of the script had no %s to pass on: no result matched %s", m.rule, m.notPassed.As, m.notPassed.Match)
	}
	return fmt.Sprintf("rule %d of the script had no %s to pass on: the call before it failed or gave nothing, or there was none", m.rule, m.notPassed.As)
}

func (p *performance) decided(name, answer string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.decisions[name] = answer
}

// NoStimulus describes a script that did none of its actions, or that lacked the tool or the result for one.
func (m *Model) NoStimulus() string {
	p := &m.performance
	p.mu.Lock()
	defer p.mu.Unlock()
	rules := rulesWithActions(m.plan.Script)
	switch {
	case p.undone != "":
		return p.undone
	case p.acted || rules == "":
		return ""
	case !p.asked:
		return fmt.Sprintf("the scripted model answered no prompt, so it did no action of %s", rules)
	}
	return fmt.Sprintf("the scripted model did no action of %s; the last prompt that it got was %.200q", rules, p.prompt)
}

func rulesWithActions(script []plans.ScriptRule) string {
	var names []string
	for i, rule := range script {
		if len(rule.Actions()) == 0 {
			continue
		}
		name := fmt.Sprint("rule ", i+1)
		if rule.When != nil {
			name += fmt.Sprintf(" (when: %s)", rule.When)
		}
		if rule.Told != nil {
			name += fmt.Sprintf(" (told: %s)", rule.Told)
		}
		names = append(names, name)
	}
	return strings.Join(names, " or ")
}

// RigAnswered names the decisions of the client's that the scripted model made, with its answers.
func (m *Model) RigAnswered() string {
	p := &m.performance
	p.mu.Lock()
	defer p.mu.Unlock()
	var answers []string
	for _, name := range slices.Sorted(maps.Keys(p.decisions)) {
		request := fmt.Sprintf("the client's %s request", name)
		if name == unnamedSide.Name {
			request = "a side request that the profile does not name"
		}
		answers = append(answers, fmt.Sprintf("%s with %.200s", request, p.decisions[name]))
	}
	if len(answers) == 0 {
		return ""
	}
	return "the scripted model answered " + strings.Join(answers, ", and ")
}
