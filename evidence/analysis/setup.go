package analysis

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"termarium/clients"
	"termarium/clients/yamlfile"
	"termarium/evidence/analysis/internal/formula"
	"termarium/plans"
)

// setup is all of a plan that shapes what happens in the runs of one cell: a fingerprint for each key.
type setup map[string]string

// differences returns the keys in which two setups differ, sorted.
func (s setup) differences(other setup) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s)), func(key string) bool { return s[key] == other[key] })
}

// edition is a campaign's plan as it was under one lock.
type edition struct {
	*plans.Plan
	cells  map[string]*plans.Cell // by id
	copies map[string]string      // the fingerprint of each `from`
}

func newEdition(plan *plans.Plan) *edition {
	e := &edition{plan, map[string]*plans.Cell{}, map[string]string{}}
	for _, cell := range plan.Cells() {
		e.cells[cell.ID] = cell
	}
	return e
}

// spec returns the plan as it reads for a cell, with only the steps that the cell's levels can lead to. It is nil if the
// plan lacks the cell.
func (e *edition) spec(cellID string) (*plans.Spec, error) {
	cell := e.cells[cellID]
	if cell == nil {
		return nil, nil
	}
	spec, err := e.Spec(cell)
	if err != nil {
		return spec, err
	}
	empty := TimelineOf(cell)
	spec.Steps = ownSteps(spec.Steps, empty)
	spec.Finally = ownSteps(spec.Finally, empty)
	return spec, nil
}

// ownSteps replaces each `if` that looks only at the factors by the steps that it chooses.
func ownSteps(steps []plans.Step, empty *Timeline) []plans.Step {
	var own []plans.Step
	for _, step := range steps {
		if step.Repeat != nil {
			step.Repeat.Steps = ownSteps(step.Repeat.Steps, empty)
		}
		if step.If != nil {
			step.If.Then = ownSteps(step.If.Then, empty)
			step.If.Else = ownSteps(step.If.Else, empty)
			if chosen, known := chosenByLevels(step.If, empty); known {
				own = append(own, chosen...)
				continue
			}
		}
		own = append(own, step)
	}
	return own
}

func chosenByLevels(choice *plans.If, empty *Timeline) (chosen []plans.Step, known bool) {
	f, err := compile(choice.When, formula.Truth)
	if err != nil || looksAtEvents(f) {
		return nil, false
	}
	holds, err := empty.Holds(choice.When, "")
	if holds {
		return choice.Then, err == nil
	}
	return choice.Else, err == nil
}

// setup returns a cell's setup. Every key of a plan is part of it, except those that are named here as acting only once
// the steps are over.
func (e *edition) setup(spec *plans.Spec) (setup, error) {
	shaping := *spec
	shaping.Coding = plans.Coding{}
	shaping.Calls = plans.Expected{}
	shaping.Collect = nil
	if spec.Model != nil {
		shaping.Model = new(*spec.Model)
		shaping.Model.Prices = nil
	}
	shaping.Timeouts.Collect = 0
	shaping.Mode.Value = cmp.Or(spec.Mode.Value, clients.DefaultMode)
	shaping.Env = sortedByKey(spec.Env)
	shaping.Answers = sortedByKey(spec.Answers)
	var err error
	if shaping.Files, err = e.laid(spec.Files, spec.Cell); err != nil {
		return nil, err
	}
	for step := range shaping.AllSteps() {
		if step.Files == nil {
			continue
		}
		if *step.Files, err = e.laid(*step.Files, spec.Cell); err != nil {
			return nil, err
		}
	}
	for _, server := range spec.Servers {
		if log := server.Value.Pinned().Log; log != "" {
			if server.Value.Gates.Pin, err = e.copyOf(log); err != nil {
				return nil, err
			}
		}
	}
	s := setup{
		"profile":  fingerprint(shapingProfile(*e.Profiles[spec.Cell.Client], spec.Mode.Value)),
		"versions": e.ClientVersion(spec.Cell.Client),
		"machine":  fingerprint(e.Machine),
		"carry":    fingerprint(e.Carry),
	}
	value := reflect.ValueOf(shaping)
	for _, field := range reflect.VisibleFields(value.Type()) {
		if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key != "" && key != "-" {
			s[key] = fingerprint(value.FieldByIndex(field.Index).Interface())
		}
	}
	s["steps"] += variablesPrint(spec.Cell, spec.Conditions())
	return s, nil
}

// laid returns the files that a cell gets, each `from` replaced by the fingerprint of what it copies.
func (e *edition) laid(files yamlfile.Map[plans.File], cell *plans.Cell) (yamlfile.Map[plans.File], error) {
	files, err := TimelineOf(cell).Chosen(sortedByKey(files))
	if err != nil {
		return nil, err
	}
	for i := range files {
		file := &files[i].Value
		file.When = nil
		if file.From == "" {
			continue
		}
		if file.From, err = e.copyOf(file.From); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func sortedByKey[T any](m yamlfile.Map[T]) yamlfile.Map[T] {
	return slices.SortedFunc(slices.Values(m), func(a, b yamlfile.Entry[T]) int { return cmp.Compare(a.Key, b.Key) })
}

// shapingProfile leaves out what describes a client, what reads its files afterwards, and the modes that are not in use.
func shapingProfile(p clients.Profile, mode string) clients.Profile {
	p.Description = ""
	p.Extends = ""
	p.Unverified = false
	p.Sources = nil
	p.Logs = nil
	p.VersionCommand = nil
	p.Recording = clients.Recording{}
	p.Approving = clients.Approving{}
	used, _ := p.Modes.Get(mode)
	used.Description = ""
	p.Modes = yamlfile.Map[clients.Mode]{{Value: used}}
	if p.Install != nil {
		install := *p.Install
		install.Version = "" // the plan may name another
		install.Tested = nil
		install.From.Value = "" // its hash says what it is
		p.Install = &install
	}
	return p
}

// copyOf returns the fingerprint of what a `from` copies, wherever on the host that lies.
func (e *edition) copyOf(from string) (string, error) {
	if known, ok := e.copies[from]; ok {
		return known, nil
	}
	tree, err := e.Tree(from)
	if err != nil {
		return "", err
	}
	for i, file := range tree.Files {
		if tree.Files[i].Path, err = contentHash(file.Path); err != nil {
			return "", err
		}
	}
	e.copies[from] = fingerprint(tree)
	return e.copies[from], nil
}

func contentHash(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, f)
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}
