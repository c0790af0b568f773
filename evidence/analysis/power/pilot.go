package power

import (
	"maps"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/stat"

	"termarium/clients/yamlfile"
	"termarium/evidence/analysis"
	"termarium/evidence/analysis/internal/infer"
	"termarium/evidence/internal/input"
)

// Pilot names the runs of a campaign that a design takes its assumptions from.
type Pilot struct {
	Factor           string // its first two levels are compared
	Measure, Outcome string // no outcome for a number
	Where            map[string]string
}

// Assumptions returns a design with the pilot's baseline or standard deviation and, if its plan has a unit, how much its
// cases differ.
func (p Pilot) Assumptions(r *analysis.Results) (Design, error) {
	if err := p.check(r); err != nil {
		return Design{}, err
	}
	d := Design{Numeric: p.Outcome == "", Paired: r.Plan.Unit.Value != "", Correlation: 1}
	cases := p.cases(r)
	if len(cases) == 0 || d.Paired && len(cases) < 3 {
		return d, input.Errorf("the pilot has too few runs with a value of %s under both levels of %s; with a unit, three cases must have some", p.Measure, p.Factor)
	}
	var baseline, level []float64 // the cases' means
	var squares, freedom, inverseSizes float64
	for _, pair := range cases {
		baseline = append(baseline, pair.Baseline.Mean)
		level = append(level, pair.Level.Mean)
		squares += pair.Baseline.Squares + pair.Level.Squares
		freedom += float64(pair.Baseline.N + pair.Level.N - 2)
		inverseSizes += 1/float64(pair.Baseline.N) + 1/float64(pair.Level.N)
	}
	if freedom == 0 {
		return d, input.Errorf("the pilot needs two repetitions or more, to show how much the runs of one cell differ")
	}
	noise, between := squares/freedom, 0.0
	if d.Paired {
		// The means of cases vary by the noise in them too.
		between = max(0, (stat.Variance(baseline, nil)+stat.Variance(level, nil))/2-noise*inverseSizes/float64(2*len(cases)))
	}
	if between+noise == 0 && (d.Numeric || d.Paired) {
		return d, input.Errorf("%s does not vary under either level in the pilot, so it shows nothing of how runs differ", p.Measure)
	}
	if between > 0 {
		d.ICC = fewDigits(between / (between + noise))
		d.Correlation = fewDigits(min(max(stat.Covariance(baseline, level, nil)/between, 0), 1))
	}
	if d.Numeric {
		d.SD = fewDigits(math.Sqrt(between + noise))
	} else {
		d.Baseline = fewDigits(stat.Mean(baseline, nil))
	}
	return d, nil
}

// fewDigits rounds an estimate, so that the figure that is printed gives the same answer as a flag.
func fewDigits(x float64) float64 {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
	return x
}

func (p Pilot) check(r *analysis.Results) error {
	unit := r.Plan.Unit.Value
	contrasts, _, err := r.Contrasts(p.Factor, slices.Sorted(maps.Keys(p.Where)))
	if err != nil {
		return err
	}
	if _, fixed := p.Where[unit]; fixed || p.Factor == unit {
		return input.Errorf("%s is the pilot's unit, so it can be in neither --contrast nor --where", unit)
	}
	for _, factor := range without(r.Conditions(), p.Factor) {
		levels, _ := r.Plan.Factors.Get(factor)
		names := levels.Names()
		if chosen, ok := p.Where[factor]; ok && !slices.Contains(names, chosen) {
			return input.Bad(yamlfile.Unknown("level of "+factor, chosen, names))
		} else if !ok && len(names) > 1 {
			return input.Errorf("the pilot has several levels of %s; choose one, as with --where %[1]s=%s", factor, names[0])
		}
	}
	var measures []string
	for _, m := range r.Measures {
		measures = append(measures, m.Name)
	}
	switch m := r.Measure(p.Measure); {
	case m == nil:
		return input.Bad(yamlfile.Unknown("measure", p.Measure, measures))
	case m.Numeric != (p.Outcome == ""):
		return input.Errorf("give --outcome if the measure is not a number, and only then")
	case !m.Numeric && !slices.Contains(m.Outcomes, p.Outcome):
		return input.Bad(yamlfile.Unknown("outcome", p.Outcome, m.Outcomes))
	}
	for _, c := range contrasts {
		if c.Measure == p.Measure && c.Outcome == p.Outcome && maps.Equal(c.Factors, p.Where) && c.Low == nil {
			return input.Errorf("the pilot gives no interval for %s; `results --contrast %s` says why", p.Measure, p.Factor)
		}
	}
	return nil
}

func without(names []string, name string) []string {
	return slices.DeleteFunc(names, func(other string) bool { return other == name })
}

// cases returns the runs of each unit that has some under both levels. Without a unit, all runs are one case.
func (p Pilot) cases(r *analysis.Results) (cases []infer.Pair) {
	levels, _ := r.Plan.Factors.Get(p.Factor)
	names := levels.Names()
	pairs := map[string]infer.Pair{}
	for _, run := range r.Runs {
		x, ok := p.value(run)
		if !ok {
			continue
		}
		unit := run.Factors[r.Plan.Unit.Value]
		pair := pairs[unit]
		switch run.Factors[p.Factor] {
		case names[0]:
			pair.Baseline.Add(x)
		case names[1]:
			pair.Level.Add(x)
		}
		pairs[unit] = pair
	}
	for _, unit := range slices.Sorted(maps.Keys(pairs)) {
		if pair := pairs[unit]; pair.Baseline.N > 0 && pair.Level.N > 0 {
			cases = append(cases, pair)
		}
	}
	return cases
}

// value returns a run's number, or 1 if it has the outcome and 0 if not. It reports false for a run that is left out.
func (p Pilot) value(run analysis.Run) (float64, bool) {
	for factor, level := range p.Where {
		if run.Factors[factor] != level {
			return 0, false
		}
	}
	text, ok := run.Measures[p.Measure]
	switch {
	case p.Outcome == "":
		x, err := strconv.ParseFloat(text, 64)
		return x, err == nil
	case text == p.Outcome:
		return 1, true
	}
	return 0, ok
}
