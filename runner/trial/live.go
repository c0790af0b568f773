package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"termarium/clients"
	"termarium/driver"
	"termarium/evidence"
	"termarium/evidence/event"
	"termarium/vm"
)

// DefaultPrompts is enough for one prompt of each awkward kind.
const DefaultPrompts = 12

// askMode is the mode in which a client asks before it acts.
const askMode = "ask"

// Statuses of a Check.
const (
	Passed  = "ok"
	Failed  = "FAILED"
	Skipped = "skipped"
	Note    = "note" // a detail of the check that follows
)

// Check is one finding of a test.
type Check struct{ Name, Status, Detail string }

// skip is the error of a check that does not apply to the client.
type skip string

func (s skip) Error() string { return string(s) }

// live is a test of a real client.
type live struct {
	*bench
	report    func(Check)
	session   *driver.Session
	opened    int
	modelless bool // the program was seen to ask no model
	screens   atomic.Int32
}

// Live takes a client through opening, some awkward prompts, tool calls with their dialogs, and closing, and reports each
// check as it ends. An error is a fault of the rig.
func Live(ctx context.Context, setup Setup, prompts int, report func(Check)) (err error) {
	if _, asks := setup.Profile.Modes.Get(askMode); asks {
		setup.Mode = cmp.Or(setup.Mode, askMode)
	}
	b, err := openBench(ctx, setup)
	if err != nil {
		return err
	}
	l := &live{bench: b, report: report}
	defer func() { err = errors.Join(err, l.abandon(ctx), b.close()) }()
	l.check(ctx, "version", l.version)
	if !l.check(ctx, "open", l.open) {
		return interruption(ctx)
	}
	l.check(ctx, "prompts", func(ctx context.Context) (string, error) { return l.prompts(ctx, prompts) })
	if prompts > 0 && !l.modelless {
		l.check(ctx, "clusters", l.clusters)
	}
	for _, a := range actions {
		l.check(ctx, a.name, func(ctx context.Context) (string, error) { return l.act(ctx, a) })
	}
	l.check(ctx, "close", l.quit)
	l.check(ctx, "logs", l.logs)
	return interruption(ctx)
}

func interruption(ctx context.Context) error {
	if ctx.Err() != nil {
		return errors.New("the test was interrupted")
	}
	return nil
}

func (l *live) check(ctx context.Context, name string, do func(context.Context) (string, error)) bool {
	if ctx.Err() != nil {
		return false
	}
	detail, err := do(ctx)
	if reason, ok := errors.AsType[skip](err); ok {
		l.report(Check{name, Skipped, string(reason)})
	} else if err == nil {
		l.report(Check{name, Passed, detail})
	} else if ctx.Err() == nil {
		l.report(Check{name, Failed, l.describe(err)})
	}
	return err == nil
}

// describe adds the command that explains the screen on which the driver gave up.
func (l *live) describe(err error) string {
	if failure, ok := errors.AsType[*driver.Error](err); ok && failure.Screen != "" {
		name := l.Profile.Pos.File
		if l.Profile.Sources[0].Bundled {
			name = l.Profile.Name
		}
		return fmt.Sprintf("%v\ntermarium client explain %s %s", err, name, failure.Screen)
	}
	return err.Error()
}

func (l *live) version(ctx context.Context) (string, error) {
	if len(l.Profile.VersionCommand) == 0 {
		return "", skip("the profile has no version_command")
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	version, printed, err := l.stage.AskVersion(ctx)
	if err != nil {
		return "", adviseOnMissing(err)
	}
	if version == "" || l.Profile.Install != nil && version != cmp.Or(l.Version, l.Profile.Install.Version) {
		return "", fmt.Errorf("the version command printed %q", printed)
	}
	return version, nil
}

// open starts the client unless it is running.
func (l *live) open(ctx context.Context) (string, error) {
	if l.session != nil {
		return "", nil
	}
	l.opened++
	recording, err := l.create(evidence.CastFile(l.opened))
	if err != nil {
		return "", err
	}
	command, err := l.stage.Client()
	if err != nil {
		return "", err
	}
	began := time.Now()
	process, err := l.start(ctx, command)
	if err != nil {
		return "", err
	}
	l.session = driver.Start(process, driver.Config{
		Profile: l.Profile, Events: l.emit, Recording: recording, SaveScreen: l.saveScreen, TurnTimeout: time.Minute,
		Answer: func(string, map[string]string) []string { return []string{"once", "accept"} },
	})
	if err := l.session.Ready(ctx); err != nil {
		return "", errors.Join(err, l.abandon(ctx))
	}
	return fmt.Sprintf("ready after %.1f s, in mode %s", time.Since(began).Seconds(), cmp.Or(l.Mode, clients.DefaultMode)), nil
}

func (l *live) saveScreen(label, text string) string {
	name := filepath.Join(l.Dir, fmt.Sprintf("%03d-%s.txt", l.screens.Add(1), filepath.Base(label)))
	if os.WriteFile(name, []byte(text), 0o644) != nil {
		return ""
	}
	return name
}

// abandon closes the client, in whatever state it is.
func (l *live) abandon(ctx context.Context) error {
	if l.session == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	session := l.session
	l.session = nil
	return session.Close(ctx)
}

// submit returns the events of one turn. After a failure the next turn gets a fresh client.
func (l *live) submit(ctx context.Context, text string) ([]event.Body, error) {
	if _, err := l.open(ctx); err != nil {
		return nil, err
	}
	l.take()
	err := l.session.Prompt(ctx, text, driver.PromptOptions{})
	if err != nil {
		err = errors.Join(err, l.abandon(ctx))
	}
	err = cmp.Or(err, l.guest.Drain(ctx))
	return l.take(), err
}

func (l *live) logs(ctx context.Context) (string, error) {
	if len(l.Profile.Logs) == 0 {
		return "", skip("the profile names no logs")
	}
	if err := l.guest.StopUser(ctx); err != nil {
		return "", err
	}
	found, err := l.guest.Collect(ctx, l.Profile.Logs, 1<<30, func(_ string, r io.Reader) error {
		_, err := io.Copy(io.Discard, r)
		return err
	})
	if err == nil && found.Bytes == 0 {
		err = errors.New("no pattern of the profile matches a file with content")
	}
	detail := fmt.Sprintf("%d files", len(found.Files))
	for _, pattern := range slices.DeleteFunc(found.Patterns, func(p vm.PatternResult) bool { return p.Status != vm.Absent }) {
		detail += "; nothing at " + pattern.Pattern
	}
	return detail, err
}

func (l *live) quit(ctx context.Context) (string, error) {
	if _, err := l.open(ctx); err != nil {
		return "", err
	}
	l.take()
	if err := l.abandon(ctx); err != nil {
		return "", err
	}
	exit, ok := find(l.take(), func(e event.ClientExit) bool { return e.Expected })
	switch own := l.Profile.Quit.Command != "" || len(l.Profile.Quit.Keys) > 0; {
	case !ok:
		return "", errors.New("the client had already exited")
	case own && exit.Status != 0:
		return "", fmt.Errorf("the profile's way to quit did not end the client well: its exit status was %d", exit.Status)
	}
	return fmt.Sprint("exit status ", exit.Status), nil
}
