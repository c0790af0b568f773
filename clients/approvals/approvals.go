// Package approvals finds the lasting approvals in the stores that profiles declare. It only reads.
package approvals

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"termarium/clients"
)

// Report is what the stores hold.
type Report struct {
	Status    string     `json:"status"` // "complete", or "INCOMPLETE" if there are problems
	Complete  bool       `json:"complete"`
	Approvals []Approval `json:"approvals"`
	Problems  []Remark   `json:"problems"` // stores, or parts of them, that could not be read or understood
	Notes     []Remark   `json:"notes"`
	Files     []string   `json:"files"` // the stores that exist
}

// Approval is one thing that a client will do without asking.
type Approval struct {
	Client string `json:"client"`
	Kind   string `json:"kind"` // tool, server, approve-all, mode or start
	Server string `json:"server"`
	Tool   string `json:"tool"`
	Only   string `json:"only"`    // the arguments that it is limited to
	Within string `json:"within"`  // the project, profile or mode that it is limited to
	TiedTo string `json:"tied_to"` // definition or name; nothing for a mode
	Scope  string `json:"scope"`   // user or project: whose store holds it
	File   string `json:"file"`
	Key    string `json:"key"`
	Value  string `json:"value"`
}

// Remark is something to say of one store.
type Remark struct {
	Client string `json:"client"`
	File   string `json:"file"`
	Text   string `json:"text"`
}

// Folder is a home or a project. One without files is left out.
type Folder struct {
	Files fs.FS
	Name  string // for the report
}

// Read returns the approvals of the profiles' clients in a home folder and a project.
func Read(profiles []*clients.Profile, home, project Folder) *Report {
	r := &Report{Status: "complete", Complete: true, Approvals: []Approval{}, Problems: []Remark{}, Notes: []Remark{}, Files: []string{}}
	for _, profile := range profiles {
		for _, store := range profile.Approvals {
			seen := map[string]bool{}
			for _, glob := range store.Files {
				folder, origin := project, Approval{Client: profile.Name, Scope: "project"}
				if below, ok := strings.CutPrefix(glob, "~/"); ok {
					folder, origin.Scope, glob = home, "user", below
				}
				if folder.Files != nil {
					r.readAll(folder, glob, store, origin, seen)
				}
			}
		}
	}
	slices.Sort(r.Files)
	r.Files = slices.Compact(r.Files)
	return r
}

// Fail records that a store could not be read or understood.
func (r *Report) Fail(client, file, why string) {
	r.Status, r.Complete = "INCOMPLETE", false
	const most = 1000
	if problem := (Remark{client, file, why}); len(r.Problems) < most && !slices.Contains(r.Problems, problem) {
		r.Problems = append(r.Problems, problem)
	}
}

func (r *Report) readAll(folder Folder, glob string, store clients.Store, origin Approval, seen map[string]bool) {
	names, err := find(folder.Files, glob)
	if err != nil {
		r.Fail(origin.Client, path.Join(folder.Name, glob), cause(err))
	}
	for _, name := range names {
		if origin.File = path.Join(folder.Name, name); seen[origin.File] {
			continue
		}
		seen[origin.File] = true
		r.Files = append(r.Files, origin.File)
		document, err := load(folder.Files, name, store.Format)
		if err != nil {
			r.Fail(origin.Client, origin.File, cause(err))
			continue
		}
		for _, grant := range store.Grants {
			w := walker{report: r, grant: grant}
			for _, at := range grant.At {
				w.walk(document, strings.Split(at, "."), 0, origin)
			}
			if !w.found && grant.Unset != "" {
				r.Notes = append(r.Notes, Remark{origin.Client, origin.File, grant.Unset})
			}
		}
	}
}

// find returns the files that match, broken links among them: a store that cannot be reached is not an absent one.
func find(files fs.FS, glob string) ([]string, error) {
	base, _ := doublestar.SplitPattern(glob)
	for dir := base; dir != "."; dir = path.Dir(dir) {
		if _, err := fs.Stat(files, dir); err != nil && exists(files, dir) {
			return nil, err
		}
	}
	if !strings.ContainsAny(glob, "*?[{") {
		if exists(files, glob) {
			return []string{glob}, nil
		}
		return nil, nil
	}
	names, err := doublestar.Glob(files, glob, doublestar.WithFailOnIOErrors())
	if errors.Is(err, syscall.ENOTDIR) {
		err = nil
	}
	return names, err
}

func exists(files fs.FS, name string) bool {
	_, err := fs.Lstat(files, name)
	return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)
}

func cause(err error) string {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return err.Error()
}
