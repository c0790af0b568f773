package agent

import (
	"errors"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"
)

// access opens files that their owner has made unreadable. In a sandbox the agent is that owner, with no privilege, so
// it lends itself the right to read until restore is called.
type access struct{ lent []lentMode }

type lentMode struct {
	path string
	mode uint32 // the one to restore
}

// open follows no link, and leaves the time of access as it is where the agent may.
func (a *access) open(name string, flags int) (*os.File, error) {
	file, err := open(name, flags|unix.O_NOATIME)
	if errors.Is(err, unix.EACCES) {
		a.lend(name)
		file, err = open(name, flags|unix.O_NOATIME)
	}
	if errors.Is(err, unix.EPERM) {
		return open(name, flags)
	}
	return file, err
}

// lend makes a file readable, and the folders on the way to it. What it cannot do shows when the file is opened.
func (a *access) lend(name string) {
	if name == "/" {
		return
	}
	a.lend(path.Dir(name))
	var stat unix.Stat_t
	if unix.Lstat(name, &stat) != nil {
		return
	}
	needed := map[uint32]uint32{unix.S_IFDIR: 0o500, unix.S_IFREG: 0o400}[stat.Mode&unix.S_IFMT]
	if stat.Mode&needed != needed && unix.Chmod(name, stat.Mode|needed) == nil {
		a.lent = append(a.lent, lentMode{name, stat.Mode})
	}
}

func (a *access) restore() {
	for _, lent := range slices.Backward(a.lent) {
		_ = unix.Chmod(lent.path, lent.mode) // it fails only if the file has gone since
	}
	a.lent = nil
}
