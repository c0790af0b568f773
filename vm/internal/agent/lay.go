package agent

import (
	"bufio"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/hashicorp/yamux"
	"golang.org/x/sys/unix"

	"termarium/vm/internal/host"
	"termarium/vm/internal/tree"
	"termarium/vm/internal/wire"
)

// eachItem reads the items of a request. Visit must read the body that follows a file, if the request has bodies.
func eachItem(stream io.Reader, visit func(item wire.Item, rest io.Reader) error) error {
	r := bufio.NewReaderSize(&wire.Body{R: stream}, 64<<10)
	for {
		var item wire.Item
		if err := wire.Receive(r, &item); err != nil || item.Path == "" {
			return err
		}
		if err := visit(item, r); err != nil {
			return err
		}
	}
}

// folderOf returns the folder that must exist for an item.
func folderOf(item wire.Item) string {
	if item.Mode.IsDir() {
		return item.Path
	}
	return path.Dir(item.Path)
}

func (a *agent) lay(_ none, stream *yamux.Stream) (any, func(), error) {
	made := ""
	return none{}, nil, a.asUser(func() error {
		return eachItem(stream, func(item wire.Item, rest io.Reader) error {
			if folder := folderOf(item); folder != made {
				if err := os.MkdirAll(folder, 0o755); err != nil {
					return err
				}
				made = folder
			}
			return layItem(item, rest)
		})
	})
}

// layItem puts a file or a link in the place of any file or link.
func layItem(item wire.Item, rest io.Reader) error {
	if item.Mode.IsDir() {
		return nil
	}
	isLink := item.Mode&fs.ModeSymlink != 0
	if old, err := os.Lstat(item.Path); err == nil && (isLink || old.Mode()&fs.ModeSymlink != 0) {
		if err := os.Remove(item.Path); err != nil {
			return err
		}
	}
	if isLink {
		return os.Symlink(item.Target, item.Path)
	}
	return writeRegular(item.Path, item.Mode, &wire.Body{R: rest})
}

// clear removes what stands where items are to be laid, or on the way there. It has the agent's own rights, since a
// subject with sudo can leave what the user cannot remove.
func (a *agent) clear(_ none, stream *yamux.Stream) (any, func(), error) {
	cleared := map[string]bool{"/": true}
	return none{}, nil, eachItem(stream, func(item wire.Item, _ io.Reader) error {
		if err := a.clearWay(folderOf(item), cleared); err != nil || item.Mode.IsDir() {
			return err
		}
		return a.evict(item.Path)
	})
}

// clearWay leaves at a path, and at each above it, nothing or a folder that the user can write.
func (a *agent) clearWay(name string, cleared map[string]bool) error {
	if cleared[name] {
		return nil
	}
	cleared[name] = true
	if err := a.clearWay(path.Dir(name), cleared); err != nil {
		return err
	}
	var stat unix.Stat_t
	if unix.Lstat(name, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		return a.evict(name)
	}
	if stat.Uid != a.uid {
		if !inHome(name) {
			return nil
		}
		if err := os.Lchown(name, int(a.uid), -1); err != nil {
			return err
		}
	}
	if stat.Mode&0o700 == 0o700 {
		return nil
	}
	return unix.Chmod(name, stat.Mode|0o700)
}

// evict removes what is at a path, unless it is the system's: in a folder that the user cannot write.
func (a *agent) evict(name string) error {
	var stat, parent unix.Stat_t
	if unix.Lstat(name, &stat) != nil || unix.Stat(path.Dir(name), &parent) != nil || parent.Uid != a.uid && parent.Mode&0o002 == 0 {
		return nil //nolint:nilerr // laying the item reports what is wrong
	}
	return host.RemoveAll(name)
}

func inHome(name string) bool { return strings.HasPrefix(name+"/", wire.Home+"/") }

// graft moves a tree of the snapshot's into its place.
func (a *agent) graft(arg wire.Graft) error {
	if err := a.asUser(func() error { return os.MkdirAll(path.Dir(arg.To), 0o755) }); err != nil {
		return err
	}
	return tree.Graft(arg.From, arg.To)
}
