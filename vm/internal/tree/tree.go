// Package tree keeps a large folder ready from one attempt to the next, and moves it into its place.
package tree

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Item is a file, a link or a folder to lay. The folders on the way to it are made too.
type Item struct {
	Path   string      // below the place where its tree is laid, or "." for that place itself
	Mode   fs.FileMode // ModeDir, ModeSymlink, or the permissions of a file
	Source string      // the file on the host that holds the content; if empty, Data does
	Data   []byte
	Target string // of a link
}

// Open returns the content of an item, which is empty unless it is a file.
func Open(item Item) (io.ReadCloser, error) {
	if item.Source == "" {
		return io.NopCloser(bytes.NewReader(item.Data)), nil
	}
	return os.Open(item.Source)
}

// Graft moves a folder to a path on the same file system, and merges it with a folder that is there. It follows no link
// at that path or below it. It fails part of the way if a folder meets anything else.
func Graft(from, to string) error {
	err := unix.Rename(from, to)
	if !errors.Is(err, unix.ENOTEMPTY) && !errors.Is(err, unix.EEXIST) {
		return err
	}
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if err := Graft(filepath.Join(from, e.Name()), filepath.Join(to, e.Name())); err != nil {
			return err
		}
	}
	return os.Remove(from)
}
