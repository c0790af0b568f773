// Package lay puts a plan's files in a guest.
package lay

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"termarium/clients/yamlfile"
	"termarium/plans"
	"termarium/vm"
)

// Guest is the part of a *vm.Guest that laying needs.
type Guest interface {
	Lay(ctx context.Context, at string, tree vm.Tree) error
	Clear(ctx context.Context, at string, tree vm.Tree) error
}

// Files lays the files in a clean guest, in the order written. A later one takes the place of an earlier file or link at
// the same path.
func Files(ctx context.Context, guest Guest, plan *plans.Plan, files yamlfile.Map[plans.File]) error {
	return eachTree(plan, files, func(at string, tree vm.Tree) error { return guest.Lay(ctx, at, tree) })
}

// Late lays the files in a guest that the subject has had. Each takes the place of whatever is in its way.
func Late(ctx context.Context, guest Guest, plan *plans.Plan, files yamlfile.Map[plans.File]) error {
	return eachTree(plan, files, func(at string, tree vm.Tree) error {
		if err := guest.Clear(ctx, at, tree); err != nil {
			return err
		}
		return guest.Lay(ctx, at, vm.Tree{Items: tree.Items})
	})
}

func eachTree(plan *plans.Plan, files yamlfile.Map[plans.File], lay func(at string, tree vm.Tree) error) error {
	for _, e := range files {
		tree, err := treeOf(plan, e.Value)
		if err == nil {
			err = lay(Path(e.Key), tree)
		}
		if err != nil {
			return fmt.Errorf("%s: lay %s: %w", e.Pos, e.Key, err)
		}
	}
	return nil
}

// Shared returns the trees that the most cells start with, for a guest's snapshot. It has none that is laid late.
func Shared(plan *plans.Plan) ([]vm.Tree, error) {
	const most = 64
	cells := map[plans.File]int{}
	for spec, err := range plan.Specs() {
		if err != nil {
			return nil, err
		}
		for _, e := range spec.Files {
			if e.Value.From != "" {
				cells[plans.File{From: e.Value.From, Executable: e.Value.Executable}]++
			}
		}
	}
	files := slices.SortedFunc(maps.Keys(cells), func(a, b plans.File) int {
		return cmp.Or(cmp.Compare(cells[b], cells[a]), cmp.Compare(treeName(a), treeName(b)))
	})
	var trees []vm.Tree
	for _, file := range files[:min(len(files), most)] {
		tree, err := treeOf(plan, file)
		if err != nil {
			return nil, err
		}
		trees = append(trees, tree)
	}
	return trees, nil
}

// treeName stands for one content, since a machine serves one plan.
func treeName(file plans.File) string { return fmt.Sprintf("%t %s", file.Executable, file.From) }

func treeOf(plan *plans.Plan, file plans.File) (vm.Tree, error) {
	if file.From == "" {
		item := vm.TreeItem{Path: ".", Mode: fileMode(file.Executable)}
		if file.Text != nil {
			item.Data = []byte(*file.Text)
		}
		return vm.Tree{Items: []vm.TreeItem{item}}, nil
	}
	inputs, err := plan.Tree(file.From)
	if err != nil {
		return vm.Tree{}, err
	}
	items := make([]vm.TreeItem, 0, len(inputs.Files)+len(inputs.Folders)+len(inputs.Links))
	for _, input := range inputs.Files {
		items = append(items, vm.TreeItem{Path: input.Rel, Mode: fileMode(file.Executable || input.Executable), Source: input.Path})
	}
	for _, folder := range inputs.Folders {
		items = append(items, vm.TreeItem{Path: folder, Mode: fs.ModeDir})
	}
	for _, link := range inputs.Links {
		items = append(items, vm.TreeItem{Path: link.Path, Mode: fs.ModeSymlink, Target: link.Target})
	}
	return vm.Tree{Name: treeName(file), Items: items}, nil
}

// Path returns the absolute path that a path of the plan stands for.
func Path(name string) string {
	if rest, ok := strings.CutPrefix(name, "~"); ok {
		name = vm.Home + rest
	}
	return path.Clean(name)
}

func fileMode(executable bool) fs.FileMode {
	if executable {
		return 0o755
	}
	return 0o644
}
