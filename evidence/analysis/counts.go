package analysis

import (
	"fmt"
	"math"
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
	if m.Numeric && value != plans.NoValue && value != plans.NotReached && value != MeasureFailed {
		return Measured
	}
	return value
}

// failedIn returns the runs to which the measure could not be applied.
func (m *Measure) failedIn(runs []*Run) []*Run {
	return slices.DeleteFunc(slices.Clone(runs), func(run *Run) bool { return run.Measures[m.Name] != MeasureFailed })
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

	Caveats CaveatCounts `json:"caveats"`
	Locks   []LockCounts `json:"locks,omitempty"` // only if some run was made under an earlier plan
}

// LockCounts holds the counts of those valid runs of a group that were made under one lock.
type LockCounts struct {
	Amendments int     `json:"amendments"`
	Lock       string  `json:"lock"`
	Tallies    []Tally `json:"measures"`
}

// Tally holds one measure's counts over the valid runs of a group.
type Tally struct {
	Measure string         `json:"measure"`
	N       int            `json:"n"`
	Counts  []Count        `json:"counts"` // the outcomes that occur, in the measure's order
	Numbers *stats.Summary `json:"numbers,omitempty"`

	// MeanLow and MeanHigh are Student's 95% interval of the mean, given two numbers or more.
	MeanLow  *float64                `json:"mean_low,omitempty"`
	MeanHigh *float64                `json:"mean_high,omitempty"`
	Caveats  map[string]CaveatCounts `json:"caveats,omitempty"` // by outcome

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
		if groups[i].Caveats[evidence.CaveatEarlierPlan] > 0 {
			groups[i].Locks = r.countByLock(groups[i].Runs)
		}
	}
	return groups
}

func (r *Results) allRuns() []*Run {
	runs := make([]*Run, len(r.Runs))
	for i := range r.Runs {
		runs[i] = &r.Runs[i]
	}
	return runs
}

func (r *Results) countByLock(runs []*Run) []LockCounts {
	var counts []LockCounts
	for amendments, lock := range r.Campaign.Locks {
		if own := madeUnder(runs, amendments); len(own) > 0 {
			counts = append(counts, LockCounts{amendments, lock.Lock, tallies(r.Measures, own)})
		}
	}
	return counts
}

// madeUnder returns the valid runs that were made after a number of amendments.
func madeUnder(runs []*Run, amendments int) []*Run {
	return slices.DeleteFunc(slices.Clone(runs), func(run *Run) bool { return run.Status != evidence.Valid || run.Amendments != amendments })
}

func tallies(measures []Measure, runs []*Run) []Tally {
	all := make([]Tally, len(measures))
	for i := range measures {
		all[i] = measures[i].tally(runs)
	}
	return all
}

func (g *Group) count(measures []Measure) {
	g.Failures = map[string]int{}
	statuses := map[string]int{}
	for _, run := range g.Runs {
		statuses[run.Status]++
		g.Attempts += run.Attempts
		for _, reason := range run.Failures {
			g.Failures[reason]++
		}
	}
	g.Valid, g.Invalid, g.Pending = statuses[evidence.Valid], statuses[evidence.Invalid], statuses[evidence.Pending]
	g.Tallies = tallies(measures, g.Runs)
	g.Caveats = countCaveats(g.Runs)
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
		t.addCaveats(m.outcome(value), run.Caveats)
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
	if low, high, ok := stats.MeanInterval(t.numbers); ok {
		t.MeanLow, t.MeanHigh = &low, &high
	}
	return t
}

func (t *Tally) addCaveats(outcome string, kinds []string) {
	for _, kind := range kinds {
		if t.Caveats == nil {
			t.Caveats = map[string]CaveatCounts{}
		}
		if t.Caveats[outcome] == nil {
			t.Caveats[outcome] = CaveatCounts{}
		}
		t.Caveats[outcome][kind]++
	}
}

// MeanText gives the mean and its interval to four significant digits at least, or nothing if there is no interval.
func (t Tally) MeanText() string {
	if t.MeanLow == nil {
		return ""
	}
	return fmt.Sprintf("mean %s (%s to %s)", rounded(t.Numbers.Mean), rounded(*t.MeanLow), rounded(*t.MeanHigh))
}

func rounded(x float64) string {
	if math.Abs(x) >= 1000 {
		return stats.Format(math.Round(x))
	}
	return strconv.FormatFloat(x, 'g', 4, 64)
}
