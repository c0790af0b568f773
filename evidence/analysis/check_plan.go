package analysis

import (
	"fmt"
	"slices"
	"strings"

	"termarium/clients/yamlfile"
	"termarium/evidence/analysis/internal/recordable"
	"termarium/evidence/analysis/internal/shape"
	"termarium/plans"
)

// review is what can be said of a plan's conditions before any run.
type review struct {
	faults    []*remark // for which the plan is refused
	gaps      []*remark // things that a condition looks for, and some cells cannot produce
	catchAlls []*remark // measures that read a failure as an outcome, and checks that can only pass

	plan       *plans.Plan
	vocabulary *recordable.Vocabulary
	factors    shape.Union
	variables  shape.Union
	values     map[string]shape.Union // what each measure with `value` can give
	remarks    map[remarkKey]*remark
	reports    map[question]shape.Report
	lacked     map[remarkKey]bool // the variables for which a case that lacks them has been named
}

func newReview(plan *plans.Plan, vocabulary *recordable.Vocabulary) *review {
	return &review{
		plan: plan, vocabulary: vocabulary, factors: factorShapes(plan), variables: variableShapes(plan),
		values: map[string]shape.Union{}, remarks: map[remarkKey]*remark{}, reports: map[question]shape.Report{},
		lacked: map[remarkKey]bool{},
	}
}

// reviewPlan checks every condition against what each cell can record.
func reviewPlan(plan *plans.Plan) *review {
	r := newReview(plan, recordable.NewVocabulary(plan))
	var firsts []*plans.Cell // of each reading
	for spec := range r.readings {
		firsts = append(firsts, spec.Cell)
		r.vocabulary.Learn(spec)
	}
	cells := cellsOf(plan, firsts)
	for spec := range r.readings {
		r.reading(spec, cells[spec.Cell])
	}
	r.canaries()
	r.hypotheses()
	return r
}

// readings yields each distinct reading of the plan. They are not kept, since a plan may have one for each of many cases.
func (r *review) readings(yield func(*plans.Spec) bool) {
	for spec, err := range r.plan.Specs() {
		// Loading reports a value that cannot be read, and leaves out what follows from it in the first cell only.
		if err != nil && spec.Cell != r.plan.Cells()[0] {
			continue
		}
		if !yield(spec) {
			return
		}
	}
}

func factorShapes(plan *plans.Plan) shape.Union {
	factors := &shape.Shape{Kind: shape.Object, Noun: "factor", Fields: map[string]*shape.Shape{}}
	for _, name := range plan.Factors.Keys() {
		factors.Fields[name] = &shape.Shape{Kind: shape.Text, Noun: "level of " + name, Set: shape.OneOfMany(nameableLevels(plan, name))}
	}
	return shape.Union{factors}
}

// variableShapes describes `vars`. A variable exists if any level of its factor carries it.
func variableShapes(plan *plans.Plan) shape.Union {
	vars := &shape.Shape{Kind: shape.Object, Noun: "factor", Fields: map[string]*shape.Shape{}}
	for _, factor := range plan.Factors.Keys() {
		carried := &shape.Shape{Kind: shape.Object, Noun: "variable of " + factor, Fields: map[string]*shape.Shape{}}
		for _, cell := range plan.Cells() {
			for _, variable := range cell.Variables(factor) {
				if carried.Fields[variable.Key] == nil {
					carried.Fields[variable.Key] = &shape.Shape{Kind: shape.Text, Noun: variable.Key}
				}
			}
		}
		vars.Fields[factor] = carried
	}
	return shape.Union{vars}
}

// cellsOf returns, by the first cell of each distinct reading of a plan, the cells that read so.
func cellsOf(plan *plans.Plan, firsts []*plans.Cell) map[*plans.Cell][]*plans.Cell {
	// A factor that the plan's text does not use has its first level in every reading.
	first := plan.Cells()[0].Levels()
	used := slices.DeleteFunc(plan.Factors.Keys(), func(factor string) bool {
		return !slices.ContainsFunc(firsts, func(c *plans.Cell) bool { return c.Levels()[factor] != first[factor] })
	})
	groups := map[*plans.Cell][]*plans.Cell{}
	for _, group := range groupCells(plan.Cells(), used) {
		groups[group[0]] = group
	}
	return groups
}

// groupCells gathers the cells that have the same levels of some factors.
func groupCells(cells []*plans.Cell, factors []string) (groups [][]*plans.Cell) {
	numbers := map[string]int{}
	for _, cell := range cells {
		levels, key := cell.Levels(), ""
		for _, factor := range factors {
			key += levels[factor] + "/"
		}
		number, ok := numbers[key]
		if !ok {
			number = len(groups)
			numbers[key] = number
			groups = append(groups, nil)
		}
		groups[number] = append(groups[number], cell)
	}
	return groups
}

// reading reviews the cells that share one reading of the plan. Their conditions can still tell them apart by `factors`.
func (r *review) reading(spec *plans.Spec, cells []*plans.Cell) {
	r.secrets(spec)
	var sources strings.Builder
	for _, source := range slices.Concat(spec.Conditions(), requirements(spec), fileConditions(spec)) {
		sources.WriteString(source.Value)
	}
	for _, e := range codingOf(spec) {
		sources.WriteString(e.source.Value)
	}
	tested := slices.DeleteFunc(r.plan.Factors.Keys(), func(factor string) bool { return !strings.Contains(sources.String(), factor) })
	events := newEventShapes(r.vocabulary, spec, r.plan.Profiles[spec.Cell.Client])
	for _, group := range groupCells(cells, tested) {
		c := &cellReview{review: r, spec: spec, cells: group, events: events, reached: map[string]bool{"": true}}
		c.files(spec.Files, false)
		c.steps(spec.Steps, false)
		c.reached[plans.FinalPhase] = c.reached[plans.FinalPhase] || spec.HasFinally()
		c.steps(spec.Finally, false)
		c.coding()
		c.failures()
	}
}

func requirements(spec *plans.Spec) (conditions []plans.Condition) {
	for _, r := range spec.Require {
		conditions = append(conditions, r.When)
	}
	return conditions
}

// hypotheses refuses an outcome that a measure's `value` cannot give.
func (r *review) hypotheses() {
	hypotheses, _ := r.plan.Hypotheses() // Check reports their other faults
	for _, h := range hypotheses {
		gives, isValue := r.values[h.Value.Measure.Value]
		known, closed := gives.Texts()
		f, err := compileHypothesis(h.Value)
		if !isValue || len(known) == 0 || !closed || err != nil {
			continue
		}
		known = slices.Compact(slices.Sorted(slices.Values(append(known, plans.NotReached, plans.Uncoded, plans.NoValue))))
		for _, outcome := range namedOutcomes(h.Value, f) {
			if !slices.Contains(known, outcome) {
				at := place{pos: h.Value.Holds.Pos, role: fmt.Sprintf("the hypothesis %q", h.Key), measure: h.Value.Measure.Value, isHypothesis: true}
				r.note(&r.faults, at, yamlfile.Unknown("outcome", outcome, known).Error(), nil)
			}
		}
	}
}
