package report

import (
	"fmt"
	"html/template"
	"slices"
	"strings"

	"termarium/evidence/analysis"
	"termarium/evidence/analysis/matrix"
	"termarium/evidence/analysis/score"
	"termarium/evidence/mask"
	"termarium/plans"
)

// mostAcross is how many of the measures that are not main share a table.
const mostAcross = 3

// page is what the templates show.
type page struct {
	*analysis.Results
	Question string
	Total    analysis.Group
	Answer   *matrix.Matrix   // of the main measures
	Others   []*matrix.Matrix // of the rest
	Planned  []differences
	Explored []differences
	Retried  []analysis.Group // cells that had an invalid attempt
	Split    []analysis.Group // cells that hold runs of an earlier plan
	Scores   []*score.Score
	Order    order
	Stages   []stageTable
	Locks    []lock
	Reruns   []rerun
	Methods  string
	Index    index
	Beside   int

	Policy string
	Style  template.CSS
	Script template.JS

	masker *mask.Masker
}

func newPage(r *analysis.Results, masker *mask.Masker) (*page, error) {
	all, err := r.By(nil)
	if err != nil {
		return nil, err
	}
	facts, err := gather(r)
	if err != nil {
		return nil, err
	}
	main, others := matrix.Split(r)
	p := &page{
		Results: r, Question: matrix.Question(r.Plan), Total: all[0], Order: newOrder(r), Stages: facts.stageTables(),
		Index: newIndex(r, slices.Concat(main, others), all[0], masker), masker: masker,
	}
	if err := p.layOut(main, others); err != nil {
		return nil, err
	}
	if p.Locks, err = readLocks(r.Campaign); err != nil {
		return nil, err
	}
	if p.Reruns, err = p.readReruns(); err != nil {
		return nil, err
	}
	if p.Scores, err = score.Saved(r.Campaign.Dir); err != nil {
		return nil, err
	}
	if p.Methods, err = p.methods(facts); err != nil {
		return nil, err
	}
	cells := r.Cells()
	p.Split = slices.DeleteFunc(slices.Clone(cells), func(g analysis.Group) bool { return len(g.Locks) == 0 })
	p.Retried = slices.DeleteFunc(cells, func(g analysis.Group) bool { return len(g.Failures) == 0 })
	return p, nil
}

func (p *page) layOut(main, others []analysis.Measure) (err error) {
	if p.Answer, err = matrix.New(p.Results, p.Conditions(), main); err != nil {
		return err
	}
	for measures := range slices.Chunk(others, mostAcross) {
		p.Others = append(p.Others, p.Answer.Of(measures))
	}
	p.Planned = p.plannedDifferences()
	p.Explored, err = p.otherDifferences()
	return err
}

func (p *page) colour(outcome string) int { return p.Index.Colours[shortOutcome(outcome, p.masker)] }

// FirstNotes returns the notes that stand above the outcomes.
func (p *page) FirstNotes() []analysis.Warning {
	return slices.DeleteFunc(slices.Clone(p.Warnings), func(w analysis.Warning) bool { return !matrix.ChangesTheAnswer(w) })
}

// LaterNotes returns the others.
func (p *page) LaterNotes() []analysis.Warning {
	return slices.DeleteFunc(slices.Clone(p.Warnings), matrix.ChangesTheAnswer)
}

// InvalidAttempts counts the attempts that failed, whether or not their run went on to a valid one.
func (p *page) InvalidAttempts() (n int) {
	for _, count := range p.Total.Failures {
		n += count
	}
	return n
}

// Holding counts the hypotheses that hold.
func (p *page) Holding() (n int) {
	for _, h := range p.Hypotheses {
		if h.Verdict == analysis.Holds {
			n++
		}
	}
	return n
}

// describeScope says which measure and which runs a hypothesis is about.
func describeScope(h plans.Hypothesis) string {
	parts := []string{"Measure " + h.Measure.Value}
	if h.Contrast.Value != "" {
		parts = append(parts, fmt.Sprintf("the difference that %s makes to %s", h.Contrast.Value, choose(h.Outcome.Value == "", "its mean", "the share of "+h.Outcome.Value)))
	}
	if len(h.Where) > 0 {
		parts = append(parts, "where "+describeSelection(h.Where))
	}
	if len(h.Versus) > 0 {
		parts = append(parts, "against the runs where "+describeSelection(h.Versus))
	}
	if len(h.Each) > 0 {
		parts = append(parts, "for each "+list(h.Each))
	}
	return strings.Join(parts, "; ") + "."
}

func describeSelection(selection plans.Selection) string {
	var parts []string
	for _, factor := range selection {
		parts = append(parts, factor.Key+" is "+strings.Join(factor.Value, " or "))
	}
	return list(parts)
}
