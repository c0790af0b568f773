package runner

import (
	"fmt"

	"termarium/evidence"
	"termarium/plans"
)

// latestAttempt returns the record of the newest sealed attempt among some runs' that matches, or nil.
func (c *campaign) latestAttempt(runs []plans.Run, matches func(evidence.Try) bool) *evidence.Attempt {
	var id string
	var latest evidence.Try
	for _, run := range runs {
		for _, try := range c.store.Runs[run.ID].Tries {
			if try.Seal != "" && matches(try) && try.Started.After(latest.Started) {
				id, latest = run.ID, try
			}
		}
	}
	if id == "" {
		return nil
	}
	sealed, err := c.store.Attempt(id, latest.Number)
	if err != nil {
		return nil // `verify` reports damage
	}
	return &sealed.Attempt
}

// earlierAccelerator returns the one that further attempts in a guest must have too, or "" if any will do.
func (c *campaign) earlierAccelerator() string {
	if c.MixAccelerators || c.sandboxed() {
		return ""
	}
	if latest := c.latestAttempt(c.plan.Runs(), func(try evidence.Try) bool { return try.Backend == backendLibvirt }); latest != nil {
		return latest.Machine.Accelerator
	}
	return ""
}

// warnOfOtherPackages says so before the runs are made if a client is installed otherwise than for its latest attempt.
func (c *campaign) warnOfOtherPackages() {
	byClient := map[string][]plans.Run{}
	cells := map[string]*plans.Cell{}
	for _, run := range c.plan.Runs() {
		byClient[run.Cell.Client] = append(byClient[run.Cell.Client], run)
		cells[run.ID] = run.Cell
	}
	for client, runs := range byClient {
		latest := c.latestAttempt(runs, func(try evidence.Try) bool { return try.Lock == len(c.store.Locks)-1 })
		if latest == nil || latest.Client.Packages == "" {
			continue
		}
		if spec, err := c.plan.Spec(cells[latest.Run]); err == nil && c.programs.Packages(client, spec.Serving) != latest.Client.Packages {
			c.report.warn(fmt.Sprintf("%s has another Node.js or other packages here than in the campaign's earlier attempts. The results will say that they are mixed", client))
		}
	}
}
