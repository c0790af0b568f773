package infer

import (
	"regexp"
	"slices"
	"strings"
)

// composer is where typed text shows.
type composer struct {
	start, end cue
	marker     string // the pattern for the start of its first row alone
}

// sample is a screen with a line in the composer.
type sample struct {
	moment
	row    int
	prefix string // what stands before the line
}

func (r *Recording) samples() (found []sample) {
	for _, l := range r.lines {
		if l.role == prompt && l.row >= 0 {
			m := r.keys[l.enter].before
			row := m.Rows[l.row].Text
			found = append(found, sample{m, l.row, row[:strings.LastIndex(row, l.text)]})
		}
	}
	return found
}

// maxRowsAbove is how many rows above the composer's first may help to find it.
const maxRowsAbove = 3

func findComposer(samples []sample) (c composer, ok bool) {
	var markers, prefixes, below []string
	for _, s := range samples {
		markers = append(markers, anyNumbers(strings.TrimLeft(s.prefix, " ")))
	}
	marker := commonest(markers)
	samples = slices.DeleteFunc(slices.Clone(samples), func(s sample) bool { return anyNumbers(strings.TrimLeft(s.prefix, " ")) != marker })
	if marker == "" {
		return c, false
	}
	for _, s := range samples {
		prefixes = append(prefixes, anyNumbers(s.prefix))
		if s.row+1 < len(s.Rows) {
			below = append(below, rulePattern(s.Rows[s.row+1].Text))
		}
	}
	c.marker = prefixes[0]
	if len(slices.Compact(prefixes)) > 1 {
		c.marker = " *" + marker
	}
	if len(below) == len(samples) && len(slices.Compact(below)) == 1 && below[0] != "" {
		c.end = cue{match: "^" + below[0]}
	}
	// Where each of its rows has the same border, only the rows above tell which is the first.
	pattern, first := c.marker, samples[0]
	for above := 1; ; above++ {
		c.start = cue{match: "^" + pattern}
		if !slices.ContainsFunc(samples, func(s sample) bool { return c.start.lastRow(s.moment) != s.row }) {
			return c, true
		}
		if above > min(maxRowsAbove, first.row) {
			return c, false
		}
		pattern = rowShape(first.Rows[first.row-above].Text, strings.TrimSpace(first.prefix)) + `\n` + pattern
	}
}

var rule = regexp.MustCompile(`^( *)([\x{2500}-\x{259f}]?)([\x{2500}-\x{259f}])[\x{2500}-\x{259f}]{20}`)

// rulePattern returns a pattern for a row that is a horizontal line, or nothing for any other.
func rulePattern(row string) string {
	parts := rule.FindStringSubmatch(row)
	if parts == nil {
		return ""
	}
	indent, corner, stroke := parts[1], parts[2], parts[3]
	if indent != "" {
		indent = " *"
	}
	if corner == stroke {
		corner = ""
	}
	return indent + corner + stroke + "{20}"
}

// rowShape returns a pattern for a row that says only whether it has the composer's marker.
func rowShape(row, marker string) string {
	if strings.HasPrefix(strings.TrimSpace(row), marker) {
		return " *" + literal(marker) + ".*"
	}
	return ` *(?:[^ \n` + literal(string([]rune(marker)[:1])) + `].*)?`
}

// content returns what stands after the marker on the composer's first row.
func (c composer) content(m moment) (text string, ok bool) {
	y := c.start.lastRow(m)
	if y < 0 {
		return "", false
	}
	return regexp.MustCompile("^"+c.marker).ReplaceAllString(m.Rows[y].Text, ""), true
}
