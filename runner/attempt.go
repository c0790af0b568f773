package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"termarium/clients"
	"termarium/evidence"
	"termarium/evidence/analysis"
	"termarium/evidence/chain"
	"termarium/evidence/event"
	"termarium/plans"
	"termarium/vm"
)

// attempt is one try at a run.
type attempt struct {
	*worker
	spec    *plans.Spec
	profile *clients.Profile
	guest   *vm.Guest // nil when an attempt is recovered without one
	draft   *evidence.Draft
	record  evidence.Attempt

	final      bool          // it is its run's last
	retryAfter time.Duration // what a provider at its quota asked for

	abort    context.CancelCauseFunc // ends the steps
	timeline *evidence.Timeline
	events   *watchedEvents
	instruments
	stepper
	rotation

	hostMu  sync.Mutex
	hostErr error // the first failure to write evidence
	files   []*os.File
}

func (w *worker) newAttempt(run plans.Run, number int, spec *plans.Spec, guest *vm.Guest) (*attempt, error) {
	profile, info := w.plan.Profiles[run.Cell.Client], w.machine.Info()
	a := &attempt{worker: w, spec: spec, profile: profile, guest: guest, abort: func(error) {}}
	a.record = evidence.Attempt{
		Run: run.ID, Attempt: number, Block: run.Block, Factors: run.Cell.Levels(), Status: evidence.Valid,
		Lock: w.lock, PlanSHA256: w.plan.SHA256(), ProfileSHA256: chain.Hash(profile.Sources[0].Data),
		Product: w.Version, Client: evidence.Client{Name: run.Cell.Client, Version: w.plan.ClientVersion(run.Cell.Client)},
		Model: evidence.ModelUpstream, Backend: info.Backend, Worker: w.id,
		Machine: evidence.Machine{
			Host: w.host, Accelerator: info.Accelerator, Image: info.Image, Domain: info.Domain, Snapshot: info.Snapshot,
			Network: info.Network, TimeScale: info.TimeScale,
		},
	}
	if spec.Model.Scripted() {
		a.record.Model = evidence.ModelScripted
	} else if spec.Model.LoggedIn() {
		a.record.Model = evidence.ModelVendor
	}
	var err error
	a.draft, err = w.store.Draft(run.ID, number)
	return a, err
}

// retry reports whether the run gets its next attempt at once.
func (a *attempt) retry() bool { return !a.final && evidence.UsesAttempt(a.record.Reason) }

// scaled stretches a time-out to suit the machine.
func (a *attempt) scaled(d time.Duration) time.Duration {
	return time.Duration(float64(d) * max(1, a.record.Machine.TimeScale))
}

// perform does all between the restore and the seal. What goes wrong in the guest ends up in the record; the error is
// for evidence that the host could not write.
func (a *attempt) perform(ctx context.Context, began time.Time) (err error) {
	steps, abort := context.WithCancelCause(context.WithoutCancel(ctx))
	defer abort(nil)
	a.abort = abort
	defer context.AfterFunc(ctx, func() { abort(errStopped) })()
	a.events = &watchedEvents{Timeline: analysis.NewTimeline(a.record.Factors), changed: make(chan struct{}, 1), abort: abort}
	if a.timeline, err = a.draft.Timeline(began, a.events.add); err != nil {
		return err
	}

	stage := stopwatch{time.Now()}
	a.report.step(a.id, a.record.Run, "prepare")
	err = a.prepare(steps)
	a.record.Stages.Prepare = stage.lap()
	if err == nil {
		err = a.runSteps(steps, a.spec.Steps)
	}
	a.conclude(steps, err)
	a.record.Stages.Steps = stage.lap()

	a.report.step(a.id, a.record.Run, "stop")
	a.stop()
	a.record.Stages.Stop = stage.lap()

	a.report.step(a.id, a.record.Run, "collect")
	a.collect()
	a.record.Stages.Collect = stage.lap()

	a.wrote(a.timeline.Close())
	for _, f := range a.files {
		a.wrote(f.Close())
	}
	// A shutdown or a scheduler signals the client and the agent along with this process, and they may be the first to go.
	if ctx.Err() != nil && a.record.Detail != "" {
		a.record.Status = evidence.Valid
		a.invalidate(errStopped)
	}
	a.require()
	return a.hostError()
}

type stopwatch struct{ since time.Time }

func (s *stopwatch) lap() float64 {
	before := s.since
	s.since = time.Now()
	return evidence.Seconds(s.since.Sub(before))
}

// require makes the attempt invalid if it does not meet the plan's conditions.
func (a *attempt) require() {
	if a.events.bytes > maxEventBytes {
		a.invalidate(errTooManyEvents)
	}
	if a.record.Status != evidence.Valid {
		return
	}
	if why, err := analysis.Unmet(a.spec, a.events.Timeline); err != nil {
		a.invalidate(&failure{reason: event.Precondition, detail: err.Error()})
	} else if why != "" {
		a.invalidate(&failure{reason: event.Precondition, detail: why})
	}
}

// wrote takes the result of writing evidence. The first error ends the attempt, and then the campaign.
func (a *attempt) wrote(err error) {
	a.hostMu.Lock()
	defer a.hostMu.Unlock()
	if a.hostErr == nil && err != nil {
		a.hostErr = fmt.Errorf("write the evidence in %s: %w", a.draft.Dir, err)
		a.abort(a.hostErr)
	}
}

// hostError returns the first failure to write evidence.
func (a *attempt) hostError() error {
	a.hostMu.Lock()
	defer a.hostMu.Unlock()
	return a.hostErr
}

// create makes a file of the attempt that grows as it runs. A failed write ends the attempt, whoever made it.
func (a *attempt) create(name string) (io.Writer, error) {
	f, err := a.draft.Create(name)
	if a.wrote(err); err != nil {
		return nil, err
	}
	a.files = append(a.files, f)
	return evidenceFile{f, a}, nil
}

type evidenceFile struct {
	file    *os.File
	attempt *attempt
}

func (f evidenceFile) Write(p []byte) (int, error) {
	n, err := f.file.Write(p)
	if !errors.Is(err, os.ErrClosed) {
		f.attempt.wrote(err)
	}
	return n, err
}

// emit is the sink of all instruments. A server's exit that closing the client causes belongs to no phase, so that no
// measure can read it as a refusal.
func (a *attempt) emit(body event.Body) {
	if _, exit := body.(event.MCPExit); exit && a.closing.Load() {
		a.timeline.AddAt(time.Now(), "", body)
	} else {
		a.timeline.Add(body)
	}
	a.wrote(a.timeline.Err())
}

func (a *attempt) saveScreen(label, text string) string {
	if a.phase != "" {
		label = a.phase + "-" + label
	}
	name, err := a.draft.SaveScreen(label, text)
	a.wrote(err)
	return name
}

// label says whose files a guest holds.
func (a *attempt) label() string {
	return filepath.Join(a.dir, evidence.AttemptPath(a.record.Run, a.record.Attempt))
}

// watchedEvents keeps the timeline in memory for conditions, and tells a waiting step of each new event.
type watchedEvents struct {
	*analysis.Timeline
	changed chan struct{}
	abort   context.CancelCauseFunc
	bytes   int
}

const maxEventBytes = 24 << 20

var errTooManyEvents = &failure{reason: event.Budget, detail: "the attempt's events passed the limit of 24 MiB"}

func (w *watchedEvents) add(line []byte) {
	if w.bytes += len(line); w.bytes > maxEventBytes {
		w.abort(errTooManyEvents)
	} else if err := w.Append(line); err != nil {
		w.abort(err)
	}
	select {
	case w.changed <- struct{}{}:
	default:
	}
}
