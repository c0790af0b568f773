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
	"termarium/evidence/internal/input"
	"termarium/evidence/mask"
)

// Exported is what Export did. Paths are relative to the campaign's folder.
type Exported struct {
	Head     string    `json:"head"` // the hash of the last line of the copy's journal
	Attempts int       `json:"attempts"`
	Masked   []string  `json:"masked"`
	LeftOut  []LeftOut `json:"left_out"`
	Withheld int       `json:"withheld"` // hashes by which a short secret could be guessed
	Warnings []string  `json:"warnings"`
}

// LeftOut is a file or folder that the copy lacks.
type LeftOut struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// ExportOptions says how a copy is masked and judged. Package publish fills it in from a campaign's plan.
type ExportOptions struct {
	Masker  *mask.Masker
	Screens func(cast io.Reader) iter.Seq[string] // what a recording shows, which may not be in the order of its bytes
	Accept  func(dir string) error                // the last check of the copy
	// Found, if it is not nil, is told the secrets in each attempt's folder, one attempt at a time.
	Found func(attempt string, secrets []string)
}

type exporter struct {
	*Campaign
	ExportOptions
	to       string
	standIns standIns

	mu      sync.Mutex
	changes []Change
	done    Exported
	clean   map[string]bool // files in which the search found nothing, and whose copies have the same hash
}

// Export writes to dest a copy of the campaign without its secrets. The copy is built aside, and
// appears only once it has been searched again, verified and accepted.
func (c *Campaign) Export(ctx context.Context, dest string, o ExportOptions) (*Exported, error) {
	dest, err := c.destination(dest)
	if err != nil {
		return nil, err
	}
	added, err := c.exportable()
	if err != nil {
		return nil, err
	}
	x := &exporter{Campaign: c, ExportOptions: o, changes: []Change{}, clean: map[string]bool{}, standIns: standIns{byHash: map[string]string{}}}
	x.done = Exported{Masked: []string{}, LeftOut: c.notEvidence(added), Warnings: []string{}}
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

// exportable refuses a campaign that cannot be exported, and returns what has been added beside its evidence.
func (c *Campaign) exportable() (added []string, err error) {
	switch {
	case c.Exported():
		return nil, input.Errorf("%s is an exported copy already; export the campaign that it was made from", c.Dir)
	case c.Running():
		return nil, input.Errorf("%s is still running; export it when it has ended or paused", c.Dir)
	}
	verdict, err := intact(c.Dir)
	if err != nil {
		return nil, fmt.Errorf("%s is damaged, so it is not exported: %w\nRun `termarium verify` on it for the whole list", c.Dir, err)
	}
	return verdict.Added, nil
}

func intact(dir string) (*Verdict, error) {
	verdict, err := Verify(dir, "")
	if err == nil && len(verdict.Damage) > 0 {
		return nil, verdict.Damage[0]
	}
	return verdict, err
}

// destination returns the real path of a place that the copy may take.
func (c *Campaign) destination(dest string) (string, error) {
	to, err := resolve(dest)
	if err != nil {
		return "", input.Bad(err)
	}
	if Inside(c.Dir, dest) {
		return "", input.Errorf("%s lies inside the campaign; give a folder outside %s", dest, c.Dir)
	}
	entries, err := os.ReadDir(to)
	if len(entries) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", input.Errorf("%s exists and is not an empty folder; give a new one", dest)
	}
	return to, nil
}

// Inside reports whether a path, which need not exist, leads to a campaign's folder or below it.
func Inside(campaign, name string) bool {
	from, _ := resolve(campaign)
	to, _ := resolve(name) // one that cannot be resolved fails where it is written
	rel, err := filepath.Rel(from, to)
	return err == nil && to != "" && filepath.IsLocal(rel)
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

// build copies the plans, the attempts and the shards' journals in that order, since each cites the hashes of those before.
func (x *exporter) build(ctx context.Context) error {
	for _, lock := range x.Locks {
		if _, err := x.copyFiles(ctx, "", lock.Files); err != nil {
			return err
		}
	}
	if err := x.copyAttempts(ctx); err != nil {
		return err
	}
	for _, note := range x.Notes {
		if note.Type == EntryLock {
			continue
		}
		if _, err := x.copyFiles(ctx, "", note.Files); err != nil {
			return err
		}
	}
	x.done.Withheld = len(x.standIns.byHash)
	slices.Sort(x.done.Masked)
	slices.SortFunc(x.done.LeftOut, func(a, b LeftOut) int { return strings.Compare(a.Path, b.Path) })
	slices.SortFunc(x.changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return errors.Join(x.writeJournal(), syncFolders(x.to))
}

// notEvidence lists what the folder holds that no hash covers.
func (c *Campaign) notEvidence(added []string) []LeftOut {
	const derived, unsealed = "not evidence, but made from it", "not sealed"
	list := []LeftOut{{ReportFile, derived}, {ReportDir, derived}, {DerivedDir, derived}, {lockPath(len(c.Locks)), unsealed}}
	for _, name := range added {
		list = append(list, LeftOut{name, "not evidence"})
	}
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

func (x *exporter) copyAttempts(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), mostExporters))
	for dir, seal := range x.sealedAttempts() {
		x.done.Attempts++
		group.Go(func() error { return x.copyAttempt(ctx, dir, seal) })
	}
	return group.Wait()
}

func (x *exporter) copyAttempt(ctx context.Context, dir, seal string) error {
	listed, err := x.sealedSums(dir, seal)
	if err != nil {
		return err
	}
	checks, salted := listed[checksFile]
	delete(listed, checksFile)
	copied, err := x.copyFiles(ctx, dir, listed)
	if err != nil {
		return err
	}
	name := path.Join(dir, sumsFile)
	sum, err := writeNew(filepath.Join(x.to, name), 0o444, bytes.NewReader(copied.sums.format()))
	if err != nil {
		return err
	}
	// The seal covers the withheld hashes. It can stay, and the journal with it, if it also covers a nonce that stays unknown.
	if copied.withheld && salted {
		checks = x.standIns.withhold(checks)
	} else if copied.withheld {
		seal = x.standIns.withhold(seal)
	}
	x.mu.Lock()
	if salted {
		x.changes = append(x.changes, Change{Path: path.Join(dir, checksFile), Original: checks})
	}
	if sum != seal {
		x.changes = append(x.changes, Change{name, seal, sum})
	}
	if x.Found != nil {
		x.Found(dir, copied.secrets)
	}
	x.mu.Unlock()
	return makeStandardFolders(filepath.Join(x.to, dir))
}

// These override the settings of whichever repository a copy is put in.
const (
	gitAttributes = "# Hashes cover these files, so git must keep every byte.\n* -text -ident -export-ignore -export-subst !working-tree-encoding\n"
	gitIgnore     = "# Hashes cover these files, so git must ignore none.\n!*\n.DS_Store\nThumbs.db\n"
)

// writeJournal writes the list of changes, the journal with one more line that holds the list's hash, and git's settings.
func (x *exporter) writeJournal() error {
	list, err := json.MarshalIndent(x.changes, "", "  ")
	if err != nil {
		return err
	}
	list = append(list, '\n')
	journal, err := readRegular(filepath.Join(x.Dir, journalFile))
	if err != nil {
		return err
	}
	if int64(len(journal)) < x.length {
		return Damage{journalFile, "cut during the export"}
	}
	journal, head := x.standIns.rechain(journal[:x.length])
	if head != x.Head {
		x.done.Warnings = append(x.done.Warnings, "the journal cites hashes by which a short secret could be guessed, so the copy has "+
			"stand-ins for them and a chain of its own; publish the copy's last hash, and not the original's")
	}
	line, head, err := head.Encode(&Entry{Type: EntryExport, Time: time.Now().UTC(), Files: sums{exportFile: chain.Hash(list)}})
	if err != nil {
		return err
	}
	x.done.Head = head.Hash
	for name, content := range map[string]io.Reader{
		exportFile:  bytes.NewReader(list),
		journalFile: bytes.NewReader(append(journal, line...)),
		headFile:    strings.NewReader(fmt.Sprintf(headFormat, head.Lines, head.Hash)),

		".gitattributes": strings.NewReader(gitAttributes),
		".gitignore":     strings.NewReader(gitIgnore),
	} {
		if _, err := writeNew(filepath.Join(x.to, name), 0o666, content); err != nil {
			return err
		}
	}
	return nil
}
