package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"termarium/plans"
	"termarium/runner/internal/health"
	"termarium/vm"
)

// wait lets that much time pass for the guest. Time that other work took from it does not count.
func (s *Steps) wait(ctx context.Context, length time.Duration) error {
	const closeEnough = 50 * time.Millisecond
	began := s.Health.Now()
	for left := length; ; {
		if err := health.Time(s.Health.Now).Sleep(ctx, left); err != nil {
			return err
		}
		passed := s.Health.Now().Sub(began)
		left = length - passed + s.Health.Lost(passed)
		if left < closeEnough {
			return nil
		}
	}
}

// clientClock is what waits for the client run on. It stands still while the model's endpoint waits out a rate limit.
func (s *Steps) clientClock() health.Time {
	return func() time.Time { return s.Health.Now().Add(-s.Stage.Model.Waited()) }
}

var errTimeIsUp = errors.New("the time is up")

func (s *Steps) await(ctx context.Context, await *plans.Await) error {
	limit := s.Scale.Of(cmp.Or(await.Timeout, s.Stage.Spec.Timeouts.Turn))
	waiting, cancel := s.clientClock().WithTimeout(ctx, limit, errTimeIsUp)
	defer cancel()
	for {
		isLastLook := waiting.Err() != nil
		holds, err := s.Recorder.Holds(await.When)
		if holds || err != nil {
			return err
		}
		if isLastLook {
			break
		}
		select {
		case <-s.Recorder.Changed():
		case <-waiting.Done():
		case <-s.Guest.Lost():
			return vm.ErrLost
		}
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	late := timeout(limit, fmt.Sprintf("the condition on line %d did not hold within %s: %s", await.When.Pos.Line, limit, await.When.Value))
	if await.Optional {
		return s.tolerate(ctx, late)
	}
	return late
}
