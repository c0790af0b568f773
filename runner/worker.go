package runner

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"syscall"
	"time"

	"termarium/evidence"
	"termarium/evidence/chain"
	"termarium/evidence/event"
	"termarium/plans"
	"termarium/runner/internal/canary"
	"termarium/runner/internal/diff"
	"termarium/runner/internal/jobs"
	"termarium/runner/internal/preflight"
	"termarium/runner/internal/stage"
	"termarium/runner/internal/verdict"
	"termarium/vm"
)

// worker makes attempts, one at a time, on a machine of its own.
type worker struct {
	*campaign
	id      int
	machine vm.Machine
	holds   bool // its guest may hold files that are not sealed

	originals diff.Originals
	probe     *preflight.Turn // the turn that its attempts take in place of the plan's steps; nil in a campaign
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
		machine, err := c.openMachine(ctx, c.sandboxed(), c.key, id)
		if err != nil {
			return workers, err
		}
		workers = append(workers, &worker{campaign: c, id: id, machine: machine, holds: true})
	}
	return workers, nil
}

func (w *worker) close() error {
	w.originals.Close()
	if w.holds {
		return w.machine.Leave()
	}
	return w.machine.Close()
}

func (w *worker) work(ctx context.Context, s *schedule) error {
	if w.governor != nil {
		defer w.governor.Close() // whatever ends one worker's work ends that of all
	}
	for {
		t, err := w.next(ctx, s)
		if t == nil {
			return err
		}
		reason, retryAfter, err := w.makeRun(ctx, t.Run)
		if err != nil {
			return err
		}
		w.report.step(w.id, "", "")
		if w.governor != nil {
			w.governor.Leave(w.id)
		}
		t.over = w.store.Run(t.ID).Done
		if err := s.done(t, reason, retryAfter); err != nil || reason == event.CostCap {
			return err
		}
	}
}

// next waits for the worker's next run, and returns nil if there is none.
func (w *worker) next(ctx context.Context, s *schedule) (t *ticket, err error) {
	slog.Debug("waiting for a run", "worker", w.id)
	if w.governor == nil {
		return s.next(ctx)
	}
	admitErr := w.governor.Admit(ctx, w.id, func() (string, bool) {
		if t, err = s.next(ctx); t == nil {
			return "", false
		}
		return t.Cell.Client, true
	})
	if admitErr != nil {
		return nil, admitErr
	}
	return t, err
}

// makeRun makes attempts until the run needs no more, or must wait. It returns why the last one was invalid, if it was.
func (w *worker) makeRun(ctx context.Context, run plans.Run) (reason string, retryAfter time.Duration, err error) {
	for ctx.Err() == nil {
		if w.spending.AtCap() != "" {
			return event.CostCap, 0, nil
		}
		v, err := w.restoreAndAttempt(ctx, run)
		if err != nil || w.store.Run(run.ID).Done || !evidence.UsesAttempt(v.Reason) {
			return v.Reason, v.RetryAfter, err
		}
		if w.governor != nil {
			w.governor.Again(ctx, w.id, run.Cell.Client)
		}
	}
	return event.Interrupted, 0, nil
}

func (w *worker) restoreAndAttempt(ctx context.Context, run plans.Run) (verdict.Verdict, error) {
	began := time.Now()
	w.report.step(w.id, run.ID, "restore")
	restored, err := w.restore(ctx)
	if err != nil {
		return verdict.Verdict{}, err
	}
	defer restored.Close()
	return w.attempt(ctx, run, stage.RealGuest{Guest: restored}, began)
}

// restore tries again after a failure, since a restore is also what mends a lost machine. No attempt is spent on it.
func (w *worker) restore(ctx context.Context) (guest *vm.Guest, err error) {
	const tries = 3
	for range tries {
		if guest, err = w.machine.Restore(ctx); err == nil || ctx.Err() != nil {
			return guest, cmp.Or(ctx.Err(), err)
		}
		w.report.notef("the restore failed: %v", err)
	}
	return nil, fmt.Errorf("the machine could not be restored in %d tries: %w\nOnce it is mended, the same command goes on", tries, err)
}

// attempt takes a run from a restored guest to sealed evidence. An error is the host's, and ends the campaign.
func (w *worker) attempt(ctx context.Context, run plans.Run, g guest, began time.Time) (verdict.Verdict, error) {
	restored := time.Since(began)
	canaries := canary.Draw(w.plan)
	spec, err := w.plan.SpecOfAttempt(run.Cell, w.secrets, canaries)
	if err != nil {
		return verdict.Verdict{}, err
	}
	if w.probe != nil {
		w.probe.Adapt(spec, w.plan.Profiles[run.Cell.Client])
	}
	number := len(w.store.Run(run.ID).Tries) + 1
	err = w.store.Append(evidence.Entry{
		Type: evidence.EntryStart, Time: began.UTC(), Run: run.ID, Attempt: number, Lock: w.lock,
		Worker: w.id, Backend: w.machine.Info().Backend, Machine: w.key,
	})
	if err != nil {
		return verdict.Verdict{}, err
	}
	a, err := w.newAttempt(run, number, spec, began)
	if err != nil {
		return verdict.Verdict{}, err
	}
	defer a.draft.Close()
	a.record.Canaries = canaries
	a.record.Stages.Restore = evidence.Seconds(restored)
	w.holds = true
	if err := a.perform(ctx, g, began); err != nil {
		return verdict.Verdict{}, err
	}
	g.Close() // its files stay until the next restore, and a sandbox ends while the attempt is sealed
	a.progress("seal")
	v, seal, err := a.seal()
	if err != nil {
		return v, err
	}
	w.holds = false
	slog.Debug("sealed", "run", run.ID, "attempt", number, "status", v.Status, "reason", v.Reason)
	if w.governor != nil {
		w.governor.Judge(jobs.Outcome{
			Client: run.Cell.Client, ProcessorTime: time.Duration(a.record.Health.ProcessorTime * float64(time.Second)),
			WorstLost: a.facts.Host.WorstShare(), HostFault: v.Reason == event.HostFault,
		})
	} else {
		w.warnOfLoad(&a.record)
	}
	if v.DiskFull { // the run keeps its turn, however many attempts it has had
		return v, cmp.Or(w.journalSeal(&a.record, seal, time.Since(began), false), fmt.Errorf("the guest's files: %w", syscall.ENOSPC))
	}
	return v, w.journalSeal(&a.record, seal, time.Since(began), w.isLast(&a.record))
}

func (w *worker) newAttempt(run plans.Run, number int, spec *plans.Spec, began time.Time) (a *attempt, err error) {
	client, info := run.Cell.Client, w.machine.Info()
	a = &attempt{worker: w, spec: spec}
	a.record = evidence.Attempt{
		Run: run.ID, Attempt: number, Block: run.Block, Factors: run.Cell.Levels(), Started: began.UTC(),
		Lock: w.lock, PlanSHA256: w.plan.SHA256(), ProfileSHA256: chain.Hash(w.plan.Profiles[client].Sources[0].Data),
		Product: w.Version, Model: evidence.ModelUpstream, Backend: info.Backend, Worker: w.id,
		Client: evidence.Client{
			Name: plans.ProfileName(client), Version: w.plan.ClientVersion(client),
			Node: w.programs.Node(client), Packages: w.programs.Packages(client, spec.Serving),
		},
		Machine: evidence.Machine{
			Host: w.host, Accelerator: info.Accelerator, Image: info.Image, Domain: info.Domain, Snapshot: info.Snapshot,
			Network: info.Network, TimeScale: info.TimeScale,
		},
	}
	if nests, probed := w.nests[client]; probed {
		a.record.Machine.NestedSandbox = &nests
	}
	if spec.Model.Scripted() {
		a.record.Model = evidence.ModelScripted
	} else if spec.Model.LoggedIn() {
		a.record.Model = evidence.ModelVendor
	}
	a.draft, err = w.store.Draft(run.ID, number)
	return a, err
}

// warnOfLoad tells of a busy host before it has cost many attempts.
func (c *campaign) warnOfLoad(record *evidence.Attempt) {
	const seconds, share = 1, 0.25
	if starved := record.Health.Starved; starved != nil && *starved > max(seconds, share*record.Stages.Steps) {
		c.report.warn(fmt.Sprintf("the runs wait for a processor: this host has %d, and --jobs is %d. "+
			"An attempt in which a wait runs out for that reason is invalid", record.Health.Processors, c.Jobs))
	}
}

// isLast reports whether a run gets no further attempt after this one.
func (c *campaign) isLast(record *evidence.Attempt) bool {
	run := c.store.Run(record.Run)
	if record.Reason == event.Quota {
		return record.Usage.Paid() && run.Restarts >= c.plan.Pauses.Restarts
	}
	return record.Status == evidence.Valid || evidence.UsesAttempt(record.Reason) && run.Used+1 >= c.plan.Attempts.Value
}

// journalSeal enters a sealed attempt in the journal.
func (c *campaign) journalSeal(record *evidence.Attempt, seal string, took time.Duration, last bool) error {
	entry := evidence.Entry{
		Type: evidence.EntrySeal, Run: record.Run, Attempt: record.Attempt, Status: record.Status, Reason: record.Reason,
		Seal: seal, Final: last, Seconds: evidence.Seconds(took),
	}
	if record.Usage != nil {
		entry.Paid = record.Usage.Paid()
		entry.Cost = record.Usage.Cost
	}
	err := c.store.Append(entry)
	if err == nil {
		c.report.sealed(record, c.store.AttemptDir(record.Run, record.Attempt), c.plan.StoredProfile(record.Client.Name), c.store.Run(record.Run))
	}
	return err
}
