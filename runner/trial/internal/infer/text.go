package infer

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"termarium/clients"
)

// literal returns a pattern that matches just this text, and that can stand on one line.
func literal(text string) string {
	var pattern strings.Builder
	for _, r := range regexp.QuoteMeta(text) {
		switch {
		case r == '\n':
			pattern.WriteString(`\n`)
		case !unicode.IsPrint(r):
			fmt.Fprintf(&pattern, `\x{%X}`, r)
		default:
			pattern.WriteRune(r)
		}
	}
	return pattern.String()
}

var number = regexp.MustCompile(`\d+`)

// anyNumbers is like literal, but takes any number for each of the text's.
func anyNumbers(text string) string {
	parts := number.Split(text, -1)
	for i, part := range parts {
		parts[i] = literal(part)
	}
	return strings.Join(parts, `\d+`)
}

func isBorder(r rune) bool { return 0x2500 <= r && r <= 0x259f }

func isFrame(r rune) bool { return r == ' ' || isBorder(r) }

func isWordy(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !isWordy(r) })
}

// bare returns a row without the blanks and borders around it.
func bare(row string) string { return strings.TrimFunc(row, isFrame) }

func startsWithWord(text string) bool {
	r, _ := utf8.DecodeRuneInString(text)
	return isWordy(r)
}

func endsInWord(text string) bool {
	r, _ := utf8.DecodeLastRuneInString(text)
	return isWordy(r)
}

// cue is a pattern of a profile.
type cue struct {
	match  string
	within int
}

func (c cue) String() string {
	if c.within == 0 {
		return Quote(c.match)
	}
	return fmt.Sprintf("{match: %s, within: %d}", Quote(c.match), c.within)
}

// rows returns the last row of each match on a screen.
func (c cue) rows(m moment) (rows []int) {
	pattern := clients.Pattern{Within: c.within}
	if err := pattern.Match.UnmarshalText([]byte(c.match)); err != nil {
		return nil
	}
	text := m.Text()
	for _, match := range pattern.Find(text) {
		rows = append(rows, strings.Count(text[:match[1]], "\n"))
	}
	return rows
}

// lastRow returns the row on which the last match ends, or -1.
func (c cue) lastRow(m moment) int { return slices.Max(append(c.rows(m), -1)) }

// count returns how many of some screens have a match.
func (c cue) count(shown []moment) (n int) {
	for _, m := range shown {
		if c.lastRow(m) >= 0 {
			n++
		}
	}
	return n
}

// commonest returns the value that occurs most often, and of equals the first. It is empty if there are none.
func commonest(values []string) (best string) {
	counts := map[string]int{}
	for _, value := range values {
		counts[value]++
	}
	most := 0
	for _, value := range values {
		if counts[value] > most {
			best, most = value, counts[value]
		}
	}
	return best
}
