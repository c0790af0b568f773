package clients

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// Regexp is a multi-line RE2 expression in which U+00A0 stands for a space, as it does on the screen.
type Regexp struct {
	re     *regexp.Regexp
	source string
	needs  []string // every match holds one of these
}

// UnmarshalText compiles the expression.
func (r *Regexp) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		return errors.New("the pattern is empty")
	}
	source := strings.ReplaceAll(string(text), "\u00a0", " ")
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return fmt.Errorf("bad pattern: %w", err)
	}
	re, err := regexp.Compile("(?m)" + source)
	*r = Regexp{re, source, needed(tree)}
	return err
}

// needed returns literal texts of which every match holds at least one, or nil if it finds none. Looking for them first
// makes a frame cheap to read, since most patterns are absent from most frames.
func needed(tree *syntax.Regexp) (texts []string) {
	shortest := func(texts []string) int {
		if texts == nil {
			return 0
		}
		return len(slices.MinFunc(texts, func(a, b string) int { return len(a) - len(b) }))
	}
	switch tree.Op {
	case syntax.OpLiteral:
		if tree.Flags&syntax.FoldCase == 0 && !slices.Contains(tree.Rune, '\uFFFD') {
			texts = []string{string(tree.Rune)}
		}
	case syntax.OpCapture, syntax.OpPlus:
		texts = needed(tree.Sub[0])
	case syntax.OpRepeat:
		if tree.Min > 0 {
			texts = needed(tree.Sub[0])
		}
	case syntax.OpConcat:
		for _, sub := range tree.Sub {
			if some := needed(sub); shortest(some) > shortest(texts) {
				texts = some
			}
		}
	case syntax.OpAlternate:
		for _, sub := range tree.Sub {
			some := needed(sub)
			if some == nil {
				return nil
			}
			texts = append(texts, some...)
		}
	}
	return texts
}

// String returns the expression as it was written.
func (r Regexp) String() string { return r.source }

// IsSet reports whether the profile gives this expression. One that is not set matches nothing.
func (r Regexp) IsSet() bool { return r.re != nil }

// Find returns the offsets of every match in text, and of its groups.
func (r Regexp) Find(text string) [][]int {
	if r.re == nil || r.needs != nil && !slices.ContainsFunc(r.needs, func(s string) bool { return strings.Contains(text, s) }) {
		return nil
	}
	return r.re.FindAllStringSubmatchIndex(text, -1)
}

// Groups returns the name of each group, by its number. One that has no name has "".
func (r Regexp) Groups() []string {
	if r.re == nil {
		return nil
	}
	return r.re.SubexpNames()
}

// Matches reports whether text holds a match.
func (r Regexp) Matches(text string) bool { return r.Find(text) != nil }

// Captures returns the named groups of one match that Find returned, without the padding around them.
func (r Regexp) Captures(text string, match []int) map[string]string {
	captures := map[string]string{}
	for i, name := range r.re.SubexpNames() {
		if name != "" && match[2*i] >= 0 {
			captures[name] = strings.TrimSpace(text[match[2*i]:match[2*i+1]])
		}
	}
	return captures
}

func mustRegexp(source string) (r Regexp) {
	if err := r.UnmarshalText([]byte(source)); err != nil {
		panic(err)
	}
	return r
}

// Pattern is an expression over a screen's rows, which are padded to its width and joined by line ends.
type Pattern struct {
	Match   Regexp  `yaml:"match,required,short" doc:"A multi-line RE2 expression over rows padded to the terminal's width."`
	Within  int     `yaml:"within" doc:"Look only at the last N rows that are not blank."`
	Style   Style   `yaml:"style" doc:"See only text that is drawn in this way: bold, dim, italic, underline, inverse, fg=#rrggbb, bg=#rrggbb, or standout for the background that differs most from the rest of its row."`
	Columns Columns `yaml:"columns" doc:"See only these columns, such as 1-80, 81- or last 40."`
}

// Validate implements the check that yamlfile makes after reading.
func (p *Pattern) Validate() error {
	if p.Within < 0 {
		return errors.New("within must be a number of rows, 1 or more")
	}
	return nil
}

// Find returns the offsets of every match in a screen's text, and of its groups. Style and Columns are left to the driver.
func (p Pattern) Find(text string) [][]int {
	from := p.From(text)
	matches := p.Match.Find(text[from:])
	for _, match := range matches {
		for i := range match {
			if match[i] >= 0 {
				match[i] += from
			}
		}
	}
	return matches
}

// From returns the offset in a screen's text of the first row that the pattern looks at.
func (p Pattern) From(text string) int {
	from := len(text)
	for left := p.Within; left > 0 && from > 0; left-- {
		from = strings.LastIndexByte(strings.TrimRight(text[:from], " \n"), '\n') + 1
	}
	if p.Within == 0 {
		return 0
	}
	return from
}

// Cue is a pattern whose match means something, so it may not match an empty screen.
type Cue struct {
	Pattern `yaml:",inline"`
}

var emptyScreen = strings.Repeat("\n"+strings.Repeat(" ", 120), 40)[1:]

// Validate implements the check that yamlfile makes after reading.
func (c *Cue) Validate() error {
	if c.Match.Matches("") || c.Match.Matches(emptyScreen) {
		return fmt.Errorf("the pattern '%s' matches an empty screen; make it match text that the client draws", c.Match)
	}
	return c.Pattern.Validate()
}

func cues(sources ...string) (list []Cue) {
	for _, source := range sources {
		list = append(list, Cue{Pattern{Match: mustRegexp(source)}})
	}
	return list
}
