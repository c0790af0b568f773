// Package analysis turns a plan and its evidence into results. It holds the one evaluator of conditions, which the runner
// uses too. Nothing here needs a machine, a clock or a network.
package analysis

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"termarium/clients/yamlfile"
	"termarium/evidence"
	"termarium/evidence/analysis/internal/formula"
	"termarium/evidence/event"
	"termarium/plans"
)

// levels is the type of `factors` in a condition.
type levels map[string]string

// variables is the type of `vars` in a condition: what the cell's levels carry, by factor and name.
type variables map[string]map[string]string

// cellVars returns the names of a condition that its cell decides.
func cellVars(cell *plans.Cell) formula.Vars {
	factors, vars := levels(cell.Levels()), variables{}
	for factor := range factors {
		vars[factor] = map[string]string{}
		for _, variable := range cell.Variables(factor) {
			vars[factor][variable.Key] = variable.Value
		}
	}
	return formula.Vars{"factors": factors, "vars": vars}
}

// Timeline holds one attempt's events for conditions to look at. It is safe for concurrent use.
type Timeline struct {
	given formula.Vars // all that a condition sees beside the events

	mu      sync.Mutex
	all     []formula.Object
	phases  map[string][]formula.Object // only those that were reached
	systems systemPrompts
	treated bool
	cut     bool           // the steps failed after the treatment
	end     formula.Object // the steps.end event
}

// NewTimeline returns an empty timeline for a run with these levels, by factor.
func NewTimeline(factors map[string]string) *Timeline {
	given := formula.Vars{"factors": levels(factors), "vars": variables{}, fileFunction: fileReader(noFiles)}
	return &Timeline{given: given, phases: map[string][]formula.Object{}, systems: systemPrompts{}}
}

// TimelineOf returns an empty timeline for a run of a cell. Its conditions also see the variables of the cell's levels.
func TimelineOf(cell *plans.Cell) *Timeline {
	t := NewTimeline(nil)
	t.setCell(cell)
	return t
}

func (t *Timeline) setCell(cell *plans.Cell) { maps.Copy(t.given, cellVars(cell)) }

// Append adds a line of events.jsonl. Events from steps.end on are the rig's tidying, and are left out; telemetry that
// is written later, with an earlier time, is kept.
func (t *Timeline) Append(line []byte) error {
	e, err := formula.DecodeObject(line)
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.end == nil && is[event.StepsEnd](e) {
		t.end = e
	}
	if t.end != nil && elapsed(e) >= elapsed(t.end) {
		return nil
	}
	t.treated = t.treated || is[event.Treatment](e)
	t.cut = t.cut || t.treated && is[event.Failure](e)
	t.systems.restore(e)
	t.all = append(t.all, e)
	if phase, _ := e["phase"].(string); is[event.Phase](e) || t.phases[phase] != nil {
		t.phases[phase] = append(t.phases[phase], e)
	}
	return nil
}

func is[B event.Body](e formula.Object) bool {
	var body B
	return e["type"] == body.Type()
}

// ReadTimeline reads the timeline of a sealed attempt.
func ReadTimeline(attempt *evidence.Sealed) (*Timeline, error) {
	t, number := NewTimeline(attempt.Factors), 0
	t.given[fileFunction] = collectedFiles(attempt)
	for line, err := range attempt.EventLines() {
		if err != nil {
			return nil, err
		}
		number++
		if err := t.Append(line); err != nil {
			return nil, fmt.Errorf("%s/%s:%d: %w", evidence.AttemptPath(attempt.Run, attempt.Attempt.Attempt), evidence.EventsFile, number, err)
		}
	}
	return t, nil
}

// Events returns the events that measures see. The caller must not change them.
func (t *Timeline) Events() []formula.Object {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.all
}

func (t *Timeline) conditionVars(events, all []formula.Object) formula.Vars {
	vars := formula.Vars{"events": events, "all_events": all}
	maps.Copy(vars, t.given)
	return vars
}

// view returns what an expression sees in a phase, and whether it was reached. The empty phase is the whole timeline.
func (t *Timeline) view(phase string) (vars formula.Vars, reached bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if phase == "" {
		return t.conditionVars(t.all, t.all), true
	}
	return t.conditionVars(t.phases[phase], t.all), t.phases[phase] != nil
}

// Holds tests a condition against the events so far. Its `events` are those of the phase, or all if phase is empty.
func (t *Timeline) Holds(condition plans.Condition, phase string) (bool, error) {
	vars, _ := t.view(phase)
	return holds(condition, vars)
}

// Chosen returns the files that have no `when`, or one that holds.
func (t *Timeline) Chosen(files yamlfile.Map[plans.File]) (chosen yamlfile.Map[plans.File], err error) {
	for _, file := range files {
		wanted := true
		if when := file.Value.When; when != nil {
			if wanted, err = t.Holds(*when, ""); err != nil {
				return nil, err
			}
		}
		if wanted {
			chosen = append(chosen, file)
		}
	}
	return chosen, nil
}

func holds(condition plans.Condition, vars formula.Vars) (bool, error) {
	f, err := compile(condition, formula.Truth)
	if err != nil {
		return false, err
	}
	return f.Holds(vars)
}

// compiled holds the formulas made so far, since every run of a cell has the same.
var (
	compiled      sync.Map
	compiledCount atomic.Int64
)

// maxCached bounds the caches of expressions, of which a plan with a variable in one has as many as it has cases.
const maxCached = 250

// compile compiles an expression over events.
func compile(source plans.Condition, want formula.Want) (*formula.Formula, error) {
	type key struct {
		plans.Condition
		formula.Want
	}
	if f, ok := compiled.Load(key{source, want}); ok {
		return f.(*formula.Formula), nil
	}
	f, err := formula.Compile(source, namesFor(source), want)
	if err == nil {
		if count := compiledCount.Add(1); count%maxCached == 0 {
			compiled.Clear()
		}
		compiled.Store(key{source, want}, f)
	}
	return f, err
}

// namesFor returns the names that an expression may use, each with a value of its type. A name that the expression gives
// with let hides a helper, `file` or `vars`, since plans that are older than those may do so.
func namesFor(source plans.Condition) formula.Vars {
	names := NewTimeline(nil).conditionVars(nil, nil)
	for name, helper := range helpers {
		names[name] = helper
	}
	for _, name := range formula.Declared(source.Value) {
		if !slices.Contains([]string{"events", "all_events", "factors"}, name) {
			delete(names, name)
		}
	}
	return names
}
