package plans

// This file reads the levels of a factor that is written as {from: PATH}. Such levels are called cases.

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"termarium/clients/yamlfile"
	"termarium/plans/internal/dataset"
)

const (
	dirVariable    = "dir"   // a case's folder, relative to the plan
	caseFilesDir   = "files" // in a case's folder, what is laid in the work folder
	maxCasesInputs = 200_000 // files in a folder of cases
)

// caseSet is where a factor's cases come from.
type caseSet struct {
	from     yamlfile.At[string]
	isFolder bool
	tree     Tree // for the lock
	hasFiles bool // some case brings files
	notes    []string
}

// readCases fills in the levels of each factor that has cases.
func (p *Plan) readCases(errs *yamlfile.Errors) {
	for i := range p.Factors.Map {
		factor := &p.Factors.Map[i]
		set := factor.Value.cases
		if set == nil {
			continue
		}
		levels, err := p.readSet(factor.Key, set)
		if err == nil {
			err = factor.Value.keepSound(levels)
		}
		errs.Add(set.from.Pos, err)
		errs.Add(set.from.Pos, p.Factors.checkLength())
		set.hasFiles = slices.ContainsFunc(levels, func(l Level) bool { return len(l.files) > 0 })
	}
}

func (p *Plan) readSet(factor string, set *caseSet) ([]Level, error) {
	if set.from.Value == "" {
		return nil, errors.New("from needs the path of a file or folder of cases")
	}
	var err error
	if set.tree, err = p.treeUpTo(set.from.Value, maxCasesInputs); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no file or folder of cases at %s", p.hostPath(set.from.Value))
	} else if err != nil {
		return nil, err
	}
	if files := set.tree.Files; len(files) == 1 && files[0].Rel == "." {
		return p.readCaseFile(factor, set)
	}
	set.isFolder = true
	return p.readCaseFolders(set)
}

// shownPath returns where a set lies, for messages.
func (p *Plan) shownPath(set *caseSet) string {
	if p.storedLock != nil {
		return p.hostPath(storedName(set.from.Value))
	}
	return p.hostPath(set.from.Value)
}

func (p *Plan) readCaseFile(factor string, set *caseSet) ([]Level, error) {
	cases, err := dataset.Read(p.shownPath(set), set.tree.Files[0].Path)
	if err != nil {
		return nil, err
	}
	var errs yamlfile.Errors
	levels := make([]Level, len(cases))
	for i, c := range cases {
		levels[i] = Level{Name: c.ID, pos: c.Pos, vars: c.Vars, cases: set}
		for _, e := range c.Files {
			file, err := p.sampleFile(set, e)
			if err != nil {
				errs.Addf(c.Pos, "the file %q of the case %q: %v", e.Key, c.ID, err)
			}
			levels[i].files = append(levels[i].files, file)
		}
	}
	p.noteSampleFields(factor, set, cases)
	return levels, errs.Err()
}

// noteSampleFields says where a field of Inspect's does less here than its writer may expect.
func (p *Plan) noteSampleFields(factor string, set *caseSet, cases []dataset.Case) {
	uses := func(variable string) bool { return strings.Contains(string(p.Source), factor+"."+variable) }
	for _, field := range []string{"setup", "sandbox"} {
		i := slices.IndexFunc(cases, func(c dataset.Case) bool { value, _ := c.Vars.Get(field); return value != "" })
		if i >= 0 && !uses(field) {
			set.notef(cases[i].Pos, "the field %s is only a variable here, and the plan does not use it.", field)
		}
	}
	if i := slices.IndexFunc(cases, func(c dataset.Case) bool { return c.SeveralTargets }); i >= 0 && uses("target") && !uses("targets") {
		set.notef(cases[i].Pos, "the target is a list, so %s.target is its JSON text. In a condition, fromJSON(vars.%[1]s.targets) is a list for every case.", factor)
	}
}

func (s *caseSet) notef(pos yamlfile.Pos, format string, args ...any) {
	const most = 10
	if len(s.notes) < most {
		s.notes = append(s.notes, pos.String()+": "+fmt.Sprintf(format, args...))
	}
}

// readCaseFolders makes a case of each folder in the set's tree, in the order of their names.
func (p *Plan) readCaseFolders(set *caseSet) ([]Level, error) {
	if p.checkInputs(set.tree.Files) != nil {
		return nil, errors.New("the folder of cases holds the plan itself; put the cases in a folder of their own")
	}
	if i := slices.IndexFunc(set.tree.Links, func(l Link) bool { return !strings.Contains(l.Path, "/") && !isAside(l.Path) }); i >= 0 {
		return nil, fmt.Errorf("%s is a link, and a case must be a real folder", path.Join(set.from.Value, set.tree.Links[i].Path))
	}
	set.tree = withinCases(set.tree)
	byName := map[string]*Level{}
	for _, entry := range set.tree.paths() {
		name, inside, _ := strings.Cut(entry, "/")
		if byName[name] == nil {
			byName[name] = p.newFolderCase(set, name)
		}
		level := byName[name]
		if first, _, _ := strings.Cut(inside, "/"); first == caseFilesDir && level.files == nil {
			file := File{From: path.Join(set.from.Value, name, caseFilesDir)}
			level.files = yamlfile.Map[File]{{Key: workFolder, Value: file, Pos: level.pos}}
		}
	}
	var errs yamlfile.Errors
	for _, input := range set.tree.Files {
		name, inside, _ := strings.Cut(input.Rel, "/")
		errs.Add(byName[name].pos, byName[name].addText(inside, input.Path))
	}
	var levels []Level
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		levels = append(levels, *byName[name])
	}
	if len(levels) == 0 {
		return nil, fmt.Errorf("%s holds no folders; give each case a folder of its own in it", set.from.Value)
	}
	return levels, errs.Err()
}

// isAside reports whether a name in a folder of cases is that of something else, such as .git or _shared.
func isAside(name string) bool { return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") }

// withinCases returns the part of a folder of cases that lies in the cases' own folders.
func withinCases(tree Tree) Tree {
	return Tree{
		Files:   slices.DeleteFunc(tree.Files, func(f Input) bool { return isAside(f.Rel) || !strings.Contains(f.Rel, "/") }),
		Links:   slices.DeleteFunc(tree.Links, func(l Link) bool { return isAside(l.Path) }),
		Folders: slices.DeleteFunc(tree.Folders, isAside),
	}
}

func (p *Plan) newFolderCase(set *caseSet, name string) *Level {
	dir := path.Join(set.from.Value, name)
	pos := yamlfile.Pos{File: path.Join(p.shownPath(set), name)}
	vars := yamlfile.Map[string]{{Key: dataset.ID, Value: name, Pos: pos}, {Key: dirVariable, Value: dir, Pos: pos}}
	return &Level{Name: name, pos: pos, vars: vars, cases: set}
}

// addText makes a variable of a file in a case's folder, if it is a text file at the top.
func (l *Level) addText(rel, hostPath string) error {
	extension := path.Ext(rel)
	isText := strings.EqualFold(extension, ".md") || strings.EqualFold(extension, ".txt")
	switch {
	case rel == caseFilesDir:
		return fmt.Errorf("%s must be a folder, with what is to be laid in %s", caseFilesDir, workFolder)
	case !isText || strings.Contains(rel, "/") || isAside(rel):
		return nil
	}
	pos := yamlfile.Pos{File: path.Join(l.pos.File, rel)}
	name := dataset.Name(strings.TrimSuffix(rel, extension))
	if _, taken := l.vars.Get(name); taken {
		return pos.Errorf("the case has a variable %q already; rename this file", name)
	}
	text, err := dataset.Text(pos.File, hostPath)
	l.vars = append(l.vars, yamlfile.Entry[string]{Key: name, Value: strings.TrimRight(text, "\n"), Pos: pos})
	return err
}

// caseSets returns the sets of the factors that have cases.
func (f Factors) caseSets() []*caseSet {
	var sets []*caseSet
	for _, e := range f.Map {
		if e.Value.cases != nil {
			sets = append(sets, e.Value.cases)
		}
	}
	return sets
}
