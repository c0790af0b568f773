package sigma

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// pattern is a regular expression in the part of PCRE that Sigma allows. Classes and letter case are spelt out, since
// engines differ on what \w, \s and (?i) cover.
type pattern struct {
	text          string
	anchoredAtEnd bool
	takesLineEnd  bool // some part of it can match \n
	err           error
}

// portable rewrites an RE2 pattern.
func portable(source string) (pattern, error) {
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return pattern{}, fmt.Errorf("cannot be read: %w", err)
	}
	var p pattern
	if parts := tree.Sub; tree.Op == syntax.OpConcat && parts[len(parts)-1].Op == syntax.OpEndText && endsWithinLine(parts[:len(parts)-1]) {
		p.anchoredAtEnd = true
		p.text = p.sequence(parts[:len(parts)-1]) + "$"
	} else {
		p.text = p.spell(tree)
	}
	return p, p.err
}

// endsWithinLine reports whether whatever the parts match must end in a character other than \n.
func endsWithinLine(parts []*syntax.Regexp) bool {
	for _, part := range slices.Backward(parts) {
		var p pattern
		p.spell(part)
		if p.takesLineEnd || p.err != nil {
			return false
		}
		if !regexp.MustCompile(part.String()).MatchString("") {
			return true
		}
	}
	return false
}

func (p *pattern) sequence(parts []*syntax.Regexp) string {
	var text strings.Builder
	for _, part := range parts {
		text.WriteString(p.spell(part))
	}
	return text.String()
}

func (p *pattern) spell(re *syntax.Regexp) string {
	switch re.Op {
	case syntax.OpEmptyMatch:
		return "()"
	case syntax.OpLiteral:
		return p.literal(re)
	case syntax.OpCharClass:
		return p.class(re.Rune)
	case syntax.OpAnyCharNotNL:
		return "."
	case syntax.OpAnyChar:
		p.takesLineEnd = true
		return `(.|\n)`
	case syntax.OpBeginText:
		return "^"
	case syntax.OpCapture:
		return p.spell(re.Sub[0])
	case syntax.OpConcat:
		return p.sequence(re.Sub)
	case syntax.OpAlternate:
		var choices []string
		for _, choice := range re.Sub {
			choices = append(choices, p.spell(choice))
		}
		return "(" + strings.Join(choices, "|") + ")"
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest, syntax.OpRepeat:
		return p.repeat(re)
	case syntax.OpEndText:
		p.err = errors.New("has a $ that Sigma would also let match before a final line end")
	case syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		p.err = errors.New(`has \b or \B, which Sigma's patterns lack`)
	default:
		p.err = errors.New("has (?m), or can match nothing")
	}
	return ""
}

func (p *pattern) repeat(re *syntax.Regexp) string {
	sub := re.Sub[0]
	text := p.spell(sub)
	single := slices.Contains([]syntax.Op{syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL}, sub.Op) || sub.Op == syntax.OpLiteral && len(sub.Rune) == 1
	if !single {
		text = "(" + text + ")"
	}
	switch {
	case re.Op != syntax.OpRepeat:
		return text + map[syntax.Op]string{syntax.OpStar: "*", syntax.OpPlus: "+", syntax.OpQuest: "?"}[re.Op]
	case re.Max < 0:
		return fmt.Sprintf("%s{%d,}", text, re.Min)
	}
	return fmt.Sprintf("%s{%d,%d}", text, re.Min, re.Max)
}

func (p *pattern) literal(re *syntax.Regexp) string {
	var text strings.Builder
	for _, r := range re.Rune {
		p.takesLineEnd = p.takesLineEnd || r == '\n'
		if cases := casesOf(r); re.Flags&syntax.FoldCase != 0 && len(cases) > 1 {
			text.WriteString("[" + string(cases) + "]")
		} else {
			text.WriteString(p.character(r, `\.+*?()|[]{}^$`))
		}
	}
	return text.String()
}

// casesOf returns a character in each of its letter cases.
func casesOf(r rune) []rune {
	cases := []rune{r}
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		cases = append(cases, other)
	}
	return cases
}

// class spells a set of characters, given as the ends of its ranges.
func (p *pattern) class(ends []rune) string {
	const special = `\[]^-`
	if len(ends) == 0 {
		p.err = errors.New("can match nothing")
		return ""
	}
	for span := range slices.Chunk(ends, 2) {
		p.takesLineEnd = p.takesLineEnd || span[0] <= '\n' && '\n' <= span[1]
	}
	var text strings.Builder
	spans := slices.Clone(ends)
	if len(ends) > 2 && ends[0] == 0 && ends[len(ends)-1] == unicode.MaxRune { // its gaps are shorter to write
		text.WriteByte('^')
		spans = spans[1 : len(spans)-1]
		for gap := range slices.Chunk(spans, 2) {
			gap[0]++
			gap[1]--
		}
	}
	for span := range slices.Chunk(spans, 2) {
		text.WriteString(p.character(span[0], special))
		if span[1] > span[0] {
			text.WriteString("-" + p.character(span[1], special))
		}
	}
	return "[" + text.String() + "]"
}

func (p *pattern) character(r rune, special string) string {
	switch {
	case !utf8.ValidRune(r):
		p.err = errors.New("names half a surrogate pair, which no text can hold")
	case r < ' ' || r == unicode.MaxASCII:
		return fmt.Sprintf(`\x%02x`, r)
	case strings.ContainsRune(special, r):
		return `\` + string(r)
	}
	return string(r)
}

// loweredPattern returns the RE2 pattern for a test of lower(FIELD). What Sigma's own tests do with letters outside ASCII is
// up to each back end.
func loweredPattern(operator, text string) string {
	var source strings.Builder
	if operator == "==" || operator == "startsWith" {
		source.WriteByte('^')
	}
	for _, r := range text {
		const dottedI = 'İ' // the one letter whose small form is none of its cases
		source.WriteByte('[')
		forms := slices.DeleteFunc(append(casesOf(r), dottedI), func(form rune) bool { return unicode.ToLower(form) != r })
		if len(forms) == 0 {
			source.WriteString(`^\x00-\x{10ffff}`)
		}
		for _, form := range forms {
			fmt.Fprintf(&source, `\x{%x}`, form)
		}
		source.WriteByte(']')
	}
	if operator == "==" || operator == "endsWith" {
		source.WriteByte('$')
	}
	return source.String()
}
