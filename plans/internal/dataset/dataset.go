// Package dataset reads cases from CSV, TSV and JSON Lines, with the meanings that Inspect AI gives to a sample's fields.
package dataset

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"termarium/clients/yamlfile"
	"termarium/plans/table"
)

// ID is the field that names a case.
const ID = "id"

const (
	maxCases  = 100_000
	maxFaults = 100
)

var errTooMany = fmt.Errorf("the file holds more cases than the limit of %d", maxCases)

// Case is one row of a file.
type Case struct {
	Pos   yamlfile.Pos
	ID    string
	Vars  yamlfile.Map[string]
	Files yamlfile.Map[string] // as written: by a path in the guest, a path on the host, the content or a data URL

	SeveralTargets bool // its target is a list
}

// Name returns the variable that a heading or a file's name stands for: `Expected Result` is expected_result.
func Name(heading string) string { return strings.ReplaceAll(table.Fold(heading), "-", "_") }

// Read returns the cases in the file at path. The name is used in errors, and its extension tells the format.
func Read(name, path string) ([]Case, error) {
	extension := strings.ToLower(filepath.Ext(name))
	if slices.Contains([]string{".xlsx", ".xls", ".ods", ".numbers", ".parquet", ".yaml", ".yml"}, extension) {
		return nil, yamlfile.Pos{File: name}.Errorf("cases cannot be read from a %s file; save them as CSV UTF-8 or as JSON Lines", extension)
	}
	text, err := Text(name, path)
	if err != nil {
		return nil, err
	}
	parse := parseTable
	if slices.Contains([]string{".jsonl", ".ndjson", ".json"}, extension) {
		parse = parseJSON
	}
	cases, err := parse(name, text)
	if err == nil && len(cases) == 0 {
		err = yamlfile.Pos{File: name}.Errorf("the file holds no cases")
	}
	return cases, err
}

// Text returns the text of the file at path, with \n for each line end. The name is used in errors.
func Text(name, path string) (string, error) {
	text, err := table.Text(path)
	if err != nil {
		return "", yamlfile.Pos{File: name}.Errorf("%v", err)
	}
	const cure = `save the file as UTF-8 (in a spreadsheet, "CSV UTF-8")`
	pos := yamlfile.Pos{File: name}
	for line := range strings.Lines(text) {
		pos.Line++
		if !utf8.ValidString(line) {
			return "", pos.Errorf("this line is not UTF-8 text; %s", cure)
		} else if strings.ContainsRune(line, 0) {
			return "", pos.Errorf("this line holds a NUL character; remove it, or %s", cure)
		}
	}
	return text, nil
}

func (c *Case) set(name, value string) {
	c.Vars = append(c.Vars, yamlfile.Entry[string]{Key: name, Value: value, Pos: c.Pos})
}

// setText adds a field that is written as text. Inspect reads JSON from the text of two fields.
func (c *Case) setText(name, text string) error {
	trimmed := strings.TrimSpace(text)
	switch {
	case name == ID:
		c.ID = trimmed
		c.set(name, trimmed)
	case name == filesField && trimmed != "":
		return c.setFiles([]byte(trimmed))
	case name == metadataField && strings.HasPrefix(trimmed, "{"):
		return c.setJSON(name, []byte(trimmed), 0)
	case name != filesField:
		c.set(name, text)
	}
	return nil
}

var errNoID = errors.New("this case has no id; give each case an id of its own")
