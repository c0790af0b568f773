package analysis

import (
	"fmt"
	"maps"
	"slices"
)

// AddLabels adds the measure NAME@SOURCE, whose values were given from outside, by run.
func (r *Results) AddLabels(name, source string, byRun map[string]string) error {
	m := Measure{Name: name + "@" + source, Description: "Labels by " + source + ".", Source: source}
	if r.Measure(m.Name) != nil {
		return fmt.Errorf("there is a measure %s already; give each sheet a source of its own", m.Name)
	}
	if own := r.Measure(name); own != nil && len(own.Definition.Outcomes) > 0 {
		m.Outcomes = slices.Clone(own.Outcomes)
		m.Definition.Meanings = own.Definition.Meanings
	}
	m.Outcomes = append(m.Outcomes, without(slices.Compact(slices.Sorted(maps.Values(byRun))), m.Outcomes)...)
	r.Measures = append(r.Measures, m)

	const kind = "outside-labels"
	r.warn(true, kind, "The measure %s holds labels by %s, for %d of %d runs. They come from a sheet, and are no part of the plan or the sealed evidence.",
		m.Name, source, len(byRun), len(r.Runs))
	for i := range r.Runs {
		run := &r.Runs[i]
		if label, ok := byRun[run.ID]; ok {
			run.Measures[m.Name] = label
		}
		if !slices.Contains(run.Warnings, kind) {
			run.Warnings = append(slices.Clip(run.Warnings), kind)
		}
	}
	return nil
}
