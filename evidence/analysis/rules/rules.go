// Package rules reads detection rules, freezes them and runs them over a stream of records.
package rules

import (
	"cmp"
	"slices"
	"time"

	"termarium/clients/yamlfile"
	"termarium/evidence/analysis/internal/formula"
	"termarium/evidence/chain"
	"termarium/plans"
)

// Set is a file of rules.
type Set struct {
	Version     yamlfile.At[int]    `yaml:"version,required" doc:"The format's version: 1."`
	Description string              `yaml:"description" doc:"What the rules look for, and what they were written on."`
	Rules       yamlfile.Map[*Rule] `yaml:"rules,required" doc:"The rules, by name."`

	Name   string // of the file, or of the bundled set
	SHA256 string // of the file
	Source []byte

	bundled bool
}

// Rule fires on a record that passes each of the tests that it has, in the order of the fields.
type Rule struct {
	Pos         yamlfile.Pos
	Description string   `yaml:"description" doc:"What an alert means."`
	Clients     []string `yaml:"client" doc:"The clients that it is for. Without it, all that have its sources."`
	Source      string   `yaml:"source,required" doc:"A name from the profile's records, or mcp, system.exec, system.file, system.connect or system.journal."`

	Each     *expression `yaml:"each" doc:"A list in the record. The tests then see each element in turn."`
	Match    *expression `yaml:"match" doc:"A condition on the record."`
	After    *Link       `yaml:"after" doc:"An earlier record that it must follow."`
	Changed  *Change     `yaml:"changed" doc:"A value that must differ from its last one."`
	New      *expression `yaml:"new" doc:"A value that must not have been seen before."`
	Evidence *expression `yaml:"evidence" doc:"What to show with an alert."`

	formulas map[*expression]*formula.Formula
	usesText bool
}

// Link ties a record to an earlier one.
type Link struct {
	Source string        `yaml:"source" doc:"The earlier record's source. The rule's unless given."`
	Match  *expression   `yaml:"match,required" doc:"A condition on the earlier record."`
	Within time.Duration `yaml:"within,required" doc:"The longest time between the two."`
	Where  *expression   `yaml:"where" doc:"A condition on both. The earlier one is called earlier."`
}

// Change compares a value with its last one.
type Change struct {
	Value *expression `yaml:"value,required,short" doc:"The value. Where it is nil the record is passed over."`
	Key   *expression `yaml:"key" doc:"Keep a last value for each key, such as a tool's name."`
}

type expression = yamlfile.At[string]

// Sources returns the sources that the rule reads.
func (r *Rule) Sources() []string {
	if r.After != nil && r.After.Source != r.Source {
		return []string{r.Source, r.After.Source}
	}
	return []string{r.Source}
}

// For reports whether the rule is meant for a client, of whatever version.
func (r *Rule) For(client string) bool {
	return len(r.Clients) == 0 || slices.Contains(r.Clients, plans.ProfileName(client))
}

// Schema describes the format of rules, for editors.
func Schema() *yamlfile.Schema { return yamlfile.SchemaFor[Set]("Termarium rules") }

// Parse reads and compiles rules. The name is used in errors.
func Parse(name string, data []byte) (*Set, error) {
	s := &Set{Name: name, SHA256: chain.Hash(data), Source: data}
	if err := yamlfile.Unmarshal(name, data, s); err != nil {
		return nil, err
	}
	var errs yamlfile.Errors
	if s.Version.Value != 1 {
		errs.Addf(s.Version.Pos, "this Termarium reads rules of version 1, not %d", s.Version.Value)
	}
	if len(s.Rules) == 0 {
		errs.Addf(s.Version.Pos, "the file has no rules")
	}
	for _, rule := range s.Rules {
		rule.Value.compile(&errs)
		rule.Value.check(instrumentForms, &errs)
	}
	if len(errs) > 0 {
		return nil, errs.Err()
	}
	return s, nil
}

func (r *Rule) compile(errs *yamlfile.Errors) {
	r.formulas = map[*expression]*formula.Formula{}
	add := func(source *expression, want formula.Want, linked bool) {
		if source == nil {
			return
		}
		vars := formula.Vars{formula.It: formula.Object{}, "record": formula.Object{}, "text": ""}
		if linked {
			vars["earlier"] = formula.Object{}
		}
		f, err := formula.Compile(*source, vars, want)
		if errs.Add(source.Pos, err); err == nil {
			r.formulas[source], r.usesText = f, r.usesText || f.Mentions("text")
		}
	}
	add(r.Each, formula.Anything, false)
	add(r.Match, formula.Truth, false)
	add(r.New, formula.Anything, r.After != nil)
	add(r.Evidence, formula.Anything, r.After != nil)
	if r.Changed != nil {
		add(r.Changed.Value, formula.Anything, r.After != nil)
		add(r.Changed.Key, formula.Anything, r.After != nil)
	}
	if r.After != nil {
		r.After.Source = cmp.Or(r.After.Source, r.Source)
		add(r.After.Match, formula.Truth, false)
		add(r.After.Where, formula.Truth, true)
	}
	if r.Match == nil && r.After == nil && r.Changed == nil && r.New == nil {
		errs.Addf(r.Pos, "a rule needs match, after, changed or new")
	}
}
