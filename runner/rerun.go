package runner

import (
	"context"
	"slices"

	"termarium/clients/yamlfile"
	"termarium/evidence"
	"termarium/plans"
)

// Request asks for further attempts.
type Request struct {
	Target    string // a run's or a cell's id; empty for all runs without a valid attempt
	Reason    string
	Supersede bool // a new valid attempt displaces the one that counts
}

// Rerun makes new attempts from the plan that is stored in dir.
func Rerun(ctx context.Context, dir string, request Request, opts Options) (*Outcome, error) {
	if err := needReason(request.Reason); err != nil {
		return nil, err
	}
	store, err := evidence.TakeToRerun(dir)
	if err != nil {
		return outOfRoom(nil, err)
	}
	defer store.Close()
	c, err := reopenCampaign(store, opts)
	if err != nil {
		return nil, err
	}
	if c.runs, err = c.targets(request.Target); err != nil {
		return nil, err
	}
	if len(c.runs) == 0 {
		c.report.note("every run has a valid attempt already")
		return c.outcome(), nil
	}
	entry := &evidence.Entry{Type: evidence.EntryRerun, Reason: request.Reason, Supersede: request.Supersede}
	for _, run := range c.runs {
		entry.Runs = append(entry.Runs, run.ID)
		if counted := store.Runs[run.ID].Counted; counted > 0 && !request.Supersede {
			c.report.notef("%s: attempt %d is valid and will still count; --supersede would displace it", run.ID, counted)
		}
	}
	return c.carryOut(ctx, entry)
}

func (c *campaign) targets(target string) ([]plans.Run, error) {
	all := c.Shard.runs(c.plan)
	runs := slices.DeleteFunc(slices.Clone(all), func(run plans.Run) bool {
		if target == "" {
			return c.store.Runs[run.ID].Counted > 0
		}
		return run.ID != target && run.Cell.ID != target
	})
	if len(runs) > 0 || target == "" {
		return runs, nil
	}
	var known []string
	for _, cell := range c.plan.Cells() {
		known = append(known, cell.ID)
	}
	for _, run := range all {
		known = append(known, run.ID)
	}
	return nil, inputError{yamlfile.Unknown("run or cell", target, known)}
}
