// Package addition finds the text that a client adds around a prompt, and writes the patterns of a profile's
// model.context that take it off again.
package addition

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Addition is what arrived at the model besides the prompt.
type Addition struct{ Before, After string }

// Find reports whether the text that arrived is the one that was sent, with more around it.
func Find(sent, arrived string) (Addition, bool) {
	before, after, found := strings.Cut(arrived, sent)
	return Addition{before, after}, found && sent != "" && before+after != ""
}

func (a Addition) String() string {
	var parts []string
	if a.Before != "" {
		parts = append(parts, fmt.Sprintf("%.200q before", a.Before))
	}
	if a.After != "" {
		parts = append(parts, fmt.Sprintf("%.200q after", a.After))
	}
	return "the client put " + strings.Join(parts, " and ") + " the prompt"
}

// Remedy says what to write in the profile.
func (a Addition) Remedy() string {
	var quoted []string
	for _, pattern := range a.Patterns() {
		quoted = append(quoted, "'"+strings.ReplaceAll(pattern, "'", "''")+"'")
	}
	return "if it always does, add this under `model` in the profile: context: [" + strings.Join(quoted, ", ") + "]"
}

// Patterns returns patterns that match the addition, and its like at another time.
func (a Addition) Patterns() (patterns []string) {
	if a.Before != "" {
		patterns = append(patterns, `(?s)\A`+generalize(a.Before))
	}
	if a.After != "" {
		patterns = append(patterns, `(?s)`+generalize(a.After)+`\z`)
	}
	return patterns
}

var (
	openingTag = regexp.MustCompile(`<([A-Za-z][\w-]*)(?:\s[^<>]*)?>`)
	number     = regexp.MustCompile(`\d+`)
)

// generalize lets the content of each element vary, and each number outside them, as a date or a counter would.
func generalize(text string) string {
	for _, at := range openingTag.FindAllStringSubmatchIndex(text, -1) {
		name := text[at[2]:at[3]]
		if _, rest, closed := strings.Cut(text[at[1]:], "</"+name+">"); closed {
			return literal(text[:at[0]]) + "<" + name + `\b.*?</` + name + ">" + generalize(rest)
		}
	}
	return literal(text)
}

// literal matches a text with any numbers in it, and is one printable line.
func literal(text string) string {
	var pattern strings.Builder
	for _, r := range number.ReplaceAllLiteralString(regexp.QuoteMeta(text), `\d+`) {
		switch {
		case r == '\n':
			pattern.WriteString(`\n`)
		case strconv.IsPrint(r):
			pattern.WriteRune(r)
		default:
			fmt.Fprintf(&pattern, `\x{%X}`, r)
		}
	}
	return pattern.String()
}
