// Package diff finds what changed in a guest's folders. The baseline is on the host, out of the subject's reach, and a
// file is read only if its stamp shows that something has written to it.
package diff

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"termarium/vm"
)

// Guest is the part of a *vm.Guest that a diff needs.
type Guest interface {
	Survey(ctx context.Context, roots []string) (vm.Survey, error)
	Examine(ctx context.Context, paths []string, details vm.Detail, visit func(path string, content vm.Content) error) error
}

// Baseline is the state of some folders before the steps.
type Baseline struct {
	guest     Guest
	roots     []string
	files     map[string]vm.File
	originals *Originals
}

// Begin takes the baseline of some folders, given by their absolute paths. It holds until originals is used for another.
func Begin(ctx context.Context, guest Guest, roots []string, originals *Originals) (*Baseline, error) {
	roots = slices.Compact(slices.Sorted(slices.Values(roots)))
	survey, err := guest.Survey(ctx, roots)
	if err == nil {
		err = checkWhole(survey, roots)
	}
	if err == nil {
		err = originals.update(ctx, guest, survey.Files)
	}
	if err != nil {
		return nil, fmt.Errorf("take the baseline for diff: %w", err)
	}
	return &Baseline{guest: guest, roots: roots, files: survey.Files, originals: originals}, nil
}

// checkWhole refuses a baseline that would let changes go unseen.
func checkWhole(survey vm.Survey, roots []string) error {
	for _, root := range roots {
		if survey.Files[root].Mode&fs.ModeSymlink != 0 || slices.Contains(survey.Diverted, root) {
			return fmt.Errorf("%s is a link, or lies behind one, and diff follows none; name the folder that it leads to", shown(root))
		}
	}
	if folders := slices.Sorted(maps.Keys(survey.Unlisted)); len(folders) > 0 {
		return fmt.Errorf("%s cannot be listed: %s", shown(folders[0]), survey.Unlisted[folders[0]])
	}
	return nil
}

// base returns the folder in which the patch applies: the deepest that holds all the roots.
func (b *Baseline) base() string {
	base := b.roots[0]
	if _, isFile := b.files[base]; isFile {
		base = path.Dir(base)
	}
	for _, root := range b.roots {
		for !within(root, base) {
			base = path.Dir(base)
		}
	}
	return base
}

func within(name, folder string) bool {
	return name == folder || strings.HasPrefix(name, strings.TrimSuffix(folder, "/")+"/")
}

// shown returns an absolute path as a plan writes it, and as a collected file of that path is named.
func shown(name string) string {
	if within(name, vm.Home) {
		name = "~" + strings.TrimPrefix(name, vm.Home)
	}
	return vm.EscapePath(name)
}
