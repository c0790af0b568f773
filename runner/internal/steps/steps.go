// Package steps takes a client through a plan's steps. It says what failed and whose doing that was, and leaves to
// package verdict what it means for the attempt.
package steps

import (
	"context"
	"sync/atomic"
	"time"

	"termarium/clients/yamlfile"
	"termarium/driver"
	"termarium/evidence/event"
	"termarium/plans"
	"termarium/runner/internal/health"
	"termarium/runner/internal/recorder"
	"termarium/runner/internal/stage"
	"termarium/runner/internal/verdict"
)

// Guest is the part of a guest that the steps use directly.
type Guest interface {
	Drain(ctx context.Context) error
	Clock(ctx context.Context) (offset, uncertainty time.Duration, err error)
	Lost() <-chan struct{}
}

// Config is what the steps work with.
type Config struct {
	Guest     Guest
	Stage     *stage.Stage
	Recorder  *recorder.Recorder
	Health    *health.Monitor
	Scale     verdict.Scale
	MaxOutput int64 // of one recording, or of one headless run

	Progress        func(step string)
	AfterClientStep func(ctx context.Context) error
	Lay             func(ctx context.Context, files yamlfile.Map[plans.File]) error
	Diff            func(ctx context.Context) error // records what changed in the folders of the plan's `diff`
}

// Steps is where an attempt's steps have got to.
type Steps struct {
	Config
	client     client
	answers    []plans.Answers // the plan's, and those of the steps so far
	treated    bool
	end        context.CancelCauseFunc
	failures   []verdict.Failure
	missed     missedRule
	cutOff     *stage.Process                 // a command or headless client that was running when the steps were cut short
	unfinished atomic.Bool                    // the last turn ended before the model's last word
	latest     atomic.Pointer[driver.Session] // for the instruments' goroutines
}

// New returns steps that have not begun.
func New(config Config) *Steps {
	return &Steps{Config: config, answers: []plans.Answers{config.Stage.Spec.Answers}}
}

// Run prepares the guest, does the steps, and ends their part of the timeline. It returns their failures, in order.
func (s *Steps) Run(ctx context.Context, prepare func(context.Context) error) []verdict.Failure {
	steps, end := context.WithCancelCause(ctx)
	defer end(nil)
	s.end = end
	if err := prepare(steps); err != nil {
		s.fail(steps, err)
	} else {
		s.fail(steps, s.runMain(steps))
		if s.finallyIsDue(ctx) {
			s.fail(ctx, s.runFinally(ctx))
		}
	}
	s.Recorder.Enter("", event.StepsEnd{})
	return s.failures
}

// End cuts the steps short, but not the plan's `finally`. An instrument may call it once Run has begun.
func (s *Steps) End(cause *verdict.Failure) { s.end(cause) }

// fail records the failure behind an error, unless that is nil.
func (s *Steps) fail(ctx context.Context, err error) {
	if err != nil {
		s.record(ctx, s.blame(ctx, s.symptom(ctx, err)))
	}
}

func (s *Steps) runMain(ctx context.Context) error {
	if err := s.runAll(ctx, s.Stage.Spec.Steps); err != nil {
		return err
	}
	return s.settle(ctx)
}

// settle brings in all that the guest has sent, and looks for a failure that no step has met.
func (s *Steps) settle(ctx context.Context) error {
	if err := s.catchUp(ctx); err != nil {
		return err
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	return s.checkModel()
}

func (s *Steps) runAll(ctx context.Context, steps []plans.Step) error {
	for i := range steps {
		s.Progress(steps[i].Name())
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if err := s.run(ctx, &steps[i]); err != nil {
			return err
		}
	}
	return nil
}

func (s *Steps) run(ctx context.Context, step *plans.Step) error {
	switch {
	case step.Phase != nil:
		return s.enter(ctx, *step.Phase)
	case step.Treatment != nil:
		return s.treat(ctx)
	case step.Answers != nil:
		s.answers = append(s.answers, *step.Answers)
		return nil
	case step.Change != nil:
		if err := s.Guest.Drain(ctx); err != nil {
			return err
		}
		return s.Stage.Lab.Change(ctx, *step.Change)
	case step.Call != nil:
		return s.watching(ctx, func(ctx context.Context) error { return s.call(ctx, step) })
	case step.Add != nil:
		return s.add(ctx, *step.Add)
	case step.Files != nil:
		return s.watching(ctx, func(ctx context.Context) error { return s.Lay(ctx, *step.Files) })
	case step.Wait != nil:
		return s.watching(ctx, func(ctx context.Context) error { return s.wait(ctx, *step.Wait) })
	case step.Run != nil:
		return s.watching(ctx, func(ctx context.Context) error { return s.shell(ctx, step) })
	case step.Await != nil:
		return s.watching(ctx, func(ctx context.Context) error { return s.await(ctx, step.Await) })
	case step.Repeat != nil:
		return s.repeat(ctx, step.Repeat)
	case step.If != nil:
		return s.choose(ctx, step.If)
	}
	return s.clientStep(ctx, step)
}

// catchUp brings in all that the guest has sent, and fails if the client has ended unbidden since a step last looked.
// Its servers end with it, and without the failure beside them their exits would read as a refusal.
func (s *Steps) catchUp(ctx context.Context) error {
	if err := s.Guest.Drain(ctx); err != nil {
		return err
	}
	if s.client.exited() && !s.client.mayQuit {
		return s.client.session.Watch(ctx)
	}
	return nil
}

// enter begins a phase, once all that the guest sent during the last one has arrived.
func (s *Steps) enter(ctx context.Context, phase string) error {
	if err := s.catchUp(ctx); err != nil {
		return err
	}
	s.Recorder.Enter(phase, event.Phase{})
	return nil
}

// treat begins the treatment. A client that is already gone must fail before it, where that makes the attempt invalid.
func (s *Steps) treat(ctx context.Context) error {
	if err := s.Guest.Drain(ctx); err != nil {
		return err
	}
	if s.client.exited() {
		return s.client.session.Watch(ctx)
	}
	s.treated = true
	s.Recorder.Emit(event.Treatment{})
	return nil
}
