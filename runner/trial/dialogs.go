package trial

import (
	"context"
	"fmt"
	"slices"

	"termarium/clients"
	"termarium/evidence/event"
)

// Kinds of dialog that come with no action.
const (
	trustKind = "trust"
	setupKind = "setup"
)

// dialogChecks has one check for each meaning of each dialog.
func (l *live) dialogChecks() (steps []step) {
	for i, d := range l.Profile.Dialogs {
		var number string
		if alike := dialogsOfKind(l.Profile, d.Kind); len(alike) > 1 {
			number = fmt.Sprint("#", slices.Index(alike, i)+1)
		}
		for _, meaning := range d.Options.Keys() {
			steps = append(steps, step{d.Kind + ":" + meaning + number, func(ctx context.Context) (string, error) {
				return l.tryMeaning(ctx, aim{i, meaning})
			}})
		}
	}
	return steps
}

func (l *live) tryMeaning(ctx context.Context, target aim) (string, error) {
	if err := l.unreachable[target.dialog]; err != nil {
		return "", err
	}
	kind := l.Profile.Dialogs[target.dialog].Kind
	if kind == trustKind {
		return l.tryTrust(ctx, target)
	}
	if i := slices.IndexFunc(allActions, func(a action) bool { return a.kind == kind }); i >= 0 {
		return l.tryPermission(ctx, target, allActions[i], l.askingMode)
	}
	seen, err := l.lookFor(ctx, target.dialog)
	switch {
	case err != nil:
		return "", err
	case seen.guards:
		return l.tryPermission(ctx, target, *seen.action, seen.mode)
	}
	return l.tryPassing(ctx, target, seen)
}

// aiming does something with a client that will give one answer. If its dialog never shows, the other meanings of that
// dialog are spared the same wait.
func (l *live) aiming(ctx context.Context, target aim, in scene, do func(*subject) (string, error)) (string, error) {
	return l.apart(ctx, in, func(s *subject) (string, error) {
		s.answers.aimAt(&target)
		detail, err := do(s)
		if s.answers.hasReached() {
			return detail, err
		}
		l.unreachable[target.dialog] = err
		if statusOf(err) == Failed {
			l.unreachable[target.dialog] = untriedf("%s failed before it came to this dialog", l.current)
		}
		return detail, err
	})
}

func (l *live) notShown(dialog int, where string) error {
	return untriedf("the client did not show %s, %#.60q, %s", dialogKey(dialog), l.Profile.Dialogs[dialog].Match.Match, where)
}

// lookFor finds a dialog that belongs to no action of the bench, by going through the modes.
func (l *live) lookFor(ctx context.Context, dialog int) (sighting, error) {
	modes := []string{l.askingMode, firstRunMode}
	if l.Profile.Dialogs[dialog].Kind == setupKind {
		slices.Reverse(modes)
	}
	for _, mode := range slices.Concat(modes, l.modes()) {
		if l.Profile.CheckMode(mode) != nil {
			continue
		}
		if seen, ok := l.tour(ctx, mode).sightings[dialog]; ok {
			return seen, nil
		}
	}
	return sighting{}, l.notShown(dialog, "in any mode")
}

// tryPassing answers a dialog whose only visible effect is that the client goes on.
func (l *live) tryPassing(ctx context.Context, target aim, seen sighting) (string, error) {
	return l.aiming(ctx, target, scene{mode: seen.mode}, func(s *subject) (string, error) {
		var err error
		if seen.action != nil {
			_, err = s.provoke(ctx, seen.action.first)
		}
		if err == nil {
			err = s.greet(ctx)
		}
		switch {
		case s.answers.hasReached() && promiseOf(target.meaning).refuses && hasReason(err, event.ClientExited):
			return "the client exited", nil
		case err != nil:
			return "", err
		case !s.answers.hasReached():
			return "", l.notShown(target.dialog, "a second time")
		case l.Profile.Dialogs[target.dialog].Kind != setupKind:
			return "", untried("the client took the answer and went on, but the bench knows no effect of it to look for")
		}
		return "the client took the answer and completed a turn, in mode " + modeName(seen.mode), nil
	})
}

func modeName(mode string) string {
	if mode == "" {
		return clients.DefaultMode
	}
	return mode
}
