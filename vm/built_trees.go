package vm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"path"
	"slices"

	"termarium/vm/internal/host"
	"termarium/vm/internal/tree"
	"termarium/vm/internal/wire"
)

// storeDir holds the trees of a built guest's snapshot, where only root can enter. Each is moved from there to its
// place, on the same file system, and the next restore undoes that.
const storeDir = "/var/lib/termarium-trees"

func storedPath(t Tree) string { return path.Join(storeDir, host.Digest(t.Name)) }

// treesToStore returns those of the image's trees that go into its snapshot.
func (i Image) treesToStore() (trees []Tree) {
	bytesLeft, itemsLeft := int64(8<<30), 200_000
	for _, t := range i.Trees {
		if size := t.size(); t.worthKeeping() && size <= bytesLeft && len(t.Items) <= itemsLeft {
			bytesLeft -= size
			itemsLeft -= len(t.Items)
			trees = append(trees, t)
		}
	}
	return trees
}

// digestTrees returns a name that changes with the content of any tree.
func digestTrees(trees []Tree) (string, error) {
	sum := sha256.New()
	for _, t := range trees {
		for _, item := range slices.SortedFunc(slices.Values(t.Items), func(a, b TreeItem) int { return cmp.Compare(a.Path, b.Path) }) {
			content, err := tree.Open(item)
			if err != nil {
				return "", err
			}
			size, err := io.Copy(sum, content)
			content.Close()
			if err != nil {
				return "", err
			}
			fmt.Fprintf(sum, "%d %q %q %d %q\n", size, t.Name, item.Path, item.Mode, item.Target)
		}
	}
	return host.Digest(sum.Sum(nil)), nil
}

// storeTrees writes trees to the guest's disk.
func (g *Guest) storeTrees(ctx context.Context, trees []Tree) error {
	if err := g.reset(ctx); err != nil {
		return err
	}
	if err := g.asRoot(ctx, `install -d -o "$1" "$2"`, nil, User, storeDir); err != nil {
		return err
	}
	for _, t := range trees {
		if err := g.Lay(ctx, storedPath(t), t); err != nil {
			return err
		}
	}
	return g.asRoot(ctx, `chown root "$1"; chmod 700 "$1"; sync`, nil, storeDir)
}

// layStored fails if the snapshot lacks the tree, or if it has been laid already.
func (g *Guest) layStored(ctx context.Context, at string, t Tree) error {
	return g.call(ctx, wire.OpGraft, wire.Graft{From: storedPath(t), To: at}, nil)
}
