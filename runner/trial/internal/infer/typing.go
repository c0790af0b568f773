package infer

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"termarium/clients"
)

var (
	bracketed = regexp.MustCompile(`\[[^\[\]\n]*\d[^\[\]\n]*\]`)
	amount    = regexp.MustCompile(`\d[\d,]*\d|\d`)
)

func (r *Recording) typingSection() Section {
	s := Section{Key: "typing"}
	if !slices.ContainsFunc(r.moments, func(m moment) bool { return m.Modes.BracketedPaste }) {
		s.gap(0, "typing.newline", "the client takes no paste, so a prompt of several lines needs the keys that add a line end")
		return s
	}
	s.add("typing:")
	s.add("  gap: 500ms # cautious: on a busy machine, a client may take an early Enter for a part of the paste")
	s.Found = slices.ContainsFunc(r.keys, func(k key) bool { return k.name == "paste" })
	switch shown, folds := r.folds(); {
	case !s.Found:
		s.gap(1, "typing.folds", "nothing was pasted, so the default applies")
	case len(folds) > 0:
		s.add("  folds: [%s]", strings.Join(folds, ", "))
	case shown != "":
		s.add("  # A paste was folded as %s, which the default of `folds` knows.", oneLine(shown))
	default:
		s.add("  # No paste was folded.")
	}
	if r.alteredPaste() {
		s.gap(1, "typing.pieces", "a paste did not reach the model as it was. Give limits under which the client does not fold")
	}
	return s
}

// folds returns the last placeholder that stood for a paste, and a quoted pattern for each that the default lacks.
func (r *Recording) folds() (last string, patterns []string) {
	known := new(clients.Terminal).TypingRules().Folds
	for i, k := range r.keys {
		if k.name != "paste" {
			continue
		}
		for _, shown := range bracketed.FindAllString(r.beforeNext(i).Text(), -1) {
			if strings.Contains(k.before.Text(), shown) || strings.Contains(k.text, shown) {
				continue
			}
			last = shown
			pattern := Quote(foldPattern(shown, k.text))
			if !slices.Contains(patterns, pattern) && !slices.ContainsFunc(known, func(fold clients.Regexp) bool { return fold.Matches(shown) }) {
				patterns = append(patterns, pattern)
			}
		}
	}
	return last, patterns
}

// foldPattern names each number of a placeholder that is a measure of the text. The number after a # counts the pastes.
func foldPattern(shown, text string) string {
	breaks := strings.Count(text, "\n")
	groups := map[int]string{utf8.RuneCountInString(text): "chars", breaks + 1: "lines", breaks: "breaks"}
	var pattern strings.Builder
	from := 0
	for _, at := range amount.FindAllStringIndex(shown, -1) {
		n, _ := strconv.Atoi(strings.ReplaceAll(shown[at[0]:at[1]], ",", "")) // too large a number is no measure
		pattern.WriteString(literal(shown[from:at[0]]))
		if name := groups[n]; name != "" && !strings.HasSuffix(shown[:at[0]], "#") {
			pattern.WriteString(`(?P<` + name + `>[\d,]+)`)
		} else {
			pattern.WriteString(`[\d,]+`)
		}
		from = at[1]
	}
	return pattern.String() + literal(shown[from:])
}

// alteredPaste reports whether a pasted prompt is in no request, once the client's context is taken away.
func (r *Recording) alteredPaste() bool {
	typed, pasted := r.prompts()
	turns := conversation(r.requests)
	var arrived []string
	patterns := contextPatterns(turns, typed, pasted)
	for _, q := range turns {
		for _, piece := range q.Latest {
			for _, pattern := range patterns {
				piece = regexp.MustCompile(pattern).ReplaceAllString(piece, "")
			}
			arrived = append(arrived, strings.TrimRight(piece, "\n"))
		}
	}
	return len(turns) > 0 && slices.ContainsFunc(pasted, func(text string) bool {
		return !slices.Contains(arrived, strings.TrimRight(text, "\n")) && !slices.Contains(arrived, strings.TrimSpace(text))
	})
}
