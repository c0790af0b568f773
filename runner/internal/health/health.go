// Package health watches the host during an attempt: stalls of the runner, time that the guest spends waiting for a
// processor, memory kills and free space. It measures; package verdict says what is too much.
package health

import (
	"cmp"
	"context"
	"runtime"
	"sort"
	"sync"
	"time"

	"termarium/evidence"
	"termarium/runner/internal/verdict"
	"termarium/vm"
)

// The machine's time scale stretches both.
const (
	interval = 200 * time.Millisecond // between two samples
	// slowAnswer is how long the agent may take to answer before the guest counts as frozen for that time.
	slowAnswer = 500 * time.Millisecond
)

// Guest is the part of a guest that is watched.
type Guest interface {
	Usage(ctx context.Context) (vm.Usage, error)
}

// Config says what to watch.
type Config struct {
	Guest    Guest
	Scale    verdict.Scale
	Evidence string        // the attempt's folder
	Fault    func(f error) // is told when the host can no longer give a valid attempt
	Sampled  func(Load)    // is told of each sample but the first; may be nil
}

// Load is what an attempt asks of the host just now, and how it fares.
type Load struct {
	Wanted float64 // processors that it used or waited for since the sample before
	Lost   float64 // the share of the last verdict.Window that other work took from it
}

// Monitor watches the host from Watch until Stop.
type Monitor struct {
	*Clock
	config    Config
	stop      context.CancelFunc
	running   sync.WaitGroup
	suspended time.Duration // before the watch began

	sampling sync.Mutex // one sample at a time; guards previous
	previous *sample

	mu        sync.Mutex
	host      verdict.Host
	record    evidence.Health
	losses    []loss
	ran       time.Duration // the guest's processor time
	leastFree *int64
}

// sample is the counters at one moment.
type sample struct {
	vm.Usage
	at        time.Time
	runnerRan time.Duration
	idle      time.Duration // of all the host's processors
}

// loss is the time that the guest had lost in all by some moment of the Clock.
type loss struct {
	at    time.Time
	total time.Duration
}

// Watch begins to watch the host.
func Watch(config Config) *Monitor {
	ctx, stop := context.WithCancel(context.Background())
	m := &Monitor{Clock: newClock(), config: config, suspended: suspendedTime(), stop: stop, host: verdict.Host{Scale: config.Scale}}
	m.record.Processors = runtime.GOMAXPROCS(0)
	m.running.Go(func() { every(ctx, beat, func() { m.Now() }) })
	m.running.Go(func() {
		every(ctx, m.config.Scale.Of(interval), func() {
			if fault := verdict.HostFault(m.Check(ctx)); fault != nil {
				config.Fault(fault)
			}
		})
	})
	return m
}

func every(ctx context.Context, pause time.Duration, do func()) {
	for ctx.Err() == nil {
		do()
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

// Check takes a sample, and returns the host's health so far.
func (m *Monitor) Check(ctx context.Context) verdict.Host {
	m.sampling.Lock()
	defer m.sampling.Unlock()
	m.sampleGuest(ctx)
	return m.sampleHost()
}

// Stop ends the watch with a last sample, and returns the host's health for the verdict and for the record.
func (m *Monitor) Stop() (verdict.Host, *evidence.Health) {
	m.Check(context.Background()) // before the heartbeat ends, since it may wait for the guest
	m.stop()
	m.running.Wait()
	m.record.LongestStall = evidence.Seconds(m.host.LongestStall)
	m.record.ProcessorTime = evidence.Seconds(m.ran)
	m.record.WorstWindow = evidence.Seconds(m.host.WorstWindow)
	m.record.MemoryKills = m.host.MemoryKills
	if m.leastFree != nil {
		m.record.FreeBytes = *m.leastFree
	}
	return m.host, new(m.record)
}

// Lost returns how much of the last stretch of time the guest could not use, as of the latest sample.
func (m *Monitor) Lost(stretch time.Duration) time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	return min(stretch, m.lostBy(m.Now())-m.lostBy(m.Now().Add(-stretch)))
}

func (m *Monitor) lostBy(at time.Time) time.Duration {
	if i := sort.Search(len(m.losses), func(i int) bool { return m.losses[i].at.After(at) }); i > 0 {
		return m.losses[i-1].total
	}
	return 0
}

func (m *Monitor) sampleGuest(ctx context.Context) {
	asked := m.Now()
	usage, err := m.config.Guest.Usage(ctx)
	if err != nil {
		return // the steps find out for themselves that the guest is lost
	}
	now := &sample{Usage: usage, at: time.Now(), runnerRan: runnerTime(), idle: idleTime()}
	before := cmp.Or(m.previous, now)
	m.previous = now
	lost := m.noteSample(before, now, m.Now().Sub(asked))
	if elapsed := now.at.Sub(before.at); elapsed > 0 && m.config.Sampled != nil {
		wanted := max(0, now.Ran-before.Ran) + now.Waited - before.Waited
		m.config.Sampled(Load{Wanted: float64(wanted) / float64(elapsed), Lost: float64(lost) / float64(m.config.Scale.Of(verdict.Window))})
	}
}

// noteSample takes a sample that took some time to get, and returns what the guest has lost of the last window.
func (m *Monitor) noteSample(before, now *sample, took time.Duration) time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.host.MemoryKills += now.MemoryKills - before.MemoryKills
	m.ran += max(0, now.Ran-before.Ran)
	lost := starved(*before, *now, m.record.Processors)
	// The round trip also counts this process's own stalls, and the Clock also counts the time that libvirt took.
	if silence := min(now.RoundTrip, took); silence > m.config.Scale.Of(slowAnswer) {
		m.host.LongestSilence = max(m.host.LongestSilence, silence)
		lost = max(lost, silence)
	}
	return m.noteLoss(lost, now.Timed)
}

func (m *Monitor) sampleHost() verdict.Host {
	stalled, longest := m.stalls()
	suspended := max(0, suspendedTime()-m.suspended)
	load := loadAverage()
	evidenceFree := freeBytes(m.config.Evidence)
	var guestFree *int64
	if m.previous != nil {
		guestFree = freeBytes(m.previous.Folder)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.record.Load = max(m.record.Load, load)
	m.host.GuestFreeBytes = least(m.host.GuestFreeBytes, guestFree)
	m.leastFree = least(m.leastFree, least(evidenceFree, guestFree))
	m.host.LongestStall = max(longest, suspended)
	m.record.Stalled = evidence.Seconds(stalled + suspended)
	return m.host
}

// least returns the smaller of two amounts, either of which may be unknown.
func least(a, b *int64) *int64 {
	if a == nil || b != nil && *b < *a {
		return b
	}
	return a
}

func (m *Monitor) noteLoss(lost time.Duration, timed bool) (ofWindow time.Duration) {
	now := m.Now()
	total := m.lostBy(now) + lost
	m.losses = append(m.losses, loss{now, total})
	ofWindow = total - m.lostBy(now.Add(-m.config.Scale.Of(verdict.Window)))
	m.host.WorstWindow = max(m.host.WorstWindow, ofWindow)
	if timed {
		m.record.Starved = new(evidence.Seconds(total))
	}
	return ofWindow
}

// starved returns by how much other work slowed the guest down between two samples.
func starved(before, now sample, processors int) time.Duration {
	elapsed := now.at.Sub(before.at)
	if !before.Timed || !now.Timed || elapsed <= 0 {
		return 0
	}
	ran := max(0, now.Ran-before.Ran)
	denied := now.Waited - before.Waited
	if now.Shared {
		// A subject that keeps every processor busy, or keeps the runner busy with its output, waits only for itself.
		// It can wait behind the runner even while a processor is idle. Any other wait beside an idle one is a quota's.
		runnerRan := now.runnerRan - before.runnerRan
		takenByOthers := time.Duration(processors)*elapsed - ran - runnerRan - min(runnerRan, now.idle-before.idle)
		denied = min(denied, takenByOthers)
	}
	wanted := max(1, float64(ran+denied)/float64(elapsed)) // processors
	return max(0, time.Duration(float64(denied)/wanted))
}
