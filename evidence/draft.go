package evidence

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"sync"
	"time"

	"termarium/evidence/chain"
)

// Draft is an attempt that is not sealed yet.
type Draft struct {
	Dir string

	root    *os.Root // nothing that a guest names can land outside it
	mu      sync.Mutex
	screens int
	saving  sync.Mutex // for the one partial file
}

// Draft opens the folder of an attempt whose start is in the journal, making it if need be.
func (w *Writer) Draft(run string, attempt int) (*Draft, error) {
	d := &Draft{Dir: w.AttemptDir(run, attempt)}
	_, err := os.Lstat(d.Dir)
	isNew := errors.Is(err, fs.ErrNotExist)
	if err := os.MkdirAll(d.Dir, 0o777); err != nil {
		return nil, err
	}
	if d.root, err = os.OpenRoot(d.Dir); err != nil {
		return nil, err
	}
	if isNew { // one that a crash left ran with the secrets of its own session
		if err := w.saveChecks(d); err != nil {
			return nil, errors.Join(err, d.Close())
		}
	}
	return d, nil
}

// Close releases the draft's folder, sealed or not.
func (d *Draft) Close() error { return d.root.Close() }

// Create makes a file that grows line by line, such as a recording.
func (d *Draft) Create(name string) (*os.File, error) {
	return d.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o666)
}

// Has reports whether the draft holds a file.
func (d *Draft) Has(name string) bool {
	_, err := d.root.Lstat(name)
	return err == nil
}

// Save writes a whole file. It appears under its name only once it is complete and on disk.
func (d *Draft) Save(name string, r io.Reader) error {
	d.saving.Lock()
	defer d.saving.Unlock()
	f, err := d.root.Create(partialFile)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, r)
	if err = errors.Join(err, f.Sync(), f.Close()); err == nil {
		err = d.root.MkdirAll(path.Dir(name), 0o777)
	}
	if err == nil {
		err = d.root.Rename(partialFile, name)
	}
	if err != nil {
		return errors.Join(err, d.root.Remove(partialFile))
	}
	return nil
}

// SaveJSON writes v as an indented JSON file.
func (d *Draft) SaveJSON(name string, v any) error {
	data, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return err
	}
	return d.Save(name, bytes.NewReader(append(data, '\n')))
}

var notInLabel = regexp.MustCompile(`[^\w-]+`)

// SaveScreen keeps the text of a screen, and returns its path in the attempt.
func (d *Draft) SaveScreen(label, text string) (string, error) {
	d.mu.Lock()
	d.screens++
	name := fmt.Sprintf("%s/%03d-%.60s.txt", screensDir, d.screens, notInLabel.ReplaceAllString(label, "-"))
	d.mu.Unlock()
	if err := d.root.MkdirAll(screensDir, 0o777); err != nil {
		return name, err
	}
	return name, d.root.WriteFile(name, []byte(text), 0o666)
}

// Seal hashes the attempt's files, writes attempt.json and SHA256SUMS, and makes the files read-only. It returns the
// hash of SHA256SUMS, whose appearance is the moment of sealing.
func (d *Draft) Seal(a *Attempt) (string, error) {
	began := time.Now()
	if err := makeStandardFolders(d.Dir); err != nil {
		return "", err
	}
	listed, err := d.hashFiles()
	if err != nil {
		return "", err
	}
	a.Version, a.Ended, a.Stages.Seal = formatVersion, time.Now().UTC(), Seconds(time.Since(began))
	if a.Collected == nil {
		a.Collected = []Source{}
	}
	if err := d.SaveJSON(attemptFile, a); err != nil {
		return "", err
	}
	if listed[attemptFile], err = hashFile(filepath.Join(d.Dir, attemptFile)); err != nil {
		return "", err
	}
	if err := syncFolders(d.Dir); err != nil {
		return "", err
	}
	list := listed.format()
	if err := d.Save(sumsFile, bytes.NewReader(list)); err != nil {
		return "", err
	}
	return chain.Hash(list), d.finish()
}

// makeStandardFolders makes the folders that every attempt has, if only empty.
func makeStandardFolders(dir string) error {
	return errors.Join(os.MkdirAll(filepath.Join(dir, screensDir), 0o777), os.MkdirAll(filepath.Join(dir, FilesDir), 0o777))
}

// Seconds returns a duration in seconds, to the millisecond.
func Seconds(d time.Duration) float64 { return float64(d.Milliseconds()) / 1000 }

func (d *Draft) hashFiles() (sums, error) {
	if err := d.root.RemoveAll(partialFile); err != nil {
		return nil, err
	}
	listed := sums{}
	return listed, walkFiles(d.Dir, func(name string) error {
		f, err := openRegular(filepath.Join(d.Dir, name))
		if err != nil {
			return err
		}
		defer f.Close()
		listed[name], err = hashReader(f)
		return errors.Join(err, f.Sync())
	})
}

// walkFiles visits all that is below dir and is not a folder, by its relative path.
func walkFiles(dir string, visit func(name string) error) error {
	dir = filepath.Clean(dir) + "/"
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		name, err := filepath.Rel(dir, path)
		if err != nil {
			return err
		}
		return visit(name)
	})
}

// finish makes a sealed folder durable, and its files read-only.
func (d *Draft) finish() error {
	run := filepath.Dir(d.Dir)
	runs := filepath.Dir(run)
	return errors.Join(syncPath(d.Dir), syncPath(run), syncPath(runs), syncPath(filepath.Dir(runs)), makeReadOnly(d.Dir))
}

// makeReadOnly leaves the folders writable, so that `rm -rf` removes all of a campaign and not only its journal and plan.
func makeReadOnly(dir string) error {
	return walkFiles(dir, func(name string) error {
		info, err := os.Lstat(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		return os.Chmod(filepath.Join(dir, name), info.Mode().Perm()&^0o222)
	})
}
