// Package draft writes the first lines of a new client's profile, and later adds to the file without touching what its
// user wrote.
package draft

import (
	_ "embed"
	"strings"
	"text/template"

	"termarium/runner/trial/internal/infer"
)

// Start is what is known of a client before it has run.
type Start struct {
	Name    string
	Command []string
	Others  []string // programs of the package that the command might be instead

	Registry         string // the key under install: npm or pypi; empty for a program that is in the guest already
	Package, Version string
	Node             int
	Path             string
}

//go:embed draft.yaml.tmpl
var source string

var page = template.Must(template.New("").Delims("<<", ">>").Funcs(template.FuncMap{"quote": infer.Quote, "list": list}).Parse(source))

func list(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = infer.Quote(word)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// Text returns a profile that installs and starts the client, with commented places for the rest.
func (s Start) Text() (string, error) {
	var text strings.Builder
	err := page.Execute(&text, s)
	return text.String(), err
}
