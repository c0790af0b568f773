package evidence

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"termarium/evidence/chain"
)

// Verdict is what Verify found.
type Verdict struct {
	Head     string   `json:"head"` // the hash of the journal's last line
	Lines    int      `json:"lines"`
	Locks    []string `json:"locks"` // the original, then each amendment's
	Attempts int      `json:"attempts"`
	Files    int      `json:"files"`
	Masked   int      `json:"masked"`   // files that an export changed or left out
	Unsealed []string `json:"unsealed"` // attempts under way or cut short, which no hash covers yet
	Damage   []Damage `json:"damage"`
	// Withheld counts the attempts of an export whose original hashes are not all published. Their files are checked
	// against the export's own hashes, and not against the original seal.
	Withheld int `json:"withheld"`

	Added      []string `json:"added"`       // files and folders beside the evidence, which no hash covers and no result reads
	PlanMasked bool     `json:"plan_masked"` // an export changed the plan's files, so they no longer give the lock's hash
	// ExportOfExpected says that the expected hash is that of the campaign from which this copy was exported. Differing
	// counts the entries of Damage that only say what the export masked or left out.
	ExportOfExpected bool `json:"export_of_expected"`
	Differing        int  `json:"differing"`
}

type verifier struct {
	*Campaign
	mu      sync.Mutex
	verdict Verdict
}

// Verify rechecks every hash in a campaign, and looks for files that none covers. If expect is not empty, it must be
// the hash of the journal's last line or, for an export, of the original's. The error is for a folder that is no campaign; damage is in the Verdict.
func Verify(dir, expect string) (*Verdict, error) {
	earlier := 0
	c, err := read(dir, func(e *Entry) {
		if e.Prev == expect {
			earlier = e.Seq - 1
		}
	})
	if c == nil {
		return nil, err
	}
	v := &verifier{Campaign: c, verdict: Verdict{Head: c.Head.Hash, Lines: c.Head.Lines, Locks: []string{}, Unsealed: []string{}, Damage: []Damage{}, Added: []string{}}}
	v.note(journalFile, err)
	v.note(exportFile, c.loadMasked())
	v.verdict.Masked = len(c.masked)
	v.verdict.PlanMasked = c.planMasked()
	if expect != "" && expect != c.Head.Hash {
		v.explainUnexpected(earlier)
	}
	for _, lock := range c.Locks {
		v.verdict.Locks = append(v.verdict.Locks, lock.Lock)
		v.note(journalFile, c.checkLock(lock))
	}
	var group errgroup.Group
	group.SetLimit(2 * runtime.GOMAXPROCS(0))
	v.checkTop()
	v.checkRuns(&group)
	if err := group.Wait(); err != nil {
		return nil, err
	}
	v.forgiveNewer()
	slices.Sort(v.verdict.Unsealed)
	slices.Sort(v.verdict.Added)
	slices.SortFunc(v.verdict.Damage, func(a, b Damage) int { return cmp.Compare(a.Error(), b.Error()) })
	v.verdict.Damage = slices.Compact(v.verdict.Damage)
	return &v.verdict, nil
}

// explainUnexpected takes the line of the journal that has the expected hash, or 0.
func (v *verifier) explainUnexpected(line int) {
	switch {
	case v.AllMasked() && line == v.Head.Lines-1:
		v.verdict.ExportOfExpected = true
		v.verdict.Differing = len(v.masked)
		for name, change := range v.masked {
			v.note(name, Damage{name, change.describe()})
		}
	case line > 0:
		v.note(journalFile, fmt.Errorf("the expected hash is that of line %d, not the last: the journal has grown since", line))
	case v.Exported():
		v.note(journalFile, errors.New("its last hash is not the expected one, and neither is any other; an export that withholds hashes has only its own"))
	default:
		v.note(journalFile, errors.New("its last hash is not the expected one, and neither is any other"))
	}
}

func (v *verifier) note(name string, err error) {
	if err == nil {
		return
	}
	damage, ok := errors.AsType[Damage](err)
	if !ok {
		damage = unreadable(name, err)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.verdict.Damage = append(v.verdict.Damage, damage)
}

const notInJournal = "added: the journal does not name it"

// noteUnlisted notes a file among the evidence that no hash covers. That is damage, unless a file manager left it there.
func (v *verifier) noteUnlisted(name, problem string) {
	if !slices.Contains([]string{".DS_Store", "Thumbs.db"}, path.Base(name)) {
		v.note(name, Damage{name, problem})
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.verdict.Added = append(v.verdict.Added, name)
}

// checkTop checks the files that the journal hashes itself, and looks for others outside the runs.
func (v *verifier) checkTop() {
	listed := sums{}
	for _, note := range v.Notes {
		for name, sum := range note.Files {
			published := v.published(name, sum)
			listed[v.onDisk(name)] = published
			v.note(name, v.checkFile(name, published))
			v.verdict.Files++
		}
	}
	for _, name := range v.list(".") {
		switch {
		case name == planDir || name == shardsDir:
			v.note(name, walkFiles(filepath.Join(v.Dir, name), func(rel string) error {
				v.checkListed(listed, path.Join(name, rel))
				return nil
			}))
		case listed[name] != "":
		case !slices.Contains([]string{journalFile, headFile, runsDir, ReportFile, ReportDir, DerivedDir, "lost+found"}, name):
			v.verdict.Added = append(v.verdict.Added, name)
		}
	}
}

func (v *verifier) checkListed(listed sums, name string) {
	if listed[name] != "" {
		return
	}
	// A plan's files are written before its lock is journalled, so a crash can leave those of the next one.
	if next := lockPath(len(v.Locks)); strings.HasPrefix(name, next+"/") {
		if !slices.Contains(v.verdict.Unsealed, next) {
			v.verdict.Unsealed = append(v.verdict.Unsealed, next)
		}
		return
	}
	v.noteUnlisted(name, notInJournal)
}

func (v *verifier) list(dir string) []string {
	entries, err := os.ReadDir(filepath.Join(v.Dir, dir))
	if !errors.Is(err, os.ErrNotExist) {
		v.note(dir, err)
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

func (v *verifier) checkRuns(group *errgroup.Group) {
	for _, id := range v.list(runsDir) {
		if name := path.Join(runsDir, id); len(v.Runs[id].Tries) == 0 {
			v.noteUnlisted(name, notInJournal)
		}
	}
	for id, run := range v.Runs {
		if try, ok := run.Unsealed(); ok {
			v.verdict.Unsealed = append(v.verdict.Unsealed, AttemptPath(id, try.Number))
		}
		group.Go(func() error {
			v.checkRun(id, run)
			return nil
		})
	}
}

func (v *verifier) checkRun(id string, run Run) {
	present := v.list(path.Join(runsDir, id))
	for _, try := range run.Tries {
		dir := AttemptPath(id, try.Number)
		at := slices.Index(present, path.Base(dir))
		if at >= 0 {
			present = slices.Delete(present, at, at+1)
		}
		if try.Seal != "" && at < 0 {
			v.note(dir, Damage{dir, "missing: the journal sealed this attempt"})
		} else if try.Seal != "" {
			v.checkAttempt(dir, try.Seal)
		}
	}
	for _, name := range present {
		v.noteUnlisted(path.Join(runsDir, id, name), notInJournal)
	}
}

func (v *verifier) checkAttempt(dir, seal string) {
	listed, err := v.sealedSums(dir, seal)
	if v.note(dir, err); listed == nil {
		return
	}
	withheld := slices.ContainsFunc(v.maskedIn[dir], func(c Change) bool { return IsWithheld(c.Original) })
	if err == nil && v.Exported() && !withheld && chain.Hash(v.original(dir, listed).format()) != seal {
		v.note(dir, Damage{path.Join(dir, sumsFile), "changed: it differs from the sealed list in more than " + exportFile + " says"})
	}
	known := map[string]bool{path.Join(dir, sumsFile): true}
	for name, sum := range listed {
		name = path.Join(dir, name)
		known[v.onDisk(name)] = true
		v.note(name, v.checkFile(name, sum))
	}
	v.note(dir, walkFiles(filepath.Join(v.Dir, dir), func(name string) error {
		if name = path.Join(dir, name); !known[name] {
			v.noteUnlisted(name, "added: "+sumsFile+" does not list it")
		}
		return nil
	}))
	v.mu.Lock()
	defer v.mu.Unlock()
	v.verdict.Attempts++
	if withheld {
		v.verdict.Withheld++
	}
	v.verdict.Files += len(listed)
}

// original returns an exported attempt's list as it was sealed.
func (c *Campaign) original(dir string, listed sums) sums {
	original := maps.Clone(listed)
	for _, change := range c.maskedIn[dir] {
		if name := strings.TrimPrefix(change.Path, dir+"/"); name != sumsFile && listed[name] == change.SHA256 {
			original[name] = change.Original
		}
	}
	return original
}

// forgiveNewer drops the complaints about attempts that a running campaign began after its journal was read.
func (v *verifier) forgiveNewer() {
	if len(v.verdict.Damage) == 0 {
		return
	}
	now, err := read(v.Dir, nil)
	if err != nil || now.Head == v.Head {
		return
	}
	v.verdict.Damage = slices.DeleteFunc(v.verdict.Damage, func(d Damage) bool {
		id, _, _ := strings.Cut(strings.TrimPrefix(d.Path, runsDir+"/"), "/")
		return d.Problem == notInJournal && len(now.Runs[id].Tries) > len(v.Runs[id].Tries)
	})
}
