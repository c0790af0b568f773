package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"termarium/evidence"
	"termarium/evidence/analysis/internal/formula"
	"termarium/evidence/analysis/internal/infer"
)

// trial is a hypothesis, applied to one group of runs.
type trial struct {
	group    string // its name; empty if the hypothesis has one trial
	obstacle string // why it cannot be evaluated, if so
	pending  bool   // runs that are still to come may remove the obstacle

	grounds  string
	vars     formula.Vars
	p        float64
	contrast *Contrast
	leeway   func() []leeway

	// In a family, p as adjusted: if the tests with pending runs come out as badly as they can, and as well.
	adjusted        bool
	pHolm, bestHolm float64
}

func (t *trial) label(text string) string {
	if t.group == "" {
		return text
	}
	return t.group + ": " + text
}

// where names the trial at the end of a phrase.
func (t *trial) where() (text string) {
	if t.contrast != nil {
		text = " for " + t.contrast.Level
	}
	if t.group != "" {
		text += " in " + t.group
	}
	return text
}

// obstruct notes the first of the obstacles that any hypothesis can meet. Its smaller side has that many valid runs.
func (t *trial) obstruct(c *claim, m *Measure, runs []*Run, valid int) {
	failed := m.failedIn(runs)
	t.pending = slices.ContainsFunc(runs, func(run *Run) bool { return run.Status == evidence.Pending })
	switch {
	case c.distrust != "":
		t.obstacle = c.distrust
	case t.pending:
		t.obstacle = "runs are pending"
	case len(failed) > 0:
		t.obstacle = "the measure could not be applied to " + failed[0].ID
	case valid < max(1, c.MinRuns):
		t.obstacle = fmt.Sprintf("%d valid runs, of at least %d needed", valid, max(1, c.MinRuns))
	}
}

// countTrial is the trial of a hypothesis on counts, in the runs of a group that it selects.
func (r *Results) countTrial(c *claim, m counter, g Group, own []*Run) *trial {
	other := versus(c.Hypothesis, g.Runs)
	a, b := m.tally(own), m.tally(other)
	t := &trial{group: g.Name, grounds: describeSides(c.Hypothesis, a, b)}
	valid, twoSided := a.N, len(c.Versus) > 0
	if twoSided {
		valid = min(a.N, b.N)
	}
	t.obstruct(c, m.Measure, slices.Concat(own, other), valid)
	if c.condition.Mentions("numbers") && (a.Numbers == nil || twoSided && b.Numbers == nil) {
		t.obstacle = cmp.Or(t.obstacle, "no run gave a number")
	}
	sides := clusteredSides{matching: match(own, other, nil, ""), shared: true}
	if c.unit != "" {
		sides = newClusteredSides(own, other, without(r.Plan.Factors.Keys(), c.Versus.Keys()), c.unit)
	}
	if c.condition.Mentions("p") && t.obstacle == "" {
		t.test(sides, m.Measure, a, b)
	}
	outcomes := slices.Concat(m.Outcomes, c.condition.Texts())
	ownSample, otherSample := newSample(a, outcomes), newSample(b, outcomes)
	t.vars = hypothesisVars(c.Hypothesis, ownSample, otherSample, t.p)
	t.leeway = func() []leeway {
		named := namedOutcomes(c.Hypothesis, c.condition)
		if !twoSided {
			return c.shareLeeway(ownSample, named)
		}
		if named == nil && c.condition.Mentions("p") && len(m.Outcomes) <= mostOutcomes {
			named = outcomesOf(a, b)
		}
		return c.versusLeeway(sides, m.Measure, ownSample, otherSample, named)
	}
	return t
}

// test finds the p of a hypothesis with `versus`.
func (t *trial) test(sides clusteredSides, m *Measure, a, b Tally) {
	var ok bool
	if sides.unit == "" {
		if t.p, ok = fisher(a, b); !ok {
			t.obstacle = "the table is too large for the exact test"
		}
	} else if t.p, ok = sides.pOfShares(m, outcomesOf(a, b)); !ok {
		t.obstacle = fmt.Sprintf("the test needs a level of %s with valid runs on both sides, and at most %d outcomes", sides.unit, mostOutcomes)
	}
	t.grounds += ", p = " + pText(t.p)
}

// contrastTrials returns a trial for each level but the baseline, in the runs of a group that the hypothesis selects.
func (r *Results) contrastTrials(c *claim, g Group, own []*Run) (trials []*trial) {
	q := quantity{r.Measure(c.Measure.Value), c.Outcome.Value}
	for _, a := range r.arms(own, c.Contrast.Value, contrastLevels(r.Plan, c.Hypothesis), c.unit) {
		if len(a.level) == 0 || len(a.baseline) == 0 { // a bundled client that the plan does not run
			continue
		}
		contrast := r.contrast(a, q, g.Factors)
		if q.outcome != "" && !slices.Contains(q.measure.Outcomes, q.outcome) {
			contrast.note("No run has the outcome %s.", quoted(q.outcome))
		}
		t := &trial{group: g.Name, contrast: &contrast}
		t.obstruct(c, q.measure, slices.Concat(a.level, a.baseline), min(contrast.LevelRuns, contrast.BaselineRuns))
		if t.obstacle == "" {
			t.readContrast(c.condition)
		}
		trials = append(trials, t)
	}
	return trials
}

func (t *trial) readContrast(condition *formula.Formula) {
	c := t.contrast
	values, difference, interval, p := c.Texts()
	t.grounds = fmt.Sprintf("%s against %s: %s %s, difference %s", c.Level, c.Baseline, cmp.Or(c.Outcome, "mean"), values, difference)
	switch {
	case c.Difference == nil:
		t.obstacle = "the numbers are too large"
	case c.Low == nil && (condition.Mentions("low") || condition.Mentions("high")):
		t.obstacle = t.grounds + ", with no interval"
	case c.P == nil && condition.Mentions("p"):
		t.obstacle = t.grounds + ", with no test"
	}
	if c.Low != nil {
		t.grounds += " (" + interval + ")"
		t.leeway = func() []leeway {
			return []leeway{{*c.Low, *c.High, differenceText(*c.Low, *c.High, c.Outcome), func(truth float64) formula.Vars {
				return contrastVars(truth, truth, truth, certainP(truth), c.Units)
			}}}
		}
	}
	if c.P != nil {
		t.grounds += ", p = " + p
	}
	t.p = orZero(c.P)
	t.vars = contrastVars(orZero(c.Difference), orZero(c.Low), orZero(c.High), t.p, c.Units)
}

func orZero(x *float64) float64 {
	if x == nil {
		return 0
	}
	return *x
}

// adjustByHolm adjusts the trials of a family. One that cannot be evaluated stays in the family with a p of 1, so that losing
// it makes no other easier to pass.
func adjustByHolm(trials []*trial) {
	worst, best := make([]float64, len(trials)), make([]float64, len(trials))
	for i, t := range trials {
		switch {
		case t.pending:
			worst[i] = 1
		case t.obstacle != "":
			worst[i], best[i] = 1, 1
		default:
			worst[i], best[i] = t.p, t.p
		}
	}
	worst, best = infer.Holm(worst), infer.Holm(best)
	for i, t := range trials {
		if t.obstacle != "" {
			continue
		}
		t.adjusted = true
		t.pHolm = tidy(worst[i])
		t.bestHolm = tidy(best[i])
		if t.contrast != nil {
			t.contrast.PHolm = &t.pHolm
		}
	}
}

func (t *trial) decide(condition *formula.Formula) (verdict, why string, err error) {
	if t.obstacle != "" {
		return Undecided, t.obstacle, nil
	}
	if !t.adjusted {
		verdict, err = verdictOn(condition, t.vars)
		return verdict, t.grounds, err
	}
	vars := maps.Clone(t.vars)
	vars["p"] = t.pHolm
	if verdict, err = verdictOn(condition, vars); err != nil {
		return "", "", err
	}
	vars["p"] = t.bestHolm
	if atBest, err := verdictOn(condition, vars); err != nil || atBest != verdict {
		return Undecided, t.grounds + ", whose adjustment depends on pending runs of the family", err
	}
	return verdict, t.grounds + ", adjusted " + pText(t.pHolm), nil
}

func verdictOn(condition *formula.Formula, vars formula.Vars) (string, error) {
	holds, err := condition.Holds(vars)
	if holds {
		return Holds, err
	}
	return Fails, err
}
