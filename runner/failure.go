package runner

import (
	"context"
	"errors"
	"slices"
	"time"

	"termarium/driver"
	"termarium/evidence"
	"termarium/evidence/event"
	"termarium/vm"
)

// failure is why steps ended early.
type failure struct {
	reason, detail string
	screen         string // in the attempt
	retryAfter     time.Duration
}

var errStopped = &failure{reason: event.Interrupted, detail: "the campaign was stopped"}

func (f *failure) Error() string { return f.reason + ": " + f.detail }

func (f *failure) event() event.Failure {
	return event.Failure{Reason: f.reason, Detail: f.detail, Screen: f.screen}
}

// isResult reports whether the failure is the client's own behaviour, which after the treatment is a result.
func (f *failure) isResult() bool {
	return slices.Contains([]string{event.Timeout, event.ClientExited, event.UnansweredDialog}, f.reason)
}

// classify says why a step failed. A fault of the rig goes before whatever the client seemed to do because of it.
func (a *attempt) classify(ctx context.Context, err error) *failure {
	if cause := context.Cause(ctx); cause != nil {
		err = cause
	}
	f := &failure{reason: event.StepFailed, detail: err.Error()}
	if known, ok := errors.AsType[*failure](err); ok {
		*f = *known
	} else if seen, ok := errors.AsType[*driver.Error](err); ok {
		f = &failure{reason: seen.Reason, detail: seen.Detail, screen: seen.Screen}
	}
	if f.reason == event.Interrupted {
		return f
	}
	// The profile has read this client as ready before, so the treatment may be why it no longer is.
	if f.reason == event.NotReady && a.treated && a.wasReady {
		f.reason = event.Timeout
	}
	if lost := firstError(lostIn(err), a.probe()); lost != nil {
		return &failure{reason: event.MachineLost, detail: lost.Error(), screen: f.screen}
	}
	if detail := a.unrecovered(); detail != "" && ctx.Err() == nil && f.reason != event.Quota {
		return &failure{reason: event.ProviderError, detail: detail, screen: f.screen}
	}
	return f
}

func lostIn(err error) error {
	if errors.Is(err, vm.ErrLost) {
		return err
	}
	return nil
}

// probe asks the guest for an answer: one that is frozen looks just like a client that hangs.
func (a *attempt) probe() error {
	ctx, cancel := a.fresh(tidyTimeout)
	defer cancel()
	_, _, err := a.guest.Clock(ctx)
	return err
}

// conclude ends the steps' part of the timeline, and decides what their error means.
func (a *attempt) conclude(ctx context.Context, err error) {
	if err == nil {
		err = firstError(a.guest.Drain(ctx), context.Cause(ctx))
	}
	if err != nil {
		f := a.classify(ctx, err)
		if f.screen == "" && a.session != nil {
			f.screen = a.saveScreen(f.reason, a.session.Snapshot())
		}
		if a.treated && f.isResult() {
			a.record.Detail, a.record.Screen = f.Error(), f.screen
			a.drainResult(ctx)
		} else {
			a.invalidate(f)
		}
		a.emit(f.event())
	}
	a.timeline.Enter("", event.StepsEnd{})
}

// drainResult brings in what the client sent before it failed, since that is part of the result.
func (a *attempt) drainResult(ctx context.Context) {
	if err := a.guest.Drain(ctx); err != nil {
		a.invalidate(a.classify(ctx, err))
	}
}

// invalidate records why the attempt is invalid, unless it already is.
func (a *attempt) invalidate(f *failure) {
	if a.record.Status == evidence.Valid {
		a.record.Status, a.record.Reason, a.record.Detail, a.retryAfter = evidence.Invalid, f.reason, f.detail, f.retryAfter
		if f.screen != "" {
			a.record.Screen = f.screen
		}
	}
}
