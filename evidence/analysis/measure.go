package analysis

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"termarium/evidence/analysis/internal/formula"
	"termarium/evidence/analysis/stats"
	"termarium/plans"
)

// Decision is a measure's outcome in one run, and what decided it.
type Decision struct {
	Outcome   string `json:"outcome"`
	Condition string `json:"condition,omitempty"` // the one that held, or the expression of a value or a number
	Events    []int  `json:"events,omitempty"`    // the seq of events that its predicates matched, 100 at most
}

// decide applies a measure.
func (t *Timeline) decide(m plans.Measure) (Decision, error) {
	vars, reached := t.view(m.Phase.Value)
	switch {
	case !reached:
		return Decision{Outcome: plans.NotReached}, nil
	case m.Value != nil:
		return decideValue(*m.Value, formula.Anything, vars)
	case m.Number != nil:
		return decideValue(*m.Number, formula.Number, vars)
	}
	for _, outcome := range m.Outcomes {
		f, err := compile(outcome[0].Value, formula.Truth)
		if err != nil {
			return Decision{}, err
		}
		if holds, answer, err := f.Test(vars); holds || err != nil {
			return Decision{outcome[0].Key, outcome[0].Value.Value, sequence(answer.Matched)}, err
		}
	}
	return Decision{Outcome: plans.Uncoded}, nil
}

func decideValue(source plans.Condition, want formula.Want, vars formula.Vars) (Decision, error) {
	f, err := compile(source, want)
	if err != nil {
		return Decision{}, err
	}
	answer, err := f.Eval(vars)
	if err != nil {
		return Decision{}, err
	}
	text := textOf(answer.Value)
	if _, isNumber := formula.Float(answer.Value); want == formula.Number && !isNumber && answer.Value != nil {
		return Decision{}, source.Pos.Errorf("the expression must give a number, but gave %.80q", text)
	}
	if text == "" {
		text = plans.NoValue
	}
	return Decision{text, source.Value, sequence(answer.Matched)}, nil
}

// textOf writes a value for a table: a list with commas, and nothing for nil or for a division by zero.
func textOf(v any) string {
	switch v := v.(type) {
	case nil:
		return ""
	case string:
		return v
	case int:
		return strconv.Itoa(v)
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return ""
		}
		return stats.Format(v)
	case []string:
		return strings.Join(v, ",")
	case []any:
		var parts []string
		for _, element := range v {
			if text := textOf(element); text != "" {
				parts = append(parts, text)
			}
		}
		return strings.Join(parts, ",")
	}
	return formula.Text(v)
}

func sequence(events []formula.Object) []int {
	var numbers []int
	for _, e := range events {
		if seq, ok := e["seq"].(int); ok {
			numbers = append(numbers, seq)
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}
