package infer

import (
	"regexp"
	"slices"
	"strings"
)

var (
	phraseBreak = regexp.MustCompile(`  +|[·•|(),…\x{2500}-\x{259f}]|\.\.\.`)
	// changeable finds numbers, paths and tips.
	changeable = regexp.MustCompile(`(?i)\d|~|(^| )/\w+/|\btips?\b|^try\b`)
	keyHint    = regexp.MustCompile(`(?i)^[?/] |\b(ctrl|alt|shift|esc|enter|tab)\b`)
)

// phrases splits a row where clients set its parts apart, and leaves out those that may differ on another day.
func (r *Recording) phrases(row string) (found []string) {
	for _, part := range phraseBreak.Split(row, -1) {
		part = strings.TrimFunc(part, func(c rune) bool { return !isWordy(c) && c != '?' && c != '/' })
		if len(part) > 3 && !r.mayChange(part) {
			found = append(found, part)
		}
	}
	return found
}

// mayChange reports whether text holds a number, a path, a tip, the model's name, or anything that was said in the turn.
func (r *Recording) mayChange(text string) bool {
	lower := strings.ToLower(text)
	said := slices.ContainsFunc(r.lines, func(l line) bool { return l.role == prompt && l.text == text })
	return changeable.MatchString(text) || said || r.namesModel(lower) || slices.ContainsFunc(words(lower), r.bench.has)
}

// namesModel reports whether text has a word of the model's name. Clients show that name in their own way.
func (r *Recording) namesModel(text string) bool {
	shown := words(strings.ToLower(text))
	return slices.ContainsFunc(r.requests, func(q request) bool {
		return slices.ContainsFunc(words(strings.ToLower(q.Model)), func(word string) bool { return len(word) > 2 && slices.Contains(shown, word) })
	})
}

func (b Bench) has(word string) bool { return word == b.Server || word == b.Tool }
