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

// leeway is the 95% interval of a quantity that a trial rests on.
type leeway struct {
	low, high float64
	text      string
	varsIf    func(truth float64) formula.Vars // as endless runs would give them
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

// exactly returns the sample in which an outcome's share is known for certain.
func (s sample) exactly(outcome string, share float64) sample {
	for _, field := range []*byOutcome{&s.Share, &s.Low, &s.High} {
		*field = maps.Clone(*field)
		(*field)[outcome] = share
	}
	return s
}

func (c *claim) shareLeeway(own sample, outcomes []string) (all []leeway) {
	for _, outcome := range outcomes {
		low, high := own.Low[outcome], own.High[outcome]
		text := fmt.Sprintf("a share of %s from %.2f%% to %.2f%%", outcome, 100*low, 100*high)
		all = append(all, leeway{low, high, text, func(share float64) formula.Vars {
			return hypothesisVars(c.Hypothesis, own.exactly(outcome, share), sample{}, 0)
		}})
	}
	return all
}

func (c *claim) versusLeeway(sides clusteredSides, m *Measure, own, other sample, outcomes []string) (all []leeway) {
	for _, outcome := range outcomes {
		contrast, _ := sides.contrast(quantity{m, outcome})
		low, high, ok := contrast.Interval()
		if !ok {
			continue
		}
		all = append(all, leeway{low, high, differenceText(low, high, outcome), func(difference float64) formula.Vars {
			// The other side's share gives way only as far as the own would leave the range of shares.
			baseline := min(max(other.Share[outcome], -difference), 1-difference)
			return hypothesisVars(c.Hypothesis, own.exactly(outcome, baseline+difference), other.exactly(outcome, baseline), certainP(difference))
		}})
	}
	return all
}

// certainP is the p that endless runs would give of a difference.
func certainP(difference float64) float64 {
	if difference == 0 {
		return 1
	}
	return 0
}

func differenceText(low, high float64, outcome string) string {
	ends := signed(low, outcome) + " to " + signed(high, outcome)
	if outcome == "" {
		return "a difference in the mean from " + ends
	}
	return fmt.Sprintf("a difference in the share of %s from %s points", outcome, ends)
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

// stillAllowed describes the first interval that holds a value of which the condition would be true, if there is one.
func (t *trial) stillAllowed(condition *formula.Formula) string {
	const steps = 100
	if t.leeway == nil {
		return ""
	}
	for _, l := range t.leeway() {
		values := []float64{l.high, min(max(0, l.low), l.high)}
		for step := range steps {
			values = append(values, l.low+(l.high-l.low)*float64(step)/steps)
		}
		if slices.ContainsFunc(values, func(truth float64) bool {
			holds, err := condition.Holds(l.varsIf(truth))
			return holds && err == nil
		}) {
			return l.text
		}
	}
	return ""
}
