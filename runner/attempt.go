package runner

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"termarium/clients/yamlfile"
	"termarium/evidence"
	"termarium/evidence/event"
	"termarium/plans"
	"termarium/runner/internal/carry"
	"termarium/runner/internal/collect"
	"termarium/runner/internal/diff"
	"termarium/runner/internal/health"
	"termarium/runner/internal/lay"
	"termarium/runner/internal/preflight"
	"termarium/runner/internal/recorder"
	"termarium/runner/internal/stage"
	"termarium/runner/internal/steps"
	"termarium/runner/internal/verdict"
)

// maxOutput caps one recording, or the output of one headless run, unless the plan's cap on collected bytes is lower.
const maxOutput = 128 << 20

// guest is all that an attempt needs of a guest.
type guest interface {
	stage.Guest
	steps.Guest
	collect.Guest
	diff.Guest
	lay.Guest
	health.Guest
	io.Closer
	SetLabel(ctx context.Context, label string) error
	Skew() time.Duration
}

// attempt is one try at a run. It gathers the facts; package verdict says what they mean.
type attempt struct {
	worker *worker
	spec   *plans.Spec
	draft  *evidence.Draft
	record evidence.Attempt
	facts  verdict.Facts

	recorder  *recorder.Recorder
	stage     *stage.Stage
	collector *collect.Collector
	baseline  *diff.Baseline // nil unless the plan has `diff` and the guest was prepared
}

// perform does all between the restore and the verdict: stage, steps and collect. What goes wrong in the guest ends up in
// the facts. An error leaves the attempt unsealed, and ends the campaign.
func (a *attempt) perform(campaign context.Context, g guest, began time.Time) error {
	ctx, abort := context.WithCancelCause(context.WithoutCancel(campaign))
	defer abort(nil)
	defer context.AfterFunc(campaign, func() { abort(verdict.Stopped()) })()

	watch := health.Watch(health.Config{Guest: g, Scale: a.scale(), Evidence: a.draft.Dir, Fault: abort, Sampled: a.sampled})
	a.assemble(g, recorder.Config{Draft: a.draft, Scale: a.scale(), Abort: abort, Writing: watch.Writing})
	a.recorder.Begin(began, a.spec.Cell)
	run := steps.New(steps.Config{
		Guest: g, Stage: a.stage, Recorder: a.recorder, Health: watch, Scale: a.scale(), MaxOutput: min(maxOutput, a.collector.MaxBytes),
		Progress: a.progress, AfterClientStep: a.collector.CopyRotating,
		Lay:  func(ctx context.Context, files yamlfile.Map[plans.File]) error { return a.layLate(ctx, g, files) },
		Diff: a.recordChanges,
	})
	a.stage.Events = run.Emit
	if a.worker.probe != nil {
		a.stage.Events = func(body event.Body) {
			run.Emit(body)
			if rejection := preflight.Rejection(body); rejection != nil {
				run.End(rejection)
			}
		}
	}
	a.stage.Fault = func(reason, detail string, retryAfter time.Duration) {
		run.End(&verdict.Failure{Reason: reason, Origin: a.originOfLimit(reason), Detail: detail, RetryAfter: retryAfter})
	}

	timer := stopwatch{time.Now()}
	a.progress("prepare")
	a.facts.Failures = run.Run(ctx, func(ctx context.Context) error {
		defer func() { a.record.Stages.Prepare = timer.lap() }()
		return a.prepare(ctx, g)
	})
	a.record.Stages.Steps = timer.lap()
	a.facts.MissedRule = run.MissedRule()

	a.progress("stop")
	closing, cancel := context.WithTimeout(context.Background(), a.scale().Of(collect.RequestTimeout))
	defer cancel()
	_ = run.CloseClient(closing) // whatever it left is ended next
	a.collector.StopWriters()
	a.recorder.Wrote(a.stage.Detach())
	a.facts.Host, a.record.Health = watch.Stop()
	a.record.Stages.Stop = timer.lap()

	a.progress("collect")
	err := a.collect()
	a.record.Stages.Collect = timer.lap()

	a.recorder.Report(&a.facts, a.spec)
	a.facts.Gaps = append(a.facts.Gaps, a.stage.Gaps()...)
	a.facts.Incomplete = append(a.facts.Incomplete, a.stage.Cuts()...)
	if lab := a.stage.Lab; lab != nil {
		a.facts.IdleGates = lab.IdleGates()
	}
	if model := a.stage.Model; model != nil {
		a.facts.NoStimulus = model.NoStimulus()
		a.facts.RigAnswered = model.RigAnswered()
		a.facts.ContextCut = model.ContextCut()
		a.facts.CodeMode = model.CodeMode()
	}
	a.facts.Stopped = campaign.Err() != nil
	return err
}

func (a *attempt) sampled(load health.Load) {
	if w := a.worker; w.governor != nil {
		w.governor.Sample(w.id, load)
	}
}

// originOfLimit says whose doing it is that the model stopped answering, at a quota or at a cap of the plan's.
func (a *attempt) originOfLimit(reason string) string {
	switch {
	case reason == event.Quota:
		return event.OriginProvider
	case reason == event.Budget && a.spec.Model.AtCap == "result":
		return event.OriginClient
	}
	return event.OriginOperator
}

// assemble makes the parts that every attempt has, even one that is only collected.
func (a *attempt) assemble(g guest, writing recorder.Config) {
	plan, client := a.worker.plan, a.spec.Cell.Client
	limit := int64(plan.Limits.Collect)
	a.recorder = recorder.New(writing)
	a.stage = stage.New(stage.Config{
		Guest: g, Spec: a.spec, Profile: plan.Profiles[client], Path: a.worker.programs.Path(client, a.spec.Serving),
		Canaries: a.record.Canaries, Pins: plan.LoggedPins, Spending: a.worker.spending, Phase: a.recorder.Phase,
		Create: func(name string) (io.Writer, error) { return a.recorder.Create(name, limit) },
	})
	a.collector = collect.New(collect.Config{
		Guest: g, Reconnect: a.reconnect, Spec: a.spec, Profile: plan.Profiles[client], Carried: a.carried(), MaxBytes: limit, Scale: a.scale(),
		Draft: a.draft, Recorder: a.recorder, Record: &a.record, Facts: &a.facts,
	})
}

// prepare readies a restored guest for the first step.
func (a *attempt) prepare(ctx context.Context, g guest) error {
	if err := g.SetLabel(ctx, a.worker.label(a.record.Run, a.record.Attempt).String()); err != nil {
		return err
	}
	start, err := collect.ReadClock(ctx, g)
	if err != nil {
		return err
	}
	a.record.Clock = &evidence.Clock{Skew: g.Skew().Seconds(), Start: start}
	if err := a.stage.Attach(ctx); err != nil {
		return err
	}
	if a.record.Carried, err = a.collector.Carried.Lay(ctx, g); err != nil {
		return err
	}
	files, err := a.recorder.Chosen(a.spec.Files)
	if err != nil {
		return err
	}
	if err := lay.Files(ctx, g, a.worker.plan, files); err != nil {
		return err
	}
	if err := a.stage.LayConfig(ctx); err != nil {
		return err
	}
	if len(a.spec.Diff) > 0 {
		if a.baseline, err = diff.Begin(ctx, g, absolute(a.spec.Diff), &a.worker.originals); err != nil {
			return err
		}
	}
	return a.collector.StartTelemetry(ctx)
}

// recordChanges records how the folders of the plan's `diff` differ from their baseline.
func (a *attempt) recordChanges(ctx context.Context) error {
	if a.baseline == nil {
		return nil
	}
	changes, err := a.baseline.Compare(ctx, diff.Limits{
		EventBytes: a.recorder.Room() / 2, // the rest is for the steps of `finally`
		TextBytes:  a.collector.MaxBytes,
		Carried:    a.collector.Carried.Covers,
	})
	if err != nil {
		return err
	}
	for _, change := range changes.Events {
		a.recorder.Emit(change)
	}
	for _, what := range changes.Missing {
		a.collector.Miss(what)
	}
	return a.recorder.Save(evidence.PatchFile, bytes.NewReader(changes.Patch))
}

// layLate lays those of a step's files that this cell gets.
func (a *attempt) layLate(ctx context.Context, g guest, files yamlfile.Map[plans.File]) error {
	chosen, err := a.recorder.Chosen(files)
	if err != nil {
		return err
	}
	return lay.Late(ctx, g, a.worker.plan, chosen)
}

// collect brings out the guest's files, and ends the writing of evidence.
func (a *attempt) collect() error {
	whole, held := a.collector.Collect()
	if whole {
		a.askVersion()
	}
	if err := a.recorder.Close(); err != nil || held == nil {
		return err
	}
	return fmt.Errorf("attempt %d of %s is not sealed, since %w\nThe same command tries again. To give those files up, "+
		"remove the guest with `termarium machine remove`, or stop an adopted domain", a.record.Attempt, a.record.Run, held)
}

// askVersion asks a client that the guest provides for its version. That is done last, since it may write files.
func (a *attempt) askVersion() {
	profile, client := a.stage.Profile, &a.record.Client
	if client.Version != "" || len(profile.VersionCommand) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), a.scale().Of(collect.RequestTimeout))
	defer cancel()
	version, printed, err := a.stage.AskVersion(ctx)
	if err != nil {
		a.record.Missing = append(a.record.Missing, fmt.Sprintf("the client's version, from `%s`: %v", strings.Join(profile.VersionCommand, " "), err))
		return
	}
	client.Reported = printed
	client.Version = version
	a.worker.report.warn(profile.Warning(client.Version))
}

// seal decides the attempt, and seals it. It returns the hash of the seal.
func (a *attempt) seal() (verdict.Verdict, string, error) {
	v := verdict.Decide(a.facts)
	a.record.Status = v.Status
	a.record.Reason = v.Reason
	a.record.Origin = v.Origin
	a.record.Detail = v.Detail
	a.record.Screen = v.Screen
	a.record.Caveats = v.Caveats
	usage, err := a.readUsage()
	if err != nil {
		return v, "", err
	}
	a.record.Usage = usage
	hash, err := a.draft.Seal(&a.record)
	return v, hash, err
}

// reconnect returns the attempt's guest on a new connection, or nil if it no longer answers.
func (a *attempt) reconnect() collect.Guest {
	ctx, cancel := context.WithTimeout(context.Background(), 2*collect.RequestTimeout)
	defer cancel()
	found, label, err := a.worker.findGuest(ctx)
	try := a.worker.store.Run(a.record.Run).Tries[a.record.Attempt-1]
	if err != nil || !label.isOf(try, a.record.Run, a.worker.dir) {
		return nil
	}
	a.stage.Guest = found
	return found
}

// carried returns the files that go from one repetition to the next. A rotated token belongs to the snapshot that holds
// the stale one, so later campaigns on that snapshot get it too.
func (a *attempt) carried() *carry.Files {
	w, machine := a.worker, a.record.Machine
	files := &carry.Files{Paths: absolute(w.plan.Carry), Owner: []string{w.dir}}
	if w.plan.Machine.Domain != "" && machine.Domain != "" {
		files.Owner = []string{w.Connect, machine.Domain, machine.Snapshot, machine.Image}
	}
	return files
}

// absolute returns a plan's paths as the guest has them.
func absolute(paths []plans.GuestPath) (names []string) {
	for _, p := range paths {
		names = append(names, lay.Path(string(p)))
	}
	return names
}

func (a *attempt) scale() verdict.Scale { return verdict.Scale(max(1, a.record.Machine.TimeScale)) }

func (a *attempt) progress(step string) { a.worker.report.step(a.worker.id, a.record.Run, step) }

type stopwatch struct{ since time.Time }

func (s *stopwatch) lap() float64 {
	before := s.since
	s.since = time.Now()
	return evidence.Seconds(s.since.Sub(before))
}
