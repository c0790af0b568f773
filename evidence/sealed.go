package evidence

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"termarium/evidence/chain"
	"termarium/evidence/event"
	"termarium/evidence/internal/input"
	"termarium/evidence/mask"
)

// Sealed is a sealed attempt. Each file is checked against the journal before it is read, so that no result rests on
// damaged evidence.
type Sealed struct {
	Attempt

	campaign *Campaign
	path     string
	sums     sums

	masker         *mask.Masker // nil if the files are read as they are
	terminalMasker *mask.Masker
}

// Attempt opens a sealed attempt.
func (c *Campaign) Attempt(run string, number int) (*Sealed, error) {
	return c.attempt(run, number, nil)
}

func (c *Campaign) attempt(run string, number int, masker *mask.Masker) (*Sealed, error) {
	tries := c.Runs[run].Tries
	if number < 1 || number > len(tries) || tries[number-1].Status == "" {
		return nil, input.Errorf("%s has no sealed attempt %d", run, number)
	}
	s := &Sealed{campaign: c, path: AttemptPath(run, number), masker: masker}
	var err error
	if s.sums, err = c.sealedSums(s.path, tries[number-1].Seal); err != nil {
		return nil, err
	}
	data, err := s.ReadFile(attemptFile)
	if err != nil {
		return nil, err
	}
	return s, json.Unmarshal(data, &s.Attempt)
}

// sealedSums reads an attempt's list of hashes. If the journal does not hold its hash, it returns the list with Damage.
func (c *Campaign) sealedSums(dir, seal string) (sums, error) {
	name := path.Join(dir, sumsFile)
	data, err := readRegular(filepath.Join(c.Dir, name))
	if err != nil {
		return nil, unreadable(name, err)
	}
	listed, err := parseSums(data)
	if err != nil {
		return nil, Damage{name, err.Error()}
	}
	if chain.Hash(data) != c.published(name, seal) {
		return listed, Damage{name, "changed: it is not the list that the journal sealed, so the attempt was hashed again"}
	}
	return listed, nil
}

// Files returns the attempt's files, sorted, as paths in its folder.
func (s *Sealed) Files() []string { return slices.Sorted(maps.Keys(s.sums)) }

// Path checks one of the attempt's files and returns its path on disk. For a file that the attempt never had, the error
// is fs.ErrNotExist.
func (s *Sealed) Path(name string) (string, error) {
	sum, ok := s.sums[name]
	name = path.Join(s.path, name)
	if !ok {
		return "", &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	return filepath.Join(s.campaign.Dir, s.campaign.onDisk(name)), s.campaign.checkFile(name, sum)
}

// Open checks and opens one of the attempt's files.
func (s *Sealed) Open(name string) (*os.File, error) {
	if s.masker != nil {
		return s.maskedCopy(name)
	}
	return s.openUnmasked(name)
}

func (s *Sealed) openUnmasked(name string) (*os.File, error) {
	path, err := s.Path(name)
	if err != nil {
		return nil, err
	}
	return openRegular(path)
}

// ReadFile checks and reads one of the attempt's files.
func (s *Sealed) ReadFile(name string) ([]byte, error) {
	f, err := s.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(f)
}

// EventLines yields the lines of the attempt's timeline.
func (s *Sealed) EventLines() iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		f, err := s.Open(EventsFile)
		if err != nil {
			yield(nil, err)
			return
		}
		defer f.Close()
		for lines := bufio.NewReader(f); ; {
			line, err := lines.ReadBytes('\n')
			if errors.Is(err, io.EOF) || !yield(line, err) || err != nil {
				return
			}
		}
	}
}

// Events returns the attempt's timeline.
func (s *Sealed) Events() ([]event.Event, error) {
	var events []event.Event
	for line, err := range s.EventLines() {
		if err != nil {
			return nil, err
		}
		var e event.Event
		if err := json.Unmarshal(line, &e); err != nil {
			return nil, fmt.Errorf("%s/%s:%d: %w", s.path, EventsFile, len(events)+1, err)
		}
		events = append(events, e)
	}
	return events, nil
}
