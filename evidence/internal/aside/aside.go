// Package aside gives a command a folder to work in, which the next command clears if this one is killed.
package aside

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"golang.org/x/sys/unix"
)

const (
	prefix = ".termarium-"
	// ownerFile is locked for as long as the folder's process lives. The kernel drops the lock however it ends.
	ownerFile = "owner"
	workDir   = "work"
	// abandonedAfter is how long a folder without an ownerFile must have lain unchanged before it is cleared.
	abandonedAfter = time.Hour
)

// folderName matches the folders of this package, and those that earlier releases made for the same purpose.
var folderName = regexp.MustCompile(`^\.(termarium|corpus)-\d+$`)

// Folder is a hidden folder that this process owns.
type Folder struct {
	dir   string
	owner *os.File
}

// New makes a folder in parent, once it has cleared those there whose owners have ended.
func New(parent string) (*Folder, error) {
	clearAbandoned(parent)
	for {
		dir, err := os.MkdirTemp(parent, prefix)
		if err != nil {
			return nil, err
		}
		f, err := claim(dir, os.O_CREATE, unix.F_OFD_SETLKW)
		if errors.Is(err, fs.ErrNotExist) {
			continue // another process cleared it before it was locked
		} else if err != nil {
			return nil, errors.Join(err, os.RemoveAll(dir))
		}
		return f, nil
	}
}

// claim opens and locks a folder's ownerFile.
func claim(dir string, create, lockCommand int) (*Folder, error) {
	owner, err := os.OpenFile(filepath.Join(dir, ownerFile), os.O_RDWR|unix.O_NOFOLLOW|create, 0o600)
	if err != nil {
		return nil, err
	}
	err = unix.FcntlFlock(owner.Fd(), lockCommand, &unix.Flock_t{Type: unix.F_WRLCK})
	if err == nil {
		_, err = os.Lstat(owner.Name()) // whoever held the lock before may have removed the file
	}
	if err != nil {
		owner.Close()
		return nil, err
	}
	return &Folder{dir, owner}, nil
}

// Path returns the place to work in. Nothing is there yet.
func (f *Folder) Path() string { return filepath.Join(f.dir, workDir) }

// Remove deletes the folder. What it cannot delete is left to the next command.
func (f *Folder) Remove() {
	if os.RemoveAll(f.Path()) == nil { // first, so that a kill leaves the ownerFile with the rest
		_ = os.Remove(f.owner.Name())
	}
	f.owner.Close()
	_ = os.Remove(f.dir)
}

// clearAbandoned does what it can: another user's folder must not stop this command.
func clearAbandoned(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !entry.IsDir() || !folderName.MatchString(entry.Name()) {
			continue
		}
		dir := filepath.Join(parent, entry.Name())
		f, err := claim(dir, 0, unix.F_OFD_SETLK)
		switch {
		case err == nil:
			f.Remove()
		case !errors.Is(err, fs.ErrNotExist): // its owner lives
		case unchangedSince(dir, time.Now().Add(-abandonedAfter)):
			_ = os.RemoveAll(dir)
		default:
			_ = os.Remove(dir) // if it is empty
		}
	}
}

func unchangedSince(dir string, since time.Time) bool {
	return filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil && info.ModTime().After(since) {
			return errors.New("changed")
		}
		return err
	}) == nil
}
