package analysis

import (
	"fmt"
	"slices"

	"termarium/clients/yamlfile"
	"termarium/evidence"
	"termarium/plans"
)

// Results is a campaign, coded.
type Results struct {
	Campaign    *evidence.Campaign
	Plan        *plans.Plan // after every amendment
	Exploratory bool        // coded by measures that are not the plan's
	Measures    []Measure
	Runs        []Run // in the planned order
	Hypotheses  []Verdict
	Warnings    []Warning
	Deviations  []Deviation
}

// Measure describes a column of the results.
type Measure struct {
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	Numeric     bool     `json:"numeric"`
	Outcomes    []string `json:"outcomes"` // those that the plan lists, then the others that occur, sorted

	Definition plans.Measure `json:"-"` // as it reads in the first cell that has it
}

// Run is the result of one run. Attempt is the attempt that counts, else the last, and the fields from Model on describe it.
type Run struct {
	ID       string            `json:"run"`
	Status   string            `json:"status"`
	Reason   string            `json:"reason"`
	Attempt  int               `json:"attempt"`
	Attempts int               `json:"attempts"`
	Factors  map[string]string `json:"factors"`
	Measures map[string]string `json:"measures"` // empty unless the run is valid

	Cell       string              `json:"cell"`
	Block      int                 `json:"block"`
	Failures   []string            `json:"failures"`   // the reason of each invalid attempt
	Superseded []int               `json:"superseded"` // valid attempts that a later one displaced
	Decided    map[string]Decision `json:"decided"`    // by measure

	Model         string `json:"model"`
	Backend       string `json:"backend"`
	ClientVersion string `json:"client_version"`
	Detail        string `json:"detail,omitempty"`
	Amendments    int    `json:"amendments"` // made before it

	Frozen      bool     `json:"frozen"`
	Exploratory bool     `json:"exploratory"`
	Warnings    []string `json:"warnings"` // the kinds of the campaign's
}

// Load codes the campaign in dir by its own plan.
func Load(dir string) (*Results, error) { return LoadWith(dir, "") }

// LoadWith codes the campaign in dir by the measures and hypotheses in a file, or by its own plan if the name is empty.
func LoadWith(dir, measuresFile string) (*Results, error) {
	campaign, plan, err := Open(dir)
	if err != nil {
		return nil, err
	}
	if measuresFile != "" {
		if plan, err = plan.Recoded(measuresFile, Check); err != nil {
			return nil, err
		}
	}
	r := &Results{Campaign: campaign, Plan: plan, Exploratory: measuresFile != ""}
	measures, err := r.readMeasures()
	if err != nil {
		return nil, err
	}
	for _, planned := range plan.Runs() {
		run, err := r.code(planned, measures[planned.Cell])
		if err != nil {
			return nil, err
		}
		r.Runs = append(r.Runs, run)
	}
	r.addSeenOutcomes()
	r.caution()
	return r, r.judge()
}

// Open opens the campaign in dir, and reads its plan as last amended.
func Open(dir string) (*evidence.Campaign, *plans.Plan, error) {
	campaign, err := evidence.Open(dir)
	if err != nil {
		return nil, nil, err
	}
	planDir, err := campaign.PlanDir(len(campaign.Locks) - 1)
	if err != nil {
		return nil, nil, err
	}
	plan, err := plans.LoadStored(planDir)
	return campaign, plan, err
}

// readMeasures returns each cell's measures, and lists them in r.
func (r *Results) readMeasures() (map[*plans.Cell]yamlfile.Map[plans.Measure], error) {
	measures := map[*plans.Cell]yamlfile.Map[plans.Measure]{}
	for _, cell := range r.Plan.Cells() {
		spec, err := r.Plan.Spec(cell)
		if err != nil {
			return nil, err
		}
		measures[cell] = spec.Measures
		for _, m := range spec.Measures {
			r.addMeasure(m.Key, m.Value)
		}
	}
	return measures, nil
}

// Measure returns the measure of that name, or nil.
func (r *Results) Measure(name string) *Measure {
	if i := slices.IndexFunc(r.Measures, func(m Measure) bool { return m.Name == name }); i >= 0 {
		return &r.Measures[i]
	}
	return nil
}

func (r *Results) addMeasure(name string, m plans.Measure) {
	if r.Measure(name) == nil {
		r.Measures = append(r.Measures, Measure{name, m.Description, m.Number != nil, []string{}, m})
	}
	column := r.Measure(name)
	for _, outcome := range outcomeNames(m) {
		if !slices.Contains(column.Outcomes, outcome) {
			column.Outcomes = append(column.Outcomes, outcome)
		}
	}
}

// outcomeNames returns the outcomes that the plan lists for a measure.
func outcomeNames(m plans.Measure) []string {
	if m.Number != nil {
		return []string{Measured}
	}
	return slices.Concat(m.Outcomes...).Keys()
}

func (r *Results) addSeenOutcomes() {
	for i := range r.Measures {
		m := &r.Measures[i]
		var others []string
		for _, run := range r.Runs {
			if value, ok := run.Measures[m.Name]; ok && !slices.Contains(m.Outcomes, m.outcome(value)) {
				others = append(others, value)
			}
		}
		slices.Sort(others)
		m.Outcomes = append(m.Outcomes, slices.Compact(others)...)
	}
}

// code reads one run's evidence, and keeps none of its events.
func (r *Results) code(planned plans.Run, measures yamlfile.Map[plans.Measure]) (Run, error) {
	state := r.Campaign.Runs[planned.ID]
	shown := state.Shown()
	run := Run{
		ID: planned.ID, Status: state.Status(), Reason: shown.Reason, Attempt: shown.Number, Attempts: len(state.Tries),
		Factors: planned.Cell.Levels(), Measures: map[string]string{}, Cell: planned.Cell.ID, Block: planned.Block,
		Failures: []string{}, Superseded: []int{}, Decided: map[string]Decision{}, Amendments: shown.Lock,
		Frozen: r.Campaign.Locks[0].Frozen, Exploratory: r.Exploratory,
	}
	for _, try := range state.Tries {
		if try.Status == evidence.Invalid {
			run.Failures = append(run.Failures, try.Reason)
		} else if try.Number < state.Counted {
			run.Superseded = append(run.Superseded, try.Number)
		}
	}
	if shown.Status == "" {
		return run, nil
	}
	attempt, err := r.Campaign.Attempt(run.ID, run.Attempt)
	if err != nil {
		return run, err
	}
	run.Model, run.Backend, run.ClientVersion, run.Detail = attempt.Model, attempt.Backend, attempt.Client.Version, attempt.Detail
	if run.Status != evidence.Valid || len(measures) == 0 {
		return run, nil
	}
	timeline, err := ReadTimeline(attempt)
	if err != nil {
		return run, err
	}
	for _, m := range measures {
		decision, err := timeline.decide(m.Value)
		if err != nil {
			return run, fmt.Errorf("%w\nThe measure %q could not be applied to %s. Mend it with `termarium amend`, or try another with --measures",
				err, m.Key, evidence.AttemptPath(run.ID, run.Attempt))
		}
		run.Measures[m.Key], run.Decided[m.Key] = decision.Outcome, decision
	}
	return run, nil
}
