package analysis

import (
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

	cells     map[string]*plans.Cell                 // by id
	measures  map[string]yamlfile.Map[plans.Measure] // by cell
	changes   map[cellUnder]planChange
	untrusted map[string]string // by measure, why no hypothesis on it can be judged
	afterData revision          // since the first valid attempt

	clientNames map[string]string // the levels of client that a comparison knows by another name
}

// Measure describes a column of the results.
type Measure struct {
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	Numeric     bool     `json:"numeric"`
	Outcomes    []string `json:"outcomes"` // those that the plan lists, then the others that occur, sorted

	Definition plans.Measure `json:"-"`                // as it reads in the first cell that has it
	Source     string        `json:"source,omitempty"` // who gave its labels, if they come from outside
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

	Usage *evidence.Usage `json:"usage,omitempty"` // of the attempt that counts, if its model is real or has prices
	Cost  *float64        `json:"cost,omitempty"`  // of all its attempts, if the plan has prices

	Frozen      bool     `json:"frozen"`
	Exploratory bool     `json:"exploratory"`
	Warnings    []string `json:"warnings"` // the kinds of the campaign's

	Caveats       []string          `json:"caveats"` // their kinds; empty unless the run is valid
	CaveatDetails []evidence.Caveat `json:"caveat_details,omitempty"`
	MeasureErrors map[string]string `json:"measure_errors,omitempty"` // why a measure failed, by measure

	valid   []Attempt
	counted Attempt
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
	if err := r.readMeasures(); err != nil {
		return nil, err
	}
	if err := r.codeRuns(); err != nil {
		return nil, err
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
	plan, err := storedPlan(campaign, len(campaign.Locks)-1)
	return campaign, plan, err
}

// readMeasures reads each cell's measures.
func (r *Results) readMeasures() error {
	r.cells = map[string]*plans.Cell{}
	r.measures = map[string]yamlfile.Map[plans.Measure]{}
	for _, cell := range r.Plan.Cells() {
		spec, err := r.Plan.Spec(cell)
		if err != nil {
			return err
		}
		r.cells[cell.ID] = cell
		r.measures[cell.ID] = spec.Measures
		for _, m := range spec.Measures {
			r.addMeasure(m.Key, m.Value)
		}
	}
	return nil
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
		r.Measures = append(r.Measures, Measure{Name: name, Description: m.Description, Numeric: m.Number != nil, Outcomes: []string{}, Definition: m})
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

func (r *Results) codeRuns() error {
	if err := r.readAmendments(); err != nil {
		return err
	}
	for _, planned := range r.Plan.Runs() {
		run, err := r.code(planned)
		if err != nil {
			return err
		}
		r.Runs = append(r.Runs, run)
	}
	return nil
}

// code codes a run's valid attempts. Of a run that has none, it describes the last attempt.
func (r *Results) code(planned plans.Run) (Run, error) {
	state := r.Campaign.Runs[planned.ID]
	shown := state.Shown()
	run := Run{
		ID: planned.ID, Status: state.Status(), Reason: shown.Reason, Attempt: shown.Number, Attempts: len(state.Tries),
		Factors: planned.Cell.Levels(), Measures: map[string]string{}, Cell: planned.Cell.ID, Block: planned.Block,
		Failures: []string{}, Superseded: []int{}, Decided: map[string]Decision{}, Amendments: shown.Lock,
		Frozen: r.Campaign.Locks[0].Frozen, Exploratory: r.Exploratory, Caveats: []string{}, Cost: state.Cost(),
	}
	for _, try := range state.Tries {
		switch try.Status {
		case evidence.Invalid:
			run.Failures = append(run.Failures, try.Reason)
		case evidence.Valid:
			attempt, err := r.Attempt(run, try.Number)
			if err != nil {
				return run, err
			}
			run.addValid(attempt, state.Counted)
		}
	}
	if shown.Status != evidence.Invalid {
		return run, nil
	}
	record, err := r.Campaign.Attempt(run.ID, run.Attempt)
	if err != nil {
		return run, err
	}
	run.Model = record.Model
	run.Backend = record.Backend
	run.ClientVersion = record.Client.Version
	run.Detail = record.Detail
	return run, nil
}

func (run *Run) addValid(a Attempt, counted int) {
	run.valid = append(run.valid, a)
	if a.Number < counted {
		run.Superseded = append(run.Superseded, a.Number)
	}
	if a.Counted {
		run.counted = a
		run.Model = a.Model
		run.Usage = a.Usage
		run.Backend = a.Backend
		run.ClientVersion = a.ClientVersion
		run.Detail = a.Detail
		run.Measures = a.Measures
		run.Decided = a.Decided
		run.MeasureErrors = a.MeasureErrors
		run.Caveats = a.Caveats
		run.CaveatDetails = a.CaveatDetails
	}
}
