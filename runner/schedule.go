package runner

import (
	"context"
	"slices"
	"sync"
	"time"

	"termarium/clients/yamlfile"
	"termarium/evidence"
	"termarium/evidence/event"
	"termarium/plans"
)

// schedule hands out runs in the planned order, except that a client that is paused, or at its limit, is passed over.
type schedule struct {
	runs    []plans.Run
	pauses  plans.Pauses
	limits  yamlfile.Map[int] // on the runs that go at once, by level or by profile
	journal func(evidence.Entry) error
	waiting func(until time.Time) // told when only paused clients are left

	overtaken map[string]plans.Run // by a run's id, an earlier one that --only leaves out

	mu       sync.Mutex
	lanes    []*lane
	changed  chan struct{} // closed and replaced when a run comes back
	progress time.Time     // when a run last ended
	told     bool          // waiting was called since then
}

// lane is one client's share of the runs.
type lane struct {
	client  string
	queue   []int // indexes of runs, ascending
	running int

	until  time.Time // zero unless it is paused
	reason string    // of the pause

	failure    string // how its latest runs failed
	streak     int    // how many in a row
	lastChance bool   // it was tried again early, since nothing else was left
}

// newSchedule queues runs. Of the pauses that an earlier process left, those for a quota still hold.
func newSchedule(runs []plans.Run, settings *plans.Settings, paused map[string]evidence.Entry) *schedule {
	s := &schedule{runs: runs, pauses: settings.Pauses, limits: settings.Limits.Parallel, changed: make(chan struct{}), progress: time.Now()}
	lanes := map[string]*lane{}
	for i, run := range runs {
		client := run.Cell.Client
		if lanes[client] == nil {
			l := &lane{client: client}
			if pause, ok := paused[client]; ok {
				if l.until, l.reason = pause.Until, pause.Reason; pause.Reason != event.Quota {
					l.until = s.progress
				}
			}
			lanes[client], s.lanes = l, append(s.lanes, l)
		}
		lanes[client].queue = append(lanes[client].queue, i)
	}
	return s
}

// ticket is a run that a worker holds.
type ticket struct {
	plans.Run
	index int
	lane  *lane
	over  bool // the run gets no further attempt
}

// next returns the next run, waiting if need be. It returns nil when there is none that can be run.
func (s *schedule) next(ctx context.Context) (*ticket, error) {
	for ctx.Err() == nil {
		s.mu.Lock()
		t, err := s.pick()
		wake, more := s.wake()
		changed := s.changed
		idle := t == nil && more && !s.told && !s.busy()
		s.told = s.told || idle
		s.mu.Unlock()
		if t != nil || err != nil || !more {
			return t, err
		}
		if idle {
			s.waiting(wake)
		}
		var expired <-chan time.Time
		if !wake.IsZero() {
			expired = time.After(time.Until(wake))
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-expired:
		}
	}
	return nil, nil
}

func (s *schedule) pick() (*ticket, error) {
	if err := s.liftPauses(); err != nil {
		return nil, err
	}
	var planned, free *lane
	for _, l := range s.lanes {
		if len(l.queue) == 0 {
			continue
		}
		if planned == nil || l.queue[0] < planned.queue[0] {
			planned = l
		}
		if l.until.IsZero() && s.hasRoom(l) && (free == nil || l.queue[0] < free.queue[0]) {
			free = l
		}
	}
	if free == nil {
		return nil, nil
	}
	t := &ticket{Run: s.runs[free.queue[0]], index: free.queue[0], lane: free}
	if departure, departs := s.departure(t, planned); departs {
		if err := s.journal(departure); err != nil {
			return nil, err
		}
	}
	free.queue = free.queue[1:]
	free.running++
	return t, nil
}

// departure returns the journal's entry for a run that goes ahead of its turn. The lane is the one whose turn it is.
func (s *schedule) departure(t *ticket, turn *lane) (evidence.Entry, bool) {
	var reason string
	planned, overtakes := s.overtaken[t.ID]
	switch {
	case overtakes:
		reason = onlyReason
	case t.lane == turn:
		return evidence.Entry{}, false
	case turn.until.IsZero():
		planned, reason = s.runs[turn.queue[0]], "parallel-limit"
	default:
		planned, reason = s.runs[turn.queue[0]], "paused"
	}
	return evidence.Entry{Type: evidence.EntryDeparture, Run: t.ID, Planned: planned.ID, Client: planned.Cell.Client, Reason: reason}, true
}

// hasRoom reports whether the limits let a lane begin another run. All versions of a client share the limit on its name.
func (s *schedule) hasRoom(l *lane) bool {
	for _, limit := range s.limits {
		covers := func(l *lane) bool { return l.client == limit.Key || plans.ProfileName(l.client) == limit.Key }
		running := 0
		for _, other := range s.lanes {
			if covers(other) {
				running += other.running
			}
		}
		if covers(l) && running >= limit.Value {
			return false
		}
	}
	return true
}

func (s *schedule) busy() bool {
	return slices.ContainsFunc(s.lanes, func(l *lane) bool { return l.running > 0 })
}

// liftPauses ends the pauses that are over. When nothing else can run, a failing client gets one more run at once.
func (s *schedule) liftPauses() error {
	now := time.Now()
	stalled := !s.busy() && !slices.ContainsFunc(s.lanes, func(l *lane) bool { return len(l.queue) > 0 && !l.until.After(now) })
	for _, l := range s.lanes {
		early := stalled && l.reason != event.Quota && !l.lastChance
		if l.until.IsZero() || len(l.queue) == 0 || l.until.After(now) && !early {
			continue
		}
		if err := s.journal(evidence.Entry{Type: evidence.EntryUnpause, Client: l.client}); err != nil {
			return err
		}
		l.until, l.lastChance = time.Time{}, early
	}
	return nil
}

// wake returns when the next pause ends, if one does, and whether there is anything to wait for.
func (s *schedule) wake() (at time.Time, more bool) {
	more = s.busy()
	for _, l := range s.lanes {
		if len(l.queue) == 0 || l.until.IsZero() {
			continue
		}
		if at.IsZero() || l.until.Before(at) {
			at = l.until
		}
		more = more || l.reason == event.Quota && l.until.Sub(s.progress) <= s.pauses.Longest
	}
	return at, more
}

// done takes a run back. Its last attempt was invalid for this reason, or valid if there is none.
func (s *schedule) done(t *ticket, reason string, retryAfter time.Duration) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.changed)
	s.changed = make(chan struct{})
	l := t.lane
	l.running--
	if !evidence.UsesAttempt(reason) {
		if !t.over {
			at, _ := slices.BinarySearch(l.queue, t.index)
			l.queue = slices.Insert(l.queue, at, t.index)
		}
		if reason != event.Quota {
			return nil
		}
		if retryAfter <= 0 {
			retryAfter = s.pauses.Quota
		}
		return s.pause(l, reason, retryAfter)
	}
	s.progress, s.told = time.Now(), false
	if reason != l.failure {
		l.failure, l.streak, l.lastChance = reason, 0, false
	}
	l.streak++
	if beyond := l.streak - s.pauses.Failures; reason != "" && s.pauses.Failures > 0 && beyond >= 0 && len(l.queue) > 0 {
		const longestDoubling = 8
		return s.pause(l, reason, s.pauses.Retry<<min(beyond, longestDoubling))
	}
	return nil
}

func (s *schedule) pause(l *lane, reason string, length time.Duration) error {
	until := time.Now().Add(length)
	if until.Before(l.until) {
		return nil
	}
	l.until, l.reason = until, reason
	return s.journal(evidence.Entry{Type: evidence.EntryPause, Client: l.client, Reason: reason, Until: until.UTC()})
}
