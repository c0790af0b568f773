package analysis

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"termarium/evidence"
	"termarium/evidence/internal/input"
)

// mostOutcomes is the most outcomes that a measure may have for each to be tested.
const mostOutcomes = 100

// Contrast compares a level of a factor with its baseline, in the share of one outcome or the mean of a number. A figure
// that cannot be given is nil, and Notes says why.
type Contrast struct {
	Measure    string   `json:"measure"`
	Outcome    string   `json:"outcome"` // empty for a number
	Level      string   `json:"level"`
	Baseline   string   `json:"baseline"`
	Difference *float64 `json:"difference"` // the level's less the baseline's
	Low        *float64 `json:"low"`
	High       *float64 `json:"high"`
	P          *float64 `json:"p"`     // two-sided
	Units      int      `json:"units"` // the levels of the unit that were paired; if none are, the runs
	Method     string   `json:"method"`

	Factor        string            `json:"factor"`
	Factors       map[string]string `json:"factors"` // the levels within which it compares
	Unit          string            `json:"unit"`    // the factor by which runs were paired, if any
	LevelValue    *float64          `json:"level_value"`
	BaselineValue *float64          `json:"baseline_value"`
	LevelRuns     int               `json:"level_runs"`
	BaselineRuns  int               `json:"baseline_runs"`
	UnmatchedRuns int               `json:"unmatched_runs"` // left out, since the other level has no run like them
	UnpairedUnits int               `json:"unpaired_units"` // left out, since they have only such runs
	Caveats       CaveatCounts      `json:"caveats"`
	Notes         []string          `json:"notes"`
	Exploratory   bool              `json:"exploratory"`

	PHolm *float64 `json:"p_holm,omitempty"` // in a hypothesis of a family
}

// Contrasts compares each level of a factor with the first, within each combination of the levels of by. The warnings add
// to those of the results.
func (r *Results) Contrasts(factor string, by []string) ([]Contrast, []Warning, error) {
	fixed := append(slices.Clip(by), factor)
	if slices.Contains(by, factor) {
		return nil, nil, input.Errorf("the factor %q cannot be in both --contrast and --by", factor)
	}
	if err := r.checkFactors(fixed); err != nil {
		return nil, nil, err
	}
	levels := r.Levels(factor)
	switch {
	case len(levels) < 2:
		return nil, nil, input.Errorf("%s: the factor %q has only the level %s, so there is nothing to contrast", r.Campaign.Dir, factor, levels[0])
	case len(r.Measures) == 0:
		return nil, nil, input.Errorf("%s: the plan has no measure to contrast; --measures takes some from a file", r.Campaign.Dir)
	}
	quantities, warnings := r.quantities()
	contrasts := []Contrast{}
	for _, g := range r.partition(by) {
		arms := r.arms(g.Runs, factor, levels, r.unitOver(fixed))
		for _, q := range quantities {
			for _, a := range arms {
				contrasts = append(contrasts, r.contrast(a, q, g.Factors))
			}
		}
	}
	return contrasts, append(warnings, r.PoolingWarnings(fixed)...), nil
}

// Levels returns the levels of a factor, in the plan's order.
func (r *Results) Levels(factor string) []string {
	levels, _ := r.Plan.Factors.Get(factor)
	return levels.Names()
}

// quantities lists what there is to contrast. A number has shares too if some run lacks it.
func (r *Results) quantities() (quantities []quantity, warnings []Warning) {
	for i := range r.Measures {
		m := &r.Measures[i]
		if m.Numeric {
			quantities = append(quantities, quantity{m, ""})
		}
		switch {
		case len(m.Outcomes) > mostOutcomes:
			warnings = append(warnings, Warning{"many-outcomes", fmt.Sprintf("The measure %s is not contrasted: it has %d outcomes, and the limit is %d. "+
				"If they are numbers, write `number` in place of `value`.", m.Name, len(m.Outcomes), mostOutcomes)})
		case !m.Numeric || len(m.Outcomes) > 1:
			for _, outcome := range m.Outcomes {
				quantities = append(quantities, quantity{m, outcome})
			}
		}
	}
	return quantities, warnings
}

// arm is one level of a factor, matched with the baseline.
type arm struct {
	matching
	factor, levelName, baselineName, unit string
}

// arms matches the runs of each level but the first with those of the first.
func (r *Results) arms(runs []*Run, factor string, levels []string, unit string) (arms []arm) {
	_, byLevel := splitRuns(runs, factor)
	others := without(r.Plan.Factors.Keys(), []string{factor})
	for _, level := range levels[1:] {
		arms = append(arms, arm{match(byLevel[level], byLevel[levels[0]], others, unit), factor, level, levels[0], unit})
	}
	return arms
}

func (r *Results) contrast(a arm, q quantity, within map[string]string) Contrast {
	e := a.estimate(q)
	c := Contrast{
		Measure: q.measure.Name, Outcome: q.outcome, Level: a.levelName, Baseline: a.baselineName, Method: e.Method,
		Factor: a.factor, Factors: within, Unit: a.unit, Units: e.pairs, LevelRuns: len(e.level), BaselineRuns: len(e.baseline),
		UnmatchedRuns: e.unmatchedRuns, UnpairedUnits: e.unpairedUnits, Caveats: countCaveats(slices.Concat(e.level, e.baseline)),
		Notes: []string{}, Exploratory: r.Exploratory,
	}
	if !a.paired {
		c.Units = c.LevelRuns + c.BaselineRuns
	}
	runs := slices.Concat(a.level, a.baseline)
	c.noteOmissions(q, runs)
	if e.pairs == 0 {
		c.note("There is no contrast, since no two runs that differ only in %s both have a value.", a.factor)
		return c
	}
	c.Difference = figure(e.Difference())
	c.LevelValue = figure(e.Level)
	c.BaselineValue = figure(e.Baseline)
	switch failed := q.measure.failedIn(runs); {
	case r.untrusted[c.Measure] != "":
		c.note("There is no interval or test. %s", r.untrusted[c.Measure])
	case len(failed) > 0:
		c.note("There is no interval or test, since the measure could not be applied to %s.", failed[0].ID)
	default:
		c.infer(e)
	}
	if a.factor == r.Plan.Unit.Value {
		c.note("The factor is the plan's unit, so this speaks only of the two levels, and takes their runs as independent.")
	}
	return c
}

// figure returns a number for JSON, which has no infinity.
func figure(x float64) *float64 {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return nil
	}
	return new(tidy(x))
}

func (c *Contrast) note(format string, args ...any) {
	c.Notes = append(c.Notes, fmt.Sprintf(format, args...))
}

func (c *Contrast) infer(e estimate) {
	if p, ok := e.P(); ok {
		c.P = figure(p)
	}
	if low, high, ok := e.Interval(); ok {
		c.Low = figure(low)
		c.High = figure(high)
	} else {
		c.note("There is no interval, since the numbers are too few, or do not vary enough, to show how far the difference could be off.")
	}
}

// noteOmissions says which runs are not in the contrast.
func (c *Contrast) noteOmissions(q quantity, runs []*Run) {
	var pending, numberless int
	for _, run := range runs {
		_, ok := q.of(run)
		if run.Status == evidence.Pending {
			pending++
		} else if !ok && run.Measures[c.Measure] != "" {
			numberless++
		}
	}
	if pending > 0 {
		c.note("It may yet change, with %s pending.", english.Plural(pending, "run", ""))
	}
	if numberless > 0 {
		c.note("It leaves out %s that gave no number. That biases it if %s decides which runs give one.", english.Plural(numberless, "valid run", ""), c.Factor)
	}
	if c.UnpairedUnits > 0 {
		c.note("It leaves out %s of %s with a value under only one of %s and %s.", english.Plural(c.UnpairedUnits, "level", ""), c.Unit, c.Level, c.Baseline)
	}
	if c.UnmatchedRuns > 0 {
		c.note("It leaves out %s in all for which the other level has no like run with a value.", english.Plural(c.UnmatchedRuns, "valid run", ""))
	}
}

// Texts gives the contrast's figures for a reader: the two values, their difference, its interval and p. Differences of
// shares are in percentage points. A figure that is missing is a dash.
func (c Contrast) Texts() (values, difference, interval, p string) {
	values, difference, interval, p = "-", "-", "-", "-"
	if c.Difference != nil && c.LevelValue != nil && c.BaselineValue != nil {
		values = fmt.Sprintf("%.2f%% vs %.2f%%", 100**c.LevelValue, 100**c.BaselineValue)
		difference = signed(*c.Difference, c.Outcome) + " points"
		if c.Outcome == "" {
			values = rounded(*c.LevelValue) + " vs " + rounded(*c.BaselineValue)
			difference = signed(*c.Difference, c.Outcome)
		}
	}
	if c.Low != nil {
		interval = signed(*c.Low, c.Outcome) + " to " + signed(*c.High, c.Outcome)
	}
	if c.P != nil {
		p = pText(*c.P)
	}
	return values, difference, interval, p
}

// signed writes a difference with its sign: of an outcome's share in percentage points, and of a number as it is.
func signed(difference float64, outcome string) string {
	text := rounded(difference)
	if outcome != "" {
		text = fmt.Sprintf("%.2f", 100*difference)
	}
	if difference > 0 {
		return "+" + text
	}
	return text
}

func pText(p float64) string { return fmt.Sprintf("%.3g", p) }

// ContrastTable returns a header and one row for each contrast.
func (r *Results) ContrastTable(by []string, contrasts []Contrast) [][]string {
	fixed := []string{
		"measure", "outcome", "level", "baseline", "difference", "low", "high", "p", "units", "method", "factor", "unit",
		"level_value", "baseline_value", "level_runs", "baseline_runs", "unmatched_runs", "unpaired_units", "caveats", "notes", "exploratory",
	}
	rows := [][]string{slices.Concat(addColumns(fixed, "factor_", by)[len(fixed):], fixed)}
	for _, c := range contrasts {
		rows = append(rows, slices.Concat(PickLevels(c.Factors, by), []string{c.Measure, c.Outcome, c.Level, c.Baseline},
			formatFigures(c.Difference, c.Low, c.High, c.P), []string{fmt.Sprint(c.Units), c.Method, c.Factor, c.Unit},
			formatFigures(c.LevelValue, c.BaselineValue),
			[]string{fmt.Sprint(c.LevelRuns), fmt.Sprint(c.BaselineRuns), fmt.Sprint(c.UnmatchedRuns), fmt.Sprint(c.UnpairedUnits)},
			[]string{strings.Join(c.Caveats.Kinds(), ","), strings.Join(c.Notes, " "), fmt.Sprint(c.Exploratory)}))
	}
	return rows
}

func formatFigures(figures ...*float64) []string {
	texts := make([]string, len(figures))
	for i, x := range figures {
		if x != nil {
			texts[i] = formatAll(*x)[0]
		}
	}
	return texts
}
