package runner

import (
	"io"
	"maps"
	"slices"
	"strings"

	"termarium/evidence"
	"termarium/evidence/analysis"
	"termarium/evidence/chain"
	"termarium/plans"
)

// Amendment is a recorded deviation from a campaign's plan.
type Amendment struct {
	Number int
	Lock   string
	Diff   string
}

// Amend makes plan the campaign's plan from here on. Finished runs stay, under the lock that they ran with.
func Amend(dir string, plan *plans.Plan, reason string) (*Amendment, error) {
	if err := needReason(reason); err != nil {
		return nil, err
	}
	lock, err := plan.Lock()
	if err != nil {
		return nil, err
	}
	w, err := evidence.Take(dir)
	if err != nil {
		return nil, err
	}
	defer w.Close()
	diff, err := diffFrom(w.Campaign, plan, lock)
	if err != nil {
		return nil, err
	}
	if diff == "" {
		return nil, refuse("%s does not differ from the campaign's plan, so there is nothing to record", plan.Path)
	}
	if err := keepsRuns(w.Campaign, plan); err != nil {
		return nil, err
	}
	if err := analysis.CheckAmendment(w.Campaign, plan); err != nil {
		return nil, err
	}
	files := append(planFiles(lock), evidence.PlanFile{
		Path: evidence.DiffFile, SHA256: chain.Hash([]byte(diff)),
		Open: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(diff)), nil },
	})
	amendment := &Amendment{Number: len(w.Locks), Lock: lock.SHA256(), Diff: diff}
	return amendment, w.AddLock(amendment.Lock, files, false, reason)
}

// keepsRuns refuses a plan under which a run that was attempted would vanish from the results, or mean something else.
func keepsRuns(c *evidence.Campaign, plan *plans.Plan) error {
	old, err := storedPlan(c, len(c.Locks)-1)
	if err != nil {
		return err
	}
	lost := maps.Clone(c.Runs)
	maps.DeleteFunc(lost, func(_ string, run evidence.Run) bool { return len(run.Tries) == 0 })
	if len(lost) > 0 && !slices.Equal(old.Factors.Keys(), plan.Factors.Keys()) {
		return refuse("an amendment cannot add, drop, rename or reorder factors, since they make up the ids of finished runs; begin a new campaign")
	}
	for _, run := range plan.Runs() {
		delete(lost, run.ID)
	}
	if len(lost) > 0 {
		return refuse("the amended plan lacks %d runs that have attempts, such as %s; an amendment cannot take runs out of the results",
			len(lost), slices.Min(slices.Collect(maps.Keys(lost))))
	}
	return nil
}
