package steps

import (
	"fmt"
	"slices"
	"sync"

	"termarium/evidence/event"
	"termarium/plans"
	"termarium/runner/internal/addition"
)

// missedRule looks for a rule of the script that matches a prompt as it was sent, and not as the client passed it on.
type missedRule struct {
	mu     sync.Mutex
	prompt string // the latest
	first  string // the first such rule, in words
}

func (m *missedRule) sent(prompt string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.prompt = prompt
}

func (m *missedRule) arrived(request event.ModelRequest, model *plans.Model) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if request.Side || model == nil || m.first != "" {
		return
	}
	added, ok := addition.Find(m.prompt, request.Prompt)
	if !ok {
		return
	}
	i := slices.IndexFunc(model.Script, func(rule plans.ScriptRule) bool {
		return rule.When != nil && rule.When.MatchString(m.prompt) && !rule.When.MatchString(request.Prompt)
	})
	if i >= 0 {
		m.first = fmt.Sprintf("rule %d of the script did not apply, because %s; %s", i+1, added, added.Remedy())
	}
}

// MissedRule describes the first rule of the script that did not apply only because the client added text to a prompt.
func (s *Steps) MissedRule() string {
	s.missed.mu.Lock()
	defer s.missed.mu.Unlock()
	return s.missed.first
}
