package analysis

import (
	"math"
	"reflect"
	"slices"

	"github.com/expr-lang/expr/ast"

	"termarium/clients/yamlfile"
	"termarium/evidence/analysis/internal/formula"
	"termarium/plans"
)

// hypothesis checks a hypothesis against one cell's measures.
func (c *checker) hypothesis(h plans.Hypothesis, measures yamlfile.Map[plans.Measure]) {
	if h.Holds.Pos.File == "" || h.Measure.Pos.File == "" {
		return
	}
	f, err := compileHypothesis(h)
	c.errs.Add(h.Holds.Pos, err)
	if !c.among(h.Measure.Pos, "measure", h.Measure.Value, measures.Keys()) || err != nil {
		return
	}
	m, _ := measures.Get(h.Measure.Value)
	if m.Value == nil {
		known := append(outcomeNames(m), plans.NotReached, plans.Uncoded, plans.NoValue)
		for _, outcome := range namedOutcomes(h, f) {
			c.among(h.Holds.Pos, "outcome", outcome, known)
		}
	}
	isContrast := h.Contrast.Value != ""
	switch {
	case m.Number == nil && f.Mentions("numbers"):
		c.errs.Addf(h.Holds.Pos, "the measure %q has no numbers", h.Measure.Value)
	case m.Number != nil && !isContrast && f.Mentions("p"):
		c.errs.Addf(h.Holds.Pos, "p compares outcomes, and the measure %q is a number; to compare means, use contrast in place of versus", h.Measure.Value)
	case m.Number == nil && isContrast && h.Outcome.Value == "":
		c.errs.Addf(h.Contrast.Pos, "the measure %q is not a number, so say with `outcome` whose share to contrast", h.Measure.Value)
	case h.Outcome.Value != "" && comparesBeyondOne(f):
		c.errs.Addf(h.Holds.Pos, "a difference of shares lies between -1 and 1: write 0.1 for 10 percentage points")
	case h.Family.Value != "" && !f.Mentions("p"):
		c.errs.Addf(h.Family.Pos, "a family adjusts p and no interval, and this hypothesis does not use p; write, say, `difference > 0 && p < 0.05`")
	}
}

// namedOutcomes returns the outcomes that a hypothesis spells out.
func namedOutcomes(h plans.Hypothesis, f *formula.Formula) (outcomes []string) {
	if h.Outcome.Value != "" {
		return []string{h.Outcome.Value}
	}
	for _, use := range f.Uses() {
		if use.Of == reflect.TypeFor[byOutcome]() && !slices.Contains(outcomes, use.Field) {
			outcomes = append(outcomes, use.Field)
		}
	}
	return outcomes
}

// comparesBeyondOne reports whether a condition sets a difference, or an end of its interval, against a number above 1 or
// below -1.
func comparesBeyondOne(f *formula.Formula) bool {
	beyond := func(name, bound ast.Node) bool {
		value, _ := formula.Fold(bound, nil)
		x, _ := formula.Float(value)
		return slices.Contains([]string{"difference", "low", "high"}, name.String()) && math.Abs(x) > 1
	}
	return ast.Find(f.Tree(), func(node ast.Node) bool {
		n, ok := node.(*ast.BinaryNode)
		return ok && slices.Contains([]string{"<", "<=", ">", ">=", "=="}, n.Operator) && (beyond(n.Left, n.Right) || beyond(n.Right, n.Left))
	}) != nil
}

// hypothesisDesigns checks what hypotheses say of factors and families, which is the same in every cell.
func (c *checker) hypothesisDesigns(hypotheses yamlfile.Map[plans.Hypothesis]) {
	members := map[string]int{}
	for _, h := range hypotheses {
		members[h.Value.Family.Value]++
	}
	for _, e := range hypotheses {
		h := e.Value
		for _, selected := range slices.Concat(h.Where, h.Versus) {
			c.level(selected.Pos, selected.Key, selected.Value...)
		}
		for _, factor := range h.Each {
			c.level(e.Pos, factor)
		}
		levels := contrastLevels(c.plan, h)
		if h.Contrast.Value != "" && c.among(h.Contrast.Pos, "factor", h.Contrast.Value, c.plan.Factors.Keys()) && len(levels) == 1 {
			c.errs.Addf(h.Contrast.Pos, "the factor %q has only one level, so there is nothing to contrast", h.Contrast.Value)
		}
		if family := h.Family.Value; family != "" && members[family] == 1 && len(h.Each) == 0 && len(levels) <= 2 {
			c.errs.Addf(h.Family.Pos, "the family %q has only this one test, so nothing would be adjusted; give its members the same name", family)
		}
	}
}

// contrastLevels returns the levels that a hypothesis contrasts, the baseline first.
func contrastLevels(plan *plans.Plan, h plans.Hypothesis) []string {
	if chosen, ok := h.Where.Get(h.Contrast.Value); ok {
		return chosen
	}
	levels, _ := plan.Factors.Get(h.Contrast.Value)
	return levels.Names()
}
