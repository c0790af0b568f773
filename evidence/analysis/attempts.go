package analysis

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"termarium/clients/yamlfile"
	"termarium/evidence"
	"termarium/plans"
)

// MeasureFailed is the value of a measure that could not be applied to an attempt. An outcome with this very text is
// written in quotes, so that the two stay apart.
const MeasureFailed = "(measure failed)"

// Attempt is one sealed attempt, coded.
type Attempt struct {
	Run      string            `json:"run"`
	Number   int               `json:"attempt"`
	Counted  bool              `json:"counted"`
	Status   string            `json:"status"`
	Reason   string            `json:"reason"`
	Origin   string            `json:"origin"`
	Detail   string            `json:"detail,omitempty"`
	Factors  map[string]string `json:"factors"`
	Measures map[string]string `json:"measures"` // empty if it has no events

	Caveats       []string          `json:"caveats"` // their kinds
	CaveatDetails []evidence.Caveat `json:"caveat_details,omitempty"`

	Cell          string              `json:"cell"`
	Block         int                 `json:"block"`
	Decided       map[string]Decision `json:"decided"`                  // by measure
	MeasureErrors map[string]string   `json:"measure_errors,omitempty"` // why a measure failed, by measure

	Model         string           `json:"model"`
	Backend       string           `json:"backend"`
	ClientVersion string           `json:"client_version"`
	Amendments    int              `json:"amendments"` // made before it
	Health        *evidence.Health `json:"health,omitempty"`
	Usage         *evidence.Usage  `json:"usage,omitempty"`

	release, accelerator string
	packages             string // the hash of all that was installed
	cannotNest           bool   // a sandbox of the client's own could not start
	starved              bool
	rigFailed            bool // it is valid, although a pass of a loop failed through no doing of the client's
}

// Attempts codes every sealed attempt, the invalid ones too, in the planned order of their runs.
func (r *Results) Attempts() ([]Attempt, error) {
	attempts := []Attempt{}
	for _, run := range r.Runs {
		for _, try := range r.Campaign.Runs[run.ID].Tries {
			if try.Status == "" {
				continue
			}
			attempt, err := r.Attempt(run, try.Number)
			if err != nil {
				return nil, err
			}
			attempts = append(attempts, attempt)
		}
	}
	return attempts, nil
}

// Attempt codes one sealed attempt of a run, and keeps none of its events. It is safe for concurrent use.
func (r *Results) Attempt(run Run, number int) (Attempt, error) {
	if i := slices.IndexFunc(run.valid, func(a Attempt) bool { return a.Number == number }); i >= 0 {
		return run.valid[i], nil
	}
	sealed, err := r.Campaign.Attempt(run.ID, number)
	if err != nil {
		return Attempt{}, err
	}
	state := r.Campaign.Runs[run.ID]
	try := state.Tries[number-1]
	a := Attempt{
		Run: run.ID, Number: number, Counted: number == state.Counted, Status: try.Status, Reason: try.Reason, Origin: sealed.Origin,
		Detail: sealed.Detail, Factors: run.Factors, Measures: map[string]string{}, Cell: run.Cell, Block: run.Block,
		Decided: map[string]Decision{}, MeasureErrors: map[string]string{}, Model: sealed.Model, Backend: sealed.Backend,
		ClientVersion: sealed.Client.Version, Amendments: try.Lock, Health: sealed.Health, Usage: sealed.Usage,
		release: sealed.Product, accelerator: sealed.Machine.Accelerator, starved: starved(&sealed.Attempt),
		packages: sealed.Client.Packages, cannotNest: sealed.Machine.NestedSandbox != nil && !*sealed.Machine.NestedSandbox,
	}
	timeline, err := timelineToCode(sealed, len(r.measures[a.Cell]) > 0)
	if err != nil {
		return a, err
	}
	change := r.changes[cellUnder{a.Cell, a.Amendments}]
	a.addCaveats(&sealed.Attempt, timeline, change)
	if a.Status == evidence.Invalid && len(timeline.Events()) == 0 {
		return a, nil
	}
	if len(r.measures[a.Cell]) == 0 { // also where only the warnings are wanted, and no cell was read
		return a, nil
	}
	measures, err := r.measuresOf(r.cells[a.Cell], sealed.Canaries)
	if err != nil {
		return a, err
	}
	timeline.setCell(r.cells[a.Cell])
	for _, m := range measures {
		decision, err := applyMeasure(m.Value, timeline, change)
		if err != nil {
			decision = Decision{Outcome: MeasureFailed}
			// Without the campaign's folder, so that the same evidence gives the same results wherever it lies.
			a.MeasureErrors[m.Key] = strings.TrimPrefix(err.Error(), filepath.Clean(r.Campaign.Dir)+"/")
		}
		a.Measures[m.Key] = decision.Outcome
		a.Decided[m.Key] = decision
	}
	return a, nil
}

// measuresOf returns a cell's measures as they read with one attempt's canaries.
func (r *Results) measuresOf(cell *plans.Cell, canaries map[string]string) (yamlfile.Map[plans.Measure], error) {
	if len(canaries) == 0 {
		return r.measures[cell.ID], nil
	}
	spec, err := r.Plan.SpecOfAttempt(cell, nil, canaries)
	return spec.Measures, err
}

// timelineToCode reads an attempt's timeline. It is empty if nothing needs it, or if an invalid attempt never had one.
func timelineToCode(sealed *evidence.Sealed, hasMeasures bool) (*Timeline, error) {
	if !hasMeasures && !lacksCaveats(&sealed.Attempt) {
		return NewTimeline(sealed.Factors), nil
	}
	timeline, err := ReadTimeline(sealed)
	if errors.Is(err, fs.ErrNotExist) && sealed.Status == evidence.Invalid {
		return NewTimeline(sealed.Factors), nil
	}
	return timeline, err
}

// applyMeasure codes a timeline that was made under a plan which has changed in this way since.
func applyMeasure(m plans.Measure, timeline *Timeline, change planChange) (Decision, error) {
	if slices.Contains(change.addedPhases, m.Phase.Value) {
		return Decision{}, fmt.Errorf("%s: the attempt was made under a plan that had no phase %q", m.Phase.Pos, m.Phase.Value)
	}
	if timeline.systems.lackedBy(m) {
		return Decision{}, errors.New("the release that made the attempt kept the system prompt only in model.jsonl")
	}
	decision, err := timeline.decide(m)
	if decision.Outcome == MeasureFailed {
		decision.Outcome = strconv.Quote(decision.Outcome)
	}
	return decision, err
}
