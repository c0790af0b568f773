package runner

import (
	"context"

	"termarium/evidence"
)

// Resume goes on with the campaign in dir, by the plan that is stored there, for the runs whose ids match any of some globs
// or, with none, for all. It keeps the campaign's shard, and its kind of machine unless the options name one.
func Resume(ctx context.Context, dir string, patterns []string, opts Options) (*Outcome, error) {
	store, err := evidence.Take(dir)
	if err != nil {
		return outOfRoom(nil, err)
	}
	defer store.Close()
	c, err := reopenCampaign(store, opts)
	if err != nil {
		return nil, err
	}
	if err := checkPatterns(c.Shard.runs(c.plan), patterns); err != nil {
		return nil, err
	}
	c.choose(patterns)
	return c.carryOut(ctx, nil)
}

func reopenCampaign(store *evidence.Writer, opts Options) (*campaign, error) {
	shard, err := shardOf(store.Campaign)
	if err != nil {
		return nil, err
	}
	if opts.Shard != (Shard{}) && opts.Shard != shard {
		return nil, otherShard(store.Dir, shard.String(), opts.Shard)
	}
	opts.Shard = shard
	c, err := newCampaign(store, opts)
	if err != nil {
		return nil, err
	}
	return c, c.keepBackend()
}

func otherShard(dir, was string, asked Shard) error {
	return refuse("the campaign in %s was begun with --shard %q, not %q; give each shard a folder of its own", dir, was, asked.String())
}

// keepBackend chooses the kind of machine that the campaign's latest attempt had, unless the options name one or an
// amendment has changed the plan's since.
func (c *campaign) keepBackend() error {
	var latest evidence.Try
	for _, run := range c.store.Runs {
		if n := len(run.Tries); n > 0 && run.Tries[n-1].Started.After(latest.Started) {
			latest = run.Tries[n-1]
		}
	}
	then, err := storedPlan(c.store.Campaign, latest.Lock)
	if err != nil {
		return err
	}
	if !c.Sandbox && !c.Libvirt && c.Connect == "" && then.Machine.Sandbox() == c.plan.Machine.Sandbox() {
		c.Sandbox = latest.Backend == backendSandbox
		c.Libvirt = latest.Backend == backendLibvirt
	}
	return nil
}
