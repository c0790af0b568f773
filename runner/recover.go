package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"termarium/evidence"
	"termarium/evidence/event"
	"termarium/plans"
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
		if err := workers[cut.Worker].salvage(cut.Run, nil); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) recoverGuest(ctx context.Context) error {
	guest, err := w.machine.Recover(ctx)
	label := ""
	if err == nil {
		defer guest.Close()
		label, err = guest.Label(ctx)
	}
	if errors.Is(err, vm.ErrNoGuest) || errors.Is(err, vm.ErrLost) && ctx.Err() == nil {
		return nil
	} else if err != nil {
		return err
	}
	dir, run, ok := evidence.Locate(label)
	if !ok {
		return nil
	}
	owner := w
	if dir != w.dir {
		if owner, err = w.adoptCampaign(dir); owner == nil {
			return err
		}
		defer owner.store.Close()
	}
	if try, ok := owner.store.Runs[run].Unsealed(); ok && label == filepath.Join(dir, evidence.AttemptPath(run, try.Number)) {
		return owner.salvage(run, guest)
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

// salvage seals a run's unsealed attempt as interrupted, unless it was sealed just before the crash.
func (w *worker) salvage(id string, guest *vm.Guest) error {
	try, _ := w.store.Runs[id].Unsealed()
	a, err := w.reopen(id, try, guest)
	if err != nil {
		return err
	}
	defer a.draft.Close()
	record, seal, err := a.draft.Adopt()
	if err != nil {
		return err
	}
	took := time.Duration(0)
	if record != nil {
		took = record.Ended.Sub(record.Started)
	} else if seal, err = a.sealInterrupted(); err != nil {
		return err
	}
	_, err = w.journalSeal(cmp.Or(record, &a.record), seal, took)
	return err
}

// reopen returns an attempt that another process began, under the plan of that time.
func (w *worker) reopen(id string, try evidence.Try, guest *vm.Guest) (*attempt, error) {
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
	a, err := (&worker{campaign: &then, id: try.Worker, machine: w.machine}).newAttempt(runs[i], try.Number, spec, guest)
	if err != nil {
		return nil, err
	}
	if a.record.Started = try.Started; a.record.Backend != try.Backend {
		a.record.Backend, a.record.Machine = try.Backend, evidence.Machine{}
	}
	return a, nil
}

func (a *attempt) sealInterrupted() (string, error) {
	a.invalidate(&failure{reason: event.Interrupted, detail: "the runner stopped before it could seal the attempt"})
	if err := a.draft.Mend(); err != nil {
		return "", err
	}
	if a.guest == nil {
		a.record.Missing = append(a.record.Missing, "the guest's files: no guest held them when the campaign was resumed")
		return a.draft.Seal(&a.record)
	}
	stage := stopwatch{time.Now()}
	a.carriedIn = a.draft.Has(evidence.CastFile(1)) || a.draft.Has(evidence.HeadlessFile(1))
	a.recording = a.spec.Telemetry.On()
	a.stop()
	a.record.Stages.Stop = stage.lap()
	a.collect()
	a.record.Stages.Collect = stage.lap()
	if err := a.hostError(); err != nil {
		return "", err
	}
	return a.draft.Seal(&a.record)
}
