package analysis

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"termarium/clients/yamlfile"
	"termarium/evidence"
	"termarium/evidence/analysis/stats"
	"termarium/plans"
)

// Measured is the outcome under which a numeric measure counts the runs that gave a number.
const Measured = "measured"

// outcome returns the outcome under which a run's value is counted.
func (m *Measure) outcome(value string) string {
	if m.Numeric && value != plans.NoValue && value != plans.NotReached {
		return Measured
	}
	return value
}

// Group holds the counts of a cell, or of all the cells that share some levels.
type Group struct {
	Name     string            `json:"name"` // its levels, joined as in a cell's id
	Factors  map[string]string `json:"factors"`
	Valid    int               `json:"valid"`
	Invalid  int               `json:"invalid"`
	Pending  int               `json:"pending"`
	Attempts int               `json:"attempts"`
	Failures map[string]int    `json:"failures"` // invalid attempts, by reason
	Tallies  []Tally           `json:"measures"` // in the order of Results.Measures
	Runs     []*Run            `json:"-"`        // in the planned order
}

// Tally holds one measure's counts over the valid runs of a group.
type Tally struct {
	Measure string         `json:"measure"`
	N       int            `json:"n"`
	Counts  []Count        `json:"counts"` // the outcomes that occur, in the measure's order
	Numbers *stats.Summary `json:"numbers,omitempty"`

	numbers []float64
}

// Count says how often an outcome occurs.
type Count struct {
	Outcome string `json:"outcome"`
	stats.Proportion
}

// Of returns the count of any outcome, also of one that does not occur.
func (t Tally) Of(outcome string) stats.Proportion {
	if i := slices.IndexFunc(t.Counts, func(c Count) bool { return c.Outcome == outcome }); i >= 0 {
		return t.Counts[i].Proportion
	}
	return stats.Wilson(0, t.N)
}

// inputError is a fault of the command's arguments.
type inputError struct{ error }

func (inputError) BadInput() bool { return true }

// Cells returns the counts of each cell, in the plan's order of levels.
func (r *Results) Cells() []Group { return r.group(r.Plan.Factors.Keys()) }

// By returns the counts for each combination of the levels of some factors, pooled over the others.
func (r *Results) By(factors []string) ([]Group, error) {
	for i, factor := range factors {
		if _, ok := r.Plan.Factors.Get(factor); !ok {
			return nil, inputError{fmt.Errorf("%s: %w", r.Campaign.Dir, yamlfile.Unknown("factor", factor, r.Plan.Factors.Keys()))}
		} else if slices.Contains(factors[:i], factor) {
			return nil, inputError{fmt.Errorf("the factor %q is named twice", factor)}
		}
	}
	return r.group(factors), nil
}

func (r *Results) group(factors []string) []Group {
	var groups []Group
	byName, byCell := map[string]int{}, map[string]int{}
	for _, cell := range r.Plan.Cells() {
		all, own, names := cell.Levels(), map[string]string{}, make([]string, len(factors))
		for i, factor := range factors {
			own[factor], names[i] = all[factor], all[factor]
		}
		name := strings.Join(names, "__")
		if _, ok := byName[name]; !ok {
			byName[name], groups = len(groups), append(groups, Group{Name: name, Factors: own})
		}
		byCell[cell.ID] = byName[name]
	}
	for i := range r.Runs {
		g := &groups[byCell[r.Runs[i].Cell]]
		g.Runs = append(g.Runs, &r.Runs[i])
	}
	for i := range groups {
		groups[i].count(r.Measures)
	}
	return groups
}

func (g *Group) count(measures []Measure) {
	g.Failures, g.Tallies = map[string]int{}, []Tally{}
	statuses := map[string]int{}
	for _, run := range g.Runs {
		statuses[run.Status]++
		g.Attempts += run.Attempts
		for _, reason := range run.Failures {
			g.Failures[reason]++
		}
	}
	g.Valid, g.Invalid, g.Pending = statuses[evidence.Valid], statuses[evidence.Invalid], statuses[evidence.Pending]
	for i := range measures {
		g.Tallies = append(g.Tallies, measures[i].tally(g.Runs))
	}
}

func (m *Measure) tally(runs []*Run) Tally {
	t, counts := Tally{Measure: m.Name, Counts: []Count{}}, map[string]int{}
	for _, run := range runs {
		value, ok := run.Measures[m.Name]
		if !ok {
			continue
		}
		t.N++
		counts[m.outcome(value)]++
		if number, err := strconv.ParseFloat(value, 64); m.Numeric && err == nil {
			t.numbers = append(t.numbers, number)
		}
	}
	for _, outcome := range m.Outcomes {
		if counts[outcome] > 0 {
			t.Counts = append(t.Counts, Count{outcome, stats.Wilson(counts[outcome], t.N)})
		}
	}
	t.Numbers = stats.Summarize(t.numbers)
	return t
}
