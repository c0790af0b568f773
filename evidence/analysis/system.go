package analysis

import (
	"slices"

	"termarium/clients/yamlfile"
	"termarium/evidence/analysis/internal/formula"
	"termarium/evidence/event"
	"termarium/plans"
)

// systemPrompts holds the system prompt of each model request so far, by its number.
type systemPrompts map[any]any

// restore gives a model request the system prompt that its line left to an earlier one.
func (s systemPrompts) restore(e formula.Object) {
	if !is[event.ModelRequest](e) {
		return
	}
	if earlier, ok := s[e["system_as"]]; ok {
		e["system"] = earlier
	}
	s[e["request"]] = e["system"]
}

// lackedBy reports whether a measure asks for the system prompt, and the requests are of a release that left it out.
func (s systemPrompts) lackedBy(m plans.Measure) bool {
	if first, recorded := s[1]; !recorded || first != nil {
		return false
	}
	alone := &plans.Spec{Coding: plans.Coding{Measures: yamlfile.Map[plans.Measure]{{Value: m}}}}
	return slices.ContainsFunc(codingOf(alone), func(e expression) bool {
		f, err := e.compile()
		return err == nil && slices.Contains(f.Texts(), event.ModelRequest{}.Type()) && (f.Mentions("system") || f.Mentions("system_sha256"))
	})
}
