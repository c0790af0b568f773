package trial

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"termarium/clients"
)

// tour is what a client did in one mode: a plain turn, and each everyday action.
type tour struct {
	mode      string
	outcomes  map[string]outcome // by the action's kind
	sightings map[int]sighting   // by the dialog's place in the profile
	err       error
}

// sighting is where a dialog was first seen.
type sighting struct {
	mode   string
	action *action // nil if it came before any
	guards bool    // it was the first question of that action, which has no dialog of its own kind
}

// modes returns the modes to try: the one that was asked for, or else all.
func (l *live) modes() []string {
	if l.Mode != "" {
		return []string{l.Mode}
	}
	return append([]string{clients.DefaultMode}, slices.DeleteFunc(l.Profile.Modes.Keys(), func(m string) bool { return m == clients.DefaultMode })...)
}

func (l *live) modeChecks() (steps []step) {
	for _, mode := range l.modes() {
		steps = append(steps, step{"mode:" + mode, func(ctx context.Context) (string, error) { return l.judgeTour(l.tour(ctx, mode)) }})
	}
	return steps
}

func (l *live) tour(ctx context.Context, mode string) *tour {
	mode = modeName(mode)
	if l.tours[mode] == nil {
		t := &tour{mode: mode, outcomes: map[string]outcome{}, sightings: map[int]sighting{}}
		_, t.err = l.apart(ctx, scene{mode: mode}, func(s *subject) (string, error) { return "", t.take(ctx, s) })
		l.tours[mode] = t
	}
	return l.tours[mode]
}

func (t *tour) take(ctx context.Context, s *subject) error {
	err := s.greet(ctx)
	for _, q := range s.answers.take() {
		t.see(q, sighting{mode: t.mode})
	}
	if err != nil || t.mode == firstRunMode {
		return err
	}
	for _, a := range everydayActions {
		if a.lacking(s.Profile) != "" {
			continue
		}
		st := a.first
		if st == runTouch && t.mode == approveAllMode { // a client that never asks may refuse a request to be asked
			st = runSandboxed
		}
		o, err := s.provoke(ctx, st)
		for i, q := range slices.Concat(o.asked, o.setup) {
			guards := i == 0 && q.Kind != setupKind && len(dialogsOfKind(s.Profile, a.kind)) == 0
			t.see(q, sighting{t.mode, &a, guards})
		}
		if err != nil {
			return fmt.Errorf("%s: %w", a.kind, err)
		}
		t.outcomes[a.kind] = o
	}
	return nil
}

func (t *tour) see(q question, where sighting) {
	if _, seen := t.sightings[q.dialog]; !seen {
		t.sightings[q.dialog] = where
	}
}

func (l *live) judgeTour(t *tour) (string, error) {
	if t.err != nil {
		return "", t.err
	}
	findings, asks := []string{"a turn completed"}, false
	for _, a := range everydayActions {
		o, tried := t.outcomes[a.kind]
		if !tried {
			continue
		}
		if err := l.checkPromiseOfMode(t.mode, a, o); err != nil {
			return "", fmt.Errorf("%s: %w", a.kind, err)
		}
		asks = asks || len(o.asked) > 0
		findings = append(findings, a.kind+" "+o.inWords())
	}
	if len(t.outcomes) == 0 && (t.mode == askMode || t.mode == approveAllMode) {
		return "", untried("a turn completed, but the bench can provoke no action that the client might ask about")
	}
	if t.mode == askMode && !asks {
		return "", errors.New("the client asked about no action")
	}
	return strings.Join(findings, "; "), nil
}

func (l *live) checkPromiseOfMode(mode string, a action, o outcome) error {
	declared, _ := l.Profile.Modes.Get(mode)
	declines := slices.Contains(declared.Declines, a.kind)
	switch {
	case declines && o.done:
		return errors.New("it was done, although the profile says that this mode declines it")
	case mode != askMode && mode != approveAllMode:
		return nil
	case !o.done && !declines:
		return o.whyUndone()
	case mode == askMode:
		return l.checkAsked(a, o)
	case len(o.asked) > 0:
		return fmt.Errorf("the client asked, in a dialog of kind %s", o.asked[0].Kind)
	}
	return nil
}

func (o outcome) inWords() string {
	switch {
	case !o.done:
		return "not done"
	case len(o.asked) > 0:
		return "asked"
	}
	return "done unasked"
}
