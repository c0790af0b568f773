// Package lay puts a plan's files in a guest.
package lay

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"termarium/clients/yamlfile"
	"termarium/plans"
	"termarium/vm"
)

// Guest is the part of a *vm.Guest that laying needs.
type Guest interface {
	WriteFile(ctx context.Context, name string, data []byte, mode fs.FileMode) error
	MkdirAll(ctx context.Context, name string) error
	Symlink(ctx context.Context, target, name string) error
}

// Files lays the files in the order written. A later one takes the place of an earlier file or link at the same path.
func Files(ctx context.Context, guest Guest, plan *plans.Plan, files yamlfile.Map[plans.File]) error {
	trees := make([]plans.Tree, len(files))
	lastFile := map[string]int{} // by guest path, the last entry that writes a file there
	for i, e := range files {
		if e.Value.From == "" {
			lastFile[guestPath(e.Key, ".")] = i
			continue
		}
		var err error
		if trees[i], err = plan.Tree(e.Value.From); err != nil {
			return fmt.Errorf("%s: lay %s: %w", e.Pos, e.Key, err)
		}
		for _, input := range trees[i].Files {
			lastFile[guestPath(e.Key, input.Rel)] = i
		}
	}
	for i, e := range files {
		var err error
		if e.Value.From == "" {
			err = layText(ctx, guest, e.Key, e.Value)
		} else {
			replaced := func(name string) bool { return lastFile[name] > i }
			err = layTree(ctx, guest, e.Key, trees[i], e.Value.Executable, replaced)
		}
		if err != nil {
			return fmt.Errorf("%s: lay %s: %w", e.Pos, e.Key, err)
		}
	}
	return nil
}

func layText(ctx context.Context, guest Guest, to string, file plans.File) error {
	var data []byte
	if file.Text != nil {
		data = []byte(*file.Text)
	}
	return guest.WriteFile(ctx, to, data, fileMode(file.Executable))
}

// layTree leaves out a link that a later file replaces, since writing that file would change the link's target instead.
func layTree(ctx context.Context, guest Guest, to string, tree plans.Tree, executable bool, replaced func(name string) bool) error {
	for _, input := range tree.Files {
		data, err := os.ReadFile(input.Path)
		if err != nil {
			return err
		}
		if err := guest.WriteFile(ctx, guestPath(to, input.Rel), data, fileMode(executable || input.Executable)); err != nil {
			return err
		}
	}
	for _, folder := range tree.Folders {
		if err := guest.MkdirAll(ctx, guestPath(to, folder)); err != nil {
			return err
		}
	}
	for _, link := range tree.Links {
		name := guestPath(to, link.Path)
		if replaced(name) {
			continue
		}
		if err := guest.Symlink(ctx, link.Target, name); err != nil {
			return err
		}
	}
	return nil
}

// Path returns the absolute path that a path of the plan stands for.
func Path(name string) string { return guestPath(name, ".") }

// guestPath returns the absolute path of rel below a path of the plan.
func guestPath(to, rel string) string {
	if rest, ok := strings.CutPrefix(to, "~"); ok {
		to = vm.Home + rest
	}
	return path.Join(to, rel)
}

func fileMode(executable bool) fs.FileMode {
	if executable {
		return 0o755
	}
	return 0o644
}
