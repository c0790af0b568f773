package plans

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"termarium/evidence/gitsafe"
)

// lockIndex is a lock's files, links and empty folders, each sorted by path, so that finding a tree takes no longer in
// a large lock than in a small one.
type lockIndex struct {
	files   []LockedFile
	links   []Link
	folders []string
}

func lazyLock(dir string) func() (*lockIndex, error) {
	return sync.OnceValues(func() (*lockIndex, error) {
		lock, err := StoredLock(dir)
		if err != nil {
			return nil, err
		}
		slices.SortFunc(lock.Files, func(a, b LockedFile) int { return cmp.Compare(a.Path, b.Path) })
		lock.sortShape()
		return &lockIndex{lock.Files, lock.Links, lock.Folders}, nil
	})
}

// atOrBelow returns the items at root and below it, from a list that is sorted by path.
func atOrBelow[T any](sorted []T, root string, pathOf func(T) string) []T {
	find := func(name string) int {
		i, _ := slices.BinarySearchFunc(sorted, name, func(item T, name string) int { return cmp.Compare(pathOf(item), name) })
		return i
	}
	const afterSlash = "0" // the character that sorts next
	return slices.Concat(sorted[find(root):find(root+"\x00")], sorted[find(root+"/"):find(root+afterSlash)])
}

// inCampaign reports whether a plan's file is DIR/plan/plan.yaml or DIR/plan/amendments/N/plan.yaml of a campaign.
func inCampaign(name string) bool {
	name, err := filepath.Abs(name)
	if err != nil || filepath.Base(name) != planFile {
		return false
	}
	dir := filepath.Dir(name)
	if parent := filepath.Dir(dir); filepath.Base(parent) == amendmentsDir {
		dir = filepath.Dir(parent)
	}
	_, err = os.Stat(filepath.Join(dir, "../journal.jsonl"))
	return err == nil && filepath.Base(dir) == "plan"
}

// addTree adds a tree that is stored at root: its links and empty folders to the lock, and the rest to files.
func (l *Lock) addTree(files map[string]LockedFile, root string, tree Tree) error {
	for _, input := range tree.Files {
		if files[input.stored].host == input.Path {
			continue // another tree holds it too
		}
		sum, err := sumFile(input.Path)
		if err != nil {
			return err
		}
		files[input.stored] = LockedFile{Path: input.stored, SHA256: sum, Executable: input.Executable, host: input.Path}
	}
	for _, link := range tree.Links {
		l.Links = append(l.Links, Link{Path: path.Join(root, link.Path), Target: link.Target})
	}
	for _, folder := range tree.Folders {
		l.Folders = append(l.Folders, path.Join(root, folder))
	}
	return nil
}

// sortShape sorts the links and empty folders, and gives the lock the version that they need.
func (l *Lock) sortShape() {
	slices.SortFunc(l.Links, func(a, b Link) int { return cmp.Compare(a.Path, b.Path) })
	slices.Sort(l.Folders)
	l.Links = slices.Compact(l.Links)
	l.Folders = slices.Compact(l.Folders)
	if len(l.Links)+len(l.Folders) > 0 {
		l.Version = treeLock
	}
}

// tree returns the tree that the lock holds at root, with the files' content in dir.
func (l *lockIndex) tree(dir, root string) (Tree, error) {
	ownLinks := atOrBelow(l.links, root, func(link Link) string { return link.Path })
	links := map[string]bool{}
	for _, link := range ownLinks {
		links[link.Path] = true
	}
	// What lies behind a link of this tree is in the lock for another `from`, which names a path through that link.
	member := func(name string) (string, bool) {
		rel, ok := strings.CutPrefix(name, root+"/")
		if !ok || !filepath.IsLocal(rel) {
			return ".", name == root
		}
		for parent := path.Dir(rel); parent != "."; parent = path.Dir(parent) {
			if links[path.Join(root, parent)] {
				return "", false
			}
		}
		return rel, true
	}
	var tree Tree
	for _, link := range ownLinks {
		if rel, ok := member(link.Path); ok && rel != "." {
			tree.Links = append(tree.Links, Link{Path: rel, Target: link.Target})
		}
	}
	for _, f := range atOrBelow(l.files, root, func(f LockedFile) string { return f.Path }) {
		if rel, ok := member(f.Path); ok && (rel == "." || !links[f.Path]) {
			tree.Files = append(tree.Files, Input{Path: filepath.Join(dir, gitsafe.Find(dir, f.Path)), Rel: rel, Executable: f.Executable, stored: f.Path})
		}
	}
	for _, folder := range atOrBelow(l.folders, root, func(folder string) string { return folder }) {
		if rel, ok := member(folder); ok && (rel == "." || !links[folder]) {
			tree.Folders = append(tree.Folders, rel)
		}
	}
	if len(tree.Files)+len(tree.Links)+len(tree.Folders) == 0 {
		return tree, fmt.Errorf("the lock in %s holds nothing at %s", dir, root)
	}
	return tree, nil
}

// diffShape describes how the links and empty folders of a newer lock differ.
func (l *Lock) diffShape(newer *Lock) string {
	was, is := l.shape(), newer.shape()
	all := maps.Clone(was)
	maps.Copy(all, is)
	var out strings.Builder
	for _, name := range slices.Sorted(maps.Keys(all)) {
		switch {
		case was[name] == "":
			fmt.Fprintf(&out, "%s: added, as %s\n", name, is[name])
		case is[name] == "":
			fmt.Fprintf(&out, "%s: no longer %s\n", name, was[name])
		case was[name] != is[name]:
			fmt.Fprintf(&out, "%s: was %s and is %s\n", name, was[name], is[name])
		}
	}
	return out.String()
}

// shape describes each link and empty folder, by path.
func (l *Lock) shape() map[string]string {
	shape := map[string]string{}
	for _, folder := range l.Folders {
		shape[folder] = "an empty folder"
	}
	for _, link := range l.Links {
		shape[link.Path] = fmt.Sprintf("a link to %q", link.Target)
	}
	return shape
}
