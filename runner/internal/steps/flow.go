package steps

import (
	"context"

	"termarium/evidence/event"
	"termarium/plans"
	"termarium/runner/internal/health"
)

func (s *Steps) choose(ctx context.Context, choice *plans.If) error {
	if err := s.catchUp(ctx); err != nil {
		return err
	}
	holds, err := s.Recorder.Holds(choice.When)
	if err != nil {
		return err
	}
	if holds {
		return s.runAll(ctx, choice.Then)
	}
	return s.runAll(ctx, choice.Else)
}

func (s *Steps) repeat(ctx context.Context, loop *plans.Repeat) error {
	now := health.Time(s.Health.Now)
	end := now().Add(loop.For)
	for pass := 1; pass <= loop.Times || now().Before(end); pass++ {
		next := now().Add(loop.Every)
		if loop.For > 0 && next.After(end) {
			next = end
		}
		s.Recorder.Emit(event.Loop{Pass: pass})
		err := s.runPass(ctx, loop)
		if err == nil && pass != loop.Times && now().Before(next) {
			err = s.watching(ctx, func(ctx context.Context) error { return now.Sleep(ctx, next.Sub(now())) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// runPass does one pass of a loop. In one that keeps going, a failure of the client's own ends only the pass.
func (s *Steps) runPass(ctx context.Context, loop *plans.Repeat) error {
	err := s.runAll(ctx, loop.Steps)
	if err == nil || !loop.KeepGoing || ctx.Err() != nil {
		return err
	}
	symptom := s.symptom(ctx, err)
	symptom.KeepGoing = true
	failure := s.blame(ctx, symptom)
	if !failure.IsResult() {
		return &failure
	}
	s.record(ctx, failure)
	return s.CloseClient(ctx)
}
