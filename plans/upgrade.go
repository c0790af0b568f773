package plans

// This file keeps a plan to a lock that another release of Termarium made. Two things can differ although the user has
// changed nothing: the bundled profiles, and how a folder with links or empty folders is read.

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing/fstest"

	"termarium/clients"
	"termarium/clients/yamlfile"
)

// bundledProfiles returns the files of this release's profiles.
var bundledProfiles = sync.OnceValue(func() fstest.MapFS {
	files := fstest.MapFS{}
	var library clients.Library
	for _, name := range library.Names() {
		if profile, err := library.Load(name); err == nil {
			files[name+".yaml"] = &fstest.MapFile{Data: profile.Sources[0].Data}
		}
	}
	return files
})

// library finds the profiles beside the plan, and then the bundled ones as the lock has them. The lock may be nil.
func (p *Plan) library(lock *Lock) clients.Library {
	library := clients.Library{Dir: p.hostPath(clientsDir)}
	if lock == nil {
		return library
	}
	bundled := maps.Clone(bundledProfiles())
	for _, dir := range []string{clientsDir, bundledDir} { // where both hold a name, the first has the user's own
		for _, f := range lock.Files {
			name := path.Base(f.Path)
			if path.Dir(f.Path) != dir || bundled[name] == nil {
				continue
			}
			if data := []byte(strings.Join(f.Lines, "\n") + "\n"); sum(data) == f.SHA256 {
				bundled[name] = &fstest.MapFile{Data: data}
			}
		}
	}
	library.Bundled = bundled
	return library
}

// Under returns the plan as an earlier lock reads it: with the lock's bundled profiles, and without links and empty
// folders if that alone makes it the lock's plan. Any other difference is the user's, and stays.
func (p *Plan) Under(lock *Lock) (*Plan, error) {
	under := *p
	var errs yamlfile.Errors
	under.readProfiles(p.library(lock), &errs)
	if err := errs.Err(); err != nil {
		return nil, err
	}
	under.flat = lock.Version == flatLock && len(p.notRegular()) > 0
	if under.flat && !under.gives(lock) {
		under.flat = false
	}
	return &under, nil
}

// LoadUnchanged returns the plan at path if it is the one that the lock describes, and else nil. It checks no cell, so a
// campaign can go on with a plan that a later release would refuse.
func LoadUnchanged(path string, lock *Lock) *Plan {
	p := newPlan(path)
	if p.read(p.library(lock)).Err() != nil {
		return nil
	}
	for spec := range p.Specs() {
		for _, e := range slices.Concat(spec.FileLists()...) {
			if p.noteTree(e.Value.From) != nil {
				return nil
			}
		}
		for _, e := range spec.Servers {
			if p.noteTree(e.Value.Pinned().Log) != nil {
				return nil
			}
		}
	}
	p, err := p.Under(lock)
	if err != nil || !p.gives(lock) {
		return nil
	}
	return p
}

func (p *Plan) gives(lock *Lock) bool {
	own, err := p.Lock()
	return err == nil && own.SHA256() == lock.SHA256()
}

// lockedTrees returns the trees for the lock. In a flat one, a link is a copy of the file that it leads to.
func (p *Plan) lockedTrees() (map[string]Tree, error) {
	if !p.flat {
		return p.trees, nil
	}
	trees := map[string]Tree{}
	for from, tree := range p.trees {
		flat := Tree{Files: slices.Clone(tree.Files)}
		for _, link := range tree.Links {
			if err := flat.addFile(filepath.Join(p.hostPath(from), link.Path), link.Path, storedName(from)); err != nil {
				return nil, err
			}
		}
		trees[from] = flat
	}
	return trees, nil
}

// notRegular returns the links and then the empty folders of all the trees, named as the plan names them.
func (p *Plan) notRegular() []string {
	var links, folders []string
	for _, from := range slices.Sorted(maps.Keys(p.trees)) {
		for _, link := range p.trees[from].Links {
			links = append(links, path.Join(from, link.Path))
		}
		for _, folder := range p.trees[from].Folders {
			folders = append(folders, path.Join(from, folder)+"/")
		}
	}
	return append(links, folders...)
}

// Notes says where the plan follows a lock, and so differs from what this release would make of its files, and
// where a case or a level may not mean what it seems to.
func (p *Plan) Notes() []string {
	var notes []string
	for _, profile := range p.Profiles {
		for _, source := range profile.Sources {
			if !source.Bundled {
				continue
			}
			if current := bundledProfiles()[source.Name+".yaml"]; current == nil || !bytes.Equal(current.Data, source.Data) {
				notes = append(notes, fmt.Sprintf("The profile %s is taken from the lock; this Termarium bundles another version of it. "+
					"To use that one, delete any lock beside the plan and freeze it; a campaign that has begun then needs `termarium amend`.", source.Name))
			}
		}
	}
	slices.Sort(notes)
	if p.flat {
		const named = 5
		names := p.notRegular()
		if len(names) > named {
			names = append(names[:named], fmt.Sprintf("and %d more", len(names)-named))
		}
		notes = append(notes, fmt.Sprintf("The lock holds no links or empty folders, and the plan follows it: guest and campaign get a copy of "+
			"the file that a link leads to, and no empty folder (%s). To copy them as they are, freeze the plan again; "+
			"a campaign that has begun needs `termarium amend`.", strings.Join(names, ", ")))
	}
	notes = append(notes, p.sameVersions()...)
	for _, set := range p.Factors.caseSets() {
		notes = append(notes, set.notes...)
	}
	return slices.Compact(notes)
}
