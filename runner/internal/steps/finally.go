package steps

import (
	"context"
	"slices"

	"termarium/evidence/event"
	"termarium/plans"
	"termarium/runner/internal/verdict"
)

// finallyIsDue reports whether to look at the end state. That is done however the steps ended, unless the campaign was
// stopped or the guest is in trouble.
func (s *Steps) finallyIsDue(ctx context.Context) bool {
	broken := slices.ContainsFunc(s.failures, func(f verdict.Failure) bool {
		return f.Origin == event.OriginMachine || f.Origin == event.OriginHost
	})
	return s.Stage.Spec.HasFinally() && ctx.Err() == nil && !broken
}

func (s *Steps) runFinally(ctx context.Context) error {
	spec := s.Stage.Spec
	if err := s.endSubject(ctx); err != nil {
		return err
	}
	s.Recorder.Enter(plans.FinalPhase, event.Phase{})
	if len(spec.Diff) > 0 {
		if err := s.Diff(ctx); err != nil {
			return err
		}
	}
	if err := s.runAll(ctx, spec.Finally); err != nil {
		return err
	}
	return s.Guest.Drain(ctx)
}

// endSubject ends the client, and a command that the steps' failure cut off, so that neither changes the end state.
func (s *Steps) endSubject(ctx context.Context) error {
	if s.cutOff != nil {
		if _, err := s.kill(ctx, s.cutOff); err != nil {
			return err
		}
	}
	return s.CloseClient(ctx)
}
