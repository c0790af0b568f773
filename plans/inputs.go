package plans

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"
)

// Names in a folder that holds a plan as it was run.
const (
	planFile      = "plan.yaml"
	lockFile      = "plan.lock"
	clientsDir    = "clients"
	bundledDir    = "clients/bundled" // bundled profiles that one beside the plan hides
	outsideDir    = "outside"         // files whose own path has no place in the folder
	amendmentsDir = "amendments"
)

const (
	maxInputs     = 100_000
	maxInputBytes = 64 << 20
)

// Input is a file on the host that a plan copies to the guest.
type Input struct {
	Path       string // on the host
	Rel        string // below the guest path, if the plan named a folder; else "."
	Executable bool

	stored string // in a campaign's copy of the plan
}

// Link is a symbolic link inside a folder that a plan copies. It is never followed on the host.
type Link struct {
	Path   string `json:"path"`
	Target string `json:"target"`
}

// Tree is all that a `from` names. The paths of its links and folders are below the guest path, like a file's Rel.
type Tree struct {
	Files   []Input
	Links   []Link
	Folders []string // the empty ones
}

// paths returns the path of each file, link and empty folder.
func (t Tree) paths() []string {
	paths := slices.Clone(t.Folders)
	for _, file := range t.Files {
		paths = append(paths, file.Rel)
	}
	for _, link := range t.Links {
		paths = append(paths, link.Path)
	}
	return paths
}

// Inputs returns the regular files that a `from` names.
func (p *Plan) Inputs(from string) ([]Input, error) {
	tree, err := p.Tree(from)
	return tree.Files, err
}

// Tree returns what a `from` names. For a campaign's copy of a plan it is what the lock says: the copy holds only the
// content of regular files, since archives and git lose the rest.
func (p *Plan) Tree(from string) (Tree, error) { return p.treeUpTo(from, maxInputs) }

func (p *Plan) treeUpTo(from string, limit int) (Tree, error) {
	path := from
	if p.storedLock != nil {
		path = storedName(from)
		lock, err := p.storedLock()
		if err == nil {
			return lock.tree(filepath.Dir(p.Path), path)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return Tree{}, err
		}
	}
	tree, err := readTree(p.hostPath(path), storedName(from), limit)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("cannot copy %s: %w", pathErr.Path, pathErr.Err)
	}
	return tree, err
}

// hostPath resolves a path that is relative to the plan.
func (p *Plan) hostPath(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(filepath.Dir(p.Path), name)
}

// storedName returns where a campaign keeps an input: at its own path, so that the copy of the plan works as a plan.
func storedName(from string) string {
	name := filepath.Clean(from)
	first, _, _ := strings.Cut(name, "/")
	reserved := slices.Contains([]string{".", planFile, lockFile, outsideDir, amendmentsDir, "change.diff"}, first) ||
		name == clientsDir || strings.HasPrefix(name, bundledDir) || first == clientsDir && filepath.Ext(name) == ".yaml"
	if filepath.IsLocal(name) && !reserved {
		return name
	}
	return outsideDir + "/_" + url.PathEscape(name)
}

// readTree lists a file or folder on the host. A link is followed only if it is the root, which the plan names itself.
func readTree(root, stored string, limit int) (Tree, error) {
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return Tree{}, err
	}
	var tree Tree
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		rel, err := filepath.Rel(root, path)
		if err != nil {
			return err
		}
		if !utf8.ValidString(rel) {
			return fmt.Errorf("cannot copy %q: its name is not UTF-8, so the lock cannot hold it", path)
		}
		// The walk comes to a folder's first entry straight after the folder, which until then counts as empty.
		if last := len(tree.Folders) - 1; last >= 0 && tree.Folders[last] == filepath.Dir(rel) {
			tree.Folders = tree.Folders[:last]
		}
		switch {
		case entry.IsDir():
			tree.Folders = append(tree.Folders, rel)
		case entry.Type() == fs.ModeSymlink:
			err = tree.addLink(path, rel)
		default:
			err = tree.addFile(path, rel, stored)
		}
		if len(tree.Files)+len(tree.Links) > limit {
			return fmt.Errorf("%s holds more files than the limit of %d", root, limit)
		} else if len(tree.Folders) > limit {
			return fmt.Errorf("%s holds more empty folders than the limit of %d", root, limit)
		}
		return err
	})
	return tree, err
}

func (t *Tree) addLink(path, rel string) error {
	target, err := os.Readlink(path)
	if err != nil {
		return err
	}
	if !utf8.ValidString(target) {
		return fmt.Errorf("cannot copy the link %s: its target is not UTF-8, so the lock cannot hold it", path)
	}
	t.Links = append(t.Links, Link{Path: rel, Target: target})
	return nil
}

func (t *Tree) addFile(path, rel, stored string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("cannot copy %s: it is not a regular file", path)
	case info.Size() > maxInputBytes:
		return fmt.Errorf("%s is larger than the limit of 64 MiB; put it in the guest's image instead", path)
	}
	t.Files = append(t.Files, Input{Path: path, Rel: rel, Executable: info.Mode()&0o100 != 0, stored: filepath.Join(stored, rel)})
	return nil
}

// checkInputs refuses a folder that holds the plan: its lock would be one of the files that it locks.
func (p *Plan) checkInputs(inputs []Input) error {
	self, err := os.Stat(p.Path)
	if err != nil {
		return err
	}
	for _, input := range inputs {
		if info, err := os.Stat(input.Path); err == nil && input.Rel != "." && os.SameFile(info, self) {
			return errors.New("the folder to copy holds the plan itself; put the guest's files in a folder of their own")
		}
	}
	return nil
}
