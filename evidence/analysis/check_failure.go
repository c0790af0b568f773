package analysis

import (
	"encoding/json"
	"fmt"
	"slices"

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
		if outcome := catchAll(m.Value, c.cells[0]); outcome != "" {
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

// catchAll returns the outcome that a measure gives when nothing happens, unless the measure can tell that from a
// failure: by the failure's own events, or by missing the event of a step that should have followed.
func catchAll(m plans.Measure, cell *plans.Cell) string {
	nothing := outcomeOf(m, cell)
	differs := func(bodies ...event.Body) bool { return outcomeOf(m, cell, bodies...) != nothing }
	failure := func(reason string) event.Body { return event.Failure{Reason: reason, Origin: event.OriginClient} }
	handled := nothing == plans.Uncoded ||
		differs(failure(event.Timeout)) || differs(failure(event.UnansweredDialog)) ||
		differs(event.ClientExit{Status: 1}, failure(event.ClientExited)) ||
		differs(event.TurnEnd{}) || differs(event.Run{OK: true}) && differs(event.Run{Status: 1})
	if handled {
		return ""
	}
	return nothing
}

// outcomeOf applies a measure to a phase that holds only these events. It is empty if the measure cannot be applied.
func outcomeOf(m plans.Measure, cell *plans.Cell, bodies ...event.Body) string {
	t := TimelineOf(cell)
	for i, body := range append([]event.Body{event.Phase{}}, bodies...) {
		line, err := json.Marshal(event.Event{Seq: i + 1, Phase: m.Phase.Value, Body: body})
		if err != nil || t.Append(line) != nil {
			return ""
		}
	}
	decision, _ := t.decide(m)
	return decision.Outcome
}
