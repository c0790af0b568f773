package steps

import (
	"cmp"
	"context"
	"errors"
	"time"

	"termarium/driver"
	"termarium/evidence/event"
	"termarium/runner/internal/verdict"
	"termarium/vm"
)

// probeTimeout bounds the wait for a guest that may be frozen.
const probeTimeout = 30 * time.Second

// timeout returns the failure of a wait on the client.
func timeout(waited time.Duration, detail string) *verdict.Failure {
	return &verdict.Failure{Reason: event.Timeout, Origin: event.OriginClient, Detail: detail, Waited: waited}
}

// symptom returns the failure that a step's error appears to be. What aborted the steps goes before the error.
func (s *Steps) symptom(ctx context.Context, err error) verdict.Failure {
	err = cmp.Or(context.Cause(ctx), err)
	failure := verdict.Failure{Reason: event.StepFailed, Origin: event.OriginOperator, Detail: err.Error()}
	if known, ok := errors.AsType[*verdict.Failure](err); ok {
		failure = *known
	} else if seen, ok := errors.AsType[*driver.Error](err); ok {
		failure = verdict.Failure{Reason: seen.Reason, Origin: seen.Origin, Detail: seen.Detail, Screen: seen.Screen, Waited: seen.Waited}
	} else if errors.Is(err, vm.ErrLost) {
		failure = verdict.Failure{Reason: event.MachineLost, Origin: event.OriginMachine, Detail: err.Error()}
	}
	if prompting, ok := errors.AsType[promptError](err); ok && (failure.Reason == event.PromptMangled || failure.Reason == event.NotSubmitted) {
		failure.Prompt = prompting.text
	}
	failure.Phase = s.Recorder.Phase()
	failure.Treated = s.treated
	return failure
}

// blame looks at the rig, and returns the cause of a failure.
func (s *Steps) blame(ctx context.Context, symptom verdict.Failure) verdict.Failure {
	if symptom.Reason == event.Interrupted {
		return symptom
	}
	seen := verdict.Circumstances{OpenedBefore: s.client.wasReady}
	// The model comes first, since it judges by a wait that ends now.
	if model := s.Stage.Model; model != nil && symptom.Reason != event.MachineLost {
		seen.ModelFault = model.Unrecovered()
		if symptom.Waited > 0 {
			seen.ModelFault = cmp.Or(seen.ModelFault, model.Owed(symptom.Waited))
		}
	}
	ranOut := s.Health.Now()
	probing, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.Scale.Of(probeTimeout))
	defer cancel()
	if _, _, err := s.Guest.Clock(probing); err != nil { // a guest that is frozen looks just like a client that hangs
		seen.GuestLost = err.Error()
	}
	seen.Host = s.Health.Check(probing)
	if symptom.Waited > 0 {
		seen.LostOfWait = s.Health.Lost(symptom.Waited + s.Health.Now().Sub(ranOut))
	}
	return verdict.Blame(symptom, seen)
}

// tolerate returns nil for a wait that the plan lets run out, unless the rig is the cause.
func (s *Steps) tolerate(ctx context.Context, late *verdict.Failure) error {
	if cause := s.blame(ctx, *late); cause.Origin != event.OriginClient {
		return &cause
	}
	return nil
}

// record puts a failure on the timeline. What the client sent before its own failure is part of the result, and comes first.
func (s *Steps) record(ctx context.Context, failure verdict.Failure) {
	if failure.Screen == "" && s.client.session != nil {
		failure.Screen = s.Recorder.SaveScreen(failure.Reason, s.client.session.Snapshot())
	}
	s.failures = append(s.failures, failure)
	if failure.IsResult() {
		draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.Scale.Of(probeTimeout))
		defer cancel()
		if err := s.Guest.Drain(draining); err != nil {
			s.failures = append(s.failures, s.blame(ctx, s.symptom(draining, err)))
		}
	}
	s.Recorder.Emit(event.Failure{Reason: failure.Reason, Origin: failure.Origin, Detail: failure.Detail, Screen: failure.Screen, Prompt: failure.Prompt})
}

// checkModel returns what the model's traffic shows to be wrong: a failure that no retry has made good, or a turn that
// the profile ended too soon.
func (s *Steps) checkModel() error {
	if detail := s.Stage.Model.Unrecovered(); detail != "" {
		return &verdict.Failure{Reason: event.ProviderError, Origin: event.OriginProvider, Detail: detail}
	}
	if s.Stage.Model.Overran() {
		return &verdict.Failure{
			Reason: event.InstrumentGap, Origin: event.OriginProfile,
			Detail: "the profile read a turn as over, and then the client went on with it; see screen.busy, screen.turn_end and screen.settle",
		}
	}
	return nil
}
