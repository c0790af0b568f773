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
	known := new(clients.Terminal).TypingRules().Folds
	var folds, notes []string
	for i, k := range r.keys {
		if k.name != "paste" {
			continue
		}
		notes = append(notes, "# A paste was not folded.")
		for _, shown := range bracketed.FindAllString(r.after(i).Text(), -1) {
			switch {
			case strings.Contains(k.before.Text(), shown) || strings.Contains(k.text, shown):
			case slices.ContainsFunc(known, func(fold clients.Regexp) bool { return fold.Matches(shown) }):
				notes[len(notes)-1] = "# A paste was folded as " + oneLine(shown) + ", which the default of typing.folds knows."
			default:
				notes[len(notes)-1] = "# A paste was folded as " + oneLine(shown) + "."
				folds = append(folds, Quote(foldPattern(shown, k.text)))
			}
		}
	}
	s.Text = strings.Join(append(slices.Compact(notes), ""), "\n")
	if len(notes) == 0 {
		s.gap(0, "typing.folds", "nothing was pasted, so the default applies")
	}
	if len(folds) > 0 {
		s.add("typing:")
		s.add("  folds: [%s]", strings.Join(slices.Compact(folds), ", "))
	}
	if r.alteredPaste() {
		s.gap(min(len(folds), 1), "typing.pieces", "a paste did not reach the model as it was. Give limits under which the client does not fold")
	}
	return s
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
