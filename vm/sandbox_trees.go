package vm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"termarium/vm/internal/host"
	"termarium/vm/internal/stamp"
	"termarium/vm/internal/tree"
)

// mostIdleBytes bounds the working copies that a sandbox keeps beside those of its last attempt.
const mostIdleBytes = 2 << 30

// workingCopies are a sandbox's copies of large trees. Between attempts they lie in dir, which no guest sees.
type workingCopies struct {
	dir    string
	root   string         // of the guest's files
	copies []*workingCopy // the one used last comes first
}

type workingCopy struct {
	*tree.Copy
	name, at string
	inGuest  bool
}

func (w *workingCopies) path(c *workingCopy) string {
	return filepath.Join(w.dir, host.Digest(c.name, c.at))
}

// lay mends the copy of a tree, and moves it into a guest in which no command has run yet.
func (w *workingCopies) lay(ctx context.Context, at string, t Tree, aliases map[stamp.Stamp]stamp.Stamp) error {
	var system unix.Statfs_t
	if err := errors.Join(os.MkdirAll(w.dir, 0o700), unix.Statfs(w.dir, &system)); err != nil {
		return err
	}
	if !stamp.Reliable(&system) {
		return errors.ErrUnsupported
	}
	if err := w.makeFolder(path.Dir(at)); err != nil {
		return err
	}
	c := w.use(at, t)
	if err := c.Mend(ctx, w.path(c)); err != nil {
		return err
	}
	c.AddAliases(aliases)
	c.inGuest = true
	return tree.Graft(w.path(c), filepath.Join(w.root, at))
}

// use returns the copy of a tree for a path, and puts it first.
func (w *workingCopies) use(at string, t Tree) (c *workingCopy) {
	if i := slices.IndexFunc(w.copies, func(c *workingCopy) bool { return c.name == t.Name && c.at == at }); i >= 0 {
		c = w.copies[i]
		w.copies = slices.Delete(w.copies, i, i+1)
	} else {
		c = &workingCopy{Copy: tree.NewCopy(t.Items), name: t.Name, at: at}
	}
	w.copies = slices.Insert(w.copies, 0, c)
	return c
}

// makeFolder makes a folder of the guest's, and its parents. It fails at a link, which on the host would lead elsewhere.
func (w *workingCopies) makeFolder(name string) error {
	if name == "/" {
		return nil
	}
	if err := w.makeFolder(path.Dir(name)); err != nil {
		return err
	}
	onHost := filepath.Join(w.root, name)
	if info, err := os.Lstat(onHost); errors.Is(err, fs.ErrNotExist) {
		return errors.Join(os.Mkdir(onHost, 0o755), os.Chmod(onHost, 0o755))
	} else if err != nil || !info.IsDir() {
		return fmt.Errorf("%s is not a folder", name)
	}
	return nil
}

// takeBack moves the copies out of a guest that has stopped, and drops the idle ones that are over the limit. Whatever
// comes back, or fails to, is for the next mending to put right.
func (w *workingCopies) takeBack() error {
	if len(w.copies) == 0 {
		return host.RemoveAll(w.dir) // what another process left
	}
	var kept []*workingCopy
	var idleBytes int64
	for _, c := range w.copies {
		if !c.inGuest {
			idleBytes += c.Bytes
		} else if w.makeFolder(c.at) == nil {
			_ = unix.Rename(filepath.Join(w.root, c.at), w.path(c))
		}
		if c.inGuest || idleBytes <= mostIdleBytes {
			kept = append(kept, c)
		} else if err := host.RemoveAll(w.path(c)); err != nil {
			return err
		}
		c.inGuest = false
	}
	w.copies = kept
	return nil
}
