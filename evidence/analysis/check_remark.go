package analysis

import (
	"fmt"
	"strings"

	"termarium/clients/yamlfile"
	"termarium/plans"
)

// place is where an expression stands in a plan.
type place struct {
	pos          yamlfile.Pos
	role         string // such as: the outcome "asked" of the measure "m"
	measure      string // the one that it belongs to or is about, if any
	isHypothesis bool
}

type remarkKey struct {
	place
	text string
}

// remark is one thing to say of an expression.
type remark struct {
	remarkKey
	cells     []*plans.Cell // in which it applies
	guardable bool          // it is about an instrument that is off
}

// note adds a remark to a list, or adds cells to one that is there.
func (r *review) note(list *[]*remark, at place, text string, cells []*plans.Cell) *remark {
	key := remarkKey{at, text}
	m := r.remarks[key]
	if m == nil {
		m = &remark{remarkKey: key}
		r.remarks[key] = m
		*list = append(*list, m)
	}
	m.cells = append(m.cells, cells...)
	return m
}

// reason says why the plan is refused.
func (r *review) reason(fault *remark) string {
	if fault.guardable && len(fault.cells) < len(r.plan.Cells()) {
		return fmt.Sprintf("%s, as in %s; a test of `factors` can keep such cells from this condition", fault.text, nameCells(r.plan, fault.cells))
	}
	return fault.text
}

// inVain says what a condition looks for, and in which cells it cannot find it.
func (r *review) inVain(gap *remark) string {
	return fmt.Sprintf("%s looks for %s, which cannot occur in %s", gap.role, gap.text, nameCells(r.plan, gap.cells))
}

// nameCells lists some of a plan's cells or, if there are many, the levels that they have.
func nameCells(plan *plans.Plan, cells []*plans.Cell) string {
	const most = 12
	var ids []string
	for _, cell := range cells {
		ids = append(ids, cell.ID)
	}
	switch {
	case len(ids) == 1:
		return "the cell " + ids[0]
	case len(ids) <= most:
		return "the cells " + strings.Join(ids, ", ")
	case len(ids) == len(plan.Cells()):
		return "any cell"
	}
	var limits []string
	for _, factor := range plan.Factors.Map {
		var levels []string
		for _, group := range groupCells(cells, []string{factor.Key}) {
			levels = append(levels, group[0].Levels()[factor.Key])
		}
		if len(levels) < len(factor.Value.Names()) && len(levels) <= most {
			limits = append(limits, factor.Key+" is "+strings.Join(levels, " or "))
		}
	}
	if limits == nil {
		return fmt.Sprintf("%d cells, such as %s", len(ids), strings.Join(ids[:most], ", "))
	}
	return fmt.Sprintf("%d cells whose %s", len(ids), strings.Join(limits, " and whose "))
}
