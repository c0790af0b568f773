// Package unpack hashes a user's folder or archive, and copies it into a folder that nothing in it can lead out of.
package unpack

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// Limits bound what one folder or archive may hold.
type Limits struct {
	Entries int   // files, folders and links
	Bytes   int64 // of all files, unpacked
}

// entry is one member of a folder or an archive.
type entry struct {
	name    string
	mode    fs.FileMode
	size    int64
	target  string    // of a link
	hard    bool      // the link is a second name for the file at target
	content io.Reader // of a regular file
}

// visitor is given each entry in turn.
type visitor func(entry) error

// Sum returns the SHA-256 of an archive's bytes, or of a folder's listing.
func Sum(ctx context.Context, source string, limits Limits) (string, error) {
	info, err := os.Stat(source)
	switch {
	case err != nil:
		return "", err
	case info.IsDir():
		return sumFolder(ctx, source, limits)
	case !info.Mode().IsRegular():
		return "", errors.New("it is neither a folder nor a file")
	case info.Size() > limits.Bytes:
		return "", limits.tooLarge()
	}
	file, err := os.Open(source)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return sumOf(file)
}

func sumOf(r io.Reader) (string, error) {
	hash := sha256.New()
	_, err := io.Copy(hash, r)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// sumFolder hashes three fields for each file and link, each ended by a zero byte: its kind, its path, and its own hash
// or its target. Times, owners and empty folders do not count, since copies differ in those.
func sumFolder(ctx context.Context, dir string, limits Limits) (string, error) {
	listing := sha256.New()
	err := walkFolder(dir, limits.guard(ctx, func(e entry) (err error) {
		kind, content := "link", e.target
		if e.mode.IsDir() {
			return nil
		}
		if e.mode.IsRegular() {
			kind = "file"
			content, err = sumOf(e.content)
		}
		if e.mode.IsRegular() && e.mode&0o100 != 0 {
			kind = "program"
		}
		fmt.Fprintf(listing, "%s\x00%s\x00%s\x00", kind, e.name, content)
		return err
	}))
	return hex.EncodeToString(listing.Sum(nil)), err
}

// Copy makes dir from a folder or an archive. After an error, dir may hold a part.
func Copy(ctx context.Context, source, dir string, limits Limits) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	walk := walkArchive
	if info.IsDir() {
		walk = walkFolder
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := walk(source, limits.guard(ctx, func(e entry) error { return write(root, e) })); err != nil {
		return err
	}
	return checkLinks(root)
}

// guard passes on only those entries that are within the limits, of a usual kind, and inside the folder.
func (l Limits) guard(ctx context.Context, visit visitor) visitor {
	left := l
	return func(e entry) error {
		left.Entries--
		left.Bytes -= min(e.size, l.Bytes+1)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case left.Entries < 0:
			return fmt.Errorf("it holds more than the limit of %d files, folders and links", l.Entries)
		case left.Bytes < 0 || e.size < 0:
			return l.tooLarge()
		case !filepath.IsLocal(e.name):
			return fmt.Errorf("the path %q leads out of the folder", e.name)
		case e.mode.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0:
			return fmt.Errorf("%q is not a file, a folder or a link", e.name)
		}
		if err := visit(e); err != nil {
			return fmt.Errorf("%q: %w", e.name, err)
		}
		return nil
	}
}

func (l Limits) tooLarge() error {
	return fmt.Errorf("it holds more than the limit of %d MiB", l.Bytes>>20)
}

func write(root *os.Root, e entry) error {
	name := path.Clean(e.name)
	if e.mode.IsDir() {
		return root.MkdirAll(name, 0o755)
	}
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	switch {
	case e.hard:
		return root.Link(e.target, name)
	case e.mode.Type() == fs.ModeSymlink:
		return root.Symlink(e.target, name)
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644|e.mode&0o100)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, io.LimitReader(e.content, e.size+1)) // the one more lets an archive's reader reach its checksum
	return errors.Join(err, file.Close())
}

// checkLinks refuses a link that leads out of the folder, by itself or through others. It comes last, since a later
// entry can change where a link leads.
func checkLinks(root *os.Root) error {
	return filepath.WalkDir(root.Name(), func(full string, found fs.DirEntry, err error) error {
		if err != nil || found.Type() != fs.ModeSymlink {
			return err
		}
		name, _ := filepath.Rel(root.Name(), full) // both are of one kind
		target, err := root.Readlink(name)
		if err != nil {
			return err
		}
		_, err = root.Stat(name)
		if err == nil || errors.Is(err, fs.ErrNotExist) && filepath.IsLocal(filepath.Join(filepath.Dir(name), target)) {
			return nil
		}
		return fmt.Errorf("the link %q, to %q, does not lead to a place in the folder", name, target)
	})
}
