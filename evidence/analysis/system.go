package analysis

import (
	"termarium/evidence/analysis/internal/formula"
	"termarium/evidence/event"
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
