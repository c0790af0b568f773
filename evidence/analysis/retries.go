package analysis

import (
	"cmp"
	"fmt"
	"slices"

	"termarium/evidence"
	"termarium/evidence/analysis/stats"
)

// starved reports whether the guest waited for a processor during a quarter of the steps' time, and for a second at least.
func starved(a *evidence.Attempt) bool {
	return a.Health != nil && a.Health.Starved != nil && *a.Health.Starved >= max(1, a.Stages.Steps/4)
}

// attrition counts the sealed attempts of a cell, without those that a quota or the operator stopped.
type attrition struct {
	cell           string
	valid, invalid int
}

func (a attrition) share() float64 { return float64(a.invalid) / float64(a.valid+a.invalid) }

func (a attrition) String() string { return fmt.Sprintf("%d of %d", a.invalid, a.valid+a.invalid) }

func (a attrition) minus(b attrition) attrition {
	return attrition{valid: a.valid - b.valid, invalid: a.invalid - b.invalid}
}

func (r *Results) attritions() (cells []attrition, total attrition) {
	for _, g := range r.Cells() {
		cell := attrition{cell: g.Name}
		for _, run := range g.Runs {
			cell.valid += len(run.valid)
			for _, reason := range run.Failures {
				if evidence.UsesAttempt(reason) {
					cell.invalid++
				}
			}
		}
		if cell.valid+cell.invalid > 0 {
			cells = append(cells, cell)
			total.valid += cell.valid
			total.invalid += cell.invalid
		}
	}
	return cells, total
}

// unevenCells names the cells with far more invalid attempts than the others, or failing that, those with far fewer.
func (r *Results) unevenCells() string {
	cells, total := r.attritions()
	if len(cells) < 2 || total.invalid == 0 {
		return ""
	}
	var more, fewer []attrition
	for _, cell := range cells {
		others := total.minus(cell)
		gap := cell.share() - others.share()
		p, tested := stats.Fisher([]int{cell.valid, cell.invalid}, []int{others.valid, others.invalid})
		significant := tested && p <= significance/float64(len(cells))
		// A small campaign never reaches significance, so a wide gap is enough if it is more than one retried attempt.
		wide := gap >= 0.25 && (cell.invalid > 1 || cell.valid == 0)
		if wide || significant && gap > 0 {
			more = append(more, cell)
		} else if significant {
			fewer = append(fewer, cell)
		}
	}
	if more == nil {
		more = fewer
	}
	return describeAttrition(more, total)
}

func describeAttrition(cells []attrition, total attrition) string {
	if cells == nil {
		return ""
	}
	slices.SortStableFunc(cells, func(a, b attrition) int { return cmp.Compare(b.share(), a.share()) })
	var named []string
	for _, cell := range cells {
		named = append(named, fmt.Sprintf("%s in %s", cell, cell.cell))
		total = total.minus(cell)
	}
	return fmt.Sprintf("%s, against %s in the other cells", firstFew(named, ", "), total)
}
