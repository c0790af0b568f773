// Package sheet writes tables that are safe to open in a spreadsheet, and reads them as spreadsheets save them.
package sheet

import (
	"encoding/csv"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

var (
	formula  = regexp.MustCompile(`^[\s\pZ]*[-=+@＝＋－＠]`)
	negative = regexp.MustCompile(`^-\d+(\.\d+)?$`)
	// embedded matches a formula that would start a cell where the file is split at semicolons.
	embedded = regexp.MustCompile(`;([\s"]*[-=+@])`)
)

// Write writes rows as CSV. A value that a spreadsheet would run as a formula gets an apostrophe in front, and control
// characters are spelt out.
func Write(w io.Writer, rows [][]string) error {
	out := csv.NewWriter(w)
	for _, row := range rows {
		safe := make([]string, len(row))
		for i, value := range row {
			if value = OneLine(value); formula.MatchString(value) && !negative.MatchString(value) {
				value = "'" + value
			}
			safe[i] = embedded.ReplaceAllString(value, ";'$1")
		}
		if err := out.Write(safe); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// OneLine spells out control characters, line ends and tabs among them, so that text stays within its cell of a table.
func OneLine(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Flow is OneLine for prose: it first turns each run of blanks and line ends into one space.
func Flow(text string) string { return OneLine(strings.Join(strings.Fields(text), " ")) }
