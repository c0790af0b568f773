package analysis

import (
	"fmt"
	"slices"
	"strings"

	"termarium/clients"
	"termarium/clients/yamlfile"
	"termarium/evidence/analysis/internal/formula"
	"termarium/evidence/analysis/internal/recordable"
	"termarium/evidence/analysis/internal/shape"
	"termarium/plans"
)

// expression is one expression of a plan, with how it is applied.
type expression struct {
	place
	source    plans.Condition
	want      formula.Want
	phase     string // whose events are its `events`; empty for all
	moment    recordable.Moment
	isOutcome bool
	oneEvent  bool   // it is a test of a single event
	waiver    string // as in shape.Env
}

// codingOf returns the expressions that are applied to stored evidence: those of measures, gate and ground truth.
func codingOf(spec *plans.Spec) (all []expression) {
	add := func(source *plans.Condition, want formula.Want, role string, e expression) {
		if source != nil {
			e.source, e.want, e.role = *source, want, role
			e.pos = source.Pos
			all = append(all, e)
		}
	}
	for _, m := range spec.Measures {
		role := fmt.Sprintf("the measure %q", m.Key)
		e := expression{place: place{measure: m.Key}, phase: m.Value.Phase.Value}
		add(m.Value.Value, formula.Anything, role, e)
		add(m.Value.Number, formula.Number, role, e)
		e.isOutcome = true
		for _, outcome := range slices.Concat(m.Value.Outcomes...) {
			add(&outcome.Value, formula.Truth, fmt.Sprintf("the outcome %q of %s", outcome.Key, role), e)
		}
	}
	for _, g := range spec.Gate {
		role := fmt.Sprintf("the gate %q", g.Key)
		add(g.Value.Passes, formula.Truth, role, expression{})
		add(g.Value.Among, formula.Truth, "`among` of "+role, expression{})
		add(g.Value.Number, formula.Number, role, expression{})
	}
	if spec.GroundTruth != nil {
		add(&spec.GroundTruth.Event, formula.Truth, "the ground truth", expression{oneEvent: true})
	}
	return all
}

// eventShapes holds the events of one reading of a plan.
type eventShapes struct {
	possible map[recordable.Moment]shape.Union // what can exist at all
	produced map[string]shape.Union            // what the cell can produce, by phase; nil if its profile could not be read
}

func newEventShapes(v *recordable.Vocabulary, spec *plans.Spec, profile *clients.Profile) eventShapes {
	e := eventShapes{possible: map[recordable.Moment]shape.Union{
		recordable.Afterwards: v.Events(spec, recordable.Afterwards), recordable.DuringSteps: v.Events(spec, recordable.DuringSteps),
	}}
	if profile != nil {
		e.produced = v.InCell(spec, profile)
	}
	return e
}

// cellReview reviews the conditions of cells that none of them tells apart.
type cellReview struct {
	*review
	spec    *plans.Spec
	cells   []*plans.Cell
	events  eventShapes
	reached map[string]bool // the phases that no test of the factors rules out
}

// steps reviews the conditions of steps. Skipped ones are in a branch that these cells never take.
func (c *cellReview) steps(steps []plans.Step, skipped bool) {
	condition := func(source plans.Condition, role string) *bool {
		e := expression{place: place{pos: source.Pos, role: role}, source: source, want: formula.Truth, moment: recordable.DuringSteps}
		return c.check(e, skipped).Settled
	}
	for _, step := range steps {
		switch {
		case step.Phase != nil && !skipped:
			c.reached[*step.Phase] = true
		case step.Files != nil:
			c.files(*step.Files, skipped)
		case step.Run != nil && !skipped:
			c.namedRun(&step)
		case step.Await != nil:
			condition(step.Await.When, "the step `await`")
		case step.Repeat != nil:
			c.steps(step.Repeat.Steps, skipped)
		case step.If != nil:
			settled := condition(step.If.When, "the step `if`")
			c.steps(step.If.Then, skipped || settled != nil && !*settled)
			c.steps(step.If.Else, skipped || settled != nil && *settled)
		}
	}
}

// modelUnseen is the test by which a requirement lets a client that is logged in pass.
const modelUnseen = `none(all_events, .type == "model.request")`

func (c *cellReview) coding() {
	for _, r := range c.spec.Require {
		e := expression{place: place{pos: r.When.Pos, role: "the requirement"}, source: r.When, want: formula.Truth}
		if c.spec.Model.LoggedIn() {
			e.waiver = modelUnseen
		}
		c.check(e, !c.reached[r.Phase.Value])
	}
	decided := map[string]bool{} // the measures of which an earlier outcome always holds
	for _, e := range codingOf(c.spec) {
		report := c.check(e, !c.reached[e.phase] || decided[e.measure])
		if e.isOutcome && report.Settled != nil && *report.Settled {
			decided[e.measure] = true
		}
		if e.want == formula.Anything {
			c.values[e.measure] = append(c.values[e.measure], report.Gives...)
		}
	}
}

// check reviews one expression. One that is skipped is never applied in these cells, and need only be rightly spelt.
func (c *cellReview) check(e expression, skipped bool) shape.Report {
	if e.pos.File == "" { // a key that is missing has its own error
		return shape.Report{}
	}
	c.caseText(e)
	f, err := e.compile()
	if err != nil {
		var errs yamlfile.Errors
		errs.Add(e.pos, err)
		c.note(&c.faults, e.place, errs[0].Message, nil)
		return shape.Report{}
	}
	c.filesRead(f, e, skipped)
	if !skipped {
		c.pathsChanged(f, e)
		c.caseVariables(f, e)
	}
	possible := c.events.possible[e.moment]
	report := c.follow(f, e, possible, possible)
	// A ground truth may name the best event that it can have, and another to fall back on.
	fallsBack := e.oneEvent && slices.ContainsFunc(report.Meets, func(s *shape.Shape) bool { return s.Off == "" }) && len(report.Meets) < len(possible)
	refused := map[string]bool{}
	for _, finding := range report.Findings {
		off := finding.Fault == shape.Unrecorded && !finding.Guarded && !skipped && !fallsBack
		if (off || finding.Fault == shape.Impossible) && !refused[finding.Message] {
			refused[finding.Message] = true
			c.note(&c.faults, e.place, finding.Message, c.cells).guardable = off
		}
	}
	if len(refused) == 0 && !skipped && c.events.produced[e.phase] != nil {
		produced := c.follow(f, e, c.events.produced[e.phase], c.events.produced[""])
		for _, sought := range soughtInVain(produced.Findings) {
			c.note(&c.gaps, e.place, sought, c.cells)
		}
	}
	return report
}

func (e expression) compile() (*formula.Formula, error) {
	if e.oneEvent {
		return compileEventTest(e.source)
	}
	return compile(e.source, e.want)
}

// question identifies one check of an expression. Cells that are alike share their lists of events.
type question struct {
	formula     *formula.Formula
	events, all *shape.Shape // the first of each list
	levels      string
	waiver      string
}

// follow checks an expression against what its `events` and `all_events` can hold.
func (c *cellReview) follow(f *formula.Formula, e expression, events, all shape.Union) shape.Report {
	q := question{formula: f, events: events[0], all: all[0], waiver: e.waiver}
	levels := c.cells[0].Levels()
	for _, factor := range c.plan.Factors.Keys() {
		if strings.Contains(e.source.Value, factor) {
			q.levels += levels[factor] + "/"
		}
	}
	report, ok := c.reports[q]
	if !ok {
		names := map[string]shape.Union{formula.It: all, "events": shape.ListOf(events), "all_events": shape.ListOf(all), "factors": c.factors, "vars": c.variables}
		report = shape.Check(f, shape.Env{Names: names, Fixed: cellVars(c.cells[0]), Waiver: e.waiver})
		if len(c.reports) >= maxCached {
			clear(c.reports)
		}
		c.reports[q] = report
	}
	return report
}

// soughtInVain returns, each once, the things that an expression looks for and a cell cannot produce.
func soughtInVain(findings []shape.Finding) (sought []string) {
	findings = slices.DeleteFunc(slices.Clone(findings), func(f shape.Finding) bool { return f.Guarded || f.Sought == "" })
	for _, f := range findings {
		// A notice with a certain name says more than a notice.
		saidBetter := slices.ContainsFunc(findings, func(other shape.Finding) bool {
			return f.Fault == shape.Unrecorded && other.Fault == shape.Impossible && slices.Equal(f.Events, other.Events)
		})
		if !saidBetter && !slices.Contains(sought, f.Sought) {
			sought = append(sought, f.Sought)
		}
	}
	return sought
}
