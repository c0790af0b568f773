package reading

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

var optionNumber = regexp.MustCompile(`^(\d{1,2}[.):]|[(\[]\d{1,2}[)\]]) +`)

// optionRow is a row, or a part of one, that may be an option.
type optionRow struct {
	y        int
	indent   int // characters before its number or label
	end      int // of an option beside others: its end, as an offset in the view's text
	numbered bool
	label    string
}

// strangeMenu finds the options of a question that the profile does not know, on a screen that else looks ready.
func (v *View) strangeMenu() (Match, bool) {
	for _, r := range v.rules {
		if r.Confirms { // it has the marker of its dialog, and too few labels to tell a menu by
			continue
		}
		for _, highlight := range v.Recent(v.matches(r.selectedKey, r.Selected.Pattern)) {
			y := highlight.Last
			d := v.menu(r, highlight, -1)
			if d == nil {
				continue
			}
			d.question = highlight
			switch {
			case slices.Contains(v.spent, y) || slices.Contains(v.given, y) || v.isHistory(d):
			case v.quotedRow(y):
				v.past = append(v.past, y)
			case onRow(v.starts, y) && y != v.Composer: // an echo
			case d.looksLikeMenu() || y > v.Composer && len(d.rows) > 1:
				return highlight, true
			}
		}
	}
	return Match{}, false
}

// menu reads the options around a highlight, below the row top. It returns nil if the highlight marks none.
func (v *View) menu(r rule, highlight Match, top int) *Dialog {
	if r.Row {
		return v.rowMenu(r, highlight)
	}
	y := highlight.Last
	chosen := v.highlightedRow(r, highlight)
	near := func(step int) (rows []optionRow) {
		gap := 0
		for at := y + step; at > top && at < len(v.Rows) && gap < 2; at += step {
			row := v.optionRow(at, 0)
			if row.label == "" {
				gap++
			} else if gap > 0 && row.indent != chosen.indent || at == v.Composer && step > 0 && row.indent != chosen.indent {
				break
			} else if gap = 0; row.numbered || !chosen.numbered {
				rows = append(rows, row)
			}
		}
		return rows
	}
	rows := append(near(-1), near(1)...)
	aligned := func(row optionRow) bool { return row.indent == chosen.indent }
	if slices.ContainsFunc(rows, aligned) {
		rows = slices.DeleteFunc(rows, func(row optionRow) bool { return !aligned(row) && !row.numbered })
	}
	rows = append(rows, chosen)
	slices.SortFunc(rows, func(a, b optionRow) int { return a.y - b.y })
	return &Dialog{rule: r, highlight: highlight, rows: rows, Selected: slices.Index(rows, chosen), hasMarker: v.isMarker(r, highlight, chosen)}
}

// isMarker reports whether a highlight can move from option to option: it is a style, or text other than blanks, borders
// and the option's own label.
func (v *View) isMarker(r rule, highlight Match, option optionRow) bool {
	text := v.text[max(highlight.start, v.offsets[highlight.Last]):highlight.end]
	marker := strings.TrimFunc(text, func(r rune) bool { return isFrame(r) || r == '|' })
	return marker != "" && (r.Selected.Style != "" || !strings.HasSuffix(marker, option.label))
}

// highlightedRow reads the option after a highlight's marker, or under its style.
func (v *View) highlightedRow(r rule, highlight Match) optionRow {
	y := highlight.Last
	onLabel := r.Selected.Style != "" && strings.ContainsFunc(v.text[highlight.start:highlight.end], isWordy)
	if row := v.optionRow(y, highlight.end-v.offsets[y]); row.label != "" && !onLabel {
		return row
	}
	return v.optionRow(y, strings.IndexFunc(v.Rows[y].Text+"x", isWordy)) // the pattern takes in the label too
}

func (v *View) optionRow(y, from int) optionRow {
	text := v.Rows[y].Text
	rest := strings.TrimLeftFunc(text[min(from, len(text)):], func(r rune) bool { return isFrame(r) || strings.ContainsRune("○◯|", r) })
	number := optionNumber.FindString(rest)
	label := strings.TrimRightFunc(rest[len(number):], func(r rune) bool { return isFrame(r) || r == '|' })
	return optionRow{y: y, indent: utf8.RuneCountInString(text[:len(text)-len(rest)]), numbered: number != "", label: label}
}
