package clients

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"termarium/clients/yamlfile"
)

// Standout is the style of text whose background differs most from the usual one of its row, whatever the theme's colours.
const Standout = "standout"

var (
	attributes = []string{"bold", "dim", "italic", "underline", "inverse", Standout}
	colour     = regexp.MustCompile(`^[fb]g=#[0-9a-f]{6}$`)
	columnSpan = regexp.MustCompile(`^(?:last (\d{1,4})|(\d{1,4}) ?- ?(\d{1,4})?)$`)
)

// Style is how text must be drawn: attributes and colours, as words with spaces between them.
type Style string

// UnmarshalText refuses a word that is no attribute or colour.
func (s *Style) UnmarshalText(text []byte) error {
	*s = Style(strings.ToLower(string(text)))
	words := s.Words()
	if len(words) == 0 {
		return errors.New("the style is empty; quote it if it holds a #")
	}
	for _, word := range words {
		if !slices.Contains(attributes, word) && !colour.MatchString(word) {
			return yamlfile.Unknown("style", word, append(slices.Clone(attributes), "fg=#rrggbb", "bg=#rrggbb"))
		}
	}
	return nil
}

// Words returns the attributes and colours, all of which the text must have.
func (s Style) Words() []string { return strings.Fields(strings.ReplaceAll(string(s), ",", " ")) }

// Columns is a range of a screen's columns. The zero value is all of them.
type Columns struct {
	first, last int // from 1; a last of 0 is the right edge
	rightmost   int // this many at the right edge, in place of first and last
}

// UnmarshalText reads 5-80, 81- or last 40.
func (c *Columns) UnmarshalText(text []byte) error {
	m := columnSpan.FindStringSubmatch(string(text))
	if m == nil {
		return fmt.Errorf("expected columns such as 1-80, 81- or `last 40`, found %q", text)
	}
	number := func(digits string) int {
		n, _ := strconv.Atoi(digits) // a part that is left out is 0
		return n
	}
	*c = Columns{rightmost: number(m[1]), first: number(m[2]), last: number(m[3])}
	if c.first+c.rightmost == 0 || m[3] != "" && c.last < c.first {
		return fmt.Errorf("%q holds no column; they are counted from 1, left to right", text)
	}
	return nil
}

// String returns the range as it is written.
func (c Columns) String() string {
	switch {
	case c.rightmost > 0:
		return fmt.Sprint("last ", c.rightmost)
	case c.last == 0:
		return fmt.Sprint(max(c.first, 1), "-")
	}
	return fmt.Sprint(c.first, "-", c.last)
}

// Holds reports whether a column, counted from 0, is in the range on a screen of some width.
func (c Columns) Holds(column, width int) bool {
	if c.rightmost > 0 {
		return column >= width-c.rightmost
	}
	return column+1 >= c.first && (c.last == 0 || column < c.last)
}
