package driver

import (
	"context"
	"time"
)

// shortestSleep keeps a wait from spinning when the clock stands still just before its end.
const shortestSleep = time.Millisecond

func (s *Session) now() time.Time { return s.cfg.Now() }

func (s *Session) since(t time.Time) time.Duration { return s.now().Sub(t) }

func (s *Session) scaled(d time.Duration) time.Duration {
	return time.Duration(float64(d) * s.cfg.TimeScale)
}

// hasPassed reports whether a moment, if there is one, lies further back than a patience.
func (s *Session) hasPassed(moment time.Time, patience time.Duration) bool {
	return !moment.IsZero() && s.since(moment) >= s.scaled(patience)
}

// sleepFor returns how long a timer should run before the clock is asked whether a moment has come.
func (s *Session) sleepFor(moment time.Time) time.Duration {
	return max(moment.Sub(s.now()), shortestSleep)
}

// withPatience returns a context that is cancelled once a patience has passed on the session's clock.
func (s *Session) withPatience(ctx context.Context, patience time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	deadline := s.now().Add(s.scaled(patience))
	go func() {
		defer cancel()
		for ctx.Err() == nil && s.now().Before(deadline) {
			select {
			case <-time.After(s.sleepFor(deadline)):
			case <-ctx.Done():
			}
		}
	}()
	return ctx, cancel
}

// awaitClosed reports whether a channel is closed within a patience, and before ctx ends.
func (s *Session) awaitClosed(ctx context.Context, c <-chan struct{}, patience time.Duration) bool {
	ctx, cancel := s.withPatience(ctx, patience)
	defer cancel()
	select {
	case <-c:
	case <-ctx.Done():
	}
	return isClosed(c)
}
