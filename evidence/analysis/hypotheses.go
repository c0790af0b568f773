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
		if why := r.untrusted(h.Value.Measure.Value); why != "" {
			r.Hypotheses = append(r.Hypotheses, Verdict{h.Key, h.Value.Description, h.Value.Holds.Value, Undecided, []string{why}})
			continue
		}
		f, err := compileHypothesis(h.Value)
		if err != nil {
			return err
		}
		grounds := map[string][]string{}
		for _, g := range r.group(h.Value.Each) {
			own := selectRuns(g.Runs, h.Value.Where)
			if len(own) == 0 {
				continue
			}
			verdict, why, err := r.judgeGroup(h.Value, f, own, versus(h.Value, g))
			if err != nil {
				return err
			}
			grounds[verdict] = append(grounds[verdict], strings.TrimPrefix(g.Name+": "+why, ": "))
		}
		v := Verdict{h.Key, h.Value.Description, h.Value.Holds.Value, Undecided, []string{"no run has those levels"}}
		for _, verdict := range []string{Holds, Undecided, Fails} { // a later one overrides
			if grounds[verdict] != nil {
				v.Verdict, v.Grounds = verdict, grounds[verdict]
			}
		}
		r.Hypotheses = append(r.Hypotheses, v)
	}
	return nil
}

func selectRuns(runs []*Run, selection plans.Selection) []*Run {
	return slices.DeleteFunc(slices.Clone(runs), func(run *Run) bool {
		return slices.ContainsFunc(selection, func(e yamlfile.Entry[[]string]) bool { return !slices.Contains(e.Value, run.Factors[e.Key]) })
	})
}

// versus returns the runs of a group that the hypothesis compares with.
func versus(h plans.Hypothesis, g Group) []*Run {
	if len(h.Versus) == 0 {
		return nil
	}
	kept := slices.DeleteFunc(slices.Clone(h.Where), func(e yamlfile.Entry[[]string]) bool { return slices.Contains(h.Versus.Keys(), e.Key) })
	return selectRuns(g.Runs, slices.Concat(kept, h.Versus))
}

func (r *Results) judgeGroup(h plans.Hypothesis, f *formula.Formula, own, other []*Run) (verdict, why string, err error) {
	m := r.Measure(h.Measure.Value)
	a, b := m.tally(own), m.tally(other)
	least, why := a, a.String()
	if len(h.Versus) > 0 {
		why += " versus " + b.String()
		if b.N < a.N {
			least = b
		}
	}
	p, exact := fisher(a, b)
	switch {
	case slices.ContainsFunc(slices.Concat(own, other), func(run *Run) bool { return run.Status == evidence.Pending }):
		return Undecided, "runs are pending", nil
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
