package clients

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"termarium/clients/yamlfile"
)

// Approving holds the keys of a profile that say where the client keeps lasting approvals.
type Approving struct {
	Approvals []Store `yaml:"approvals" doc:"Where the client keeps lasting approvals and approve-all modes."`
}

// Store is a set of files that hold approvals in one form.
type Store struct {
	Files  []string `yaml:"files,required" doc:"Globs, under ~/ or relative to a project."`
	Format string   `yaml:"format,required" enum:"json,jsonc,toml,yaml,starlark" doc:"The files' syntax. jsonc is JSON with comments."`
	Grants []Grant  `yaml:"grants,required" doc:"The places in those files that may grant something."`
}

// Grant says how to read the values at some places in a store.
type Grant struct {
	At    []string `yaml:"at,required" doc:"Paths of keys joined by dots. [] is each item of a list, and {server}, {tool}, {only} or {within} each key of a mapping."`
	Each  []string `yaml:"each" doc:"Fields that may hold a list, of which each item counts alone."`
	Cases []Case   `yaml:"cases,required" doc:"What a value means. The first match wins; a value that none matches is not understood."`
	Unset string   `yaml:"unset" doc:"A note to print if the file exists without the value."`
}

// Case gives a kind to the values that match it. Groups named server, tool, only and within describe the approval.
type Case struct {
	Match  *regexp.Regexp               `yaml:"match" doc:"A pattern for a plain value."`
	Where  yamlfile.Map[*regexp.Regexp] `yaml:"where" doc:"Patterns for the fields of a mapping. An absent field is empty."`
	Key    *regexp.Regexp               `yaml:"key" doc:"A pattern for the keys that lead to the value, joined by dots."`
	Kind   string                       `yaml:"kind,required" enum:"tool,server,approve-all,mode,start,none" doc:"What it grants."`
	TiedTo string                       `yaml:"tied_to" enum:"name,definition" doc:"Whether the client asks again once the definition changes. The default is name."`
}

// Validate implements yamlfile's check.
func (s *Store) Validate() error {
	for _, glob := range s.Files {
		if below := strings.TrimPrefix(glob, "~/"); !fs.ValidPath(below) || !doublestar.ValidatePattern(below) {
			return fmt.Errorf("%q is not a glob under ~/ or inside a project", glob)
		}
	}
	return nil
}

// Validate implements yamlfile's check.
func (g *Grant) Validate() error {
	for _, at := range g.At {
		for step := range strings.SplitSeq(at, ".") {
			if step == "" || strings.ContainsAny(step, "{}[]") && !slices.Contains([]string{"[]", "{server}", "{tool}", "{only}", "{within}"}, step) {
				return fmt.Errorf("in %q, expected a key, [], {server}, {tool}, {only} or {within} between dots, found %q", at, step)
			}
		}
	}
	return nil
}

// Validate implements yamlfile's check.
func (c *Case) Validate() error {
	if (c.Match == nil) == (len(c.Where) == 0) {
		return errors.New("a case needs either match or where")
	}
	return nil
}

// ApprovalFiles returns the globs of every store, for a client that works in the given project folder.
func (a Approving) ApprovalFiles(project string) []string {
	var globs []string
	for _, store := range a.Approvals {
		for _, glob := range store.Files {
			if !strings.HasPrefix(glob, "~/") {
				glob = path.Join(project, glob)
			}
			globs = append(globs, glob)
		}
	}
	slices.Sort(globs)
	return slices.Compact(globs)
}
