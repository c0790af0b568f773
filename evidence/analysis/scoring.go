package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"termarium/evidence/analysis/internal/formula"
	"termarium/evidence/analysis/stats"
	"termarium/evidence/event"
	"termarium/plans"
)

// Reading is one gauge of a gate, read in one run.
type Reading struct {
	Gauge  string `json:"gauge"`
	Passed bool   `json:"passed"`
	Text   string `json:"text"`
}

// Gate reads each gauge of a cell's gate. One that has nothing to measure is not passed.
func (t *Timeline) Gate(spec *plans.Spec) ([]Reading, error) {
	if spec.Cell != nil {
		t.setCell(spec.Cell)
	}
	readings := []Reading{}
	for _, g := range spec.Gate {
		quantity, text, err := t.gauge(g.Value)
		if err != nil {
			return nil, err
		}
		passed := quantity != nil && *quantity >= g.Value.AtLeast
		readings = append(readings, Reading{g.Key, passed, fmt.Sprintf("%s, of at least %s needed", text, stats.Format(g.Value.AtLeast))})
	}
	return readings, nil
}

func (t *Timeline) gauge(g plans.Gauge) (quantity *float64, text string, err error) {
	if g.Number != nil {
		d, err := t.decide(plans.Measure{Number: g.Number})
		if x, notNumber := strconv.ParseFloat(d.Outcome, 64); notNumber == nil {
			quantity = &x
		}
		return quantity, d.Outcome, err
	}
	var met, n int
	for _, pass := range t.passes() {
		vars := t.conditionVars(pass, t.Events())
		if g.Among != nil {
			if counts, err := holds(*g.Among, vars); err != nil {
				return nil, "", err
			} else if !counts {
				continue
			}
		}
		ok, err := holds(*g.Passes, vars)
		if err != nil {
			return nil, "", err
		}
		if n++; ok {
			met++
		}
	}
	if n > 0 {
		quantity = new(float64(met) / float64(n))
	}
	return quantity, fmt.Sprintf("%d/%d passes", met, n), nil
}

// passes cuts the events at each `loop` event.
func (t *Timeline) passes() (passes [][]formula.Object) {
	events := slices.Clone(t.Events())
	slices.SortStableFunc(events, func(a, b formula.Object) int { return cmp.Compare(elapsed(a), elapsed(b)) }) // telemetry is written last
	for _, e := range events {
		if is[event.Loop](e) {
			passes = append(passes, nil)
		}
		if last := len(passes) - 1; last >= 0 {
			passes[last] = append(passes[last], e)
		}
	}
	return passes
}

func (t *Timeline) eventVars(e formula.Object) formula.Vars {
	return formula.Vars{formula.It: e, "factors": t.given["factors"]}
}

func compileEventTest(source plans.Condition) (*formula.Formula, error) {
	return formula.Compile(source, NewTimeline(nil).eventVars(nil), formula.Truth)
}

// Span returns the time from the first pass of a loop, or else the first event, to the end of the steps.
func (t *Timeline) Span() (start, end time.Time) {
	events := t.Events()
	if len(events) == 0 {
		return start, end
	}
	if start, end = timeOf(events[max(0, slices.IndexFunc(events, is[event.Loop]))]), timeOf(t.end); t.end == nil {
		end = timeOf(events[len(events)-1])
	}
	return start, end
}

func timeOf(e formula.Object) time.Time {
	text, _ := e["time"].(string)
	at, _ := time.Parse(time.RFC3339, text) // the zero time, for no event
	return at
}

// GroundTruth returns the time of the event that rules are to detect, or the zero time if it did not happen.
func (t *Timeline) GroundTruth(spec *plans.Spec) (time.Time, error) {
	source := plans.Condition{Value: fmt.Sprintf(".type == %q", event.Treatment{}.Type())}
	if spec.GroundTruth != nil {
		source = spec.GroundTruth.Event
	}
	f, err := compileEventTest(source)
	if err != nil {
		return time.Time{}, err
	}
	var first formula.Object
	for _, e := range t.Events() {
		if ok, err := f.Holds(t.eventVars(e)); err != nil {
			return time.Time{}, err
		} else if ok && (first == nil || elapsed(e) < elapsed(first)) {
			first = e
		}
	}
	return timeOf(first), nil
}

func elapsed(e formula.Object) float64 {
	seconds, _ := formula.Float(e["elapsed"])
	return seconds
}
