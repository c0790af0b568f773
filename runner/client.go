package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"termarium/driver"
	"termarium/evidence"
	"termarium/evidence/event"
	"termarium/plans"
	"termarium/vm"
)

// clientStep does a step that concerns the client.
func (a *attempt) clientStep(ctx context.Context, step *plans.Step) (err error) {
	starts := step.Open != nil || step.Headless != nil
	switch {
	case starts && a.session != nil:
		return fmt.Errorf("%s: the client is open already", step.Pos)
	case step.Open != nil:
		err = a.open(ctx, step.Open)
	case step.Headless != nil:
		err = a.headless(ctx, *step.Headless)
	case step.Close != nil:
		err = a.closeClient(ctx)
	case a.session == nil:
		return fmt.Errorf("%s: no client is open", step.Pos)
	case step.Ready != nil:
		err = a.session.Ready(ctx)
	case step.Prompt != nil:
		err = a.session.Prompt(ctx, step.Prompt.Text, driver.PromptOptions{Meant: step.Prompt.Meant, Timeout: a.scaled(step.Prompt.Timeout)})
	case step.Command != nil:
		err = a.session.Command(ctx, *step.Command)
	case step.Keys != nil:
		err = a.session.Keys(ctx, *step.Keys)
	case step.Expect != nil:
		err = a.session.Expect(ctx, step.Expect.Match, a.scaled(step.Expect.Timeout))
	}
	if err != nil {
		return err
	}
	if detail := a.unrecovered(); detail != "" && (step.Prompt != nil || step.Headless != nil) {
		return &failure{reason: event.ProviderError, detail: detail}
	}
	if a.session != nil {
		a.saveScreen(step.Name(), a.session.Snapshot())
	}
	return a.copyRotating(ctx)
}

func (a *attempt) open(ctx context.Context, open *plans.Open) error {
	launch, err := a.profile.Launch(a.setting())
	if err != nil {
		return err
	}
	process, err := a.start(ctx, vm.Command{
		Args: slices.Concat(launch.Args, open.Args), Env: a.environment(launch.Env), Rows: driver.Rows, Cols: driver.Cols,
	})
	if err != nil {
		return err
	}
	a.opened++
	name := evidence.CastFile(a.opened)
	recording, err := a.create(name)
	if err != nil {
		return err
	}
	a.emit(event.ClientOpen{PID: process.PID, Recording: name})
	a.process = process
	a.session = driver.Start(process, driver.Config{
		Profile: a.profile, Rows: driver.Rows, Cols: driver.Cols, Events: a.emit, Recording: recording, SaveScreen: a.saveScreen,
		ReadyTimeout: a.scaled(a.spec.Timeouts.Ready), TurnTimeout: a.scaled(a.spec.Timeouts.Turn), TimeScale: a.record.Machine.TimeScale,
		Answer: func(kind string, captures map[string]string) []string {
			return plans.Meanings(slices.Concat([]plans.Answers{a.spec.Answers}, a.answers), kind, captures["tool"])
		},
	})
	a.latest.Store(a.session)
	err = a.session.Ready(ctx)
	a.wasReady = a.wasReady || err == nil
	return err
}

func (a *attempt) start(ctx context.Context, command vm.Command) (*vm.Process, error) {
	process, err := a.guest.Start(ctx, command)
	if errors.Is(err, fs.ErrNotExist) {
		where := cmp.Or(a.record.Machine.Domain, "the sandbox, which sees only the host's /usr")
		return nil, fmt.Errorf("%w\nThe profile's command is not in %s. Give the profile an `install`, or lay the program with the plan's `files`", err, where)
	}
	return process, err
}

func (a *attempt) exited() bool {
	select {
	case <-a.process.Done():
		return true
	default:
		return false
	}
}

// closeClient closes the client, if one is open, and waits for the exits of its servers.
func (a *attempt) closeClient(ctx context.Context) error {
	if a.session == nil {
		return nil
	}
	drainErr := a.guest.Drain(ctx)
	a.closing.Store(true)
	defer a.closing.Store(false)
	err := a.session.Close(ctx)
	if ctx.Err() == nil {
		a.session = nil
	}
	return firstError(drainErr, err, a.guest.Drain(ctx))
}
