package reading

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

// placeholder is what a composer shows in place of a long paste.
type placeholder struct {
	text   string
	states map[string]string
}

func (v *View) placeholder() *placeholder {
	if v.Composer < 0 {
		return nil
	}
	input := v.input(true)
	for _, fold := range v.profile.TypingRules().Folds {
		if found := fold.Find(input); found != nil {
			return &placeholder{input[found[0][0]:found[0][1]], fold.Captures(input, found[0])}
		}
	}
	return nil
}

// fits checks what the placeholder states. A number that is captured as both lines and breaks may be either, and
// clients count characters as code points or as UTF-16 units.
func (p *placeholder) fits(text string) bool {
	states := func(name string, counts ...int) (stated, right bool) {
		digits, stated := p.states[name]
		n, err := strconv.Atoi(strings.ReplaceAll(digits, ",", ""))
		return stated, err == nil && slices.Contains(counts, n)
	}
	runes, breaks := []rune(text), strings.Count(text, "\n")
	hasChars, charsRight := states("chars", len(runes), len(utf16.Encode(runes)))
	hasLines, linesRight := states("lines", breaks+1)
	hasBreaks, breaksRight := states("breaks", breaks)
	return (!hasChars || charsRight) && (!hasLines && !hasBreaks || linesRight || breaksRight)
}
