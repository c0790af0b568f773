package agent

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/hashicorp/yamux"
	"golang.org/x/sys/unix"

	"termarium/vm/internal/wire"
)

// companion matches the SQLite sidecars and the rotations of a file; its two groups make that file's name.
var companion = regexp.MustCompile(
	`(?s)^(.+?)(?:-wal|-shm|-journal|\.old|(?:\.\d[\d._T-]*|-\d{4}-?\d\d-?\d\d[\d._T-]*)(?:\.(?:gz|xz|bz2|zst))?|\.\d+(\.[a-z]+))$`)

// maxMatches is where the search for one pattern stops, so that a vast tree costs bounded time and memory.
const maxMatches = 4 * wire.MaxEntries

var errOverflow = errors.New("too many entries")

// finder gathers the entries of a collection. It is the file system that globs run on: one that follows no link, in
// any part of a path, and notes each thing that it could not read.
type finder struct {
	entries    map[string]*wire.Entry
	companions map[string]map[string][]string // by folder, then by the name they belong to
	pattern    int                            // the one that is being searched for
	matches    []matches                      // by pattern
}

// matches is what one pattern found.
type matches struct {
	entries []*wire.Entry
	stopped bool // at maxMatches
}

func open(name string, flags int) (*os.File, error) {
	how := &unix.OpenHow{Flags: uint64(flags | unix.O_CLOEXEC), Resolve: unix.RESOLVE_NO_SYMLINKS}
	for {
		fd, err := unix.Openat2(unix.AT_FDCWD, path.Join("/", name), how)
		if err == nil {
			return os.NewFile(uintptr(fd), path.Join("/", name)), nil
		} else if !errors.Is(err, unix.EINTR) {
			return nil, err
		}
	}
}

func (*finder) Open(string) (fs.File, error) { return nil, errors.ErrUnsupported }

func (f *finder) Stat(name string) (fs.FileInfo, error) {
	file, err := open(name, unix.O_PATH)
	if err != nil {
		return nil, f.note(name, err)
	}
	defer file.Close()
	return file.Stat()
}

func (f *finder) ReadDir(name string) ([]fs.DirEntry, error) {
	dir, err := open(name, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return nil, f.note(name, err)
	}
	defer dir.Close()
	entries, err := dir.ReadDir(-1)
	if err != nil {
		_ = f.note(name, err)
	}
	return entries, nil
}

// note records why a path cannot be read, unless it is simply absent.
func (f *finder) note(name string, err error) error {
	if !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ENOTDIR) {
		if e, _ := f.entry(name); e != nil {
			blame(e, err)
		}
	}
	return fs.ErrNotExist
}

func blame(e *wire.Entry, err error) {
	if errors.Is(err, unix.ELOOP) {
		e.Skipped = "a symbolic link, or behind one"
	} else {
		e.Failed = err.Error()
	}
}

// entry returns the entry for a path, counted under the current pattern.
func (f *finder) entry(name string) (*wire.Entry, error) {
	name = path.Join("/", name)
	e, found := f.entries[name], &f.matches[f.pattern]
	switch {
	case e != nil && slices.Contains(e.Patterns, f.pattern):
		return e, nil
	case len(found.entries) == maxMatches:
		found.stopped = true
		return nil, errOverflow
	case e == nil:
		e = &wire.Entry{Path: []byte(name)}
		f.entries[name] = e
	}
	e.Patterns = append(e.Patterns, f.pattern)
	found.entries = append(found.entries, e)
	return e, nil
}

// add takes a file, or a folder whole.
func (f *finder) add(name string) error {
	info, _ := f.Stat(name)
	if info == nil {
		return nil
	}
	if info.IsDir() {
		children, _ := f.ReadDir(name)
		for _, child := range children {
			if err := f.add(path.Join(name, child.Name())); err != nil {
				return err
			}
		}
		return nil
	}
	e, err := f.entry(name)
	if err != nil {
		return err
	}
	e.Size, e.Modified = info.Size(), info.ModTime()
	if !info.Mode().IsRegular() {
		e.Skipped = "not a regular file"
	}
	return nil
}

func (f *finder) addCompanions(name string) error {
	dir := path.Dir(name)
	if f.companions[dir] == nil {
		f.companions[dir] = map[string][]string{}
		if folder, err := open(dir, unix.O_RDONLY|unix.O_DIRECTORY); err == nil {
			siblings, _ := folder.ReadDir(-1)
			folder.Close()
			for _, s := range siblings {
				if m := companion.FindStringSubmatch(s.Name()); m != nil && !s.IsDir() {
					f.companions[dir][m[1]+m[2]] = append(f.companions[dir][m[1]+m[2]], s.Name())
				}
			}
		}
	}
	for _, sibling := range f.companions[dir][path.Base(name)] {
		if err := f.add(path.Join(dir, sibling)); err != nil {
			return err
		}
	}
	return nil
}

func (f *finder) find(pattern string) error {
	pattern = strings.TrimPrefix(pattern, "/")
	if !strings.ContainsAny(pattern, `*?[{\`) { // a log may have rotated away and left only companions
		return errors.Join(f.add(pattern), f.addCompanions(pattern))
	}
	return doublestar.GlobWalk(f, strings.TrimSuffix(pattern, "/**"), func(name string, _ fs.DirEntry) error {
		return errors.Join(f.add(name), f.addCompanions(name))
	}, doublestar.WithNoFollow())
}

func collect(arg wire.Collect, stream *yamux.Stream) (any, func(), error) {
	f := &finder{entries: map[string]*wire.Entry{}, companions: map[string]map[string][]string{}}
	f.matches = make([]matches, len(arg.Patterns))
	for i, pattern := range arg.Patterns {
		f.pattern = i
		if err := f.find(pattern); err != nil && !errors.Is(err, errOverflow) {
			return nil, nil, err
		}
	}
	kept := keep(f.matches)
	entries := sendingOrder(f.matches, kept, arg.MaxBytes)
	return none{}, func() {
		w := bufio.NewWriterSize(stream, 64<<10)
		left := arg.MaxBytes
		for _, e := range entries {
			sent, err := sendEntry(w, e, left)
			if err != nil {
				return
			}
			left -= sent
		}
		if wire.Send(w, lastEntry(f.matches, kept)) == nil {
			w.Flush()
		}
	}, nil
}

func sendEntry(w io.Writer, e *wire.Entry, limit int64) (int64, error) {
	if e.Skipped != "" || e.Failed != "" {
		return 0, wire.Send(w, e)
	}
	file, err := open(string(e.Path), unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY)
	if err != nil {
		blame(e, err)
		return 0, wire.Send(w, e)
	}
	defer file.Close()
	if err := wire.Send(w, e); err != nil {
		return 0, err
	}
	return wire.SendBody(w, io.LimitReader(file, min(e.Size, limit)))
}
