package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"termarium/evidence"
	"termarium/evidence/event"
	"termarium/plans"
	"termarium/runner/internal/recorder"
	"termarium/runner/internal/stage"
	"termarium/runner/internal/verdict"
	"termarium/vm"
)

// unsealed returns the attempts that have a start in the journal and no seal.
func unsealed(c *evidence.Campaign) []Unsealed {
	var cut []Unsealed
	for id, run := range c.Runs {
		if try, ok := run.Unsealed(); ok {
			cut = append(cut, Unsealed{id, try.Number, try.Worker, try.Started})
		}
	}
	slices.SortFunc(cut, func(a, b Unsealed) int { return cmp.Compare(a.Run, b.Run) })
	return cut
}

// recover seals the attempts that an earlier process left, with the files that their guests still hold. It collects,
// and never continues, a run. No machine is restored before it has returned.
func (c *campaign) recover(ctx context.Context, workers []*worker) error {
	for _, w := range workers {
		if err := w.recoverGuest(ctx); err != nil {
			return err
		}
		w.holds = false
	}
	for _, cut := range unsealed(c.store.Campaign) {
		if err := c.recoverElsewhere(ctx, cut); err != nil {
			return err
		}
		if err := workers[cut.Worker].salvage(cut.Run, nil); err != nil {
			return err
		}
	}
	return nil
}

// recoverElsewhere looks for an attempt's guest on a machine that this process would not use: the campaign has been
// moved since, or then had another back end.
func (c *campaign) recoverElsewhere(ctx context.Context, cut Unsealed) error {
	try, waits := c.store.Runs[cut.Run].Unsealed()
	key, sandbox := cmp.Or(try.Machine, c.dir), try.Backend == backendSandbox
	namedDomain := !sandbox && c.plan.Machine.Domain != ""
	if !waits || sandbox == c.sandboxed() && (key == c.key || namedDomain) {
		return nil
	}
	machine, err := c.openMachine(ctx, sandbox, key, cut.Worker)
	if err != nil {
		c.report.notef("warning: the guest of attempt %d of %s cannot be reached, and is left as it is: %v", cut.Attempt, cut.Run, err)
		return ctx.Err()
	}
	w := &worker{campaign: c, id: cut.Worker, machine: machine}
	err = w.recoverGuest(ctx)
	w.holds = err != nil
	return errors.Join(err, w.close())
}

// findGuest connects to the guest that the worker's machine was left with.
func (w *worker) findGuest(ctx context.Context) (stage.RealGuest, label, error) {
	found, err := w.machine.Recover(ctx)
	if err != nil {
		return stage.RealGuest{}, label{}, err
	}
	text, err := found.Label(ctx)
	return stage.RealGuest{Guest: found}, parseLabel(text), err
}

// recoverGuest gives the files of the worker's guest to each campaign that waits for them: this one, and the one in the
// folder that the label names, which may be the original of this copy or have shared a domain with it.
func (w *worker) recoverGuest(ctx context.Context) error {
	found, label, err := w.findGuest(ctx)
	if errors.Is(err, vm.ErrNoGuest) || errors.Is(err, vm.ErrLost) && ctx.Err() == nil {
		return nil
	} else if err != nil {
		return err
	}
	defer found.Close()
	dir, run, ok := evidence.Locate(label.attemptDir)
	if !ok {
		return nil
	}
	owners := []*worker{w}
	if dir != w.dir {
		other, err := w.adoptCampaign(dir)
		if err != nil {
			return err
		}
		if other != nil {
			defer other.store.Close()
			owners = append(owners, other)
		}
	}
	for _, owner := range owners {
		if try, ok := owner.store.Runs[run].Unsealed(); ok && label.isOf(try, run, owner.dir) {
			if err := owner.salvage(run, found); err != nil {
				return err
			}
		}
	}
	return nil
}

// adoptCampaign returns this worker as one of another campaign, which was killed while it had the same domain. It
// returns nil if that campaign is gone, or waits for nothing.
func (w *worker) adoptCampaign(dir string) (*worker, error) {
	if other, err := evidence.Open(dir); err != nil || len(unsealed(other)) == 0 {
		return nil, nil //nolint:nilerr // nothing there can take the files
	}
	store, err := evidence.Take(dir)
	if err != nil {
		return nil, fmt.Errorf("the guest holds unsealed files of the campaign in %s: %w", dir, err)
	}
	other, err := newCampaign(store, Options{Version: w.Version, Connect: w.Connect, Progress: w.Progress})
	if err != nil {
		return nil, errors.Join(err, store.Close())
	}
	other.host = w.host
	return &worker{campaign: other, id: w.id, machine: w.machine}, nil
}

// salvage seals a run's unsealed attempt as interrupted, if it has one, unless that was sealed just before the crash.
// The guest is nil if none holds the attempt's files.
func (w *worker) salvage(id string, g guest) error {
	try, ok := w.store.Runs[id].Unsealed()
	if !ok {
		return nil
	}
	a, err := w.reopen(id, try)
	if err != nil {
		return err
	}
	defer a.draft.Close()
	record, seal, err := a.draft.Adopt()
	if err != nil {
		return err
	}
	if record != nil {
		return w.journalSeal(record, seal, record.Ended.Sub(record.Started), w.isLast(record))
	}
	if err := a.collectInterrupted(g); err != nil {
		return err
	}
	if _, seal, err = a.seal(); err != nil {
		return err
	}
	return w.journalSeal(&a.record, seal, 0, false)
}

// reopen returns an attempt that another process began, under the plan of that time.
func (w *worker) reopen(id string, try evidence.Try) (*attempt, error) {
	then := *w.campaign
	var err error
	if then.plan, err = storedPlan(w.store.Campaign, try.Lock); err != nil {
		return nil, err
	}
	then.lock = w.store.Locks[try.Lock].Lock
	runs := then.plan.Runs()
	i := slices.IndexFunc(runs, func(run plans.Run) bool { return run.ID == id })
	if i < 0 {
		return nil, fmt.Errorf("%s is damaged: its journal names the run %q, which its plan lacks", w.dir, id)
	}
	spec, err := then.plan.Spec(runs[i].Cell)
	if err != nil {
		return nil, err
	}
	a, err := (&worker{campaign: &then, id: try.Worker, machine: w.machine}).newAttempt(runs[i], try.Number, spec, try.Started)
	if err != nil {
		return nil, err
	}
	if a.record.Backend != try.Backend {
		a.record.Backend = try.Backend
		a.record.Machine = evidence.Machine{}
	}
	return a, nil
}

func (a *attempt) collectInterrupted(g guest) error {
	a.facts.Failures = []verdict.Failure{{Reason: event.Interrupted, Origin: event.OriginOperator, Detail: "the runner stopped before it could seal the attempt"}}
	if err := a.draft.Mend(); err != nil {
		return err
	}
	if g == nil {
		a.record.Missing = append(a.record.Missing, "the guest's files: no guest held them when the campaign was resumed")
		return nil
	}
	a.assemble(g, recorder.Config{Draft: a.draft})
	a.collector.Carried.Laid = a.draft.Has(evidence.CastFile(1)) || a.draft.Has(evidence.HeadlessFile(1))
	a.collector.Telemetry = a.spec.Telemetry.On()
	timer := stopwatch{time.Now()}
	a.collector.StopWriters()
	a.record.Stages.Stop = timer.lap()
	err := a.collect()
	a.record.Stages.Collect = timer.lap()
	return err
}
