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
)

func lazyLock(dir string) func() (*Lock, error) {
	return sync.OnceValues(func() (*Lock, error) { return StoredLock(dir) })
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

// addShape adds the links and empty folders of a tree that is stored at root.
func (l *Lock) addShape(root string, tree Tree) {
	for _, link := range tree.Links {
		l.Links = append(l.Links, Link{Path: path.Join(root, link.Path), Target: link.Target})
	}
	for _, folder := range tree.Folders {
		l.Folders = append(l.Folders, path.Join(root, folder))
	}
	slices.SortFunc(l.Links, func(a, b Link) int { return cmp.Compare(a.Path, b.Path) })
	slices.Sort(l.Folders)
	l.Links = slices.Compact(l.Links)
	l.Folders = slices.Compact(l.Folders)
	if len(l.Links)+len(l.Folders) > 0 {
		l.Version = treeLock
	}
}

// tree returns the tree that the lock holds at root, with the files' content in dir.
func (l *Lock) tree(dir, root string) (Tree, error) {
	links := map[string]bool{}
	for _, link := range l.Links {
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
	for _, link := range l.Links {
		if rel, ok := member(link.Path); ok && rel != "." {
			tree.Links = append(tree.Links, Link{Path: rel, Target: link.Target})
		}
	}
	for _, f := range l.Files {
		if rel, ok := member(f.Path); ok && (rel == "." || !links[f.Path]) {
			tree.Files = append(tree.Files, Input{Path: filepath.Join(dir, f.Path), Rel: rel, Executable: f.Executable, stored: f.Path})
		}
	}
	for _, folder := range l.Folders {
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
