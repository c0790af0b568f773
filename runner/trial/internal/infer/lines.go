package infer

import (
	"math"
	"slices"
	"strings"
)

// role is what a line was for.
type role int

const (
	other role = iota // a command of the client's, or the answer to a question
	prompt
	quit
)

// maxHotKeys is how many keys before a line may have answered dialogs, since no Enter parts them from it.
const maxHotKeys = 4

// line is text that the person entered.
type line struct {
	text         string
	first, enter int // its keys
	pasted       bool
	row          int // where the screen showed it just before the Enter, or -1
	role         role
}

func (r *Recording) findLines() {
	for _, typed := range runs(r.keys) {
		if l, ok := r.lineOf(typed); ok {
			r.lines = append(r.lines, l)
		}
	}
	typed, pasted := texts(r.lines)
	markUnprompted(r.requests, typed, pasted)
	for i := range r.lines {
		switch {
		case r.reachedModel(i):
			r.lines[i].role = prompt
		case r.exited && !slices.ContainsFunc(r.keys[r.lines[i].enter:], func(k key) bool { return k.name != "enter" }):
			r.lines[i].role = quit
		case len(r.requests) == 0: // the program may have no model
			r.lines[i].role = prompt
		}
	}
}

// lineOf returns the part of a run that came to be on the screen.
func (r *Recording) lineOf(typed run) (line, bool) {
	if at := slices.IndexFunc(typed.keys, func(i int) bool { return r.keys[i].name == "paste" }); at >= 0 {
		return line{text: textOf(r.keys, typed.keys[at:]), first: typed.keys[at], enter: typed.enter, pasted: true, row: -1}, true
	}
	echoed := r.shownAt(r.keys[typed.enter].before.at + 1) // a fast typist presses Enter before the text shows
	for skip := range min(maxHotKeys+1, len(typed.keys)) {
		l := line{text: textOf(r.keys, typed.keys[skip:]), first: typed.keys[skip], enter: typed.enter}
		before := r.keys[l.first].before
		l.row = newRow(before, r.keys[l.enter].before, l.text)
		if l.row >= 0 || newRow(before, echoed, l.text) >= 0 {
			return l, strings.TrimSpace(l.text) != ""
		}
	}
	return line{}, false
}

// newRow returns the row that has come to hold some text, or -1. Of several it takes the cursor's, and else the one with
// the least beside the text, since a list of completions may repeat it.
func newRow(before, after moment, text string) int {
	best, old, rows := -1, before.Lines(), after.Lines()
	for y, row := range rows {
		switch {
		case !strings.Contains(after.Rows[y].Text, text) || y < len(old) && old[y] == row:
		case after.Cursor.Visible && after.Cursor.Row == y:
			return y
		case best < 0 || len(words(row)) <= len(words(rows[best])):
			best = y
		}
	}
	return best
}

func (r *Recording) reachedModel(i int) bool {
	l, until := r.lines[i], math.Inf(1)
	if i+1 < len(r.lines) {
		until = r.keys[r.lines[i+1].enter].before.at + 1
	}
	return slices.ContainsFunc(conversation(r.requests), func(q request) bool {
		at := r.second(q.began)
		return at >= r.keys[l.enter].before.at && at < until && (l.pasted || q.locate([]string{l.text}).fit > absent)
	})
}

// prompts returns the text of each prompt, and apart from them that of the pasted ones.
func (r *Recording) prompts() (typed, pasted []string) {
	return texts(slices.DeleteFunc(slices.Clone(r.lines), func(l line) bool { return l.role != prompt }))
}

func texts(lines []line) (typed, pasted []string) {
	for _, l := range lines {
		if l.pasted {
			pasted = append(pasted, l.text)
		} else {
			typed = append(typed, l.text)
		}
	}
	return typed, pasted
}

// promptBefore returns the last prompt that was entered before a key.
func (r *Recording) promptBefore(i int) (line, bool) {
	for _, l := range slices.Backward(r.lines) {
		if l.role == prompt && l.enter < i {
			return l, true
		}
	}
	return line{}, false
}
