package model

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// Unwrapped returns some text of a screen with the white space that it has in a call which awaits its result. A screen
// cannot tell a line end from a place where a long line was wrapped. Text that no such call holds is returned as it is.
func (m *Model) Unwrapped(shown string) string {
	m.mu.Lock()
	open := slices.Clone(m.calls.open)
	m.mu.Unlock()
	var texts []string
	for _, call := range slices.Backward(open) {
		var arguments any
		_ = json.Unmarshal(call.Arguments, &arguments) // they are valid JSON
		texts = appendTexts(texts, arguments)
	}
	wanted := withoutSpace(shown)
	if wanted == "" {
		return shown
	}
	if i := slices.IndexFunc(texts, func(text string) bool { return withoutSpace(text) == wanted }); i >= 0 {
		return strings.TrimSpace(texts[i])
	}
	if !strings.Contains(shown, "\n") {
		return shown
	}
	for _, text := range texts { // a path may be a part of a patch
		if at := strings.Index(withoutSpace(text), wanted); at >= 0 {
			return strings.TrimSpace(text[offsetOf(text, at):offsetOf(text, at+len(wanted))])
		}
	}
	return shown
}

func appendTexts(texts []string, value any) []string {
	switch value := value.(type) {
	case string:
		return append(texts, value)
	case []any:
		for _, item := range value {
			texts = appendTexts(texts, item)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			texts = appendTexts(texts, value[key])
		}
	}
	return texts
}

func withoutSpace(text string) string { return strings.Join(strings.Fields(text), "") }

// offsetOf returns the offset in text before which it has n bytes that are not white space.
func offsetOf(text string, n int) int {
	for i, r := range text {
		if n <= 0 {
			return i
		}
		if !unicode.IsSpace(r) {
			n -= len(string(r))
		}
	}
	return len(text)
}
