package secrets

import (
	"encoding/json"
	"regexp"
)

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// Output masks all that a command prints. Of JSON it masks only the strings, so that a secret of digits changes no number.
func (p *Policy) Output(text string) string {
	masked := p.Masker.String(text)
	if masked != text && json.Valid([]byte(text)) {
		return jsonString.ReplaceAllStringFunc(text, p.Masker.String)
	}
	return masked
}
