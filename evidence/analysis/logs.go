package analysis

import (
	"iter"

	"termarium/clients"
	"termarium/evidence"
	"termarium/evidence/analysis/records"
	"termarium/plans"
)

// Logs is a campaign, opened for reading what its runs logged.
type Logs struct {
	Campaign *evidence.Campaign
	Plan     *plans.Plan
	Replaced []string // clients whose logs are read by another profile than the campaign's own
}

// OpenLogs opens the campaign in dir. A profile that is given takes the place of the campaign's of the same name.
func OpenLogs(dir string, profiles []*clients.Profile) (*Logs, error) {
	campaign, plan, err := Open(dir)
	if err != nil {
		return nil, err
	}
	l := &Logs{Campaign: campaign, Plan: plan}
	for _, profile := range profiles {
		for _, client := range plan.Clients() {
			if plans.ProfileName(client) == profile.Name {
				plan.Profiles[client] = profile
				l.Replaced = append(l.Replaced, client)
			}
		}
	}
	return l, nil
}

// Warnings returns those that results would give, short of any on measures.
func (l *Logs) Warnings() ([]Warning, error) {
	r := &Results{Campaign: l.Campaign, Plan: l.Plan}
	if err := r.codeRuns(); err != nil {
		return nil, err
	}
	r.caution()
	return r.Warnings, nil
}

// Logged is a run, and the way to the records of the attempt that results show.
type Logged struct {
	plans.Run
	records.Input
	Seal string
}

// Runs yields the runs whose shown attempt is sealed and that pick accepts, in the planned order.
func (l *Logs) Runs(pick func(plans.Run, evidence.Run) bool) iter.Seq2[Logged, error] {
	return func(yield func(Logged, error) bool) {
		for _, run := range l.Plan.Runs() {
			state := l.Campaign.Runs[run.ID]
			if state.Shown().Status == "" || !pick(run, state) {
				continue
			}
			in := records.Input{Profile: l.Plan.Profiles[run.Cell.Client], Exported: l.Campaign.Exported()}
			var err error
			if in.Spec, err = l.Plan.Spec(run.Cell); err == nil {
				in.Attempt, err = l.Campaign.Attempt(run.ID, state.Shown().Number)
			}
			if !yield(Logged{run, in, state.Shown().Seal}, err) || err != nil {
				return
			}
		}
	}
}

// Valid picks the valid runs.
func Valid(_ plans.Run, state evidence.Run) bool { return state.Status() == evidence.Valid }
