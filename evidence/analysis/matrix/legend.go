package matrix

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"termarium/evidence/analysis"
	"termarium/plans"
)

// Question returns what a study asks: the plan's description, or else its first comment if that is a question.
func Question(plan *plans.Plan) string {
	first, _, _ := strings.Cut(string(plan.Source), "\n")
	comment, isComment := strings.CutPrefix(strings.TrimSpace(first), "#")
	if plan.Description == "" && isComment && strings.HasSuffix(comment, "?") {
		return strings.TrimSpace(comment)
	}
	return strings.TrimSpace(plan.Description)
}

// Split returns the main measures and the others. Labels from outside are main. So are the measures that the plan marks
// or, if it marks none, its first three and any that a hypothesis is about.
func Split(r *analysis.Results) (main, others []analysis.Measure) {
	const byDefault = 3
	marked := slices.ContainsFunc(r.Measures, func(m analysis.Measure) bool { return m.Definition.Main })
	for i, m := range r.Measures {
		tested := slices.ContainsFunc(r.Hypotheses, func(h analysis.Verdict) bool { return h.Definition.Measure.Value == m.Name })
		if m.Definition.Main || m.Source != "" || !marked && (i < byDefault || tested) {
			main = append(main, m)
		} else {
			others = append(others, m)
		}
	}
	return main, others
}

// Meaning explains an outcome.
type Meaning struct {
	Outcome   string
	Words     string // from the plan's `meanings`; may be empty
	Condition string
	Measures  []string // empty if it means this in every measure of the matrix that has it
	Occurs    bool
}

var ownMeanings = map[string]string{
	plans.NotReached:       "The steps ended before the measure's phase.",
	plans.Uncoded:          "None of the measure's outcomes matched.",
	analysis.MeasureFailed: "The measure could not be applied to the run.",
}

// Meanings explains each outcome that the plan lists or describes, and those of Termarium's own that occur.
func (m *Matrix) Meanings() (meanings []Meaning) {
	senses := map[string]int{}
	for column, measure := range m.Measures {
		occurring := m.occurring(column)
		for _, outcome := range measure.Outcomes {
			words, _ := measure.Definition.Meanings.Get(outcome)
			meaning := Meaning{Outcome: outcome, Words: strings.TrimSpace(cmp.Or(words, ownMeanings[outcome]))}
			if meaning.Words == "" {
				meaning.Condition = conditionOf(measure.Definition, outcome)
			}
			if meaning.Words+meaning.Condition == "" {
				continue
			}
			i := slices.IndexFunc(meanings, func(other Meaning) bool {
				return other.Outcome == outcome && other.Words == meaning.Words && other.Condition == meaning.Condition
			})
			if i < 0 {
				i = len(meanings)
				meanings = append(meanings, meaning)
				senses[outcome]++
			}
			meanings[i].Measures = append(meanings[i].Measures, measure.Name)
			meanings[i].Occurs = meanings[i].Occurs || occurring[outcome]
		}
	}
	for i := range meanings {
		if senses[meanings[i].Outcome] == 1 {
			meanings[i].Measures = nil
		}
	}
	return meanings
}

// Name returns the outcome, with its measures if it means something else in another.
func (m Meaning) Name() string {
	if len(m.Measures) == 0 {
		return m.Outcome
	}
	return fmt.Sprintf("%s (%s)", m.Outcome, strings.Join(m.Measures, ", "))
}

func (m *Matrix) occurring(column int) map[string]bool {
	occurs := map[string]bool{}
	for _, row := range m.Rows {
		for _, line := range row.Lines {
			occurs[line[column].Outcome] = true
		}
	}
	return occurs
}

func conditionOf(m plans.Measure, outcome string) string {
	var conditions []string
	for _, listed := range slices.Concat(m.Outcomes...) {
		if condition := strings.Join(strings.Fields(listed.Value.Value), " "); listed.Key == outcome && condition == "true" {
			conditions = append(conditions, "no earlier outcome matched")
		} else if listed.Key == outcome {
			conditions = append(conditions, condition)
		}
	}
	return strings.Join(conditions, "; or ")
}

// Caption says how to read the figures.
func (m *Matrix) Caption() string {
	if len(m.Measures) == 0 {
		return "The plan has no measures."
	}
	text := "Counts are of valid runs, with Wilson 95% intervals."
	if m.Unit != "" {
		text = fmt.Sprintf("Counts are of valid runs, pooled over %s. The 95%% intervals allow for the runs of one %[1]s being alike.", m.Unit)
	}
	text += " Percentages are rounded outwards."
	if slices.ContainsFunc(m.Measures, func(measure analysis.Measure) bool { return measure.Numeric }) {
		text += " The interval of a number is that of its mean."
	}
	if len(m.Marks) > 0 {
		text += " A sign marks a caveat, and the number after it counts the runs that have it."
	}
	return text
}

// ChangesTheAnswer reports whether a note on the results must go wherever their matrix goes.
func ChangesTheAnswer(w analysis.Warning) bool {
	return slices.Contains([]string{"exploratory", "untrusted", "measure-failed", "rig-failure", "unfinished", "after-data", "outside-labels"}, w.Kind)
}
