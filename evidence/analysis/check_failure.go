package analysis

import (
	"encoding/json"
	"fmt"
	"slices"

	"termarium/evidence/analysis/internal/formula"
	"termarium/evidence/event"
	"termarium/plans"
)

// failures notes each measure whose outcomes read steps that the client cut short as they read steps that ran to their end.
func (c *cellReview) failures() {
	exposed := phasesThatMayFail(c.spec)
	for _, m := range c.spec.Measures {
		if phase := m.Value.Phase.Value; len(m.Value.Outcomes) == 0 || !exposed[phase] || !c.reached[phase] {
			continue
		}
		withFiles, withoutFiles := rehearsal{m.Value, c.cells[0], ""}, rehearsal{m.Value, c.cells[0], nil}
		if outcome := withFiles.catchAll(); outcome != "" && withoutFiles.catchAll() != "" {
			text := fmt.Sprintf("no outcome of the measure %q handles a failure, so a run that the client cuts short may count as %q; "+
				"add an outcome such as `failed: failed()` before it", m.Key, outcome)
			c.note(&c.catchAlls, place{pos: m.Pos, measure: m.Key}, text, nil)
		}
	}
}

// phasesThatMayFail returns the phases in which a failure of the client is a result, with the empty name if there is any.
func phasesThatMayFail(spec *plans.Spec) map[string]bool {
	exposed := map[string]bool{}
	phase, counts := "", false
	for step := range spec.AllSteps() {
		switch {
		case step.Phase != nil:
			phase = *step.Phase
		case step.Treatment != nil, step.Repeat != nil && step.Repeat.KeepGoing:
			counts = true
		case !counts:
		case step.Await != nil && !step.Await.Optional,
			slices.Contains([]string{"open", "ready", "prompt", "command", "keys", "expect", "headless"}, step.Name()):
			exposed[""] = true
			exposed[phase] = true
		}
	}
	return exposed
}

// rehearsal applies a measure to made-up attempts of a cell.
type rehearsal struct {
	measure plans.Measure
	cell    *plans.Cell
	file    any // what file() gives for every path
}

// catchAll returns the outcome that the measure gives when nothing happens, unless it can tell that from a failure: by the
// failure's own events, or by missing the event of a step that should have followed.
func (r rehearsal) catchAll() string {
	nothing := r.decide()
	differs := func(bodies ...event.Body) bool { return r.decide(bodies...).Outcome != nothing.Outcome }
	failure := func(reason string) event.Body { return event.Failure{Reason: reason, Origin: event.OriginClient} }
	handled := nothing.Outcome == plans.Uncoded || testsOnlyLevels(nothing.Condition) ||
		differs(failure(event.Timeout)) || differs(failure(event.UnansweredDialog)) ||
		differs(event.ClientExit{Status: 1}, failure(event.ClientExited)) ||
		differs(event.TurnEnd{}) || differs(event.Run{OK: true}) && differs(event.Run{Status: 1})
	if handled {
		return ""
	}
	return nothing.Outcome
}

// testsOnlyLevels reports whether a condition sets some cells aside, whatever happens in them.
func testsOnlyLevels(condition string) bool {
	f, err := compile(plans.Condition{Value: condition}, formula.Truth)
	return err == nil && f.Mentions("factors") && !looksAtEvents(f) && !f.Mentions(fileFunction)
}

// decide applies the measure to a phase that holds only these events. The decision is empty if it cannot be applied.
func (r rehearsal) decide(bodies ...event.Body) Decision {
	timeline := TimelineOf(r.cell)
	timeline.given[fileFunction] = fileReader(func(string) (any, error) { return r.file, nil })
	for i, body := range append([]event.Body{event.Phase{}}, bodies...) {
		line, err := json.Marshal(event.Event{Seq: i + 1, Phase: r.measure.Phase.Value, Body: body})
		if err != nil || timeline.Append(line) != nil {
			return Decision{}
		}
	}
	decision, _ := timeline.decide(r.measure)
	return decision
}
