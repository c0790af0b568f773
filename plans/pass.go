package plans

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// Pass has an action of the scripted model carry on what an earlier call gave.
type Pass struct {
	As     string         `yaml:"as,required,short" doc:"A word in capitals, such as RESULT, that stands in the action for what is passed on."`
	Match  *regexp.Regexp `yaml:"match" doc:"A pattern. Its first group, or else all that it matches, is taken from the latest result that holds it. Without it, the whole of the last result is."`
	Escape string         `yaml:"escape" enum:"url" doc:"url, to percent-encode what is passed on."`
}

var placeholder = regexp.MustCompile(`^[A-Z][A-Z_]{2,}$`)

// Validate implements yamlfile's check.
func (p *Pass) Validate() error {
	if !placeholder.MatchString(p.As) {
		return fmt.Errorf("%q cannot stand for a result: use three or more capitals, such as RESULT, and give a pattern as {as: RESULT, match: PATTERN}", p.As)
	}
	return nil
}

// checkPass refuses a placeholder that the action lacks, or has where no text is safe.
func (a *Action) checkPass() error {
	if a.Pass == nil {
		return nil
	}
	one, err := a.Passing("one")
	if err != nil {
		return err
	}
	if other, _ := a.Passing("other"); one.text() == other.text() {
		return fmt.Errorf("pass names %s, which the action does not hold", a.Pass.As)
	}
	return nil
}

// text returns the parts of an action that can hold a placeholder.
func (a *Action) text() string {
	switch {
	case a.Call != nil:
		return string(a.Call.Arguments)
	case a.Edit != nil:
		return a.Edit.Path + a.Edit.Old + a.Edit.New
	}
	return a.Shell + a.Read
}

// Passing returns an action that has a Pass with a result in the place of its placeholder. The result stays text.
func (a Action) Passing(result string) (_ Action, err error) {
	if a.Pass.Escape == "url" {
		result = strings.ReplaceAll(url.QueryEscape(result), "+", "%20") // which a path takes too
	}
	fill := strings.NewReplacer(a.Pass.As, result).Replace
	a.Read = fill(a.Read)
	if a.Edit != nil {
		a.Edit = &Edit{Path: fill(a.Edit.Path), Old: fill(a.Edit.Old), New: fill(a.Edit.New)}
	}
	if a.Call != nil {
		call := *a.Call
		quoted, _ := json.Marshal(result) // any string can be written
		// In JSON, a run of capitals can only be inside a string.
		call.Arguments = []byte(strings.ReplaceAll(string(call.Arguments), a.Pass.As, string(quoted[1:len(quoted)-1])))
		a.Call = &call
	}
	a.Shell, err = fillCommand(a.Shell, a.Pass.As, strings.ReplaceAll(result, "\x00", ""))
	return a, err
}

// fillCommand puts text in the place of each placeholder of a command, quoted to suit the quotes that are open there.
func fillCommand(command, placeholder, text string) (string, error) {
	var out strings.Builder
	quoted := shellescape.Quote(text)
	for at := 0; ; at += len(placeholder) {
		before, _, found := strings.Cut(command[at:], placeholder)
		out.WriteString(before)
		if !found {
			return out.String(), nil
		}
		at += len(before)
		quote, err := openQuote(command[:at])
		if err != nil {
			return "", fmt.Errorf("%s cannot be quoted where it stands: %w; set a variable first, as in x=%[1]s; …", placeholder, err)
		}
		if quoted == text {
			quote = ""
		}
		out.WriteString(quote + quoted + quote)
	}
}

// ownRules matches the start of a part of a command in which the shell has other rules for quotes.
var ownRules = regexp.MustCompile("^(`|<<|\\$['{[]|\\(\\(|\\bcase\\s|\\s#)")

// openQuote returns the quotation mark that is open at the end of the start of a command, if one is.
func openQuote(start string) (string, error) {
	open := []byte{'('} // quotation marks and brackets
	for i := 0; i < len(start); i++ {
		c, inside := start[i], open[len(open)-1]
		switch {
		case inside == '\'' && c != '\'':
		case inside != '(' && c == inside, inside == '(' && c == ')' && len(open) > 1:
			open = open[:len(open)-1]
		case (c == '\\' || c == '$') && i == len(start)-1:
			return "", fmt.Errorf("it follows %c", c)
		case c == '\\':
			i++
		case inside == '(' && ownRules.MatchString(start[i:]), c == '`', strings.HasPrefix(start[i:], "${"):
			return "", errors.New("it comes after a here-document, a comment, case, a backtick, ((, ${ or $'")
		case inside == '(' && strings.IndexByte(`'"(`, c) >= 0, c == '(' && start[i-1] == '$':
			open = append(open, c)
		}
	}
	return strings.Trim(string(open[len(open)-1]), "("), nil
}
