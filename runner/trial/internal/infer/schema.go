package infer

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// schema is the part of a JSON Schema that says what a value must look like.
type schema struct {
	Type       any // a word, in capitals for Gemini, or a list of them
	Properties map[string]schema
	Required   []string
	Enum       []any
	Minimum    float64
}

func parseSchema(text json.RawMessage) (s schema) {
	_ = json.Unmarshal(text, &s) // a part of another form is left out
	return s
}

func (s schema) is(kind string) bool {
	if list, ok := s.Type.([]any); ok {
		return slices.Contains(list, any(kind))
	}
	word, _ := s.Type.(string)
	return strings.EqualFold(word, kind)
}

// fields returns the properties that a value must have, or else all that it may.
func (s schema) fields() []string {
	if len(s.Required) > 0 {
		return s.Required
	}
	return slices.Sorted(maps.Keys(s.Properties))
}

// textField returns the first property that takes text and has such a name.
func (s schema) textField(name *regexp.Regexp) string {
	for _, field := range slices.Sorted(maps.Keys(s.Properties)) {
		if name.MatchString(field) && s.Properties[field].is("string") {
			return field
		}
	}
	return ""
}

// example returns the plainest value that fits.
func (s schema) example() any {
	switch {
	case len(s.Enum) > 0:
		return s.Enum[0]
	case s.is("string"):
		return "Scripted."
	case s.is("boolean"):
		return false
	case s.is("integer") || s.is("number"):
		return max(s.Minimum, 1)
	case s.is("array"):
		return []any{}
	}
	object := map[string]any{}
	for _, field := range s.fields() {
		object[field] = s.Properties[field].example()
	}
	return object
}
