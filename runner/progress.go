package runner

import (
	"fmt"
	"log/slog"
	"sync"
	"time"

	"termarium/evidence"
	"termarium/plans"
)

// Progress is told what a campaign does. Calls come one at a time.
type Progress interface {
	// Note reports a download, a pause, a warning and the like.
	Note(text string)
	// Step reports what a worker does now. The run is empty when it is idle.
	Step(worker int, run, step string)
	// Sealed reports an attempt. It is in dir, and profile is the campaign's copy of its client's.
	Sealed(attempt *evidence.Attempt, dir, profile string)
	// Count reports the tally and the time left, which is negative while it is unknown.
	Count(tally Tally, left time.Duration)
}

// reporter keeps the tally, and serialises the calls of a Progress.
type reporter struct {
	mu     sync.Mutex
	to     Progress
	jobs   int
	tally  Tally
	pace   *pace
	warned map[string]bool
}

func (r *reporter) call(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

// silence is the Progress of a caller that wants none.
type silence struct{}

func (silence) Note(string)                              {}
func (silence) Step(int, string, string)                 {}
func (silence) Sealed(*evidence.Attempt, string, string) {}
func (silence) Count(Tally, time.Duration)               {}

func (r *reporter) note(text string) { r.call(func() { r.to.Note(text) }) }

func (r *reporter) notef(format string, args ...any) { r.note(fmt.Sprintf(format, args...)) }

// warn notes a warning once, unless it is empty.
func (r *reporter) warn(text string) {
	r.call(func() {
		if text != "" && !r.warned[text] {
			r.warned[text] = true
			r.to.Note("warning: " + text)
		}
	})
}

func (r *reporter) setJobs(jobs int) { r.call(func() { r.jobs = jobs }) }

func (r *reporter) step(worker int, run, step string) {
	if run != "" {
		slog.Debug("step", "worker", worker, "run", run, "name", step)
	}
	r.call(func() { r.to.Step(worker, run, step) })
}

// begin counts the runs of this process. One that waits for a rerun counts as pending.
func (r *reporter) begin(c *evidence.Campaign, runs []plans.Run) {
	r.call(func() {
		r.pace = newPace()
		for _, planned := range runs {
			run, status := c.Runs[planned.ID], evidence.Pending
			if run.Done {
				status = run.Status()
			}
			r.tally.add(status, 1)
			r.pace.add(planned.Cell.Client, run)
		}
		r.count()
	})
}

func (r *reporter) sealed(attempt *evidence.Attempt, dir, profile string, run evidence.Run) {
	r.call(func() {
		if run.Done && r.pace != nil {
			r.tally.add(evidence.Pending, -1)
			r.tally.add(attempt.Status, 1)
			client := attempt.Factors["client"]
			r.pace.left[client]--
			r.pace.add(client, run)
			r.count()
		}
		r.to.Sealed(attempt, dir, profile)
	})
}

func (r *reporter) counted() Tally {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.tally
}

func (r *reporter) count() {
	left, known := r.pace.estimate(r.jobs, nil)
	if !known {
		left = -1
	}
	r.to.Count(r.tally, left)
}
