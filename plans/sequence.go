package plans

import (
	"slices"
	"strings"

	"termarium/clients/yamlfile"
)

// sequence follows the steps to find those that come at the wrong moment.
type sequence struct {
	errs    *yamlfile.Errors
	client  clientState
	treated bool
}

type clientState int

const (
	closed clientState = iota
	open
	either // it depends on an `if`, or on a step that could not be read
)

func (p *Plan) checkSequence(spec *Spec, errs *yamlfile.Errors) {
	if steps := p.body.Get("steps"); steps != nil && len(spec.Steps) == 0 {
		errs.Addf(steps.Pos, "the plan has no steps")
	}
	(&sequence{errs: errs}).check(spec.Steps)
	walk(spec.Finally, func(step *Step) bool {
		if name := step.Name(); len(step.actions()) == 1 && !slices.Contains(finalSteps, name) {
			errs.Addf(step.Pos, "finally comes after the client is closed, so it cannot hold %s; its steps are %s", name, strings.Join(finalSteps, ", "))
		}
		return true
	})
	walk(spec.Steps, func(step *Step) bool {
		if step.Phase != nil && *step.Phase == FinalPhase && spec.HasFinally() {
			errs.Addf(step.Pos, "the phase %q is that of the keys finally and diff; give this one another name", FinalPhase)
		}
		return true
	})
}

var finalSteps = []string{"files", "run", "call", "wait", "await", "if", "repeat"}

func (s *sequence) check(steps []Step) {
	for i := range steps {
		s.step(&steps[i])
	}
}

func (s *sequence) step(step *Step) {
	switch name := step.Name(); name {
	case "open", "headless":
		if s.client == open {
			s.errs.Addf(step.Pos, "the client is open already; close it before %s", name)
		}
		if s.client = closed; name == "open" {
			s.client = open
		}
	case "ready", "prompt", "command", "keys", "expect", "close":
		if s.client == closed {
			s.errs.Addf(step.Pos, "%s needs an open client; put `- open:` before it", name)
		}
		if s.client = open; name == "close" {
			s.client = closed
		}
	case "add":
		if s.client == open {
			s.errs.Addf(step.Pos, "add writes the client's configuration, which an open client may write too; close it first")
		}
	case "treatment":
		if s.treated {
			s.errs.Addf(step.Pos, "the treatment has begun already")
		}
		s.treated = true
	case "repeat":
		s.repeat(step)
	case "if":
		other := *s
		other.check(step.If.Else)
		if s.check(step.If.Then); other.client != s.client {
			s.client = either
		}
		s.treated = s.treated && other.treated
	case "phase", "run", "files", "wait", "await", "change", "call", "answers":
	default:
		s.client = either
	}
}

func (s *sequence) repeat(step *Step) {
	before := s.client
	s.check(step.Repeat.Steps)
	switch {
	case step.Repeat.KeepGoing && (before == open || s.client == open):
		s.errs.Addf(step.Pos, "with keep_going, each pass must open the client and close it")
	case before != s.client && before != either && s.client != either && step.Repeat.Times != 1:
		s.errs.Addf(step.Pos, "each pass must leave the client as it found it, open or closed")
	}
}
