package jobs

import (
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"termarium/runner/internal/health"
)

// floor is eight workers on two processors, each of which takes a run whenever it is let in.
type floor struct {
	*Governor
	t       *testing.T
	limits  []int
	memory  atomic.Bool
	running [8]atomic.Bool
	ends    [8]chan struct{}
}

func newFloor(t *testing.T) *floor {
	f := &floor{t: t}
	f.memory.Store(true)
	f.Governor = New(Config{Processors: 2, First: 4, Most: 5, Window: 10 * time.Second, HasMemory: f.memory.Load, Changed: func(limit int, _ string) error {
		f.limits = append(f.limits, limit)
		return nil
	}})
	for id := range f.ends {
		f.ends[id] = make(chan struct{})
		go f.work(id)
		synctest.Wait()
	}
	return f
}

func (f *floor) work(id int) {
	for f.t.Context().Err() == nil {
		_ = f.Admit(f.t.Context(), id, func() (string, bool) {
			f.running[id].Store(true)
			return "a", true
		}) // this floor's journal never fails
		select {
		case <-f.ends[id]:
		case <-f.t.Context().Done():
		}
		f.running[id].Store(false)
		f.Leave(id)
	}
}

// at returns the workers that have a run, once all have come to rest.
func (f *floor) at() string {
	synctest.Wait()
	var ids string
	for id := range f.running {
		if f.running[id].Load() {
			ids += fmt.Sprint(id)
		}
	}
	return ids
}

func (f *floor) sampleAll(load health.Load) {
	time.Sleep(firstGuess)
	for _, id := range f.at() {
		f.Sample(int(id-'0'), load)
	}
}

func TestRunsBeginOnlyWhileThereIsRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFloor(t)
		assert.Equal(t, "01", f.at())
		f.sampleAll(health.Load{Wanted: 1})
		assert.Equal(t, "01", f.at(), "the processors are taken")
		f.memory.Store(false)
		f.sampleAll(health.Load{})
		assert.Equal(t, "01", f.at(), "the memory is taken")
		f.memory.Store(true)
		f.sampleAll(health.Load{})
		f.sampleAll(health.Load{})
		assert.Equal(t, "0123", f.at(), "idle runs may be about to work")
		f.Judge(Outcome{WorstLost: 0.55})
		assert.Empty(t, f.limits)
		for range 2 {
			f.Judge(Outcome{WorstLost: 0.1})
			f.sampleAll(health.Load{})
		}
		assert.Equal(t, "01234", f.at())
		assert.Equal(t, []int{5}, f.limits)
	})
}

func TestBackingOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFloor(t)
		f.sampleAll(health.Load{})
		f.sampleAll(health.Load{})
		f.sampleAll(health.Load{Lost: 0.7})
		f.Judge(Outcome{WorstLost: 0.1})
		assert.Equal(t, []int{3}, f.limits, "one loss is one step back, and no step forward follows at once")
		time.Sleep(11 * time.Second)
		f.sampleAll(health.Load{Lost: 0.7})
		assert.Equal(t, []int{3}, f.limits, "the step has yet to take effect")
		f.ends[3] <- struct{}{}
		assert.Equal(t, "012", f.at())
		time.Sleep(11 * time.Second)
		f.Judge(Outcome{HostFault: true})
		assert.Equal(t, []int{3, 1}, f.limits)
		f.ends[1] <- struct{}{}
		retried := make(chan struct{})
		go func() {
			f.Again(t.Context(), 2, "a")
			close(retried)
		}()
		synctest.Wait()
		select {
		case <-retried:
			t.Error("a further attempt began while the one job was in use")
		default:
		}
	})
}

func TestStartsAreSpacedByWhatARunCosts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := pace{processors: 2, costs: map[string]mean{}}
		p.next = time.Now()
		p.learn("heavy", 20*time.Second)
		p.learn("light", 2*time.Second)
		for client, cost := range map[string]float64{"heavy": 20, "light": 2, "new": 11} {
			time.Sleep(time.Until(p.next))
			p.started(client)
			assert.InDelta(t, cost/2/busyShare, time.Until(p.next).Seconds(), 0.001)
		}
	})
}

func TestAFailedJournalStopsAdmission(t *testing.T) {
	full := errors.New("the disk is full")
	g := New(Config{First: 2, Changed: func(int, string) error { return full }})
	g.Judge(Outcome{HostFault: true})
	assert.ErrorIs(t, g.Admit(t.Context(), 0, func() (string, bool) { panic("a run was taken") }), full)
}
