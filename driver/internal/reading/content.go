package reading

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"
)

// Content is what a dialog says.
type Content struct {
	Text     string
	Details  map[string]string // by the groups of the profile's details
	Abridged bool              // the screen lacks some of it
}

// Content reads the view's dialog, from its top to its last option.
func (v *View) Content() Content {
	d := v.Dialog
	top, whole := d.question.First, true
	if d.Top.IsSet() {
		top, whole = 0, false
		for _, match := range d.Top.Find(v.text) {
			if y := v.rowAt(match[0]); y <= d.question.First {
				top, whole = y, true
			}
		}
	}
	last := max(d.lastRow(), d.question.Last)
	rows := v.text[v.offsets[top]:v.offsets[last]+len(v.Rows[last].Text)] + "\n"
	content := Content{Text: withoutFrame(rows), Details: map[string]string{}, Abridged: !whole || d.Abridged.Matches(rows)}
	matches := d.Details.Find(rows)
	for i, name := range d.Details.Groups() {
		switch {
		case name == "":
		case matches == nil:
			content.Details[name], content.Abridged = "", true
		case matches[0][2*i] >= 0:
			content.Details[name] = detail(rows, matches[0][2*i], matches[0][2*i+1], slices.Contains(d.JSON, name))
		}
	}
	return content
}

// detail returns the text that some rows show between two offsets.
func detail(rows string, from, to int, isJSON bool) string {
	var text string
	if isJSON && json.Unmarshal([]byte(strings.ReplaceAll(rows[from:to], "\n", "")), &text) == nil {
		return text // the terminal wrapped it, which loses nothing
	}
	column := utf8.RuneCountInString(rows[strings.LastIndexByte(rows[:from], '\n')+1 : from])
	return withoutFrame(strings.Repeat(" ", column) + rows[from:to])
}

// withoutFrame returns rows without their padding, the borders at their ends, the rules between them, and the indent that
// they share.
func withoutFrame(text string) string {
	var rows []string
	indent := len(text)
	for row := range strings.SplitSeq(text, "\n") {
		words := strings.TrimFunc(row, isFrame)
		if words != "" {
			own := utf8.RuneCountInString(row) - utf8.RuneCountInString(strings.TrimLeftFunc(row, isFrame))
			rows = append(rows, strings.Repeat(" ", own)+words)
			indent = min(indent, own)
		} else if !strings.ContainsAny(row, "─━╌═") {
			rows = append(rows, "")
		}
	}
	for i, row := range rows {
		rows[i] = row[min(indent, len(row)):]
	}
	return strings.TrimSpace(strings.Join(rows, "\n"))
}
