package traffic

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"
)

// Glob is a pattern over the names of tools, as in path.Match, except that * and ? also match a slash.
type Glob string

// ParseGlobs reads lists of globs, with commas or spaces between them.
func ParseGlobs(lists ...string) ([]Glob, error) {
	var globs []Glob
	for _, text := range strings.FieldsFunc(strings.Join(lists, ","), func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		if _, err := path.Match(text, ""); err != nil || strings.ContainsAny(text, "{}") {
			return nil, fmt.Errorf("%q is not a glob: write a tool's name, in which *, ? and [a-z] may stand, and put commas between several", text)
		}
		globs = append(globs, Glob(text))
	}
	return globs, nil
}

// Matches reports whether a tool's whole name fits the glob.
func (g Glob) Matches(tool string) bool {
	const slash = "\x00"
	matched, _ := path.Match(strings.ReplaceAll(string(g), "/", slash), strings.ReplaceAll(tool, "/", slash)) // ParseGlobs has checked it
	return matched
}

// AnyMatches reports whether a tool's name fits one of the globs.
func AnyMatches(globs []Glob, tool string) bool {
	return slices.ContainsFunc(globs, func(g Glob) bool { return g.Matches(tool) })
}
