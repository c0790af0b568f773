package evidence

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"termarium/evidence/internal/input"
)

// Writer is a campaign that this process alone may add to. Its own methods are safe for concurrent use; the
// Campaign's fields may be read only while nobody appends.
type Writer struct {
	*Campaign

	mu      sync.Mutex
	journal *os.File
	head    *os.File
	checks  *secretChecks // for each new attempt; nil if there are none
}

// Create takes the campaign in dir, making an empty one if the folder is absent or empty.
func Create(dir string) (*Writer, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, input.Bad(err)
	}
	if _, err := os.Lstat(filepath.Join(dir, journalFile)); err == nil {
		return take(dir, 0, refuseExport)
	}
	for _, entry := range entries {
		if entry.Name() != "lost+found" {
			return nil, input.Errorf("%s holds files but no campaign; give a new or empty folder", dir)
		}
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	return take(dir, os.O_CREATE, refuseExport)
}

// Take takes the campaign in dir, which must have begun.
func Take(dir string) (*Writer, error) {
	if _, err := Open(dir); err != nil {
		return nil, err
	}
	return take(dir, 0, refuseExport)
}

// TakeToRerun is Take, but also takes an exported copy whose plan is as it was run.
func TakeToRerun(dir string) (*Writer, error) {
	if _, err := Open(dir); err != nil {
		return nil, err
	}
	return take(dir, 0, checkRerun)
}

func refuseExport(c *Campaign) error {
	if c.Exported() {
		return input.Errorf("%s is an exported copy; go on in the campaign that it was made from, or repeat some of its runs with `termarium rerun`", c.Dir)
	}
	return nil
}

func checkRerun(c *Campaign) error {
	if c.planMasked() {
		return input.Errorf("%s is an exported copy whose plan was masked, so new attempts would not run under its lock; "+
			"copy its folder %s, put values of your own in the place of the masks, and run that as a new campaign", c.Dir, planDir)
	}
	for id, run := range c.Runs {
		// Recovering that attempt here would take its guest's files from the original campaign.
		if _, unsealed := run.Unsealed(); unsealed && c.AllMasked() {
			return input.Errorf("%s was exported while an attempt of %s was not sealed; run %s as a new campaign",
				c.Dir, id, filepath.Join(c.Dir, lockPath(len(c.Locks)-1), "plan.yaml"))
		}
	}
	return nil
}

func take(dir string, create int, admit func(*Campaign) error) (_ *Writer, err error) {
	w := &Writer{}
	if w.journal, err = os.OpenFile(filepath.Join(dir, journalFile), os.O_RDWR|create, 0o666); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			w.Close()
		}
	}()
	if err := unix.FcntlFlock(w.journal.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}); errors.Is(err, unix.EAGAIN) {
		return nil, inUse(dir)
	} else if err != nil {
		return nil, fmt.Errorf("lock %s: %w", w.journal.Name(), err)
	}
	if w.Campaign, err = read(dir, nil); err != nil {
		return nil, fmt.Errorf("%s is damaged, so nothing is added to it: %w", dir, err)
	}
	if err := w.loadMasked(); err != nil {
		return nil, err
	}
	if err := admit(w.Campaign); err != nil {
		return nil, err
	}
	if w.head, err = os.OpenFile(filepath.Join(dir, headFile), os.O_RDWR|os.O_CREATE, 0o666); err != nil {
		return nil, err
	}
	if err := errors.Join(w.noteHead(), w.head.Sync(), syncPath(dir)); err != nil {
		return nil, err
	}
	if len(w.torn) > 0 {
		err = w.Append(Entry{Type: EntryTorn, Text: strings.ToValidUTF8(string(w.torn), "?")})
	}
	return w, err
}

func inUse(dir string) error {
	if c, _ := read(dir, nil); c != nil && c.Session.PID != 0 {
		s := c.Session
		return input.Errorf("%s is in use by another campaign: %q, process %d on %s, since %s", dir, s.Text, s.PID, s.Host, s.Time.Format(time.RFC3339))
	}
	return input.Errorf("%s is in use by another Termarium process", dir)
}

// Running reports whether a process holds the campaign. It takes no lock, so it never gets in that process's way.
func (c *Campaign) Running() bool {
	f, err := openRegular(filepath.Join(c.Dir, journalFile))
	if err != nil {
		return false
	}
	defer f.Close()
	lock := unix.Flock_t{Type: unix.F_RDLCK}
	return unix.FcntlFlock(f.Fd(), unix.F_OFD_GETLK, &lock) == nil && lock.Type != unix.F_UNLCK
}

// Run returns a run's state, safely while others append.
func (w *Writer) Run(id string) Run {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.Runs[id]
}

// Append adds an entry to the journal, durably, and to the state.
func (w *Writer) Append(e Entry) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if e.Time.IsZero() {
		e.Time = time.Now().UTC()
	}
	line, head, err := w.Head.Encode(&e)
	if err == nil {
		err = w.admit(&e)
	}
	if err != nil {
		return err
	}
	if err := w.write(line); err != nil {
		return errors.Join(err, w.journal.Truncate(w.length))
	}
	w.apply(&e)
	w.Head, w.length = head, w.length+int64(len(line))
	return w.noteHead()
}

func (w *Writer) write(line []byte) error {
	if len(w.torn) > 0 {
		if err := w.journal.Truncate(w.length); err != nil {
			return err
		}
		w.torn = nil
	}
	if _, err := w.journal.WriteAt(line, w.length); err != nil {
		return err
	}
	return w.journal.Sync()
}

func (w *Writer) noteHead() error {
	hash := w.Head.Hash
	if hash == "" {
		hash = strings.Repeat("0", 64)
	}
	_, err := fmt.Fprintf(io.NewOffsetWriter(w.head, 0), headFormat, w.Head.Lines, hash)
	return err
}

// Close lets other processes take the campaign.
func (w *Writer) Close() error {
	var err error
	if w.head != nil {
		err = errors.Join(w.head.Sync(), w.head.Close())
	}
	return errors.Join(err, w.journal.Close())
}

func syncPath(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Sync()
}
