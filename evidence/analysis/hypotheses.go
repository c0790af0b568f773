package analysis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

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
	Notes     []string     `json:"notes,omitempty"`   // what qualifies the verdict, in words

	Inconclusive bool       `json:"inconclusive,omitempty"` // it fails, but would hold of some value that the interval allows
	Family       string     `json:"family,omitempty"`
	Contrasts    []Contrast `json:"contrasts,omitempty"` // of a hypothesis with `contrast`

	Definition plans.Hypothesis `json:"-"`
	Cells      []string         `json:"-"` // those that it is about, on either side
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

func contrastVars(difference, low, high, p float64, units int) formula.Vars {
	return formula.Vars{"difference": difference, "low": low, "high": high, "p": p, "units": units}
}

func compileHypothesis(h plans.Hypothesis) (*formula.Formula, error) {
	if h.Contrast.Value != "" {
		return formula.Compile(h.Holds, contrastVars(0, 0, 0, 0, 0), formula.Truth)
	}
	return formula.Compile(h.Holds, hypothesisVars(h, sample{}, sample{}, 0), formula.Truth)
}

// judge fills in the verdicts.
func (r *Results) judge() error {
	hypotheses, err := r.Plan.Hypotheses()
	if err != nil {
		return err
	}
	claims := make([]*claim, len(hypotheses))
	families := map[string][]*trial{}
	for i, h := range hypotheses {
		if claims[i], err = r.newClaim(h.Key, h.Value); err != nil {
			return err
		}
		if family := h.Value.Family.Value; family != "" {
			families[family] = append(families[family], claims[i].trials...)
		}
	}
	for _, trials := range families {
		adjustByHolm(trials)
	}
	for _, c := range claims {
		v, err := c.verdict(len(families[c.Family.Value]))
		if err != nil {
			return err
		}
		r.qualify(&v, c)
		r.Hypotheses = append(r.Hypotheses, v)
	}
	return nil
}

// claim is a hypothesis, with a trial for each group of runs of which it must hold.
type claim struct {
	plans.Hypothesis
	name      string
	unit      string           // by which its runs are clustered, if any
	distrust  string           // why it cannot be judged at all
	condition *formula.Formula // nil if it is distrusted
	trials    []*trial
}

func (r *Results) newClaim(name string, h plans.Hypothesis) (*claim, error) {
	c := &claim{Hypothesis: h, name: name, unit: r.unitOver(fixedFactors(h)), distrust: r.untrusted[h.Measure.Value]}
	condition, err := compileHypothesis(h)
	if c.distrust == "" && err != nil {
		return nil, err
	}
	c.condition = condition
	measure := r.Measure(h.Measure.Value)
	if measure == nil {
		return nil, h.Measure.Pos.Errorf("unknown measure %q", h.Measure.Value)
	}
	m := newCounter(measure, c.unit)
	for _, g := range r.partition(h.Each) {
		own := selectRuns(g.Runs, h.Where)
		switch {
		case len(own) == 0:
		case h.Contrast.Value != "":
			c.trials = append(c.trials, r.contrastTrials(c, g, own)...)
		case c.distrust != "":
			c.trials = append(c.trials, &trial{obstacle: c.distrust})
		default:
			c.trials = append(c.trials, r.countTrial(c, m, g, own))
		}
	}
	return c, nil
}

// fixedFactors returns the factors of which each side of a hypothesis has one level at a time.
func fixedFactors(h plans.Hypothesis) []string {
	fixed := append(slices.Clone(h.Each), h.Contrast.Value)
	for _, own := range h.Where {
		if other, _ := h.Versus.Get(own.Key); len(own.Value) == 1 && len(other) <= 1 {
			fixed = append(fixed, own.Key)
		}
	}
	return fixed
}

func (c *claim) verdict(familySize int) (Verdict, error) {
	v := Verdict{
		Name: c.name, Description: c.Description, Condition: c.Holds.Value, Family: c.Family.Value, Definition: c.Hypothesis,
		Verdict: Undecided, Grounds: []string{"no run has those levels"},
	}
	if c.distrust != "" {
		v.Grounds = []string{c.distrust}
		return v, nil
	}
	grounds := map[string][]string{}
	var allowed []string
	for _, t := range c.trials {
		verdict, why, err := t.decide(c.condition)
		if err != nil {
			return v, err
		}
		grounds[verdict] = append(grounds[verdict], t.label(why))
		if t.contrast != nil {
			v.Contrasts = append(v.Contrasts, *t.contrast)
		}
		if verdict != Fails {
			continue
		}
		if text := t.stillAllowed(c.condition); text != "" {
			allowed = append(allowed, text+t.where())
		}
	}
	for _, verdict := range []string{Holds, Undecided, Fails} { // a later one overrides
		if grounds[verdict] != nil {
			v.Verdict, v.Grounds = verdict, grounds[verdict]
		}
	}
	v.Inconclusive = allowed != nil && len(allowed) == len(grounds[Fails])
	if v.Inconclusive {
		v.Notes = append(v.Notes, fmt.Sprintf("It may fail only for want of runs. The 95%% interval still allows %s.", firstFew(allowed, "; ")))
	}
	if v.Family != "" {
		v.Notes = append(v.Notes, fmt.Sprintf("Its p is adjusted by Holm's method for the %s of the family %s.", english.Plural(familySize, "test", ""), v.Family))
	}
	v.Notes = append(v.Notes, ContrastNotes(v.Contrasts)...)
	return v, nil
}

// ContrastNotes returns the first few distinct notes of some contrasts.
func ContrastNotes(contrasts []Contrast) (notes []string) {
	const most = 10
	for _, c := range contrasts {
		for _, note := range c.Notes {
			if len(notes) < most && !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
		}
	}
	return notes
}

// qualify adds to a verdict what weakens it: having been written after the data, and the caveats of its runs.
func (r *Results) qualify(v *Verdict, c *claim) {
	h := c.Hypothesis
	if c.usesInference() {
		for _, warning := range r.PoolingWarnings(fixedFactors(h)) {
			v.Notes = append(v.Notes, warning.Text)
		}
	}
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
	v.Cells, _ = splitRuns(slices.Concat(own, other), r.Plan.Factors.Keys()...)
	caveats := countCaveats(slices.Concat(own, other))
	if len(caveats) == 0 {
		return
	}
	v.Caveats = caveats
	v.Notes = append(v.Notes, fmt.Sprintf("It rests on runs with caveats: %s.", caveats))
	if caveats[evidence.CaveatEarlierPlan] == 0 {
		return
	}
	m := newCounter(r.Measure(h.Measure.Value), c.unit)
	for amendments := range r.Campaign.Locks {
		a, b := m.tally(madeUnder(own, amendments)), m.tally(madeUnder(other, amendments))
		if a.N+b.N > 0 {
			v.Notes = append(v.Notes, fmt.Sprintf("Under %s: %s.", LockName(amendments), describeSides(h, a, b)))
		}
	}
}

// usesInference reports whether the condition looks at an interval or a test.
func (c *claim) usesInference() bool {
	return c.condition != nil && slices.ContainsFunc([]string{"low", "high", "p"}, c.condition.Mentions)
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
