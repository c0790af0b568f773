package infer

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

var interruptHint = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b(esc|escape|ctrl[+-]c)\b( \pL+){0,2} (interrupt|cancel|stop|abort)`)
})

// busyCues returns what the screens of slow turns had, and no idle one: a phrase, a spinner, or both.
func (r *Recording) busyCues(idle []moment, waits [][]moment) (cues []cue) {
	busy := slices.Concat(waits...)
	if len(busy) == 0 {
		return nil
	}
	for _, candidates := range [][]string{r.busyPhrases(waits), spinners(waits[0])} {
		for _, match := range candidates {
			c := nearBottom(match, busy)
			c.within += c.within - spareRows // a list of tasks or a tip may push it up, and a busy cue that is missed ends a turn early
			inEachTurn := !slices.ContainsFunc(waits, func(turn []moment) bool { return 2*c.count(turn) <= len(turn) })
			if inEachTurn && c.count(idle) == 0 {
				cues = append(cues, c)
				break
			}
		}
	}
	return cues
}

// busyPhrases lists first the hints on how to interrupt. Any other phrase may be picked at random for each turn, so it
// needs a second turn to bear it out.
func (r *Recording) busyPhrases(waits [][]moment) (candidates []string) {
	shown := waits[0][len(waits[0])-1]
	for _, hint := range interruptHint().FindAllString(shown.Text(), -1) {
		candidates = append(candidates, literal(hint))
	}
	if len(waits) < 2 {
		return candidates
	}
	for _, row := range slices.Backward(shown.Lines()) {
		for _, phrase := range r.phrases(row) {
			candidates = append(candidates, literal(phrase))
		}
	}
	return candidates
}

// spinners returns patterns for each row whose first character turned through several symbols.
func spinners(turn []moment) (candidates []string) {
	const leastSymbols = 3
	for y := range turn[0].Rows {
		var symbols []rune
		var indent string
		for _, m := range turn {
			row := m.Rows[min(y, len(m.Rows)-1)].Text
			if start := spinnerStart().FindStringSubmatch(row); start != nil {
				indent = start[1]
				symbols = append(symbols, []rune(start[2])[0])
			}
		}
		slices.Sort(symbols)
		if symbols = slices.Compact(symbols); len(symbols) >= leastSymbols {
			start := "^" + indent + symbolClass(symbols) + " "
			candidates = append(candidates, start+`.*(…|\.\.\.)`, start)
		}
	}
	return candidates
}

var spinnerStart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^( *)([^\pL\pN ]) `) })

func symbolClass(symbols []rune) string {
	if !slices.ContainsFunc(symbols, func(r rune) bool { return !unicode.Is(unicode.Braille, r) }) {
		return `\p{Braille}`
	}
	return "[" + strings.ReplaceAll(literal(string(symbols)), "-", `\-`) + "]"
}
