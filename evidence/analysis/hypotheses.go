package analysis

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"termarium/clients/yamlfile"
	"termarium/evidence"
	"termarium/evidence/analysis/internal/formula"
	"termarium/evidence/analysis/stats"
	"termarium/plans"
)

// What can be said of a hypothesis.
const (
	Holds     = "holds"
	Fails     = "fails"
	Undecided = "cannot be evaluated"
)

// Verdict is a hypothesis, judged.
type Verdict struct {
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	Condition   string   `json:"condition"`
	Verdict     string   `json:"verdict"`
	Grounds     []string `json:"grounds"` // the counts of the groups that decided it, or why there are none

	AfterData bool         `json:"after_data"`        // it or its measure was written once a valid attempt had been made
	Caveats   CaveatCounts `json:"caveats,omitempty"` // of the runs that it is about
	Notes     []string     `json:"notes,omitempty"`   // those two in words, and its counts under each lock if the locks differ
}

// byOutcome is the type of counts, share, low and high.
type byOutcome map[string]float64

// sample is one set of runs as a hypothesis sees it.
type sample struct {
	N       int       `expr:"n"`
	Counts  byOutcome `expr:"counts"`
	Share   byOutcome `expr:"share"`
	Low     byOutcome `expr:"low"`
	High    byOutcome `expr:"high"`
	Numbers []float64 `expr:"numbers"`
}

func newSample(t Tally, outcomes []string) sample {
	s := sample{t.N, byOutcome{}, byOutcome{}, byOutcome{}, byOutcome{}, t.numbers}
	for _, outcome := range outcomes {
		p := t.Of(outcome)
		s.Counts[outcome], s.Share[outcome], s.Low[outcome], s.High[outcome] = float64(p.Count), p.Share(), p.Low, p.High
	}
	return s
}

func hypothesisVars(h plans.Hypothesis, own, other sample, p float64) formula.Vars {
	vars := formula.Vars{"n": own.N, "counts": own.Counts, "share": own.Share, "low": own.Low, "high": own.High, "numbers": own.Numbers}
	if len(h.Versus) > 0 {
		vars["other"], vars["p"] = other, p
	}
	return vars
}

func compileHypothesis(h plans.Hypothesis) (*formula.Formula, error) {
	return formula.Compile(h.Holds, hypothesisVars(h, sample{}, sample{}, 0), formula.Truth)
}

func (c *checker) hypothesis(h plans.Hypothesis, measures yamlfile.Map[plans.Measure]) {
	if h.Holds.Pos.File == "" || h.Measure.Pos.File == "" {
		return
	}
	for _, selected := range slices.Concat(h.Where, h.Versus) {
		c.level(selected.Pos, selected.Key, selected.Value...)
	}
	for _, factor := range h.Each {
		c.level(h.Measure.Pos, factor)
	}
	f, err := compileHypothesis(h)
	if c.errs.Add(h.Holds.Pos, err); !c.among(h.Measure.Pos, "measure", h.Measure.Value, measures.Keys()) || err != nil {
		return
	}
	m, _ := measures.Get(h.Measure.Value)
	known := append(outcomeNames(m), plans.NotReached, plans.Uncoded, plans.NoValue)
	for _, use := range f.Uses() {
		if use.Of == reflect.TypeFor[byOutcome]() && m.Value == nil {
			c.among(h.Holds.Pos, "outcome", use.Field, known)
		}
	}
	if m.Number == nil && f.Mentions("numbers") {
		c.errs.Addf(h.Holds.Pos, "the measure %q has no numbers", h.Measure.Value)
	} else if m.Number != nil && f.Mentions("p") {
		c.errs.Addf(h.Holds.Pos, "p compares outcomes, and the measure %q is a number", h.Measure.Value)
	}
}

// judge fills in the verdicts.
func (r *Results) judge() error {
	hypotheses, err := r.Plan.Hypotheses()
	if err != nil {
		return err
	}
	for _, h := range hypotheses {
		v, err := r.judgeHypothesis(h.Key, h.Value)
		if err != nil {
			return err
		}
		r.Hypotheses = append(r.Hypotheses, v)
	}
	return nil
}

func (r *Results) judgeHypothesis(name string, h plans.Hypothesis) (Verdict, error) {
	v := Verdict{Name: name, Description: h.Description, Condition: h.Holds.Value, Verdict: Undecided, Grounds: []string{"no run has those levels"}}
	r.qualify(&v, h)
	if why := r.untrusted[h.Measure.Value]; why != "" {
		v.Grounds = []string{why}
		return v, nil
	}
	f, err := compileHypothesis(h)
	if err != nil {
		return v, err
	}
	grounds := map[string][]string{}
	for _, g := range r.group(h.Each) {
		own := selectRuns(g.Runs, h.Where)
		if len(own) == 0 {
			continue
		}
		verdict, why, err := r.judgeGroup(h, f, own, versus(h, g.Runs))
		if err != nil {
			return v, err
		}
		grounds[verdict] = append(grounds[verdict], strings.TrimPrefix(g.Name+": "+why, ": "))
	}
	for _, verdict := range []string{Holds, Undecided, Fails} { // a later one overrides
		if grounds[verdict] != nil {
			v.Verdict, v.Grounds = verdict, grounds[verdict]
		}
	}
	return v, nil
}

// qualify adds to a verdict what weakens it: having been written after the data, and the caveats of its runs.
func (r *Results) qualify(v *Verdict, h plans.Hypothesis) {
	if edit := r.afterData.hypotheses[v.Name]; edit != "" {
		v.AfterData = true
		v.Notes = append(v.Notes, fmt.Sprintf("Written after the data: an amendment %s this hypothesis.", edit))
	}
	if edit := r.afterData.measures[h.Measure.Value]; edit != "" {
		v.AfterData = true
		v.Notes = append(v.Notes, fmt.Sprintf("Its measure was written after the data: an amendment %s %s.", edit, h.Measure.Value))
	}
	all := r.allRuns()
	own, other := selectRuns(all, h.Where), versus(h, all)
	caveats := countCaveats(slices.Concat(own, other))
	if len(caveats) == 0 {
		return
	}
	v.Caveats = caveats
	v.Notes = append(v.Notes, fmt.Sprintf("It rests on runs with caveats: %s.", caveats))
	if caveats[evidence.CaveatEarlierPlan] == 0 {
		return
	}
	m := newCounter(r.Measure(h.Measure.Value), r.unitOver(h.Each))
	for amendments := range r.Campaign.Locks {
		a, b := m.tally(madeUnder(own, amendments)), m.tally(madeUnder(other, amendments))
		if a.N+b.N > 0 {
			v.Notes = append(v.Notes, fmt.Sprintf("Under %s: %s.", LockName(amendments), describeSides(h, a, b)))
		}
	}
}

func describeSides(h plans.Hypothesis, own, other Tally) string {
	if len(h.Versus) == 0 {
		return own.String()
	}
	return own.String() + " versus " + other.String()
}

func selectRuns(runs []*Run, selection plans.Selection) []*Run {
	return slices.DeleteFunc(slices.Clone(runs), func(run *Run) bool {
		return slices.ContainsFunc(selection, func(e yamlfile.Entry[[]string]) bool { return !slices.Contains(e.Value, run.Factors[e.Key]) })
	})
}

// versus returns the runs of a group that the hypothesis compares with.
func versus(h plans.Hypothesis, runs []*Run) []*Run {
	if len(h.Versus) == 0 {
		return nil
	}
	kept := slices.DeleteFunc(slices.Clone(h.Where), func(e yamlfile.Entry[[]string]) bool { return slices.Contains(h.Versus.Keys(), e.Key) })
	return selectRuns(runs, slices.Concat(kept, h.Versus))
}

func (r *Results) judgeGroup(h plans.Hypothesis, f *formula.Formula, own, other []*Run) (verdict, why string, err error) {
	m := newCounter(r.Measure(h.Measure.Value), r.unitOver(h.Each))
	a, b := m.tally(own), m.tally(other)
	why = describeSides(h, a, b)
	least := a
	if len(h.Versus) > 0 && b.N < a.N {
		least = b
	}
	failed := m.failedIn(slices.Concat(own, other))
	p, exact := fisher(a, b)
	switch {
	case slices.ContainsFunc(slices.Concat(own, other), func(run *Run) bool { return run.Status == evidence.Pending }):
		return Undecided, "runs are pending", nil
	case len(failed) > 0:
		return Undecided, "the measure could not be applied to " + failed[0].ID, nil
	case least.N < max(1, h.MinRuns):
		return Undecided, fmt.Sprintf("%d valid runs, of at least %d needed", least.N, max(1, h.MinRuns)), nil
	case f.Mentions("numbers") && (a.Numbers == nil || len(h.Versus) > 0 && b.Numbers == nil):
		return Undecided, "no run gave a number", nil
	case f.Mentions("p") && !exact:
		return Undecided, "the table is too large for the exact test", nil
	case f.Mentions("p"):
		why += fmt.Sprintf(", p = %.3g", p)
	}
	outcomes := slices.Concat(m.Outcomes, f.Texts())
	holds, err := f.Holds(hypothesisVars(h, newSample(a, outcomes), newSample(b, outcomes), p))
	if holds {
		return Holds, why, err
	}
	return Fails, why, err
}

// String gives the counts in a line.
func (t Tally) String() string {
	var parts []string
	for _, c := range t.Counts {
		part := fmt.Sprintf("%s %d/%d", c.Outcome, c.Count, c.N)
		if t.Numbers != nil && c.Outcome == Measured {
			part = fmt.Sprintf("median %s in %d/%d", stats.Format(t.Numbers.Median), c.Count, c.N)
		}
		parts = append(parts, part)
	}
	if parts == nil {
		return "no valid run"
	}
	return strings.Join(parts, ", ")
}
