package tree

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"termarium/vm/internal/host"
	"termarium/vm/internal/stamp"
)

// Copy is a working copy of a tree, on a file system with reliable stamps. It is an ordinary folder that shares nothing
// with the tree's sources. What it knows of that folder is only in memory, so after a crash none of it is trusted.
type Copy struct {
	Bytes int64 // roughly what it takes on disk

	root   *node
	nodes  []*node
	time   unix.Timespec // that every file shows, so that a mended one looks like the rest
	latest int64         // of the stamps
}

type node struct {
	item     Item
	children []*node
	names    map[string]*node // of the children
	first    stamp.Stamp      // when it was first made
	stamp    stamp.Stamp      // when it was last mended
}

// NewCopy returns a copy of which nothing is made yet.
func NewCopy(items []Item) *Copy {
	c := &Copy{root: &node{item: Item{Mode: fs.ModeDir}}, time: unix.NsecToTimespec(time.Now().Add(-time.Second).Truncate(time.Second).UnixNano())}
	for _, item := range items {
		c.node(item.Path).item = item
	}
	return c
}

// node returns the node at a path. A new one is a folder.
func (c *Copy) node(name string) *node {
	if name == "." {
		return c.root
	}
	parent := c.node(path.Dir(name))
	n := parent.names[path.Base(name)]
	if n == nil {
		n = &node{item: Item{Path: name, Mode: fs.ModeDir}}
		if parent.names == nil {
			parent.names = map[string]*node{}
		}
		parent.names[path.Base(name)] = n
		parent.children = append(parent.children, n)
		c.nodes = append(c.nodes, n)
	}
	return n
}

// Mend makes the folder at a path hold exactly the tree. It writes only what has been touched since the last time.
// Nothing else may write there meanwhile.
func (c *Copy) Mend(ctx context.Context, at string) error {
	c.Bytes = 0
	_, err := c.mend(ctx, c.root, at)
	stamp.Settle(c.latest)
	return err
}

// AddAliases maps the stamp of each mended file to the one that it had first, when it had the same content.
func (c *Copy) AddAliases(aliases map[stamp.Stamp]stamp.Stamp) {
	for _, n := range c.nodes {
		if n.stamp != n.first {
			aliases[n.stamp] = n.first
		}
	}
}

// mend reports whether it made a new entry in the parent folder.
func (c *Copy) mend(ctx context.Context, n *node, at string) (made bool, err error) {
	if err := ctx.Err(); err != nil {
		return false, err
	}
	var stat unix.Stat_t
	exists := unix.Lstat(at, &stat) == nil
	intact := exists && stamp.Of(&stat) == n.stamp
	switch {
	case intact:
	case exists && n.item.Mode.IsDir() && stat.Mode&unix.S_IFMT == unix.S_IFDIR && n.tidy(at) == nil:
	default:
		if exists {
			if err := host.RemoveAll(at); err != nil {
				return false, err
			}
		}
		if err := create(n.item, at); err != nil {
			return false, err
		}
		made = true
	}
	for _, child := range n.children {
		madeChild, err := c.mend(ctx, child, at+"/"+path.Base(child.item.Path))
		if err != nil {
			return false, err
		}
		intact = intact && !madeChild
	}
	if !intact || stat.Atim != c.time { // reading changes the time of access, and not the stamp
		err = c.restamp(n, at, &stat)
	}
	c.Bytes += stat.Size + stat.Blksize
	return made, err
}

func (c *Copy) restamp(n *node, at string, stat *unix.Stat_t) error {
	if err := unix.UtimesNanoAt(unix.AT_FDCWD, at, []unix.Timespec{c.time, c.time}, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return err
	}
	if err := unix.Lstat(at, stat); err != nil {
		return err
	}
	n.stamp = stamp.Of(stat)
	if n.first == (stamp.Stamp{}) {
		n.first = n.stamp
	}
	c.latest = max(c.latest, n.stamp.Changed)
	return nil
}

// tidy takes from a folder all that the tree does not have there. It fails for one that must be made anew.
func (n *node) tidy(at string) error {
	if err := os.Chmod(at, 0o755); err != nil {
		return err
	}
	if hasAttributes(at) {
		return errors.New("the folder has extended attributes")
	}
	entries, err := os.ReadDir(at)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if n.names[e.Name()] == nil {
			if err := host.RemoveAll(at + "/" + e.Name()); err != nil {
				return err
			}
		}
	}
	return nil
}

// hasAttributes reports whether a folder has extended attributes, such as an access list, beyond the label that SELinux
// gives to all.
func hasAttributes(at string) bool {
	names := make([]byte, 64)
	size, err := unix.Llistxattr(at, names)
	if err != nil {
		return !errors.Is(err, unix.ENOTSUP)
	}
	return strings.TrimPrefix(string(names[:size]), "security.selinux\x00") != ""
}

func create(item Item, at string) error {
	switch item.Mode.Type() {
	case fs.ModeDir:
		return errors.Join(os.Mkdir(at, 0o755), os.Chmod(at, 0o755))
	case fs.ModeSymlink:
		return os.Symlink(item.Target, at)
	}
	content, err := Open(item)
	if err != nil {
		return err
	}
	defer content.Close()
	file, err := os.OpenFile(at, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Chmod(item.Mode), file.Close())
}
