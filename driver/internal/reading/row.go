package reading

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// optionGap is what stands between two options on one row.
var optionGap = regexp.MustCompile(`  +| [/|│] `)

// wideGap is how many blanks set a row's options apart from what else it holds, such as hints at its right edge.
const wideGap = 8

// rowMenu reads the options that stand side by side around a highlight.
func (v *View) rowMenu(r rule, highlight Match) *Dialog {
	options := v.optionsBeside(highlight)
	d := &Dialog{rule: r, highlight: highlight, rows: options, Selected: marked(options, highlight)}
	if d.Selected < 0 {
		return nil
	}
	d.hasMarker = v.isMarker(r, highlight, options[d.Selected])
	d.rivalled = d.Selected > 0 && highlight.start < options[d.Selected-1].end
	for _, other := range v.matches("", r.Selected.Pattern) {
		if i := marked(options, other); other.Last == highlight.Last && i >= 0 && i != d.Selected {
			d.rivalled = true
		}
	}
	return d
}

// marked returns the option that a highlight lies on or stands before, or -1.
func marked(options []optionRow, highlight Match) int {
	return slices.IndexFunc(options, func(o optionRow) bool { return o.end >= highlight.end })
}

// optionsBeside splits a highlight's row at its gaps, and returns the parts that no wide gap divides from the highlight.
func (v *View) optionsBeside(highlight Match) (options []optionRow) {
	y := highlight.Last
	text, from := v.Rows[y].Text, 0
	for _, gap := range append(optionGap.FindAllStringIndex(text, -1), []int{len(text), len(text)}) {
		if label := strings.TrimLeftFunc(text[from:gap[0]], func(r rune) bool { return !isWordy(r) }); label != "" {
			number := optionNumber.FindString(label)
			options = append(options, optionRow{
				y: y, indent: utf8.RuneCountInString(text[:gap[0]-len(label)]), end: v.offsets[y] + gap[0],
				numbered: number != "", label: strings.TrimRightFunc(label[len(number):], isFrame),
			})
		}
		from = gap[1]
		if gap[1]-gap[0] < wideGap {
			continue
		}
		if marked(options, highlight) >= 0 {
			break
		}
		options = nil
	}
	return options
}
