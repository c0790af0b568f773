package health

import (
	"context"
	"sync"
	"time"
)

const (
	beat  = 25 * time.Millisecond  // between two looks at the clock
	grace = 100 * time.Millisecond // a longer time without a look is a stall
)

// Clock tells the time in which the rig was looking. It stands still while this process is stopped, or blocked in a write.
type Clock struct {
	mu      sync.Mutex
	looked  time.Time
	writers int
	stalled time.Duration
	longest time.Duration
}

func newClock() *Clock { return &Clock{looked: time.Now()} }

// Now returns the time, less all stalls. Whoever calls it first after a stall notes that stall.
func (c *Clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.writers == 0 {
		c.look()
	}
	return c.looked.Add(min(time.Since(c.looked), grace) - c.stalled)
}

func (c *Clock) look() {
	now := time.Now()
	if gap := now.Sub(c.looked); gap > grace {
		c.stalled += gap - grace
		c.longest = max(c.longest, gap)
	}
	c.looked = now
}

// Writing runs a write, during which the instrument that makes it sees nothing.
func (c *Clock) Writing(write func()) {
	began := time.Now()
	c.mu.Lock()
	c.writers++
	c.mu.Unlock()
	write()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.writers--
	c.look()
	if took := c.looked.Sub(began); took > grace { // other writes may have ended meanwhile
		c.longest = max(c.longest, took)
	}
}

// stalls returns the sum of the stalls so far and the longest, counting one that has not ended.
func (c *Clock) stalls() (sum, longest time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if open := time.Since(c.looked); open > grace {
		return c.stalled + open - grace, max(c.longest, open)
	}
	return c.stalled, c.longest
}

// Time is any clock that may stand still.
type Time func() time.Time

// Sleep lets that much of this clock's time pass.
func (now Time) Sleep(ctx context.Context, d time.Duration) error {
	end := now().Add(d)
	for left := d; left > 0; left = end.Sub(now()) {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(left):
		}
	}
	return nil
}

// WithTimeout is context.WithTimeoutCause on this clock.
func (now Time) WithTimeout(ctx context.Context, d time.Duration, cause error) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		if now.Sleep(ctx, d) == nil {
			cancel(cause)
		}
	}()
	return ctx, func() { cancel(nil) }
}
