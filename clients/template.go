package clients

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"text/template"
	"unicode/utf8"

	"termarium/clients/yamlfile"
)

// Template is text with Go template actions.
type Template struct {
	parsed *template.Template
}

// Text is a template with its place in the profile.
type Text = yamlfile.At[Template]

var templateFuncs = template.FuncMap{
	"quote":   quote,
	"shell":   func(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" },
	"replace": func(old, with, s string) string { return strings.ReplaceAll(s, old, with) },
	"lower":   strings.ToLower,
	"prefix":  prefixLines,
}

// UnmarshalText parses the template.
func (t *Template) UnmarshalText(text []byte) (err error) {
	t.parsed, err = template.New("").Funcs(templateFuncs).Parse(string(text))
	return templateError(err)
}

// render fills in a template. One that was never written gives no text.
func render(t Text, data any) (string, error) {
	if t.Value.parsed == nil {
		return "", nil
	}
	var out strings.Builder
	if err := t.Value.parsed.Execute(&out, data); err != nil {
		return "", t.Pos.Errorf("%v", templateError(err))
	}
	return out.String(), nil
}

// renderJSON fills in a template that gives JSON or YAML, and returns it as JSON. Blank text gives nil.
func renderJSON(t Text, data any) (json.RawMessage, error) {
	text, err := render(t, data)
	if err != nil || strings.TrimSpace(text) == "" {
		return nil, err
	}
	var value yamlfile.JSON
	if err := yamlfile.Unmarshal("its line", []byte(text), &value); err != nil {
		return nil, t.Pos.Errorf("the template does not give JSON or YAML: %v", err)
	}
	return json.RawMessage(value), nil
}

var templatePrefix = regexp.MustCompile(`^template: :(\d+)(:\d+)?: (executing "" )?`)

func templateError(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(templatePrefix.ReplaceAllString(err.Error(), "line $1 of the template: "))
}

// quote writes text, or a list of texts, so that JSON, TOML and YAML all read it back unchanged.
func quote(value any) (string, error) {
	if list, ok := value.([]string); ok && list == nil {
		return "[]", nil
	}
	var plain bytes.Buffer
	enc := json.NewEncoder(&plain)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(value); err != nil {
		return "", err
	}
	var out strings.Builder
	for _, r := range strings.TrimSuffix(plain.String(), "\n") {
		// JSON allows these raw; TOML or YAML does not.
		if r >= 0x7f && r <= 0x9f || r == 0xfeff || r >= utf8.RuneError && r <= 0xffff {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String(), nil
}

// prefixLines starts each line of text with prefix, and ends the last one.
func prefixLines(prefix, text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(prefix + strings.TrimSuffix(line, "\n") + "\n")
	}
	return out.String()
}
