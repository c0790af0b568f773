package analysis

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"termarium/clients/yamlfile"
	"termarium/evidence"
	"termarium/evidence/analysis/internal/infer"
	"termarium/evidence/analysis/stats"
	"termarium/evidence/internal/input"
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

	// Units counts the levels of the plan's unit that the runs come from, if they are pooled over it. The intervals then
	// allow for the clustering.
	Units int `json:"units,omitempty"`

	numbers []float64
	pool    infer.Pool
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
	if t.Units > 0 {
		return t.clustered(0, infer.Hits{})
	}
	return stats.Wilson(0, t.N)
}

// Cells returns the counts of each cell, in the plan's order of levels.
func (r *Results) Cells() []Group { return r.group(r.Plan.Factors.Keys()) }

// By returns the counts for each combination of the levels of some factors, pooled over the others.
func (r *Results) By(factors []string) ([]Group, error) {
	if err := r.checkFactors(factors); err != nil {
		return nil, err
	}
	return r.group(factors), nil
}

func (r *Results) checkFactors(factors []string) error {
	for i, factor := range factors {
		if _, ok := r.Plan.Factors.Get(factor); !ok {
			return input.Errorf("%s: %w", r.Campaign.Dir, yamlfile.Unknown("factor", factor, r.Plan.Factors.Keys()))
		} else if slices.Contains(factors[:i], factor) {
			return input.Errorf("the factor %q is named twice", factor)
		}
	}
	return nil
}

func (r *Results) group(factors []string) []Group {
	counters := make([]counter, len(r.Measures))
	for i := range r.Measures {
		counters[i] = newCounter(&r.Measures[i], r.unitOver(factors))
	}
	groups := r.partition(factors)
	for i := range groups {
		groups[i].count(counters)
		if groups[i].Caveats[evidence.CaveatEarlierPlan] > 0 {
			groups[i].Locks = r.countByLock(counters, groups[i].Runs)
		}
	}
	return groups
}

// partition returns the groups with their runs, and no counts.
func (r *Results) partition(factors []string) []Group {
	var groups []Group
	byName, byCell := map[string]int{}, map[string]int{}
	for _, cell := range r.Plan.Cells() {
		all, own, names := r.aligned(cell.Levels()), map[string]string{}, make([]string, len(factors))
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
	return groups
}

func (r *Results) allRuns() []*Run {
	runs := make([]*Run, len(r.Runs))
	for i := range r.Runs {
		runs[i] = &r.Runs[i]
	}
	return runs
}

func (r *Results) countByLock(counters []counter, runs []*Run) []LockCounts {
	var counts []LockCounts
	for amendments, lock := range r.Campaign.Locks {
		if own := madeUnder(runs, amendments); len(own) > 0 {
			counts = append(counts, LockCounts{amendments, lock.Lock, tallies(counters, own)})
		}
	}
	return counts
}

// madeUnder returns the valid runs that were made after a number of amendments.
func madeUnder(runs []*Run, amendments int) []*Run {
	return slices.DeleteFunc(slices.Clone(runs), func(run *Run) bool { return run.Status != evidence.Valid || run.Amendments != amendments })
}

func tallies(counters []counter, runs []*Run) []Tally {
	all := make([]Tally, len(counters))
	for i, c := range counters {
		all[i] = c.tally(runs)
	}
	return all
}

func (g *Group) count(counters []counter) {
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
	g.Tallies = tallies(counters, g.Runs)
	g.Caveats = countCaveats(g.Runs)
}

// counter counts the outcomes of one measure.
type counter struct {
	*Measure
	unit  string         // the factor by which runs are clustered, if any
	ranks map[string]int // each outcome's place among the measure's
}

func newCounter(m *Measure, unit string) counter {
	ranks := make(map[string]int, len(m.Outcomes))
	for i, outcome := range m.Outcomes {
		ranks[outcome] = i
	}
	return counter{m, unit, ranks}
}

func (c counter) tally(runs []*Run) Tally {
	t, counts := Tally{Measure: c.Name, Counts: []Count{}}, map[string]int{}
	for _, run := range runs {
		value, ok := run.Measures[c.Name]
		if !ok {
			continue
		}
		t.N++
		counts[c.outcome(value)]++
		t.addCaveats(c.outcome(value), run.Caveats)
		if number, err := strconv.ParseFloat(value, 64); c.Numeric && err == nil {
			t.numbers = append(t.numbers, number)
		}
	}
	for outcome, count := range counts {
		t.Counts = append(t.Counts, Count{outcome, stats.Wilson(count, t.N)})
	}
	slices.SortFunc(t.Counts, func(a, b Count) int { return c.ranks[a.Outcome] - c.ranks[b.Outcome] })
	t.Numbers = stats.Summarize(t.numbers)
	if c.unit != "" {
		c.cluster(&t, runs)
	} else if low, high, ok := stats.MeanInterval(t.numbers); ok {
		t.MeanLow, t.MeanHigh = &low, &high
	}
	return t
}

// cluster gives a tally the intervals that allow for the runs of one unit being alike.
func (c counter) cluster(t *Tally, runs []*Run) {
	hits := map[string]infer.Hits{}
	var numbers []infer.Sample
	levels, units := splitRuns(runs, c.unit)
	for _, level := range levels {
		size, counts := 0, map[string]int{}
		for _, run := range units[level] {
			if value, ok := run.Measures[c.Name]; ok {
				size++
				counts[c.outcome(value)]++
			}
		}
		if size == 0 {
			continue
		}
		t.pool.AddUnit(size)
		for outcome, count := range counts {
			h := hits[outcome]
			h.AddUnit(count, size)
			hits[outcome] = h
		}
		if c.Numeric && counts[Measured] > 0 {
			sample, _ := quantity{c.Measure, ""}.sample(units[level])
			numbers = append(numbers, sample)
		}
	}
	t.Units = t.pool.Units
	for i, count := range t.Counts {
		t.Counts[i].Proportion = t.clustered(count.Count, hits[count.Outcome])
	}
	if low, high, ok := infer.MeanInterval(numbers); ok {
		t.MeanLow, t.MeanHigh = figure(low), figure(high)
	}
}

func (t Tally) clustered(count int, hits infer.Hits) stats.Proportion {
	low, high := t.pool.ShareInterval(hits)
	return stats.Proportion{Count: count, N: t.N, Low: tidy(low), High: tidy(high)}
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
