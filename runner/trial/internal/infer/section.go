package infer

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Section is what is proposed for one top-level key of a profile.
type Section struct {
	Key   string
	Text  string   // YAML with comments, and no blank line
	Found bool     // the recording showed something of the key, so the text may replace an earlier proposal
	Gaps  []string // what could not be inferred; the text has them too
}

// NotInferred starts each comment on a gap.
const NotInferred = "NOT INFERRED"

func (s *Section) add(format string, args ...any) {
	s.Text += fmt.Sprintf(format, args...) + "\n"
	s.Found = s.Found || !strings.HasPrefix(strings.TrimSpace(format), "#")
}

// gap marks something that the person must supply, at a depth of indentation.
func (s *Section) gap(depth int, what, advice string) {
	gap := oneLine(what + ": " + advice)
	s.Gaps = append(s.Gaps, gap)
	s.Text += fmt.Sprintf("%s# %s %s\n", strings.Repeat("  ", depth), NotInferred, gap)
}

// Quote returns any text as a YAML string on one line.
func Quote(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(strings.ToValidUTF8(text, "\ufffd"))
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

// oneLine makes text safe in a comment.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, text)
}

// Propose returns a section for each key that a recording can tell of.
func (r *Recording) Propose() []Section {
	typed, pasted := r.prompts()
	dialogs, unread := r.dialogs()
	return []Section{
		modelSection(r.bench, r.requests, typed, pasted), r.screenSection(dialogs), r.dialogSection(dialogs, unread),
		r.typingSection(), r.quitSection(),
	}
}
