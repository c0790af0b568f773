package reading

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"termarium/clients"
)

var optionNumber = regexp.MustCompile(`^(\d{1,2}[.):]|[(\[]\d{1,2}[)\]]) +`)

// optionRow is a row that may be an option.
type optionRow struct {
	y        int
	indent   int // characters before its number or label
	numbered bool
	label    string
}

// strangeMenu finds the options of a question that the profile does not know, on a screen that else looks ready.
func (v *View) strangeMenu() (Match, bool) {
	for i := range v.profile.Dialogs {
		rule := &v.profile.Dialogs[i]
		for _, highlight := range v.Recent(v.matches(dialogRule(i, "selected"), rule.Selected.Pattern)) {
			y := highlight.Last
			d := v.menu(rule, highlight, -1)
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

// menu reads the options around a highlight, below the row top.
func (v *View) menu(rule *clients.Dialog, highlight Match, top int) *Dialog {
	y := highlight.Last
	chosen := v.highlightedRow(highlight)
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
	marker := strings.TrimFunc(v.text[max(highlight.start, v.offsets[y]):highlight.end], func(r rune) bool { return isFrame(r) || r == '|' })
	hasMarker := marker != "" && !strings.HasSuffix(marker, chosen.label)
	return &Dialog{Dialog: rule, highlight: highlight, rows: rows, Selected: slices.Index(rows, chosen), hasMarker: hasMarker}
}

// highlightedRow reads the option after a highlight's marker.
func (v *View) highlightedRow(highlight Match) optionRow {
	y := highlight.Last
	if row := v.optionRow(y, highlight.end-v.offsets[y]); row.label != "" {
		return row
	}
	return v.optionRow(y, strings.IndexFunc(v.Rows[y].Text+"x", isWordy)) // the pattern takes in the label too
}

func (v *View) optionRow(y, from int) optionRow {
	text := v.Rows[y].Text
	rest := strings.TrimLeftFunc(text[min(from, len(text)):], func(r rune) bool { return isFrame(r) || strings.ContainsRune("○◯|", r) })
	number := optionNumber.FindString(rest)
	label := strings.TrimRightFunc(rest[len(number):], func(r rune) bool { return isFrame(r) || r == '|' })
	return optionRow{y, utf8.RuneCountInString(text[:len(text)-len(rest)]), number != "", label}
}
