package steps

import (
	"context"

	"termarium/evidence/event"
	"termarium/plans"
)

// finally closes the client and looks at the end state, however the steps ended.
func (s *Steps) finally(ctx context.Context) {
	if !s.Stage.Spec.HasFinally() || ctx.Err() != nil {
		return
	}
	if err := s.runFinally(ctx); err != nil {
		s.record(ctx, s.blame(ctx, s.symptom(ctx, err)))
	}
}

func (s *Steps) runFinally(ctx context.Context) error {
	if err := s.CloseClient(ctx); err != nil {
		return err
	}
	s.Recorder.Enter(plans.FinalPhase, event.Phase{})
	if len(s.Stage.Spec.Diff) > 0 {
		if err := s.Diff(ctx); err != nil {
			return err
		}
	}
	return s.runAll(ctx, s.Stage.Spec.Finally)
}
