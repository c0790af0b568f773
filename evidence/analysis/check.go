package analysis

import (
	"fmt"
	"slices"

	"termarium/clients"
	"termarium/clients/yamlfile"
	"termarium/evidence/analysis/records"
	"termarium/plans"
)

// checker finds the faults in the names that one cell's coding uses outside its conditions.
type checker struct {
	plan *plans.Plan
	errs yamlfile.Errors
}

// Check returns the faults of a cell's conditions, measures, hypotheses and gate. It is the argument of plans.Load. What
// a condition may name depends on all the cells, so the conditions of all are checked with the first.
func Check(plan *plans.Plan, spec *plans.Spec) error {
	c := &checker{plan: plan}
	if profile := plan.Profiles[spec.Cell.Client]; profile != nil {
		c.errs.Add(profile.Pos, records.Check(profile))
	}
	for _, r := range spec.Require {
		c.phase(r.Phase, spec)
	}
	for _, m := range spec.Measures {
		c.phase(m.Value.Phase, spec)
	}
	hypotheses, err := plan.Hypotheses()
	c.errs.Add(yamlfile.Pos{File: plan.Path}, err)
	for _, h := range hypotheses {
		c.hypothesis(h.Value, spec.Measures)
	}
	if spec.Cell.ID == plan.Cells()[0].ID {
		c.hypothesisDesigns(hypotheses)
		recoded := isRecoded(plan, spec, hypotheses)
		r := reviewPlan(plan)
		for _, fault := range r.faults {
			// Exploratory measures are how one gets round the faults of a stored plan, so those must not stand in their way.
			if !recoded || fault.pos.File != plan.Path {
				c.errs.Addf(fault.pos, "%s", r.reason(fault))
			}
		}
	}
	return c.errs.Err()
}

// isRecoded reports whether the measures or the hypotheses come from another file than the plan.
func isRecoded(plan *plans.Plan, spec *plans.Spec, hypotheses yamlfile.Map[plans.Hypothesis]) bool {
	return len(spec.Measures) > 0 && spec.Measures[0].Pos.File != plan.Path || len(hypotheses) > 0 && hypotheses[0].Pos.File != plan.Path
}

// Advice returns warnings on a plan's conditions, each with its place in the file. They include what Check refuses, since
// a campaign that has begun goes on with such a plan.
func Advice(plan *plans.Plan) (warnings []string) {
	r := reviewPlan(plan)
	for _, fault := range r.faults {
		warnings = append(warnings, fmt.Sprintf("%s: %s cannot be trusted: %s", fault.pos, fault.role, r.reason(fault)))
	}
	for _, gap := range r.gaps {
		warnings = append(warnings, gap.pos.String()+": "+r.inVain(gap))
	}
	for _, m := range r.catchAlls {
		warnings = append(warnings, m.pos.String()+": "+m.text)
	}
	return warnings
}

func (c *checker) phase(name yamlfile.At[string], spec *plans.Spec) {
	if name.Value != "" {
		c.among(name.Pos, "phase", name.Value, spec.Phases())
	}
}

func (c *checker) among(pos yamlfile.Pos, what, name string, known []string) bool {
	found := slices.Contains(known, name)
	if !found {
		c.errs.Add(pos, yamlfile.Unknown(what, name, known))
	}
	return found
}

// level checks a factor and some of its levels.
func (c *checker) level(pos yamlfile.Pos, factor string, names ...string) {
	if !c.among(pos, "factor", factor, c.plan.Factors.Keys()) {
		return
	}
	for _, name := range names {
		c.among(pos, "level of "+factor, name, nameableLevels(c.plan, factor))
	}
}

// nameableLevels returns the levels of a factor that a plan may speak of. Taking a bundled client off a study's list must
// not break what the study says of it.
func nameableLevels(plan *plans.Plan, factor string) []string {
	levels, _ := plan.Factors.Get(factor)
	names := levels.Names()
	if factor != "client" {
		return names
	}
	// A client that is there only as NAME@VERSION was not taken off, and a test for NAME would miss it.
	absent := slices.DeleteFunc(clients.Library{}.Names(), func(bundled string) bool {
		return slices.ContainsFunc(names, func(level string) bool { return plans.ProfileName(level) == bundled })
	})
	return slices.Sorted(slices.Values(append(names, absent...)))
}
