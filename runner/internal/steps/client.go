package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"

	"termarium/driver"
	"termarium/evidence"
	"termarium/evidence/event"
	"termarium/plans"
	"termarium/runner/internal/recorder"
	"termarium/runner/internal/stage"
	"termarium/vm"
)

// client is the state of the subject.
type client struct {
	session      *driver.Session // nil while it is not open
	process      *stage.Process
	wasReady     bool // an open step has succeeded
	mayQuit      bool // since its last prompt it was sent keys or a command, which may have told it to
	opened       int
	headlessRuns int
}

// exited reports whether an open client has ended.
func (c *client) exited() bool {
	if c.session == nil {
		return false
	}
	select {
	case <-c.process.Done():
		return true
	default:
		return false
	}
}

// clientStep does a step that concerns the client.
func (s *Steps) clientStep(ctx context.Context, step *plans.Step) (err error) {
	session := s.client.session
	switch {
	case (step.Open != nil || step.Headless != nil) && session != nil:
		return fmt.Errorf("%s: the client is open already", step.Pos)
	case step.Open != nil:
		err = s.open(ctx, step.Open)
	case step.Headless != nil:
		err = s.endingTurn(s.headless(ctx, *step.Headless))
	case step.Close != nil:
		err = s.closeStep(ctx)
	case session == nil:
		return fmt.Errorf("%s: no client is open", step.Pos)
	case step.Ready != nil:
		err = s.endingTurn(session.Ready(ctx))
	case step.Prompt != nil:
		s.client.mayQuit = false
		err = s.endingTurn(s.prompt(ctx, step.Prompt))
	case step.Command != nil:
		s.client.mayQuit = true
		err = s.endingTurn(session.Command(ctx, *step.Command))
	case step.Keys != nil:
		s.client.mayQuit = true
		done := s.Stage.Model.Interrupting()
		err = session.Keys(ctx, *step.Keys)
		done()
	case step.Expect != nil:
		err = session.Expect(ctx, step.Expect.Match, s.Scale.Of(step.Expect.Timeout))
	}
	if err != nil {
		return err
	}
	if s.client.session != nil {
		s.Recorder.SaveScreen(step.Name(), s.client.session.Snapshot())
	}
	return s.AfterClientStep(ctx)
}

func (s *Steps) open(ctx context.Context, open *plans.Open) error {
	command, err := s.Stage.Client(open.Args...)
	if err != nil {
		return err
	}
	process, err := s.startClient(ctx, command)
	if err != nil {
		return err
	}
	s.client.opened++
	name := evidence.CastFile(s.client.opened)
	recording, err := s.Recorder.Create(name, math.MaxInt64) // the driver caps it, and ends it with a marker
	if err != nil {
		return err
	}
	s.Recorder.Emit(event.ClientOpen{PID: process.PID, Recording: name})
	s.client.process = process
	s.client.mayQuit = false
	s.client.session = driver.Start(process, s.driverConfig(command, recording))
	s.latest.Store(s.client.session)
	if err := s.client.session.Ready(ctx); err != nil {
		return err
	}
	s.client.wasReady = true
	return nil
}

func (s *Steps) driverConfig(command vm.Command, recording io.Writer) driver.Config {
	config := s.Stage.DriverConfig()
	config.Rows, config.Cols = command.Rows, command.Cols
	config.Events = s.Emit
	config.SaveScreen = s.Recorder.SaveScreen
	config.Recording = recording
	config.MaxRecording = s.MaxOutput
	config.ReadyTimeout = s.Scale.Of(s.Stage.Spec.Timeouts.Ready)
	config.TurnTimeout = s.Scale.Of(s.Stage.Spec.Timeouts.Turn)
	config.TimeScale = float64(s.Scale)
	config.Now = s.clientClock()
	config.Answer = func(kind string, captures map[string]string) []string {
		return plans.Meanings(s.answers, kind, captures["tool"])
	}
	return config
}

func (s *Steps) startClient(ctx context.Context, command vm.Command) (*stage.Process, error) {
	process, err := s.Stage.Start(ctx, command)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w\nThe profile's command is not in the guest, and a sandbox sees only the host's /usr. "+
			"Give the profile an `install`, or lay the program with the plan's `files`", err)
	}
	return process, err
}

func (s *Steps) closeStep(ctx context.Context) error {
	if err := s.catchUp(ctx); err != nil {
		return err
	}
	defer s.Recorder.During(recorder.Closing)() // from now, so that no exit after that look joins the phase
	return s.CloseClient(ctx)
}

// CloseClient closes the client, if one is open, and waits for the exits of its servers.
func (s *Steps) CloseClient(ctx context.Context) error {
	session := s.client.session
	if session == nil {
		return nil
	}
	drainErr := s.Guest.Drain(ctx)
	defer s.Recorder.During(recorder.Closing)()
	defer s.Stage.Model.Interrupting()()
	err := session.Close(ctx)
	if ctx.Err() == nil {
		s.client.session = nil
	}
	if s.client.session == nil && session.RecordingCut() {
		s.Recorder.Cut(evidence.CastFile(s.client.opened), s.MaxOutput)
	}
	return cmp.Or(drainErr, err, s.Guest.Drain(ctx))
}

// watching does some work while the driver goes on reading the screen, if a client is open.
func (s *Steps) watching(ctx context.Context, work func(context.Context) error) error {
	if s.client.session == nil {
		return work(ctx)
	}
	working, failed := context.WithCancelCause(ctx)
	defer failed(nil)
	watch, done := context.WithCancel(ctx)
	seen := make(chan error)
	go func() {
		err := s.client.session.Watch(watch)
		if err != nil {
			failed(err)
		}
		seen <- err
	}()
	err := work(working)
	done()
	if watchErr := <-seen; watchErr != nil && !errors.Is(watchErr, context.Canceled) {
		return watchErr
	}
	return err
}
