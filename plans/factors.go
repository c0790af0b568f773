package plans

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/cases"

	"termarium/clients/yamlfile"
)

const (
	clientFactor = "client"
	separator    = "__"
	maxIDBytes   = 200 // leaves room for the block in a file name
)

// Factors are a plan's factors, in the order written.
type Factors struct {
	yamlfile.Map[Levels]
}

// Levels are a factor's levels: a list of names, a mapping from each name to the variables that it carries, or
// {from: PATH} for the cases in a file or folder.
type Levels struct {
	yamlfile.Either[yamlfile.Map[yamlfile.Map[string]], []yamlfile.At[string]]
	all   []Level
	cases *caseSet // nil unless they are cases
}

// Level is one value of a factor.
type Level struct {
	Name string
	pos  yamlfile.Pos
	vars yamlfile.Map[string]

	cases *caseSet           // nil unless it is a case
	files yamlfile.Map[File] // that the case brings
}

// SetFrom implements yamlfile's hook.
func (l *Levels) SetFrom(from yamlfile.At[string]) { l.cases = &caseSet{from: from} }

// Names returns the levels in the order written.
func (l Levels) Names() []string {
	names := make([]string, len(l.all))
	for i, level := range l.all {
		names[i] = level.Name
	}
	return names
}

var (
	levelName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[\pL\p{Nd}.-]+(_[\pL\p{Nd}.-]+)*(@[\pL\p{Nd}.+-]+)?$`)
	})
	factorName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\pL[\pL\p{Nd}_-]*$`) })
)

// Validate implements yamlfile's hook.
func (l *Levels) Validate() error {
	var written []Level
	switch {
	case l.cases != nil:
		return nil // the plan reads them, since it knows its folder
	case l.Mapping != nil:
		for _, e := range *l.Mapping {
			written = append(written, Level{Name: e.Key, pos: e.Pos, vars: e.Value})
		}
	default:
		for _, name := range *l.Other {
			written = append(written, Level{Name: name.Value, pos: name.Pos})
		}
	}
	if len(written) == 0 {
		return errors.New("a factor needs at least one level")
	}
	return l.keepSound(written)
}

// keepSound keeps the levels that are sound, so that the rest of the plan can be checked, and reports the others.
func (l *Levels) keepSound(written []Level) error {
	var errs yamlfile.Errors
	seen, fold := map[string]Level{}, cases.Fold()
	for _, level := range written {
		folded := fold.String(level.Name)
		if err := level.check(seen[folded]); err != nil {
			errs.Add(level.pos, err)
			continue
		}
		seen[folded] = level
		l.all = append(l.all, level)
	}
	return errs.Err()
}

// check refuses a name that cannot be part of a run's id. The twin is an earlier level of much the same name, or zero.
func (l Level) check(twin Level) error {
	switch {
	case l.cases != nil && (!levelName().MatchString(l.Name) || l.Name == "." || l.Name == ".."):
		return fmt.Errorf("the id %.80q cannot name a run's folder; use only letters, digits, dots, hyphens and single underscores between them", l.Name)
	case l.cases != nil && twin.Name == l.Name:
		return fmt.Errorf("the id %q is repeated (first on line %d)", l.Name, twin.pos.Line)
	case strings.ContainsAny(l.Name, `/\`) || l.Name == "." || l.Name == "..":
		return fmt.Errorf("the level %q is a path; a level names a run's folder, so give it a plain name and put the path in a variable", l.Name)
	case strings.Contains(l.Name, ","):
		return fmt.Errorf("the level %q holds a comma; write several levels as a list, [%s]", l.Name, l.Name)
	case !levelName().MatchString(l.Name) && strings.Contains(l.Name, versionMark):
		return fmt.Errorf("the level %q must be a name, one @ and an exact version such as 1.2.3", l.Name)
	case !levelName().MatchString(l.Name):
		return fmt.Errorf("the level %q may hold only letters, digits, dots, hyphens and single underscores between them", l.Name)
	case twin.Name == l.Name:
		return fmt.Errorf("the level %q is listed twice", l.Name)
	case twin.Name != "":
		return fmt.Errorf("the levels %q and %q differ only in case, so some file systems would give their runs one folder", twin.Name, l.Name)
	}
	return nil
}

// Validate implements yamlfile's hook.
func (f *Factors) Validate() error {
	var errs yamlfile.Errors
	for _, e := range f.Map {
		if !factorName().MatchString(e.Key) || e.Key == secretsName {
			errs.Addf(e.Pos, "%q cannot name a factor: use letters, digits, - and _, start with a letter, and avoid %q", e.Key, secretsName)
		}
	}
	errs.Add(yamlfile.Pos{}, f.checkLength())
	if _, ok := f.Get(clientFactor); !ok {
		return errors.Join(errs.Err(), errors.New("the factor \"client\" is missing; its levels name the profiles to run"))
	}
	return errs.Err()
}

func (f Factors) checkLength() error {
	length := 0
	for _, e := range f.Map {
		if len(e.Value.all) == 0 {
			continue
		}
		longest := slices.MaxFunc(e.Value.all, func(a, b Level) int { return len(a.Name) - len(b.Name) })
		length += len(longest.Name) + len(separator)
		if length > maxIDBytes {
			return longest.pos.Errorf("with this level a cell's id is longer than the limit of %d bytes", maxIDBytes)
		}
	}
	return nil
}

// cells returns the number of cells, or some number past the limit on runs.
func (f Factors) cells() int {
	n := 1
	for _, e := range f.Map {
		n = min(n*len(e.Value.all), maxRuns+1)
	}
	return n
}

// Cell is one level of each factor.
type Cell struct {
	ID     string
	Client string // its level of the client factor, which may be NAME@VERSION

	factors []string
	levels  []*Level
}

// Levels returns the cell's level of each factor.
func (c *Cell) Levels() map[string]string { return maps.Collect(c.pairs) }

// Variables returns the variables that the cell's level of a factor carries.
func (c *Cell) Variables(factor string) yamlfile.Map[string] {
	if i := slices.Index(c.factors, factor); i >= 0 {
		return c.levels[i].vars
	}
	return nil
}

// CasePos returns where the cell's level of a factor is written, if that is a case from a file or folder.
func (c *Cell) CasePos(factor string) (pos yamlfile.Pos, isCase bool) {
	if i := slices.Index(c.factors, factor); i >= 0 && c.levels[i].cases != nil {
		return c.levels[i].pos, true
	}
	return pos, false
}

func (c *Cell) pairs(yield func(factor, level string) bool) {
	for i, level := range c.levels {
		if !yield(c.factors[i], level.Name) {
			return
		}
	}
}

// product returns the cells as itertools.product orders them: the last factor varies fastest.
func (f Factors) product() []*Cell {
	cells, keys := make([]*Cell, f.cells()), f.Keys()
	names := make([]string, len(keys))
	for n := range cells {
		cell := &Cell{factors: keys, levels: make([]*Level, len(keys))}
		for i, rest := len(keys)-1, n; i >= 0; i-- {
			levels := f.Map[i].Value.all
			cell.levels[i], rest = &levels[rest%len(levels)], rest/len(levels)
			if names[i] = cell.levels[i].Name; keys[i] == clientFactor {
				cell.Client = names[i]
			}
		}
		cell.ID, cells[n] = strings.Join(names, separator), cell
	}
	return cells
}
