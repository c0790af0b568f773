package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"termarium/evidence"
	"termarium/plans"
	"termarium/runner/internal/jobs"
	"termarium/runner/internal/model"
	"termarium/runner/internal/stage"
	"termarium/runner/internal/verdict"
)

// Options says how this process carries a campaign out. None of it is part of the plan.
type Options struct {
	Sandbox  bool   // use the sandbox, whatever the plan's machine
	Libvirt  bool   // use libvirt, even if the plan's machine is the sandbox
	Connect  string // libvirt's URI; empty for a private daemon
	Jobs     int    // runs at once; 1 if 0
	Shard    Shard
	Version  string // Termarium's
	Progress Progress

	AutoJobs        bool // as many runs at once as the host carries, in place of Jobs
	MixAccelerators bool // go on under emulation where earlier attempts had KVM, or the other way round
}

// MaxJobs is the most runs that may go at once.
const MaxJobs = 256

// Outcome is how a process left a campaign.
type Outcome struct {
	Tally          // of the runs that the process was to make
	Stop    string // why runs are pending
	Paused  []Pause
	LeftOut int    // runs that are still to be made, and that no pattern of RunOnly matched
	Head    string // the journal's last hash
}

// campaign is a campaign that this process holds.
type campaign struct {
	Options
	dir       string // absolute
	store     *evidence.Writer
	plan      *plans.Plan // as stored
	runs      []plans.Run // those that this process answers for
	unmatched []plans.Run // the shard's other runs, under RunOnly
	lock      string
	report    *reporter

	key      string // of its machines
	host     string
	secrets  map[string]string
	given    *plans.Plan // where the user keeps it; nil for a rerun
	programs *stage.Programs
	spending *model.Spending

	accelerator string          // that a guest must have; empty if any will do
	nests       map[string]bool // by client, whether it could start a sandbox of its own; nil until that is probed
	governor    *jobs.Governor  // nil unless AutoJobs is set
}

// Run carries out a plan in dir, or goes on with it. Cancelling ctx seals the attempts under way as interrupted.
func Run(ctx context.Context, plan *plans.Plan, dir string, opts Options) (*Outcome, error) {
	return RunOnly(ctx, plan, dir, nil, opts)
}

// RunOnly is Run for the runs whose ids match any of some globs. The others stay pending. With no glob it makes them all.
func RunOnly(ctx context.Context, plan *plans.Plan, dir string, patterns []string, opts Options) (*Outcome, error) {
	if err := checkPatterns(opts.Shard.runs(plan), patterns); err != nil {
		return nil, err
	}
	store, err := takeFor(plan, dir)
	if err != nil {
		return outOfRoom(nil, err)
	}
	defer store.Close()
	if was := store.Session; was.Type != "" && was.Shard != opts.Shard.String() {
		return nil, otherShard(dir, was.Shard, opts.Shard)
	}
	c, err := newCampaign(store, opts)
	if err != nil {
		return nil, err
	}
	c.given = plan
	c.choose(patterns)
	outcome, err := c.carryOut(ctx, nil)
	if err != nil && len(store.Runs) == 0 && len(store.Locks) == 1 {
		return nil, errors.Join(err, store.Discard()) // so that the plan can be mended without an amendment
	}
	return outcome, err
}

func newCampaign(store *evidence.Writer, opts Options) (*campaign, error) {
	opts.Jobs = max(opts.Jobs, 1)
	if opts.Progress == nil {
		opts.Progress = silence{}
	}
	c := &campaign{Options: opts, store: store, lock: store.Lock().Lock, programs: stage.NewPrograms()}
	c.report = &reporter{to: opts.Progress, jobs: opts.Jobs, warned: map[string]bool{}}
	dir, err := filepath.Abs(store.Dir)
	if err == nil {
		c.dir, err = filepath.EvalSymlinks(dir)
	}
	if err == nil {
		c.key = machineKey(store.Campaign, c.dir)
		c.plan, err = storedPlan(store.Campaign, len(store.Locks)-1)
	}
	return c, err
}

// wanted returns the runs that still need an attempt.
func (c *campaign) wanted() []plans.Run {
	return slices.DeleteFunc(slices.Clone(c.runs), func(run plans.Run) bool { return c.store.Runs[run.ID].Done })
}

// carryOut makes the attempts that c.runs need. The request, if any, is journalled once the machines are there.
func (c *campaign) carryOut(ctx context.Context, request *evidence.Entry) (*Outcome, error) {
	if request == nil && len(c.wanted()) == 0 && len(unsealed(c.store.Campaign)) == 0 {
		return c.outcome(), nil
	}
	host, err := os.Hostname()
	if err == nil {
		err = c.store.Append(evidence.Entry{
			Type: evidence.EntrySession, Host: host, PID: os.Getpid(), Jobs: c.Jobs, Shard: c.Shard.String(), Text: c.plan.Name,
		})
	}
	if err != nil {
		return outOfRoom(c.outcome(), err)
	}
	c.host = host
	err = c.work(ctx, request)
	if ctx.Err() != nil && err != nil && len(unsealed(c.store.Campaign)) == 0 {
		if !errors.Is(err, context.Canceled) {
			c.report.notef("while stopping: %v", err)
		}
		err = nil
	}
	outcome := c.outcome()
	if outcome.Pending > 0 && ctx.Err() != nil {
		outcome.Stop = "it was interrupted"
	} else if atCap := c.spending.AtCap(); outcome.Pending > 0 && atCap != "" {
		outcome.Stop = atCap + "; to go on, raise limits.cost and record that with `termarium amend`"
	} else if outcome.Pending > 0 {
		outcome.Stop = "only paused clients are left"
	}
	if err == nil {
		err = c.store.Append(evidence.Entry{Type: evidence.EntryEnd, Status: outcome.state(), Reason: outcome.whyPaused()})
		outcome.Head = c.store.Head.Hash
	}
	if outcome, err = outOfRoom(outcome, err); err != nil {
		c.notify(StateStopped, err.Error(), c.outcome().Tally)
		return nil, err
	}
	tally := outcome.Tally
	tally.add(evidence.Pending, outcome.LeftOut)
	c.notify(outcome.state(), outcome.whyPaused(), tally)
	return outcome, nil
}

// whyPaused is empty if the campaign has no runs left.
func (o *Outcome) whyPaused() string {
	if o.Stop == "" && o.LeftOut > 0 {
		return "--only left runs out"
	}
	return o.Stop
}

func (o *Outcome) state() string {
	if o.whyPaused() != "" {
		return StatePaused
	}
	return StateFinished
}

func (c *campaign) outcome() *Outcome {
	o := &Outcome{Head: c.store.Head.Hash, Paused: statusOf(c.store.Campaign, c.plan, c.runs).Paused, LeftOut: len(c.leftOut())}
	for _, planned := range c.runs {
		if run := c.store.Runs[planned.ID]; run.Done {
			o.add(run.Status(), 1)
		} else {
			o.add(evidence.Pending, 1)
		}
	}
	return o
}

// outOfRoom turns the error of a full disk into a pause.
func outOfRoom(outcome *Outcome, err error) (*Outcome, error) {
	if !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EDQUOT) {
		return outcome, err
	}
	if outcome == nil {
		outcome = &Outcome{}
	}
	outcome.Stop = fmt.Sprintf("the disk is full, so make room first (%v)", err)
	return outcome, nil
}

func (c *campaign) work(ctx context.Context, request *evidence.Entry) (err error) {
	if err := c.prepareHost(ctx); err != nil {
		return err
	}
	if err := c.waitForGap(ctx); err != nil {
		return err
	}
	if c.AutoJobs {
		c.Jobs = c.mostAutoJobs()
	}
	workers, err := c.openWorkers(ctx, request != nil)
	defer func() {
		for _, w := range workers {
			err = errors.Join(err, w.close())
		}
	}()
	if err != nil {
		return err
	}
	if err := c.recover(ctx, workers); err != nil {
		return err
	}
	if request != nil || len(c.wanted()) > 0 {
		if err := workers[0].probeNesting(ctx); err != nil {
			return err
		}
	}
	if request != nil {
		if err := c.store.Append(*request); err != nil {
			return err
		}
	}
	return c.makeRuns(ctx, workers[:min(c.Jobs, len(workers))])
}

func (c *campaign) makeRuns(ctx context.Context, workers []*worker) (err error) {
	if c.AutoJobs {
		if c.governor, err = c.newGovernor(len(workers), verdict.Scale(workers[0].machine.Info().TimeScale)); err != nil {
			return err
		}
	}
	c.countSpending()
	c.report.begin(c.store.Campaign, c.runs)
	s := newSchedule(c.wanted(), &c.plan.Settings, c.store.Paused)
	s.journal = c.journalSchedule
	s.overtaken = c.overtaken()
	s.waiting = func(until time.Time) {
		detail := "only paused clients are left; the next is tried again at " + until.Local().Format(time.DateTime)
		c.report.note(detail)
		c.notify("waiting", detail, c.report.counted())
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, w := range workers {
		group.Go(func() error { return w.work(ctx, s) })
	}
	return group.Wait()
}

func (c *campaign) journalSchedule(e evidence.Entry) error {
	if e.Type == evidence.EntryPause {
		c.report.notef("%s is put aside (%s) until %s", e.Client, e.Reason, e.Until.Local().Format(time.DateTime))
	}
	return c.store.Append(e)
}

// waitForGap holds the first attempt back until the plan's gap after another campaign has passed.
func (c *campaign) waitForGap(ctx context.Context) error {
	after := c.plan.After
	if after == nil || len(c.store.Runs) > 0 {
		return nil
	}
	dir := after.Campaign
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(filepath.Dir(c.dir), dir)
	}
	status, err := ReadStatus(dir)
	if err != nil {
		return fmt.Errorf("the plan is to run after another campaign: %w", err)
	}
	if status.State != StateFinished {
		return refuse("the plan is to run after the campaign in %s, which is %s; finish that first", dir, status.State)
	}
	start := status.Ended.Add(after.Gap)
	if time.Until(start) > 0 {
		c.report.notef("waiting until %s, which is %s after the end of %s", start.Local().Format(time.DateTime), after.Gap, dir)
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(time.Until(start)):
		return nil
	}
}
