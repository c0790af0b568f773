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
)

// Names in a folder that holds a plan as it was run.
const (
	planFile   = "plan.yaml"
	lockFile   = "plan.lock"
	clientsDir = "clients"
	bundledDir = "clients/bundled" // bundled profiles that one beside the plan hides
	outsideDir = "outside"         // files whose own path has no place in the folder
)

const (
	maxInputs     = 10_000
	maxInputBytes = 64 << 20
)

// Input is a file on the host that a plan copies to the guest.
type Input struct {
	Path       string // on the host
	Rel        string // below the guest path, if the plan named a folder; else "."
	Executable bool

	stored string // in a campaign's copy of the plan
}

// Inputs returns the files that a `from` names.
func (p *Plan) Inputs(from string) ([]Input, error) {
	stored := storedName(from)
	path := from
	if p.stored {
		path = stored
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(p.Path), path)
	}
	inputs, err := listInputs(path, stored)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("cannot copy %s: %w", pathErr.Path, pathErr.Err)
	}
	return inputs, err
}

// storedName returns where a campaign keeps an input: at its own path, so that the copy of the plan works as a plan.
func storedName(from string) string {
	name := filepath.Clean(from)
	first, _, _ := strings.Cut(name, "/")
	reserved := slices.Contains([]string{".", planFile, lockFile, outsideDir, "amendments", "change.diff"}, first) ||
		name == clientsDir || strings.HasPrefix(name, bundledDir) || first == clientsDir && filepath.Ext(name) == ".yaml"
	if filepath.IsLocal(name) && !reserved {
		return name
	}
	return outsideDir + "/_" + url.PathEscape(name)
}

func listInputs(root, stored string) ([]Input, error) {
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return nil, err
	}
	var inputs []Input
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := os.Stat(path)
		switch {
		case err != nil:
			return err
		case !info.Mode().IsRegular():
			return fmt.Errorf("cannot copy %s: it is not a regular file", path)
		case info.Size() > maxInputBytes:
			return fmt.Errorf("%s is larger than the limit of 64 MiB; put it in the guest's image instead", path)
		case len(inputs) == maxInputs:
			return fmt.Errorf("%s holds more files than the limit of %d", root, maxInputs)
		}
		rel, err := filepath.Rel(root, path)
		inputs = append(inputs, Input{path, rel, info.Mode()&0o100 != 0, filepath.Join(stored, rel)})
		return err
	})
	if err == nil && len(inputs) == 0 {
		err = fmt.Errorf("the folder %s holds no file", root)
	}
	return inputs, err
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
