package infer

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// menu is the options of a dialog on one screen.
type menu struct {
	first, last int // its rows
	labels      []string
	selected    string // in YAML; empty where the answer is typed
	row         bool
}

func (m menu) isTyped() bool { return m.selected == "" }

var (
	markedRow = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^([ \x{2500}-\x{259f}]*)([^\pL\pN \x{2500}-\x{259f}]) +`)
	})
	optionNumber = regexp.MustCompile(`^(\d{1,2}[.):]|[(\[]\d{1,2}[)\]]) +`)
)

// usualMarkers are taken for a highlight even if it was not seen to move.
const usualMarkers = "❯›>●▶▸►→➜◉"

// markedMenu returns the lowest list in which one option has a marker that passes a test.
func markedMenu(m moment, isHighlight func(y int, marker string) bool) (menu, bool) {
	for y, row := range slices.Backward(m.Lines()) {
		parts := markedRow().FindStringSubmatch(row)
		if parts == nil || !isHighlight(y, parts[2]) {
			continue
		}
		if list := listAround(m, y, utf8.RuneCountInString(parts[0])); len(list.labels) > 1 {
			list.selected = Quote(markerPattern(parts[1], parts[2]))
			return list, true
		}
	}
	return menu{}, false
}

func markerPattern(frame, marker string) string {
	pattern := "^ *"
	for border := range strings.FieldsSeq(frame) {
		pattern += border + " *"
	}
	return pattern + literal(marker) + " "
}

// optionAt returns a row's text from a column on, if no word stands before that.
func optionAt(row string, column int) (text string, ok bool) {
	runes := []rune(row)
	if len(runes) <= column || isFrame(runes[column]) || slices.ContainsFunc(runes[:column], isWordy) {
		return "", false
	}
	return bare(string(runes[column:])), true
}

// listAround returns the options that start in the same column as that on a row. Descriptions may lie between them, and
// in a numbered list blank rows.
func listAround(m moment, y, column int) menu {
	rows := m.Lines()
	chosen, _ := optionAt(rows[y], column)
	numbered := optionNumber.MatchString(chosen)
	edge := func(step int) (last int) {
		last = y
		for at := y + step; at >= 0 && at < len(rows) && max(at-last, last-at) <= 3; at += step {
			text, ok := optionAt(rows[at], column)
			if ok && optionNumber.MatchString(text) == numbered && !strings.HasSuffix(text, "?") {
				last = at
			} else if !numbered && indentOf(rows[at]) <= column {
				break
			}
		}
		return last
	}
	list := menu{first: edge(-1), last: edge(1)}
	for _, row := range rows[list.first : list.last+1] {
		if text, ok := optionAt(row, column); ok && optionNumber.MatchString(text) == numbered {
			label, _, _ := strings.Cut(optionNumber.ReplaceAllString(text, ""), "  ")
			list.labels = append(list.labels, label)
		}
	}
	return list
}

// indentOf returns the column of a row's first character that is no blank or border, or 0 if it has none.
func indentOf(row string) int {
	return max(slices.IndexFunc([]rune(row), func(r rune) bool { return !isFrame(r) }), 0)
}

// typedChoices finds the answers that a question lists, as in [y/n] or (Y)es/(N)o.
var typedChoices = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\pL()']+( [\pL()']+)*(/[\pL()']+( [\pL()']+)*)+`) })

// typedMenu reads a row that asks a question and takes the answer after it.
func typedMenu(m moment, y int) (menu, bool) {
	_, after, asks := strings.Cut(m.Rows[y].Text, "?")
	choices := typedChoices().FindString(after)
	if !asks || choices == "" {
		return menu{}, false
	}
	if strings.Count(choices, "(") == 1 {
		choices = strings.Trim(choices, "()")
	}
	return menu{first: y, last: y, labels: strings.Split(choices, "/")}, true
}
