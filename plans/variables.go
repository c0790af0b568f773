package plans

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"termarium/clients/yamlfile"
	"termarium/plans/internal/dataset"
)

const (
	secretsName = "secrets"
	maxExpanded = 16 << 20 // bytes that variables may add to one cell's plan
)

// scope fills in the variables of one cell.
type scope struct {
	cell     *Cell
	secrets  map[string]string
	canaries map[string]string
	used     map[string]bool // the factors that were asked for
	added    int
	confined map[string]string // as in Spec
}

// expand replaces each ${{ name }} in text. What it puts in is not read again.
func (s *scope) expand(text string) (string, error) {
	if !strings.Contains(text, "${{") {
		return text, nil
	}
	var out strings.Builder
	var errs []error
	var folder string // that the text is confined to
	for {
		before, rest, found := strings.Cut(text, "${{")
		if out.WriteString(before); !found {
			if folder != "" {
				s.confined[out.String()] = folder
			}
			return out.String(), errors.Join(errs...)
		}
		name, after, closed := strings.Cut(rest, "}}")
		if !closed {
			return "", errors.New("${{ has no closing }}; write ${{ '${{' }} for the characters themselves")
		}
		name = strings.TrimSpace(name)
		if folder == "" {
			folder = s.confinement(name, &out)
		}
		value, err := s.lookup(name)
		if s.added += len(value); s.added > maxExpanded {
			return "", errors.New("with its variables filled in, the plan is larger than the limit of 16 MiB")
		}
		if err != nil {
			errs = append(errs, err)
		}
		out.WriteString(value)
		text = after
	}
}

// confinement returns the folder that a path must stay in if this name is filled in after the text so far. It is empty
// unless the name is a case's.
func (s *scope) confinement(name string, before *strings.Builder) string {
	factor, variable, _ := strings.Cut(name, ".")
	i := slices.Index(s.cell.factors, factor)
	if i < 0 || s.cell.levels[i].cases == nil {
		return ""
	}
	if set := s.cell.levels[i].cases; set.isFolder && variable == dirVariable {
		return set.folder()
	}
	return filepath.Dir(before.String())
}

func (s *scope) lookup(name string) (string, error) {
	if len(name) >= 2 && name[0] == '\'' && name[len(name)-1] == '\'' {
		return name[1 : len(name)-1], nil
	}
	factor, variable, dotted := strings.Cut(name, ".")
	if value, ok := s.secrets[variable]; ok && factor == secretsName {
		return value, nil
	}
	if value, ok := s.canaries[variable]; ok && factor == canariesName {
		return value, nil
	}
	i := slices.Index(s.cell.factors, factor)
	if i < 0 {
		return "", yamlfile.Unknown("variable", name, s.names())
	}
	level := s.cell.levels[i]
	if s.used[factor] = true; !dotted {
		return level.Name, nil
	}
	if value, ok := level.vars.Get(variable); ok {
		return value, nil
	}
	if level.cases != nil {
		return level.caseVariable(variable)
	}
	return "", fmt.Errorf("the level %q of %s: %w", level.Name, factor, yamlfile.Unknown("variable", variable, level.vars.Keys()))
}

// caseVariable finds a variable by its column's heading, however that is spelt.
func (l *Level) caseVariable(heading string) (string, error) {
	if value, ok := l.vars.Get(dataset.Name(heading)); ok {
		return value, nil
	}
	return "", yamlfile.Unknown("variable", heading, l.vars.Keys())
}

func (s *scope) names() []string {
	names := slices.Clone(s.cell.factors)
	for name := range s.secrets {
		names = append(names, secretsName+"."+name)
	}
	for name := range s.canaries {
		names = append(names, canariesName+"."+name)
	}
	slices.Sort(names)
	return names
}

var errSameForAll = errors.New("this key is the same for every cell, so it cannot hold ${{ … }}")

// noVariables is the expansion for the keys that all cells share.
func noVariables(text string) (string, error) {
	if strings.Contains(text, "${{") {
		return "", errSameForAll
	}
	return text, nil
}
