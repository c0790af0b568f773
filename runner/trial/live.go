package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"termarium/clients"
	"termarium/evidence/event"
)

// DefaultPrompts is enough for one prompt of each awkward kind.
const DefaultPrompts = 12

// Modes whose names promise something.
const (
	askMode        = "ask"
	approveAllMode = "approve-all"
	firstRunMode   = "first-run"
)

const openCheck = "open"

// live is a test of a real client.
type live struct {
	Setup
	askingMode  string // the mode in which dialogs are provoked
	promptCount int
	report      func(Check)

	shared  *subject // serves the checks of one session
	current string   // the name of the check that is being made
	benches int

	// What one check has learnt for others.
	modelless     bool                      // the program was seen to ask no model
	tours         map[string]*tour          // by mode
	unreachable   map[int]error             // why a dialog cannot be tried, by its place in the profile
	projectServer *projectServerObservation // nil until it is needed
}

// step is a check that is yet to be made. It returns what it saw.
type step struct {
	name string
	do   func(context.Context) (string, error)
}

func newLive(setup Setup, prompts int, report func(Check)) *live {
	l := &live{Setup: setup, askingMode: setup.Mode, promptCount: prompts, report: report, tours: map[string]*tour{}, unreachable: map[int]error{}}
	if setup.Mode == "" && l.hasMode(askMode) {
		l.askingMode = askMode
	}
	return l
}

func (l *live) hasMode(name string) bool { return slices.Contains(l.Profile.Modes.Keys(), name) }

// Live takes a client through a session of prompts and actions, and then through each meaning of each dialog, provider
// errors, headless runs and its modes, each in a fresh home. It reports each check as it ends. An error is a fault of the rig.
func Live(ctx context.Context, setup Setup, prompts int, report func(Check)) (err error) {
	if err := setup.CheckOnly(); err != nil {
		return err
	}
	l := newLive(setup, prompts, report)
	if l.shared, err = l.newSubject(ctx, l.Dir, scene{mode: l.askingMode}); err != nil {
		return err
	}
	opens := l.make(ctx, l.sessionChecks())
	if err := l.shared.discard(ctx); err != nil {
		return err
	}
	if opens {
		l.make(ctx, l.separateChecks())
	} else {
		report(Check{"others", Untried, "the client did not open"})
	}
	if ctx.Err() != nil {
		return errors.New("the test was interrupted")
	}
	return nil
}

// sessionChecks share a home and, while it works, one run of the client.
func (l *live) sessionChecks() []step {
	steps := []step{{"version", l.version}, {openCheck, l.open}, {"prompts", l.prompts}, {"clusters", l.clusters}}
	for _, a := range everydayActions {
		steps = append(steps, step{a.kind, func(ctx context.Context) (string, error) { return l.act(ctx, a) }})
	}
	steps = append(steps, step{"close", l.quit}, step{"logs", l.logs})
	for _, source := range l.Profile.Records.Keys() {
		steps = append(steps, step{"records:" + source, func(ctx context.Context) (string, error) { return l.records(ctx, source) }})
	}
	return steps
}

// separateChecks each start from a fresh home, so that one grant cannot hide another.
func (l *live) separateChecks() []step {
	return slices.Concat(l.dialogChecks(), l.errorChecks(), l.headlessChecks(), l.modeChecks())
}

// make makes the checks that are selected. It stops at a client that does not open, and then returns false.
func (l *live) make(ctx context.Context, steps []step) (opens bool) {
	for _, s := range steps {
		if !l.Selects(s.name) || ctx.Err() != nil {
			continue
		}
		l.current = s.name
		detail, err := s.do(ctx)
		if ctx.Err() != nil {
			break
		}
		if err != nil {
			detail = describe(l.Profile, err)
		}
		l.report(Check{s.name, statusOf(err), detail})
		if s.name == openCheck && err != nil {
			return false
		}
	}
	return true
}

// apart does something with a client in a fresh home. Its recordings go in a folder that is named after the check.
func (l *live) apart(ctx context.Context, in scene, do func(*subject) (string, error)) (string, error) {
	l.benches++
	s, err := l.newSubject(ctx, filepath.Join(l.Dir, fmt.Sprintf("%02d-%s", l.benches, fileName(l.current))), in)
	if err != nil {
		return "", err
	}
	detail, err := do(s)
	return detail, cmp.Or(s.discard(ctx), err)
}

func (l *live) version(ctx context.Context) (string, error) {
	if len(l.Profile.VersionCommand) == 0 {
		return "", skip("the profile has no version_command")
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	version, printed, err := l.shared.stage.AskVersion(ctx)
	if err != nil {
		return "", adviseOnMissing(err)
	}
	if version == "" {
		return "", fmt.Errorf("the version command printed %q", printed)
	}
	if l.Profile.Install != nil {
		if wanted := cmp.Or(l.Version, l.Profile.Install.Version); wanted != "" && version != wanted {
			return "", fmt.Errorf("the version command printed %q", printed)
		}
	}
	return version, nil
}

func (l *live) open(ctx context.Context) (string, error) {
	began := time.Now()
	if err := l.shared.open(ctx); err != nil {
		return "", err
	}
	return fmt.Sprintf("ready after %.1f s, in mode %s", time.Since(began).Seconds(), cmp.Or(l.askingMode, clients.DefaultMode)), nil
}

// quit closes a client that has done a turn, since its screen may then differ from the one that it opened with.
func (l *live) quit(ctx context.Context) (string, error) {
	if l.Profile.Quit.Command == "" && len(l.Profile.Quit.Keys) == 0 {
		return "", skip("the profile has no quit, so the client is always ended by a signal")
	}
	s := l.shared
	if s.session == nil || s.turns == 0 {
		if err := s.greet(ctx); err != nil {
			return "", err
		}
	}
	s.take()
	screen := s.saveScreen("close", s.session.Snapshot())
	if err := s.shut(ctx); err != nil {
		return "", err
	}
	exit, ok := find(s.take(), func(e event.ClientExit) bool { return e.Expected })
	switch {
	case !ok:
		return "", errors.New("the client had already exited")
	case exit.EndedBy != event.EndedByQuit:
		return "", fmt.Errorf("the profile's quit was not sent, or did not end the client, which was ended by %s; the screen before it is %s",
			cmp.Or(exit.EndedBy, "itself"), screen)
	case exit.Status != 0:
		return "", fmt.Errorf("the profile's way to quit did not end the client well: its exit status was %d", exit.Status)
	}
	return fmt.Sprint("exit status ", exit.Status), nil
}
