package evidence

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"termarium/evidence/chain"
	"termarium/evidence/internal/input"
)

// Campaign is a campaign's folder as its journal describes it. Reading one is safe while it runs.
type Campaign struct {
	Dir     string
	Head    chain.Head
	Locks   []Entry          // the plan as first run, then each amendment
	Runs    map[string]Run   // by id; a run that has not started is absent, and the zero Run describes it
	Paused  map[string]Entry // by client
	Session Entry            // the latest
	Notes   []Entry          // every entry but starts and seals

	length int64  // of the journal's whole lines
	torn   []byte // what follows them

	masked   map[string]Change   // by path, in an exported copy
	maskedIn map[string][]Change // by attempt
}

// ErrNotStarted is the error for a folder whose campaign was stopped before it recorded its plan.
var ErrNotStarted = errors.New("the campaign has not recorded its plan yet")

// Open reads the journal in dir and checks its chain.
func Open(dir string) (*Campaign, error) {
	c, err := read(dir, nil)
	if err != nil {
		return nil, err
	}
	if len(c.Locks) == 0 {
		return nil, input.Errorf("%s: %w", dir, ErrNotStarted)
	}
	return c, c.loadMasked()
}

// read replays the journal, and shows each entry to visit if that is not nil. After damage it returns the state up to
// that point with the error.
func read(dir string, visit func(*Entry)) (*Campaign, error) {
	c := &Campaign{Dir: dir, Runs: map[string]Run{}, Paused: map[string]Entry{}}
	noted, headErr := readHead(dir) // first, so that a running campaign's journal is at least as long
	f, err := openRegular(filepath.Join(dir, journalFile))
	if errors.Is(err, fs.ErrNotExist) {
		if _, planErr := os.Stat(filepath.Join(dir, planDir)); planErr == nil || noted.Lines > 0 {
			return c, Damage{journalFile, "missing"}
		}
		return nil, input.Errorf("%s is not a campaign: it has no %s", dir, journalFile)
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	for lines := bufio.NewReaderSize(f, 64<<10); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			c.torn = line
			return c, c.checkEnd(noted, headErr)
		} else if err != nil {
			return nil, err
		}
		if err := c.replay(line, noted, visit); err != nil {
			return c, Damage{fmt.Sprintf("%s:%d", journalFile, c.Head.Lines+1), err.Error()}
		}
	}
}

func (c *Campaign) replay(line []byte, noted chain.Head, visit func(*Entry)) error {
	var e Entry
	if bytes.HasSuffix(line, []byte("\r\n")) {
		return errors.New("changed: its line ends are CRLF, as git makes them with autocrlf; put an export in git, and not the campaign itself")
	}
	head, err := c.Head.Decode(line, &e)
	if err != nil {
		return err
	}
	if head.Lines == noted.Lines && head != noted {
		return fmt.Errorf("changed: its hash is not the one in %s", headFile)
	}
	if err := c.admit(&e); err != nil {
		return err
	}
	c.apply(&e)
	if visit != nil {
		visit(&e)
	}
	c.Head, c.length = head, c.length+int64(len(line))
	return nil
}

// checkEnd compares the journal's length with the noted head, which a crash can leave behind but never ahead.
func (c *Campaign) checkEnd(noted chain.Head, headErr error) error {
	switch {
	case errors.Is(headErr, fs.ErrNotExist) && c.Head.Lines == 0:
		return nil
	case errors.Is(headErr, fs.ErrNotExist):
		return Damage{headFile, "missing"}
	case headErr != nil && c.Head.Lines > 0:
		return Damage{headFile, headErr.Error()}
	case c.Head.Lines < noted.Lines:
		return Damage{journalFile, fmt.Sprintf("cut: it has %d whole lines of the %d that were written", c.Head.Lines, noted.Lines)}
	}
	return nil
}

// headFormat has a fixed length, so that the file is rewritten in place by one small write, even on a full disk.
const headFormat = "%012d %64s\n"

func readHead(dir string) (head chain.Head, err error) {
	data, err := readRegular(filepath.Join(dir, headFile))
	if err != nil {
		return head, err
	}
	_, err = fmt.Sscanf(string(data), "%d %s\n", &head.Lines, &head.Hash)
	if err != nil || string(data) != fmt.Sprintf(headFormat, head.Lines, head.Hash) {
		return chain.Head{}, errors.New("changed: it does not hold a line count and a hash")
	}
	return head, nil
}

// Lock returns the lock in force: the last amendment's, or the original.
func (c *Campaign) Lock() Entry { return c.Locks[len(c.Locks)-1] }

// PlanDir returns the folder that holds the plan after the given number of amendments, once it has checked its files.
func (c *Campaign) PlanDir(number int) (string, error) {
	for name, sum := range c.Locks[number].Files {
		if err := c.checkFile(name, c.published(name, sum)); err != nil {
			return "", err
		}
	}
	return filepath.Join(c.Dir, lockPath(number)), nil
}

// AttemptDir returns an attempt's folder.
func (c *Campaign) AttemptDir(run string, attempt int) string {
	return filepath.Join(c.Dir, AttemptPath(run, attempt))
}

// Exported reports whether this is a copy that was masked for publication.
func (c *Campaign) Exported() bool { return c.masked != nil }
