// Package jobs decides for `--jobs auto` how many runs go at once, from the health of the attempts under way.
//
// Beyond one run for each processor, a run begins only while the others leave room, and at a pace that the processors can
// keep. That would let a hundred runs begin that wait first and work later, so there is also a limit. It grows by one with
// each attempt that ends unhindered, and shrinks as soon as one loses too much of its time.
package jobs

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"termarium/runner/internal/health"
)

// Shares of verdict.Window that an attempt loses to other work. Both lie well below the one that makes it invalid.
const (
	strained   = 0.6
	unhindered = 0.5
)

// Config says how far a Governor may go.
type Config struct {
	Processors int
	First      int           // the limit to begin with
	Most       int           // the highest limit
	Window     time.Duration // how long a loss of time shows in an attempt's health
	HasMemory  func() bool   // for one more run
	// Changed is told of each new limit. Its error ends the campaign.
	Changed func(limit int, reason string) error
}

// Governor admits workers, which are numbered from 0. Only those below the limit work, so the others never start a guest.
type Governor struct {
	config Config
	door   chan struct{} // holds a token while a worker is let in, so that it counts before the next is

	mu        sync.Mutex
	limit     int
	wanted    map[int]float64 // processors, by each worker that has a run
	pace      pace
	backedOff time.Time
	changed   chan struct{} // closed and replaced when a worker may have become admissible
	closed    bool
	err       error
}

// New returns a governor.
func New(config Config) *Governor {
	return &Governor{
		config: config, door: make(chan struct{}, 1), limit: config.First, wanted: map[int]float64{}, changed: make(chan struct{}),
		pace: pace{processors: config.Processors, costs: map[string]mean{}},
	}
}

// Admit waits until the worker may begin a run, and then calls take, which returns the run's client if there is one. Once
// there is none, or the context has ended, it calls nothing.
func (g *Governor) Admit(ctx context.Context, worker int, take func() (client string, ok bool)) error {
	for g.await(ctx, func() bool { return worker < g.limit }) {
		if g.enter(ctx, worker, take) {
			break
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.err
}

// enter reports false if the limit has fallen below the worker meanwhile.
func (g *Governor) enter(ctx context.Context, worker int, take func() (client string, ok bool)) bool {
	g.door <- struct{}{}
	defer func() { <-g.door }()
	allowed := false
	open := g.await(ctx, func() bool {
		allowed = worker < g.limit
		return !allowed || g.hasRoom()
	})
	if !open || !allowed {
		return !open
	}
	client, ok := take()
	if !ok {
		g.Close()
		return true
	}
	g.update(func() { g.begin(worker, client) })
	return true
}

func (g *Governor) begin(worker int, client string) {
	g.wanted[worker] = 1 // until its first sample
	g.pace.started(client)
}

// Again waits until a worker may make a further attempt at its run. It may do so even if it is now above the limit.
func (g *Governor) Again(ctx context.Context, worker int, client string) {
	g.Leave(worker)
	g.await(ctx, func() bool {
		if !g.hasRoom() {
			return false
		}
		g.begin(worker, client)
		return true
	})
}

// await calls try, with the state locked, after each change until it succeeds. It reports false if there is no more to wait for.
func (g *Governor) await(ctx context.Context, try func() bool) bool {
	for ctx.Err() == nil {
		g.mu.Lock()
		closed, changed := g.closed, g.changed
		ready := false
		if !closed {
			ready = try()
		}
		g.mu.Unlock()
		if closed || ready {
			return ready
		}
		select {
		case <-ctx.Done():
		case <-changed:
		}
	}
	return false
}

func (g *Governor) hasRoom() bool {
	var wanted float64
	for _, processors := range g.wanted {
		wanted += processors
	}
	switch running := len(g.wanted); {
	case running == 0:
		return true
	case running >= g.limit:
		return false
	case running < g.config.Processors:
		return g.config.HasMemory()
	}
	const leastRoom = 0.25 // processors
	return wanted <= float64(g.config.Processors)-leastRoom && !time.Now().Before(g.pace.next) && g.config.HasMemory()
}

func (g *Governor) update(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change()
	close(g.changed)
	g.changed = make(chan struct{})
}

// Sample takes the latest reading of a worker's attempt.
func (g *Governor) Sample(worker int, load health.Load) {
	g.update(func() {
		g.wanted[worker] = load.Wanted
		if load.Lost > strained {
			g.backOff(fmt.Sprintf("a run lost %.0f%% of the last %s to other work", 100*load.Lost, g.config.Window))
		}
	})
}

// Outcome is how an attempt fared.
type Outcome struct {
	Client        string
	ProcessorTime time.Duration
	WorstLost     float64 // the largest share of a window that it lost
	HostFault     bool
}

// Judge takes the outcome of an attempt.
func (g *Governor) Judge(o Outcome) {
	g.update(func() {
		g.pace.learn(o.Client, o.ProcessorTime)
		switch {
		case o.HostFault:
			g.retreat()
		case o.WorstLost < unhindered && g.settled() && len(g.wanted) >= g.limit && g.limit < g.config.Most:
			g.setLimit(g.limit+1, "a run ended unhindered while all jobs were in use")
		}
	})
}

// settled reports whether the loss that caused the last step back has left the attempts' windows.
func (g *Governor) settled() bool { return time.Since(g.backedOff) > g.config.Window }

func (g *Governor) backOff(reason string) {
	if !g.settled() {
		return
	}
	g.backedOff = time.Now()
	// With more runs under way than the limit allows, the last step back has yet to take effect.
	if running := len(g.wanted); running <= g.limit && g.limit > 1 {
		g.setLimit(max(1, running-max(1, running/4)), reason)
	}
}

// retreat halves the limit. Beyond one run for each processor it never grows back to where it was, since a plan with tight
// time-outs fails on a loss that looks harmless.
func (g *Governor) retreat() {
	if running := len(g.wanted); running <= g.limit && g.limit > 1 { // else the last step back has yet to take effect
		g.backedOff = time.Now()
		g.config.Most = min(g.config.Most, max(g.config.Processors, running-1))
		g.setLimit(max(1, running/2), "an attempt ended as host-fault")
	}
}

func (g *Governor) setLimit(limit int, reason string) {
	slog.Debug("changing the number of jobs", "from", g.limit, "to", limit, "reason", reason)
	g.limit = limit
	if err := g.config.Changed(limit, reason); err != nil {
		g.err = err
		g.closed = true
	}
}

// Leave says that a worker's run has ended.
func (g *Governor) Leave(worker int) { g.update(func() { delete(g.wanted, worker) }) }

// Close admits no one any more.
func (g *Governor) Close() { g.update(func() { g.closed = true }) }
