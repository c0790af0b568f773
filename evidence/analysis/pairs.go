package analysis

import (
	"slices"
	"strconv"

	"termarium/evidence/analysis/internal/infer"
)

// quantity is what a contrast is about: the share of a measure's outcome, or with no outcome the mean of its numbers.
type quantity struct {
	measure *Measure
	outcome string
}

// of returns a run's value, if it has one. For a share that is 1 or 0.
func (q quantity) of(run *Run) (float64, bool) {
	value, ok := run.Measures[q.measure.Name]
	switch {
	case !ok:
		return 0, false
	case q.outcome == "":
		number, err := strconv.ParseFloat(value, 64)
		return number, err == nil
	case q.measure.outcome(value) == q.outcome:
		return 1, true
	}
	return 0, true
}

// sample sums up the runs that have a value, and returns them.
func (q quantity) sample(runs []*Run) (s infer.Sample, used []*Run) {
	for _, run := range runs {
		if x, ok := q.of(run); ok {
			s.Add(x)
			used = append(used, run)
		}
	}
	return s, used
}

// stratum holds the runs of two sides that are alike in every other factor.
type stratum struct{ level, baseline []*Run }

// matching holds two sets of runs, laid out so that like is compared with like.
type matching struct {
	level, baseline []*Run
	paired          bool
	units           [][]stratum // the strata of each unit; if the runs are not paired, each stratum alone
}

// match sets the runs of two sides against each other within each combination of the levels of some factors. With a unit,
// which is among those, they are paired by it.
func match(level, baseline []*Run, factors []string, unit string) matching {
	m := matching{level: level, baseline: baseline, paired: unit != ""}
	keys, _ := splitRuns(slices.Concat(baseline, level), factors...)
	_, levels := splitRuns(level, factors...)
	_, baselines := splitRuns(baseline, factors...)
	places := map[string]int{}
	for _, key := range keys {
		s := stratum{levels[key], baselines[key]}
		if m.paired {
			key = slices.Concat(s.level, s.baseline)[0].Factors[unit]
		}
		if _, ok := places[key]; !ok {
			places[key] = len(m.units)
			m.units = append(m.units, nil)
		}
		m.units[places[key]] = append(m.units[places[key]], s)
	}
	return m
}

// estimate is a contrast of one quantity, with what went into it.
type estimate struct {
	infer.Contrast
	level, baseline []*Run // the runs that were used
	pairs           int    // units, or strata; with none there is no contrast
	unmatchedRuns   int    // that have a value, while the other side of their stratum has none
	unpairedUnits   int    // that have only such runs
}

func (m matching) estimate(q quantity) (e estimate) {
	var pairs []infer.Pair
	for _, unit := range m.units {
		var strata []infer.Pair
		unmatched := 0
		for _, s := range unit {
			level, levelRuns := q.sample(s.level)
			baseline, baselineRuns := q.sample(s.baseline)
			if level.N == 0 || baseline.N == 0 {
				unmatched += level.N + baseline.N
				continue
			}
			strata = append(strata, infer.Pair{Level: level, Baseline: baseline})
			e.level = append(e.level, levelRuns...)
			e.baseline = append(e.baseline, baselineRuns...)
		}
		e.unmatchedRuns += unmatched
		switch {
		case !m.paired:
			pairs = append(pairs, strata...)
		case strata != nil:
			pairs = append(pairs, infer.Merge(strata))
		case unmatched > 0:
			e.unpairedUnits++
		}
	}
	e.pairs = len(pairs)
	if e.pairs > 0 {
		e.Contrast = infer.Design{Numeric: q.outcome == "", Paired: m.paired}.Contrast(pairs)
	}
	return e
}

// clusteredSides compares two sets of runs that are clustered by a unit, for `versus` and `compare`. Their units may differ.
type clusteredSides struct {
	matching
	unit   string
	shared bool // some level of the unit is on both sides
}

func newClusteredSides(own, other []*Run, factors []string, unit string) clusteredSides {
	levels, _ := splitRuns(own, unit)
	_, others := splitRuns(other, unit)
	shared := slices.ContainsFunc(levels, func(level string) bool { return others[level] != nil })
	return clusteredSides{match(own, other, append(slices.Clip(factors), unit), unit), unit, shared}
}

// contrast pairs the units that are on both sides. If the sides have other units altogether, each unit counts as one run.
func (s clusteredSides) contrast(q quantity) (infer.Contrast, bool) {
	if s.shared {
		e := s.estimate(q)
		return e.Contrast, e.pairs > 0
	}
	pair := infer.Pair{Level: s.unitMeans(q, s.level), Baseline: s.unitMeans(q, s.baseline)}
	if pair.Level.N == 0 || pair.Baseline.N == 0 {
		return infer.Contrast{}, false
	}
	return infer.Design{Numeric: q.outcome == ""}.Contrast([]infer.Pair{pair}), true
}

func (s clusteredSides) unitMeans(q quantity, runs []*Run) (means infer.Sample) {
	levels, units := splitRuns(runs, s.unit)
	if len(units[""]) > 0 { // a campaign whose plan lacks the factor
		means, _ = q.sample(runs)
		return means
	}
	for _, level := range levels {
		if unit, _ := q.sample(units[level]); unit.N > 0 {
			means.Add(unit.Mean)
		}
	}
	return means
}

// p tests one quantity.
func (s clusteredSides) p(q quantity) (float64, bool) {
	c, ok := s.contrast(q)
	if !ok {
		return 0, false
	}
	p, ok := c.P()
	return tidy(p), ok
}

// pOfShares tests whether the share of any of the outcomes differs. Two outcomes are one test; more get Bonferroni's bound.
func (s clusteredSides) pOfShares(m *Measure, outcomes []string) (float64, bool) {
	if len(outcomes) > mostOutcomes {
		return 0, false
	}
	least := 1.0
	for _, outcome := range outcomes {
		p, ok := s.p(quantity{m, outcome})
		if !ok {
			return 0, false
		}
		least = min(least, p)
	}
	if len(outcomes) > 2 {
		least = min(1, least*float64(len(outcomes)))
	}
	return tidy(least), true
}

// outcomesOf returns the outcomes that occur in either tally.
func outcomesOf(a, b Tally) []string {
	var outcomes []string
	for _, c := range slices.Concat(a.Counts, b.Counts) {
		outcomes = append(outcomes, c.Outcome)
	}
	slices.Sort(outcomes)
	return slices.Compact(outcomes)
}
