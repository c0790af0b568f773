package evidence

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"termarium/evidence/chain"
)

// mostStores is how many of a plan's files are stored at once. Each waits for the disk, and cases can bring thousands.
const mostStores = 16

// PlanFile is one file of a plan, to be stored.
type PlanFile struct {
	Path       string // in the plan's folder
	SHA256     string
	Executable bool
	Open       func() (io.ReadCloser, error)
}

// AddLock stores a plan's files and journals its lock: the campaign's first, or an amendment with its reason.
func (w *Writer) AddLock(lock string, files []PlanFile, frozen bool, reason string) error {
	number := len(w.Locks)
	if _, err := os.Lstat(filepath.Join(w.Dir, runsDir)); number == 0 && err == nil {
		return Damage{journalFile, "cut: the folder holds runs, but the journal has no plan"}
	}
	dir := filepath.Join(w.Dir, lockPath(number))
	if err := os.RemoveAll(dir); err != nil { // a copy that a crash cut short, and that the journal never named
		return err
	}
	entry := Entry{Type: EntryLock, Version: formatVersion, Lock: lock, Number: number, Frozen: frozen, Reason: reason, Files: sums{}}
	var stores errgroup.Group
	stores.SetLimit(mostStores)
	for _, file := range files {
		stores.Go(func() error { return storePlanFile(dir, file) })
		entry.Files[path.Join(lockPath(number), file.Path)] = file.SHA256
	}
	if err := stores.Wait(); err != nil {
		return err
	}
	if err := errors.Join(syncFolders(filepath.Join(w.Dir, planDir)), syncPath(w.Dir)); err != nil {
		return err
	}
	return w.Append(entry)
}

// checkLock ties the stored plan to the hash that was registered: a journal that was written anew can list any files, but
// it cannot make them those of that lock.
func (c *Campaign) checkLock(e Entry) error {
	dir := lockPath(e.Number)
	name := path.Join(dir, lockFile)
	if e.Files[name] != e.Lock {
		return Damage{name, "changed: it is not the lock that the journal names"}
	}
	if err := c.checkFile(name, c.published(name, e.Lock)); err != nil {
		return err
	}
	var lock struct {
		Files []struct{ Path, SHA256 string }
	}
	data, err := readRegular(filepath.Join(c.Dir, name))
	if err == nil {
		err = json.Unmarshal(data, &lock)
	}
	if err != nil {
		return unreadable(name, err)
	}
	for _, f := range lock.Files {
		if name := path.Join(dir, f.Path); e.Files[name] != f.SHA256 {
			return Damage{name, "changed: it is not the file that the lock names"}
		}
	}
	return nil
}

// Discard removes a campaign that has no attempt, and its folder if that is then empty.
func (w *Writer) Discard() error {
	if len(w.Runs) > 0 {
		return errors.New("a campaign with attempts is never discarded")
	}
	// In this order, a crash at any point leaves a campaign that has not recorded its plan yet.
	w.Head = chain.Head{}
	err := errors.Join(w.noteHead(), w.journal.Truncate(0))
	for _, name := range []string{planDir, headFile, journalFile} {
		err = errors.Join(err, os.RemoveAll(filepath.Join(w.Dir, name)))
	}
	_ = os.Remove(w.Dir) // it may be a mount point, or the working folder
	return err
}

func storePlanFile(dir string, file PlanFile) error {
	r, err := file.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	mode := fs.FileMode(0o444)
	if file.Executable {
		mode = 0o555
	}
	sum, err := writeNew(filepath.Join(dir, file.Path), mode, r)
	if err == nil && sum != file.SHA256 {
		err = fmt.Errorf("%s changed while it was being copied; run the command again", file.Path)
	}
	return err
}

// writeNew durably writes a file that does not exist yet, with its folders, and returns its hash.
func writeNew(path string, mode fs.FileMode, r io.Reader) (string, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return "", err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return "", err
	}
	sum, err := hashReader(io.TeeReader(r, f))
	return sum, errors.Join(err, f.Sync(), f.Close())
}

func syncFolders(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		return syncPath(path)
	})
}
