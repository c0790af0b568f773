package report

import (
	"cmp"
	"slices"
	"strings"

	"termarium/evidence/analysis"
	"termarium/evidence/mask"
)

// index is what the script knows of every run without unpacking it.
type index struct {
	Measures   []indexedMeasure    `json:"measures"` // the main ones first
	Runs       []indexedRun        `json:"runs"`
	Colours    map[string]int      `json:"colours"`    // by outcome
	Hypotheses map[string][]string `json:"hypotheses"` // the cells of each

	CaseFactor string   `json:"caseFactor"` // empty if the plan has no cases
	Cases      []string `json:"cases"`
	Arms       []string `json:"arms"`
}

type indexedMeasure struct {
	Name    string `json:"name"`
	Numeric bool   `json:"numeric"`
	Unit    string `json:"unit"`
}

type indexedRun struct {
	ID       string   `json:"id"`
	Cell     string   `json:"cell"`
	Case     string   `json:"case,omitempty"`
	Arm      string   `json:"arm,omitempty"` // the levels of its other factors, if it has a case
	Status   string   `json:"status"`
	Attempt  int      `json:"attempt"`
	Attempts int      `json:"attempts"`
	Failures []string `json:"failures"`
	Outcomes []string `json:"outcomes"` // by measure
	Caveats  []string `json:"caveats"`
}

func newIndex(r *analysis.Results, measures []analysis.Measure, total analysis.Group, masker *mask.Masker) index {
	x := index{Measures: []indexedMeasure{}, Colours: newPalette(total, masker), Hypotheses: map[string][]string{}, CaseFactor: caseFactor(r)}
	for _, m := range measures {
		x.Measures = append(x.Measures, indexedMeasure{visible(m.Name), m.Numeric, visible(m.Definition.MeasuredIn)})
	}
	for _, h := range r.Hypotheses {
		x.Hypotheses[h.Name] = h.Cells
	}
	arms := armFactors(r)
	for _, run := range r.Runs {
		own := indexedRun{
			ID: run.ID, Cell: run.Cell, Status: run.Status, Attempt: run.Attempt, Attempts: run.Attempts,
			Failures: run.Failures, Outcomes: []string{}, Caveats: run.Caveats,
		}
		for _, m := range measures {
			own.Outcomes = append(own.Outcomes, shortOutcome(run.Measures[m.Name], masker))
		}
		if x.CaseFactor != "" {
			own.Case = run.Factors[x.CaseFactor]
			own.Arm = groupName(run.Factors, arms)
		}
		x.Runs = append(x.Runs, own)
	}
	if x.CaseFactor == "" {
		return x
	}
	x.Cases = r.Levels(x.CaseFactor)
	for _, cell := range r.Plan.Cells() {
		if levels := cell.Levels(); levels[x.CaseFactor] == x.Cases[0] {
			x.Arms = append(x.Arms, groupName(levels, arms))
		}
	}
	return x
}

// shortOutcome masks before it cuts, since half a secret would not be found.
func shortOutcome(outcome string, masker *mask.Masker) string {
	return clip(masker.String(outcome), summaryLength)
}

// newPalette gives each outcome that occurs one colour, in every measure.
func newPalette(total analysis.Group, masker *mask.Masker) map[string]int {
	const colours = 6
	palette := map[string]int{}
	for _, tally := range total.Tallies {
		for _, c := range tally.Counts {
			outcome := shortOutcome(c.Outcome, masker)
			if _, ok := palette[outcome]; !ok {
				palette[outcome] = len(palette) % colours
			}
		}
	}
	return palette
}

// caseFactor returns the plan's unit, or else the first factor whose levels are cases from a file or folder.
func caseFactor(r *analysis.Results) string {
	if unit := r.Plan.Unit.Value; unit != "" {
		return unit
	}
	for _, factor := range r.Plan.Factors.Keys() {
		if _, isCase := r.Plan.Cells()[0].CasePos(factor); isCase {
			return factor
		}
	}
	return ""
}

// armFactors returns every factor but that of the cases.
func armFactors(r *analysis.Results) []string {
	cases := caseFactor(r)
	return slices.DeleteFunc(r.Plan.Factors.Keys(), func(factor string) bool { return factor == cases })
}

// groupName names the runs that have the same levels of some factors.
func groupName(levels map[string]string, factors []string) string {
	return cmp.Or(strings.Join(analysis.PickLevels(levels, factors), "__"), "all")
}
