package runner

import (
	"context"
	"fmt"
	"time"

	"termarium/evidence"
	"termarium/evidence/event"
	"termarium/plans"
	"termarium/vm"
)

// worker makes attempts, one at a time, on a machine of its own.
type worker struct {
	*campaign
	id      int
	machine vm.Machine
	holds   bool // its guest may hold files that are not sealed
}

// openWorkers opens a machine for each job, and for each worker that a crash left with an attempt.
func (c *campaign) openWorkers(ctx context.Context, rerun bool) ([]*worker, error) {
	runs := len(c.runs)
	if !rerun {
		runs = len(c.wanted())
	}
	count := max(1, min(c.Jobs, runs))
	for _, cut := range unsealed(c.store.Campaign) {
		count = max(count, cut.Worker+1)
	}
	var workers []*worker
	for id := range count {
		machine, err := c.openMachine(ctx, id)
		if err != nil {
			return workers, err
		}
		workers = append(workers, &worker{campaign: c, id: id, machine: machine, holds: true})
	}
	return workers, nil
}

func (w *worker) close() error {
	if w.holds {
		return w.machine.Leave()
	}
	return w.machine.Close()
}

func (w *worker) work(ctx context.Context, s *schedule) error {
	for {
		t, err := s.next(ctx)
		if t == nil {
			return err
		}
		var last *attempt
		for last == nil || last.retry() && ctx.Err() == nil {
			if last, err = w.attempt(ctx, t.Run); err != nil {
				return err
			}
		}
		w.report.step(w.id, "", "")
		reason := last.record.Reason
		if last.retry() {
			reason = event.Interrupted
		}
		if err := s.done(t, reason, last.retryAfter); err != nil {
			return err
		}
	}
}

// restore tries again after a failure, since a restore is also what mends a lost machine. No attempt is spent on it.
func (w *worker) restore(ctx context.Context) (guest *vm.Guest, err error) {
	const tries = 3
	for range tries {
		if guest, err = w.machine.Restore(ctx); err == nil || ctx.Err() != nil {
			return guest, firstError(ctx.Err(), err)
		}
		w.report.notef("the restore failed: %v", err)
	}
	return nil, fmt.Errorf("the machine could not be restored in %d tries: %w\nOnce it is mended, the same command goes on", tries, err)
}

func firstError(errs ...error) error {
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

// attempt takes a run from a clean machine to sealed evidence. An error is the host's, and ends the campaign.
func (w *worker) attempt(ctx context.Context, run plans.Run) (*attempt, error) {
	spec, err := w.plan.SpecWith(run.Cell, w.secrets)
	if err != nil {
		return nil, err
	}
	began := time.Now()
	w.report.step(w.id, run.ID, "restore")
	guest, err := w.restore(ctx)
	if err != nil {
		return nil, err
	}
	defer guest.Close()
	restored := time.Since(began)
	number := len(w.store.Run(run.ID).Tries) + 1
	err = w.store.Append(evidence.Entry{
		Type: evidence.EntryStart, Time: began.UTC(), Run: run.ID, Attempt: number, Lock: w.lock, Worker: w.id, Backend: w.machine.Info().Backend,
	})
	if err != nil {
		return nil, err
	}
	a, err := w.newAttempt(run, number, spec, guest)
	if err != nil {
		return nil, err
	}
	defer a.draft.Close()
	a.record.Started, a.record.Stages.Restore = began.UTC(), evidence.Seconds(restored)
	w.holds = true
	if err := a.perform(ctx, began); err != nil {
		return nil, err
	}
	a.report.step(w.id, run.ID, "seal")
	seal, err := a.draft.Seal(&a.record)
	if err != nil {
		return nil, err
	}
	w.holds = false
	a.final, err = w.journalSeal(&a.record, seal, time.Since(began))
	return a, err
}

// journalSeal enters a sealed attempt in the journal, and reports whether it is its run's last.
func (c *campaign) journalSeal(record *evidence.Attempt, seal string, took time.Duration) (bool, error) {
	final := record.Status == evidence.Valid ||
		evidence.UsesAttempt(record.Reason) && c.store.Run(record.Run).Used+1 >= c.plan.Attempts.Value
	err := c.store.Append(evidence.Entry{
		Type: evidence.EntrySeal, Run: record.Run, Attempt: record.Attempt, Status: record.Status, Reason: record.Reason,
		Seal: seal, Final: final, Seconds: evidence.Seconds(took),
	})
	if err == nil {
		c.report.sealed(record, c.store.AttemptDir(record.Run, record.Attempt), c.plan.StoredProfile(record.Client.Name), c.store.Run(record.Run))
	}
	return final, err
}
