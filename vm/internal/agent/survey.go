package agent

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/yamux"
	"golang.org/x/sys/unix"

	"termarium/vm/internal/stamp"
	"termarium/vm/internal/wire"
)

var (
	errTooMany = fmt.Errorf("it lies past the limit of %d files and folders, with %d MiB of paths", wire.MaxSurveyed, wire.MaxSurveyNames>>20)
	errTooDeep = fmt.Errorf("its path is over the limit of %d bytes", wire.MaxPath)
)

// surveyor lists folders level by level, so that a limit cuts off what lies deepest.
type surveyor struct {
	access
	roots   []string
	waiting []string // folders
	found   []byte
	count   int
	names   int
	latest  int64 // of all stamps
}

func survey(roots []string, stream *yamux.Stream) (any, func(), error) {
	s := &surveyor{roots: roots}
	for _, root := range roots {
		s.note(root, s.addRoot(root))
	}
	for len(s.waiting) > 0 {
		folder := s.waiting[0]
		s.waiting = s.waiting[1:]
		s.note(folder, s.list(folder))
	}
	s.restore()
	stamp.Settle(s.latest)
	return none{}, func() { _, _ = wire.SendBody(stream, bytes.NewReader(s.found)) }, nil
}

// note records why a folder was not listed, unless it is simply absent.
func (s *surveyor) note(folder string, err error) {
	if err != nil && !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ENOTDIR) {
		s.found = wire.Surveyed{Path: folder, Mode: fs.ModeDir, Unlisted: err.Error()}.Append(s.found)
	}
}

func (s *surveyor) addRoot(root string) error {
	parent, err := s.open(path.Dir(root), unix.O_RDONLY|unix.O_DIRECTORY)
	if errors.Is(err, unix.ELOOP) {
		// What lies behind the link is not at this path, and the host is told why.
		s.found = wire.Surveyed{Path: root, Mode: fs.ModeDir | fs.ModeSymlink}.Append(s.found)
		return nil
	} else if err != nil {
		return err
	}
	defer parent.Close()
	return s.add(parent, path.Base(root), root, false)
}

func (s *surveyor) list(folder string) error {
	if len(folder) > wire.MaxPath {
		return errTooDeep
	}
	dir, err := s.open(folder, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer dir.Close()
	var system unix.Statfs_t
	if err := unix.Fstatfs(int(dir.Fd()), &system); err != nil {
		return err
	}
	if system.Type == unix.PROC_SUPER_MAGIC || system.Type == unix.SYSFS_MAGIC {
		return nil
	}
	for {
		names, err := dir.Readdirnames(1024)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for _, name := range names {
			full := strings.TrimSuffix(folder, "/") + "/" + name
			if slices.Contains(s.roots, full) {
				continue
			}
			if err := s.add(dir, name, full, stamp.Reliable(&system)); err != nil && !errors.Is(err, unix.ENOENT) {
				return err
			}
		}
	}
}

// add takes one name in an open folder. A folder named .git is left out, unless it is a root.
func (s *surveyor) add(dir *os.File, name, full string, stamped bool) error {
	if s.count >= wire.MaxSurveyed || s.names >= wire.MaxSurveyNames {
		return errTooMany
	}
	var stat unix.Stat_t
	err := unix.Fstatat(int(dir.Fd()), name, &stat, unix.AT_SYMLINK_NOFOLLOW)
	if errors.Is(err, unix.EACCES) { // the folder may be read, and not entered
		s.lend(dir.Name())
		err = unix.Fstatat(int(dir.Fd()), name, &stat, unix.AT_SYMLINK_NOFOLLOW)
	}
	if err != nil {
		return err
	}
	s.count++
	s.names += len(full)
	file := wire.Surveyed{Path: full, Mode: fs.FileMode(stat.Mode).Perm()}
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		if name != ".git" || slices.Contains(s.roots, full) {
			s.waiting = append(s.waiting, full)
		}
		return nil
	case unix.S_IFREG:
		file.Size = stat.Size
		if stamped {
			file.Stamp = stamp.Of(&stat)
			s.latest = max(s.latest, file.Stamp.Changed)
		}
	case unix.S_IFLNK:
		target, err := os.Readlink(full)
		if err != nil {
			return err
		}
		file.Mode = fs.ModeSymlink
		file.Target = target
		s.names += len(target)
	default:
		file.Mode |= fs.ModeIrregular
	}
	s.found = file.Append(s.found)
	return nil
}
