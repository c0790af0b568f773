package infer

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// dialogHeight is how far above its options a dialog's question is looked for.
const dialogHeight = 14

var questionMark = regexp.MustCompile(`[^ ]\?( |$)`)

// asks returns the nearest row above some options that has a question, or -1.
func asks(m moment, options int) int {
	for y := options - 1; y >= max(options-dialogHeight, 0) && !isTop(m.Rows[y].Text); y-- {
		if questionMark.MatchString(m.Rows[y].Text) {
			return y
		}
	}
	return -1
}

// isTop reports whether a row is a line from the margin, as at the top of a dialog.
func isTop(row string) bool { return rulePattern(row) != "" && !strings.Contains(row, "╌") }

// questionRow returns the row of a menu's question, or else of its title: the first with words in its box.
func questionRow(m moment, list menu) int {
	if list.isTyped() {
		return list.first
	}
	if y := asks(m, list.first); y >= 0 {
		return y
	}
	title := list.first
	for y := list.first - 1; y >= max(list.first-dialogHeight, 0) && !isTop(m.Rows[y].Text); y-- {
		if len(words(m.Rows[y].Text)) > 0 {
			title = y
		} else if strings.TrimSpace(m.Rows[y].Text) == "" && title < list.first {
			break
		}
	}
	return title
}

// nameQuestions gives each dialog its pattern. Where kinds share a question, or that of a tool does not name the tool,
// a second row is added that tells.
func (r *Recording) nameQuestions(dialogs []dialog) {
	for i := range dialogs {
		d := &dialogs[i]
		var rivals []moment
		for _, other := range dialogs {
			if other.kind != d.kind {
				rivals = append(rivals, other.own())
			}
		}
		candidates := slices.DeleteFunc(r.questionPatterns(*d), func(match string) bool { return cue{match: match}.count(d.shown) == 0 })
		fitting := slices.DeleteFunc(slices.Clone(candidates), func(match string) bool { return cue{match: match}.count(rivals) > 0 })
		named := slices.DeleteFunc(slices.Clone(fitting), func(match string) bool { return d.kind != "tool" || !namesTool.MatchString(match) })
		d.match = slices.Concat(named, fitting, candidates, []string{literal(bare(d.shown[0].Rows[d.question].Text))})[0]
	}
}

var namesTool = regexp.MustCompile(`\(\?P<(mcp|tool)>`)

// own returns a dialog's screen without the rows that cannot be its own, where an earlier dialog may linger.
func (d dialog) own() moment {
	frame := *d.shown[0].Frame
	frame.Rows = frame.Rows[max(d.question-dialogHeight, 0) : d.last+1]
	return moment{&frame, d.shown[0].at}
}

// questionPatterns lists the question alone, and then with each other row of the dialog, the nearest first.
func (r *Recording) questionPatterns(d dialog) []string {
	rows, old := d.shown[0].Lines(), d.earlier.Lines()
	question := bare(rows[d.question])
	if at := questionMark.FindStringIndex(question); at != nil && !d.isTyped() {
		question = strings.TrimSpace(question[:at[1]])
	}
	patterns := []string{r.rowPattern(question, map[string]bool{})}
	join := func(upper, lower string, apart int) {
		groups := map[string]bool{}
		if len(words(r.rowPattern(upper, nil))) > 0 && len(words(r.rowPattern(lower, nil))) > 0 {
			patterns = append(patterns, fmt.Sprintf(`%s.*\n(?:.*\n){0,%d}?.*?%s`, r.rowPattern(upper, groups), apart+spareRows, r.rowPattern(lower, groups)))
		}
	}
	isNew := func(y int) bool {
		return len(words(rows[y])) > 0 && !slices.Contains(old, rows[y]) && !tip.MatchString(rows[y])
	}
	for y := d.question + 1; y < d.first; y++ {
		if isNew(y) {
			join(question, rows[y], y-d.question)
		}
	}
	for y := d.question - 1; y >= max(d.question-dialogHeight, 0); y-- {
		if isNew(y) {
			join(rows[y], question, d.question-y)
		}
	}
	return patterns
}

var tip = regexp.MustCompile(`(?i)\btips?:`)

// rowPattern matches a row's first column of text, from its first word on.
func (r *Recording) rowPattern(row string, groups map[string]bool) string {
	text, _, _ := strings.Cut(strings.TrimLeftFunc(bare(row), func(c rune) bool { return !isWordy(c) }), "   ")
	return r.generalize(text, groups)
}

var (
	name      = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\pL\pN_./~-]*[\pL\pN]`) })
	openParts = regexp.MustCompile(`\.\+( ?\.\+)+`)
)

// generalize returns a pattern for text with any other tool, file, command or number in it. With groups, which notes the
// names that are taken, tools and files are captured.
func (r *Recording) generalize(text string, groups map[string]bool) string {
	var pattern strings.Builder
	from := 0
	for _, at := range name().FindAllStringIndex(text, -1) {
		group, shape := r.bench.variable(text[at[0]:at[1]])
		if group != "" && groups != nil && !groups[group] {
			groups[group] = true
			shape = "(?P<" + group + ">" + shape + ")"
		}
		pattern.WriteString(literal(text[from:at[0]]) + shape)
		from = at[1]
	}
	return openParts.ReplaceAllLiteralString(pattern.String()+literal(text[from:]), ".+")
}

// variable returns the pattern for a word, and the field of the dialog's event that it gives, if any.
func (b Bench) variable(word string) (group, pattern string) {
	const anyName = `[\w.-]+`
	lower := strings.ToLower(word)
	server, tool := lastWords(lower, b.Server) >= 0, lastWords(lower, b.Tool) >= 0
	switch {
	case server && tool:
		return "mcp", anyName
	case server:
		return "server", anyName
	case tool && word != lower:
		return "tool", `[\w. -]+` // shown as a title
	case tool:
		return "tool", anyName
	case strings.HasSuffix(word, b.File):
		return "path", `\S+`
	case slices.Contains(strings.Fields(b.Command), word) || strings.HasPrefix(word, "/") || strings.HasPrefix(word, "~"):
		return "", ".+"
	}
	return "", anyNumbers(word)
}
