package evidence

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"termarium/evidence/event"
)

// Run is what the journal says of one run.
type Run struct {
	Tries    []Try // in order: Tries[0] is attempt 1
	Counted  int   // the attempt that counts, or 0 if none is valid
	Used     int   // attempts used up since the run was last asked for
	Restarts int   // attempts since then that a quota stopped with tokens already spent
	Done     bool  // no further attempt is wanted

	supersede bool
}

// Try is what the journal says of one attempt.
type Try struct {
	Number  int
	Status  string // empty until it is sealed
	Reason  string
	Seal    string
	Lock    int // the number of amendments made before it
	Worker  int
	Backend string
	Machine string // the key of its machine; empty in older journals, where that is the campaign's folder
	Started time.Time
	Seconds float64
	Cost    *float64 // nil unless its plan has prices
}

// Cost returns what all the run's sealed attempts have cost, or nil if none had prices.
func (r Run) Cost() (sum *float64) {
	for _, try := range r.Tries {
		if try.Cost != nil {
			sum = new(RoundCost(*cmp.Or(sum, new(0.0)) + *try.Cost))
		}
	}
	return sum
}

// Status returns Valid, Invalid or Pending.
func (r Run) Status() string {
	switch {
	case r.Counted > 0:
		return Valid
	case r.Done:
		return Invalid
	}
	return Pending
}

// Shown returns the attempt that counts, else the last one. It is the zero Try for a run that has none.
func (r Run) Shown() Try {
	switch {
	case r.Counted > 0:
		return r.Tries[r.Counted-1]
	case len(r.Tries) > 0:
		return r.Tries[len(r.Tries)-1]
	}
	return Try{}
}

// Unsealed returns the attempt that is under way, or that a crash cut short.
func (r Run) Unsealed() (Try, bool) {
	if n := len(r.Tries); n > 0 && r.Tries[n-1].Status == "" {
		return r.Tries[n-1], true
	}
	return Try{}, false
}

// UsesAttempt reports whether an attempt that ended for this reason counts against the plan's number of attempts.
func UsesAttempt(reason string) bool {
	return reason != event.Quota && reason != event.CostCap && reason != event.Interrupted
}

// admit refuses an entry that cannot follow the journal so far.
func (c *Campaign) admit(e *Entry) error {
	for name := range e.Files {
		if !filepath.IsLocal(name) {
			return fmt.Errorf("the file %q is outside the campaign", name)
		}
	}
	run := c.Runs[e.Run]
	open, unsealed := run.Unsealed()
	switch {
	case len(c.Locks) == 0 && e.Type != EntryLock && e.Type != EntryTorn:
		return fmt.Errorf("a %q entry comes before the plan's lock", e.Type)
	case e.Type == EntryLock && e.Version != formatVersion:
		return fmt.Errorf("the evidence has format version %d; this Termarium reads version %d", e.Version, formatVersion)
	case e.Type == EntryStart && (unsealed || e.Attempt != len(run.Tries)+1 || !filepath.IsLocal(e.Run) || strings.Contains(e.Run, "/")):
		return fmt.Errorf("attempt %d of %q cannot start here", e.Attempt, e.Run)
	case e.Type == EntrySeal && (!unsealed || open.Number != e.Attempt || e.Status != Valid && e.Status != Invalid):
		return fmt.Errorf("attempt %d of %q cannot be sealed here", e.Attempt, e.Run)
	}
	return nil
}

// apply updates the state with an entry that was admitted.
func (c *Campaign) apply(e *Entry) {
	switch e.Type {
	case EntryStart:
		run := c.Runs[e.Run]
		run.Tries = append(run.Tries, Try{Number: e.Attempt, Lock: len(c.Locks) - 1, Worker: e.Worker, Backend: e.Backend, Machine: e.Machine, Started: e.Time})
		c.Runs[e.Run] = run
		return
	case EntrySeal:
		c.Runs[e.Run] = c.Runs[e.Run].sealed(e)
		return
	case EntryLock:
		c.Locks = append(c.Locks, *e)
	case EntryRerun:
		for _, id := range e.Runs {
			run := c.Runs[id]
			run.Used = 0
			run.Restarts = 0
			run.Done = false
			run.supersede = e.Supersede
			c.Runs[id] = run
		}
	case EntryPause:
		c.Paused[e.Client] = *e
	case EntryUnpause:
		delete(c.Paused, e.Client)
	case EntrySession:
		c.Session = *e
	}
	c.Notes = append(c.Notes, *e)
}

func (r Run) sealed(e *Entry) Run {
	try := &r.Tries[e.Attempt-1]
	try.Status = e.Status
	try.Reason = e.Reason
	try.Seal = e.Seal
	try.Seconds = e.Seconds
	try.Cost = e.Cost
	if e.Status == Valid && (r.Counted == 0 || r.supersede) {
		r.Counted = e.Attempt
	}
	if UsesAttempt(e.Reason) {
		r.Used++
	}
	if e.Reason == event.Quota && e.Paid {
		r.Restarts++
	}
	r.Done = e.Final
	return r
}
