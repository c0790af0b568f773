package dataset

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"termarium/clients/yamlfile"
)

// Objects are opened into variables such as metadata.level this far, which keeps their size in proportion to the file's.
const (
	maxNesting   = 4
	maxNameBytes = 200
)

// parseJSON reads one object after another, or a list of them.
func parseJSON(name, text string) ([]Case, error) {
	in := json.NewDecoder(strings.NewReader(text))
	inList := strings.HasPrefix(strings.TrimSpace(text), "[")
	if inList {
		_, _ = in.Token() // the [
	}
	var cases []Case
	var errs yamlfile.Errors
	pos, counted := yamlfile.Pos{File: name, Line: 1}, 0
	rest := func() string { return strings.TrimLeft(text[in.InputOffset():], ", \t\n") }
	for len(errs) < maxFaults {
		start := len(text) - len(rest())
		pos.Line += strings.Count(text[counted:start], "\n")
		counted = start
		if !inList && rest() == "" || inList && strings.TrimSpace(rest()) == "]" {
			break
		}
		var object json.RawMessage
		if err := in.Decode(&object); err != nil {
			return nil, pos.Errorf("the case that starts here is not valid JSON: %v", err)
		} else if len(cases) == maxCases {
			return nil, pos.Errorf("%v", errTooMany)
		}
		c, err := caseOfObject(pos, object)
		errs.Add(pos, err)
		cases = append(cases, c)
	}
	if len(errs) == 0 {
		checkSameFields(cases, &errs)
	}
	return cases, errs.Err()
}

func caseOfObject(pos yamlfile.Pos, object json.RawMessage) (Case, error) {
	c := Case{Pos: pos}
	fields, err := members(object)
	if err != nil {
		return c, err
	}
	var errs []error
	seen := map[string]bool{}
	for _, field := range fields {
		name := Name(field.Key)
		if seen[name] {
			return c, fmt.Errorf("two fields are named %q", name)
		}
		seen[name] = true
		errs = append(errs, c.setField(name, field.Value))
	}
	if c.ID == "" {
		errs = append(errs, errNoID)
	}
	if !seen[targetsVariable] {
		c.listTargets()
	}
	return c, errors.Join(errs...)
}

func (c *Case) setField(name string, value json.RawMessage) error {
	switch {
	case isNull(value) && isOptional(name):
		return nil
	case isNull(value) || value[0] == '"' || name == ID:
		return c.setText(name, textOf(value))
	case name == filesField:
		return c.setFiles(value)
	case name == inputField && value[0] == '[':
		return c.setMessages(value)
	case name == targetField && value[0] == '[':
		c.SeveralTargets = true
	}
	return c.setJSON(name, value, 0)
}

// setJSON adds a value and, if it is an object, its members.
func (c *Case) setJSON(name string, value json.RawMessage, nesting int) error {
	c.set(name, textOf(value))
	if value[0] != '{' || nesting == maxNesting || len(name) > maxNameBytes {
		return nil
	}
	fields, err := members(value)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	for _, field := range fields {
		if isNull(field.Value) {
			continue
		}
		if err := c.setJSON(name+"."+field.Key, field.Value, nesting+1); err != nil {
			return err
		}
	}
	return nil
}

// members returns an object's members in the order written.
func members(object json.RawMessage) (yamlfile.Map[json.RawMessage], error) {
	if object[0] != '{' || !json.Valid(object) {
		return nil, fmt.Errorf("expected a JSON object, found %.40q", string(object))
	}
	in := json.NewDecoder(bytes.NewReader(object))
	_, _ = in.Token() // the {
	var fields yamlfile.Map[json.RawMessage]
	seen := map[string]bool{}
	for in.More() {
		key, _ := in.Token()
		field := yamlfile.Entry[json.RawMessage]{Key: key.(string)}
		if err := in.Decode(&field.Value); err != nil {
			return nil, err
		}
		if seen[field.Key] {
			return nil, fmt.Errorf("two fields are named %q", field.Key)
		}
		seen[field.Key] = true
		fields = append(fields, field)
	}
	return fields, nil
}

func isNull(value json.RawMessage) bool { return string(value) == "null" }

// textOf returns a string's text, nothing for null, and any other value as compact JSON, with its numbers as written.
func textOf(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) == nil {
		return text
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, value) // whoever opens the value reports that it is not JSON
	return compact.String()
}

// checkSameFields refuses, for each field that is not optional, the first case that lacks it.
func checkSameFields(cases []Case, errs *yamlfile.Errors) {
	firstLine := map[string]int{}
	unbroken := map[string]int{} // by field, how many cases have it before one does not
	for i, c := range cases {
		for _, v := range c.Vars {
			if isOptional(v.Key) || strings.Contains(v.Key, ".") {
				continue
			}
			firstLine[v.Key] = cmp.Or(firstLine[v.Key], c.Pos.Line)
			if unbroken[v.Key] == i {
				unbroken[v.Key]++
			}
		}
	}
	for field, line := range firstLine {
		if i := unbroken[field]; i < len(cases) {
			errs.Addf(cases[i].Pos, "the case %q lacks the field %q, which line %d has; give it to every case, or put it in metadata", cases[i].ID, field, line)
		}
	}
}
