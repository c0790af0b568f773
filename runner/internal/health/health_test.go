package health

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/vm"
)

func TestTheClockLeavesStallsOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clock := newClock()
		began := clock.Now()
		time.Sleep(grace)
		assert.Equal(t, grace, clock.Now().Sub(began))

		time.Sleep(time.Minute) // with no heartbeat, as in a process that is stopped
		assert.Equal(t, 2*grace, clock.Now().Sub(began))
		sum, longest := clock.stalls()
		assert.Equal(t, []time.Duration{time.Minute - grace, time.Minute}, []time.Duration{sum, longest})
	})
}

func TestNoWaitRunsOutDuringAWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := Watch(Config{Guest: &busyGuest{began: time.Now()}, Fault: func(error) {}})
		late := errors.New("late")
		began := time.Now()
		waiting, cancel := Time(m.Now).WithTimeout(t.Context(), time.Second, late)
		defer cancel()
		m.Writing(func() { time.Sleep(time.Minute) })
		require.NoError(t, waiting.Err())
		<-waiting.Done()
		require.ErrorIs(t, context.Cause(waiting), late)
		assert.Equal(t, time.Minute+time.Second-grace, time.Since(began))
		host, record := m.Stop()
		assert.Equal(t, time.Minute, host.LongestStall.Round(time.Second))
		assert.InDelta(t, 60, record.Stalled, 0.2)
	})
}

func TestStarved(t *testing.T) {
	const s = time.Second
	for name, row := range map[string]struct {
		shared                       bool
		ran, waited, runnerRan, idle time.Duration // in one second on two processors
		want                         time.Duration
	}{
		"asleep":                          {true, 0, 0, 0, 0, 0},
		"one thread with a processor":     {true, s, 0, 0, 0, 0},
		"one thread with a quarter":       {true, s / 4, 3 * s / 4, 0, 0, 3 * s / 4},
		"the same by a quota":             {true, s / 4, 3 * s / 4, 0, 7 * s / 4, 3 * s / 4},
		"two threads with one processor":  {true, s, s, 0, 0, s / 2},
		"eight threads with both":         {true, 2 * s, 6 * s, 0, 0, 0},
		"eight threads with one":          {true, s, 7 * s, 0, 0, s / 2},
		"keeping the runner busy":         {true, s / 4, s / 2, s, 3 * s / 4, 0},
		"the same beside other work":      {true, s / 4, s / 2, s, 0, s / 2},
		"a domain with half of its share": {false, s, s, s, 0, s / 2},
	} {
		before := sample{Usage: vm.Usage{Timed: true}, at: time.Now()}
		now := sample{vm.Usage{Timed: true, Shared: row.shared, Ran: row.ran, Waited: row.waited}, before.at.Add(s), row.runnerRan, row.idle}
		assert.Equal(t, row.want, starved(before, now, 2), name)
	}
}

// busyGuest is one thread that waits for a processor, all the time, from 10 s to 14 s.
type busyGuest struct {
	began time.Time
	kills atomic.Int64
}

func (g *busyGuest) Usage(context.Context) (vm.Usage, error) {
	waited := min(max(0, time.Since(g.began)-10*time.Second), 4*time.Second)
	return vm.Usage{Timed: true, Waited: waited, MemoryKills: 7 + int(g.kills.Load())}, nil
}

func TestLossesAreKeptByTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guest, faults := &busyGuest{began: time.Now()}, make(chan error, 100)
		m := Watch(Config{Guest: guest, Evidence: t.TempDir(), Fault: func(err error) { faults <- err }})
		time.Sleep(20 * time.Second)
		assert.Zero(t, m.Lost(5*time.Second))
		assert.Equal(t, 2*time.Second, m.Lost(8*time.Second))
		assert.Equal(t, 4*time.Second, m.Lost(time.Hour))
		assert.Empty(t, faults)

		guest.kills.Add(1)
		require.ErrorContains(t, <-faults, "memory")
		host, record := m.Stop()
		assert.Equal(t, 4*time.Second, host.WorstWindow)
		assert.InDelta(t, 4, *record.Starved, 0.01)
		assert.Equal(t, 1, record.MemoryKills)
		assert.Positive(t, record.FreeBytes)
	})
}
