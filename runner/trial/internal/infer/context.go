package infer

import (
	"regexp"
	"slices"
	"strings"
)

// fit says how surely a piece of the user's message is a prompt.
type fit int

const (
	absent  fit = iota
	inBlock     // between tags, where clients also put their own text
	inText
	alone // but for blocks
)

// place is where a request holds a prompt.
type place struct {
	fit           fit
	piece         int // of the user's latest text
	before, after string
}

var openingTag = regexp.MustCompile(`<([A-Za-z][\w-]*)(?: [^<>\n]*)?>`)

// blankBlocks overwrites each block such as <note>…</note> with spaces.
func blankBlocks(text string) string {
	blanked := []byte(text)
	for from := 0; ; {
		open := openingTag.FindStringSubmatchIndex(text[from:])
		if open == nil {
			return string(blanked)
		}
		start, closing := from+open[0], "</"+text[from+open[2]:from+open[3]]+">"
		from += open[1]
		if length := strings.Index(text[from:], closing); length >= 0 {
			from += length + len(closing)
			copy(blanked[start:], strings.Repeat(" ", from-start))
		}
	}
}

// locate finds the surest place of any of some prompts in the user's latest text, and of equals the last.
func (q request) locate(prompts []string) (best place) {
	for i, piece := range q.Latest {
		outside := blankBlocks(piece)
		for _, text := range prompts {
			text = strings.TrimSpace(text)
			found, at := inText, lastWords(outside, text)
			if at < 0 {
				found, at = inBlock, lastWords(piece, text)
			} else if strings.TrimSpace(outside) == text {
				found = alone
			}
			if at < 0 || found < best.fit {
				continue
			}
			if p := (place{found, i, piece[:at], piece[at+len(text):]}); !p.isChance() {
				best = p
			}
		}
	}
	return best
}

// isChance reports whether the prompt's words merely occur in a long text, and not on a line of their own.
func (p place) isChance() bool {
	ownLine := (p.before == "" || strings.HasSuffix(p.before, "\n")) && (p.after == "" || strings.HasPrefix(p.after, "\n"))
	return p.fit != alone && !ownLine && len(p.before)+len(p.after) > maxWrapper
}

// holdsPaste reports whether the user's latest text has the first line of any of some pastes.
func (q request) holdsPaste(pasted []string) bool {
	return slices.ContainsFunc(pasted, func(text string) bool {
		first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
		return strings.Contains(strings.Join(q.Latest, ""), first)
	})
}

// lastWords returns the last place at which text holds a phrase that is no part of a longer word, or -1.
func lastWords(text, phrase string) int {
	for end := len(text); phrase != ""; {
		at := strings.LastIndex(text[:end], phrase)
		if at < 0 || !endsInWord(text[:at]) && !startsWithWord(text[at+len(phrase):]) {
			return at
		}
		end = at + len(phrase) - 1
	}
	return -1
}

// contextPatterns describes what the client put around the typed prompts, and beside them. What it puts around a paste
// is an alteration, which no pattern should hide.
func contextPatterns(turns []request, typed, pasted []string) (patterns []string) {
	add := func(before, text, after string) {
		holdsPrompt := slices.ContainsFunc(strings.Split(blankBlocks(text), "\n"), func(row string) bool { return slices.Contains(typed, row) })
		known := slices.ContainsFunc(patterns, func(p string) bool { return regexp.MustCompile(p).ReplaceAllString(text, "") == "" })
		if strings.TrimSpace(text) != "" && !holdsPrompt && !known {
			patterns = append(patterns, "(?s)"+before+outline(text)+after)
		}
	}
	for _, q := range turns {
		if q.holdsPaste(pasted) {
			continue
		}
		p := q.locate(typed)
		add(`\A`, p.before, "")
		add("", p.after, `\z`)
		for i, piece := range q.Latest {
			holds := p.fit > absent && i == p.piece
			follows := p.fit > absent && i > p.piece
			if !holds && (follows || strings.TrimSpace(blankBlocks(piece)) == "") {
				add(`\A\s*`, strings.TrimSpace(piece), `\s*\z`)
			}
		}
	}
	return patterns
}

const (
	maxWrapper = 200 // bytes that a client may put on a prompt's own line
	endLength  = 24  // characters by which each end of a long text is known
)

var (
	firstTag = regexp.MustCompile(`\A\s*<[\w-]+`)
	lastTag  = regexp.MustCompile(`</?[\w-]+>\s*\z`)
)

// outline returns a pattern for a text of the client's whose middle may change.
func outline(text string) string {
	head, tail := firstTag.FindString(text), lastTag.FindString(text)
	runes := []rune(text)
	switch {
	case head != "" && tail != "" && len(head)+len(tail) < len(text):
		return literal(head) + `\b.*` + literal(tail)
	case len(runes) > 3*endLength:
		return anyNumbers(string(runes[:endLength])) + ".*" + anyNumbers(string(runes[len(runes)-endLength:]))
	}
	return anyNumbers(text)
}
