package evidence

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"termarium/evidence/chain"
	"termarium/evidence/mask"
)

// Exported is what Export did. Paths are relative to the campaign's folder.
type Exported struct {
	Head     string    `json:"head"` // the hash of the last line of the copy's journal
	Attempts int       `json:"attempts"`
	Masked   []string  `json:"masked"`
	LeftOut  []LeftOut `json:"left_out"`
}

// LeftOut is a file or folder that the copy lacks.
type LeftOut struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// ExportOptions says how a copy is masked and judged.
type ExportOptions struct {
	Masker  *mask.Masker
	Screens func(cast io.Reader) iter.Seq[string] // what a recording shows, which may not be in the order of its bytes
	Accept  func(dir string) error                // the last check of the copy
}

type exporter struct {
	*Campaign
	ExportOptions
	to string

	mu      sync.Mutex
	changes []Change
	done    Exported
}

// Export writes to dest a copy of the campaign without its secrets. The copy is built aside, and
// appears only once it has been searched again, verified and accepted.
func (c *Campaign) Export(ctx context.Context, dest string, o ExportOptions) (*Exported, error) {
	dest, err := c.destination(dest)
	if err != nil {
		return nil, err
	}
	if err := c.exportable(); err != nil {
		return nil, err
	}
	x := &exporter{Campaign: c, ExportOptions: o, changes: []Change{}}
	_, err = buildAside(dest, func(dir string) error {
		x.to = dir
		if err := x.build(ctx); err != nil {
			return err
		}
		if err := x.check(ctx); err != nil {
			return err
		}
		return o.Accept(dir)
	})
	return &x.done, err
}

func (c *Campaign) exportable() error {
	switch {
	case c.Exported():
		return refuse("%s is an exported copy already; export the campaign that it was made from", c.Dir)
	case c.Running():
		return refuse("%s is still running; export it when it has ended or paused", c.Dir)
	}
	if err := intact(c.Dir); err != nil {
		return fmt.Errorf("%s is damaged, so it is not exported: %w\nRun `termarium verify` on it for the whole list", c.Dir, err)
	}
	return nil
}

func intact(dir string) error {
	verdict, err := Verify(dir, "")
	if err == nil && len(verdict.Damage) > 0 {
		return verdict.Damage[0]
	}
	return err
}

// destination returns the real path of a place that the copy may take.
func (c *Campaign) destination(dest string) (string, error) {
	from, err := resolve(c.Dir)
	if err != nil {
		return "", err
	}
	to, err := resolve(dest)
	if err != nil {
		return "", inputError{err}
	}
	if rel, err := filepath.Rel(from, to); err == nil && filepath.IsLocal(rel) {
		return "", refuse("%s lies inside the campaign; give a folder outside %s", dest, c.Dir)
	}
	entries, err := os.ReadDir(to)
	if len(entries) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", refuse("%s exists and is not an empty folder; give a new one", dest)
	}
	return to, nil
}

// resolve follows the links in as much of a path as exists.
func resolve(name string) (string, error) {
	name, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(name)
	if errors.Is(err, fs.ErrNotExist) {
		resolved, err = resolve(filepath.Dir(name))
		resolved = filepath.Join(resolved, filepath.Base(name))
	}
	return resolved, err
}

// sealedAttempts returns the seal of each sealed attempt, by its folder.
func (c *Campaign) sealedAttempts() map[string]string {
	seals := map[string]string{}
	for id, run := range c.Runs {
		for _, try := range run.Tries {
			if try.Seal != "" {
				seals[AttemptPath(id, try.Number)] = try.Seal
			}
		}
	}
	return seals
}

func (x *exporter) build(ctx context.Context) error {
	x.done = Exported{Masked: []string{}, LeftOut: x.notEvidence()}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), mostExporters))
	for _, note := range x.Notes {
		group.Go(func() error {
			_, err := x.copyFiles(ctx, "", note.Files)
			return err
		})
	}
	for dir, seal := range x.sealedAttempts() {
		x.done.Attempts++
		group.Go(func() error { return x.copyAttempt(ctx, dir, seal) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	slices.Sort(x.done.Masked)
	slices.SortFunc(x.done.LeftOut, func(a, b LeftOut) int { return strings.Compare(a.Path, b.Path) })
	slices.SortFunc(x.changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return errors.Join(x.writeJournal(), syncFolders(x.to))
}

// notEvidence lists what the folder holds that no hash covers.
func (c *Campaign) notEvidence() []LeftOut {
	const derived, unsealed = "can be made again from the copy", "not sealed"
	list := []LeftOut{{ReportFile, derived}, {ReportDir, derived}, {DerivedDir, derived}, {lockPath(len(c.Locks)), unsealed}}
	for id, run := range c.Runs {
		if try, ok := run.Unsealed(); ok {
			list = append(list, LeftOut{AttemptPath(id, try.Number), unsealed})
		}
	}
	return slices.DeleteFunc(list, func(l LeftOut) bool {
		_, err := os.Lstat(filepath.Join(c.Dir, l.Path))
		return err != nil
	})
}

func (x *exporter) copyAttempt(ctx context.Context, dir, seal string) error {
	listed, err := x.sealedSums(dir, seal)
	if err != nil {
		return err
	}
	if listed, err = x.copyFiles(ctx, dir, listed); err != nil {
		return err
	}
	name := path.Join(dir, sumsFile)
	sum, err := writeNew(filepath.Join(x.to, name), 0o444, bytes.NewReader(listed.format()))
	if sum != seal {
		x.mu.Lock()
		defer x.mu.Unlock()
		x.changes = append(x.changes, Change{name, seal, sum})
	}
	return errors.Join(err, os.MkdirAll(filepath.Join(x.to, dir, screensDir), 0o777), os.MkdirAll(filepath.Join(x.to, dir, FilesDir), 0o777))
}

// writeJournal writes the list of changes, and the journal with one more line that holds the list's hash.
func (x *exporter) writeJournal() error {
	list, err := json.MarshalIndent(x.changes, "", "  ")
	if err != nil {
		return err
	}
	list = append(list, '\n')
	line, head, err := x.Head.Encode(&Entry{Type: EntryExport, Time: time.Now().UTC(), Files: sums{exportFile: chain.Hash(list)}})
	if err != nil {
		return err
	}
	journal, err := openRegular(filepath.Join(x.Dir, journalFile))
	if err != nil {
		return err
	}
	defer journal.Close()
	x.done.Head = head.Hash
	for name, content := range map[string]io.Reader{
		exportFile:  bytes.NewReader(list),
		journalFile: io.MultiReader(io.LimitReader(journal, x.length), bytes.NewReader(line)),
		headFile:    strings.NewReader(fmt.Sprintf(headFormat, head.Lines, head.Hash)),
	} {
		if _, err := writeNew(filepath.Join(x.to, name), 0o666, content); err != nil {
			return err
		}
	}
	return nil
}
