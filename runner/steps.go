package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"termarium/driver"
	"termarium/evidence/event"
	"termarium/plans"
	"termarium/vm"
)

// stepper is where an attempt's steps have got to.
type stepper struct {
	phase                string
	wasReady             bool // an open step has succeeded
	treated              bool
	answers              []plans.Answers // of the steps so far
	session              *driver.Session // nil while no client is open
	process              *vm.Process
	opened, headlessRuns int
	recording            bool // system telemetry
	carriedIn            bool
	closing              atomic.Bool
	latest               atomic.Pointer[driver.Session] // for the instruments' goroutines
}

func (a *attempt) runSteps(ctx context.Context, steps []plans.Step) error {
	for i := range steps {
		step := &steps[i]
		a.report.step(a.id, a.record.Run, step.Name())
		a.wrote(a.timeline.Err())
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if err := a.runStep(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

func (a *attempt) runStep(ctx context.Context, step *plans.Step) error {
	switch {
	case step.Phase != nil:
		return a.enter(ctx, *step.Phase)
	case step.Treatment != nil:
		return a.treat(ctx)
	case step.Answers != nil:
		a.answers = append(a.answers, *step.Answers)
		return nil
	case step.Change != nil:
		if err := a.guest.Drain(ctx); err != nil {
			return err
		}
		return a.lab.Change(ctx, *step.Change)
	case step.Wait != nil:
		return a.watching(ctx, func(ctx context.Context) error { return sleep(ctx, *step.Wait) })
	case step.Run != nil:
		return a.watching(ctx, func(ctx context.Context) error { return a.shell(ctx, step) })
	case step.Await != nil:
		return a.watching(ctx, func(ctx context.Context) error { return a.await(ctx, step.Await) })
	case step.Repeat != nil:
		return a.repeat(ctx, step.Repeat)
	case step.If != nil:
		return a.choose(ctx, step.If)
	}
	return a.clientStep(ctx, step)
}

// enter begins a phase, once all that the guest sent during the last one has arrived.
func (a *attempt) enter(ctx context.Context, phase string) error {
	if err := a.guest.Drain(ctx); err != nil {
		return err
	}
	a.phase = phase
	a.timeline.Enter(phase, event.Phase{})
	return nil
}

// treat begins the treatment. A client that is already gone must fail before it, where that makes the attempt invalid.
func (a *attempt) treat(ctx context.Context) error {
	if err := a.guest.Drain(ctx); err != nil {
		return err
	}
	if a.session != nil && a.exited() {
		return a.session.Watch(ctx)
	}
	a.treated = true
	a.emit(event.Treatment{})
	return nil
}

// watching does some work while the driver goes on reading the screen, if a client is open.
func (a *attempt) watching(ctx context.Context, work func(context.Context) error) error {
	if a.session == nil {
		return work(ctx)
	}
	working, failed := context.WithCancelCause(ctx)
	defer failed(nil)
	watch, done := context.WithCancel(ctx)
	seen := make(chan error)
	go func() {
		err := a.session.Watch(watch)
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

func (a *attempt) await(ctx context.Context, await *plans.Await) error {
	limit := a.scaled(cmp.Or(await.Timeout, a.spec.Timeouts.Turn))
	expired := time.After(limit)
	for {
		if holds, err := a.events.Holds(await.When, a.phase); holds || err != nil {
			return err
		}
		select {
		case <-a.events.changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-a.guest.Lost():
			return a.probe()
		case <-expired:
			if await.Optional {
				return nil
			}
			return &failure{reason: event.Timeout, detail: fmt.Sprintf("the condition on line %d did not hold within %s: %s", await.When.Pos.Line, limit, await.When.Value)}
		}
	}
}

func (a *attempt) choose(ctx context.Context, choice *plans.If) error {
	if err := a.guest.Drain(ctx); err != nil {
		return err
	}
	holds, err := a.events.Holds(choice.When, a.phase)
	if err != nil {
		return err
	}
	if holds {
		return a.runSteps(ctx, choice.Then)
	}
	return a.runSteps(ctx, choice.Else)
}

func (a *attempt) repeat(ctx context.Context, loop *plans.Repeat) error {
	end := time.Now().Add(loop.For)
	for pass := 1; pass <= loop.Times || time.Now().Before(end); pass++ {
		next := time.Now().Add(loop.Every)
		a.emit(event.Loop{Pass: pass})
		err := a.runSteps(ctx, loop.Steps)
		if err != nil && loop.KeepGoing {
			err = a.shrugOff(ctx, err)
		}
		if loop.For > 0 && next.After(end) {
			next = end
		}
		if err == nil && pass != loop.Times && time.Until(next) > 0 {
			err = a.watching(ctx, func(ctx context.Context) error { return sleep(ctx, time.Until(next)) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// shrugOff records a failure of one pass and closes the client. It returns any failure that ends the attempt.
func (a *attempt) shrugOff(ctx context.Context, err error) error {
	f := a.classify(ctx, err)
	if ctx.Err() != nil || f.reason == event.MachineLost || f.reason == event.Quota || f.reason == event.StepFailed {
		return f
	}
	a.emit(f.event())
	return a.closeClient(ctx)
}
