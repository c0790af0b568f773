package analysis

import (
	"maps"
	"reflect"
	"regexp"
	"slices"

	"termarium/clients"
	"termarium/clients/yamlfile"
	"termarium/evidence/analysis/internal/formula"
	"termarium/evidence/analysis/records"
	"termarium/evidence/event"
	"termarium/plans"
)

// checker finds the faults in one cell's expressions.
type checker struct {
	plan   *plans.Plan
	phases []string
	types  []string
	fields []string
	kinds  []string
	errs   yamlfile.Errors
}

// usualKinds are those of the dialogs that a study may ask about although no client of it has them, and those of model.call.
var usualKinds = []string{"trust", "tool", "command", "edit", "setup", "mcp", "shell", "read", "search", "other"}

// Check returns the faults of a cell's conditions, measures, hypotheses and gate. It is the argument of plans.Load.
func Check(plan *plans.Plan, spec *plans.Spec) error {
	c := &checker{plan: plan, phases: spec.Phases(), kinds: slices.Clone(usualKinds)}
	fields := event.Fields()
	c.types = slices.Sorted(maps.Keys(fields))
	c.fields = slices.Concat(slices.Collect(maps.Values(fields))...)
	for _, profile := range plan.Profiles {
		c.fields = append(c.fields, captures(profile)...)
		c.kinds = append(c.kinds, profile.DialogKinds()...)
	}
	if profile := plan.Profiles[spec.Cell.Client]; profile != nil {
		c.errs.Add(profile.Pos, records.Check(profile))
	}
	c.kinds = slices.Compact(slices.Sorted(slices.Values(c.kinds)))
	c.fields = slices.Compact(slices.Sorted(slices.Values(c.fields)))

	for _, condition := range spec.Conditions() {
		c.expression(&condition, formula.Truth)
	}
	for _, r := range spec.Require {
		c.phase(r.Phase)
		c.expression(&r.When, formula.Truth)
	}
	for _, m := range spec.Measures {
		c.measure(m.Value)
	}
	hypotheses, err := plan.Hypotheses()
	c.errs.Add(yamlfile.Pos{File: plan.Path}, err)
	for _, h := range hypotheses {
		c.hypothesis(h.Value, spec.Measures)
	}
	for _, g := range spec.Gate {
		c.expression(g.Value.Passes, formula.Truth)
		c.expression(g.Value.Among, formula.Truth)
		c.expression(g.Value.Number, formula.Number)
	}
	if truth := spec.GroundTruth; truth != nil && truth.Event.Pos.File != "" {
		f, err := compileEventTest(truth.Event)
		c.names(truth.Event.Pos, f, err)
	}
	return c.errs.Err()
}

// captures returns the fields that a profile's dialogs add to their events.
func captures(profile *clients.Profile) (names []string) {
	for _, dialog := range profile.Dialogs {
		if pattern, err := regexp.Compile(dialog.Match.Match.String()); err == nil {
			names = append(names, pattern.SubexpNames()...)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

func (c *checker) measure(m plans.Measure) {
	c.phase(m.Phase)
	c.expression(m.Value, formula.Anything)
	c.expression(m.Number, formula.Number)
	for _, outcome := range slices.Concat(m.Outcomes...) {
		c.expression(&outcome.Value, formula.Truth)
	}
}

func (c *checker) phase(name yamlfile.At[string]) {
	if name.Value != "" {
		c.among(name.Pos, "phase", name.Value, c.phases)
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
	known, _ := c.plan.Factors.Get(factor)
	for _, name := range names {
		// Taking a bundled client off a study's list must not break what the study says of it.
		if factor != "client" || !slices.Contains(clients.Library{}.Names(), name) {
			c.among(pos, "level of "+factor, name, known.Names())
		}
	}
}

func (c *checker) expression(source *plans.Condition, want formula.Want) {
	if source == nil || source.Pos.File == "" { // a key that is missing has its own error
		return
	}
	f, err := compile(*source, want)
	c.names(source.Pos, f, err)
}

// names checks the names in a formula, unless it did not compile.
func (c *checker) names(pos yamlfile.Pos, f *formula.Formula, err error) {
	if err != nil {
		c.errs.Add(pos, err)
		return
	}
	for _, use := range f.Uses() {
		isEvent := use.Of == reflect.TypeFor[formula.Object]()
		switch {
		case use.Of == reflect.TypeFor[levels]() && use.Text == nil:
			c.level(pos, use.Field)
		case use.Of == reflect.TypeFor[levels]():
			c.level(pos, use.Field, *use.Text)
		case isEvent && use.Text == nil:
			c.among(pos, "event field", use.Field, c.fields)
		case isEvent && use.Field == "type":
			c.among(pos, "event type", *use.Text, c.types)
		case isEvent && use.Field == "kind":
			c.among(pos, "kind", *use.Text, c.kinds)
		case isEvent && use.Field == "phase":
			c.phase(yamlfile.At[string]{Value: *use.Text, Pos: pos})
		}
	}
}
