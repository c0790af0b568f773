package diff

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"termarium/evidence/event"
	"termarium/vm"
)

// The most that one diff records, whatever its Limits allow.
const (
	maxEvents    = 10_000
	maxTextBytes = 128 << 20
)

// The values of an event's Omitted.
const (
	omittedBinary     = "binary"
	omittedSpecial    = "special"
	omittedCarried    = "carried"
	omittedLimit      = "limit"
	omittedUnreadable = "unreadable"
)

// Limits says what a diff may record.
type Limits struct {
	EventBytes int64
	TextBytes  int64                  // of the files in the patch, counting both versions
	Carried    func(name string) bool // for a path without its first slash
}

// Changes is how the folders differ from their baseline.
type Changes struct {
	Events  []event.FileChange // by path
	Patch   []byte
	Missing []string // what the events or the patch lack, in words
}

// change is one file that differs.
type change struct {
	path          string
	before, after *vm.File // nil where there is no such file
	omitted       string
	text          string // the new one, of a regular file
}

// Compare returns the changes since the baseline. Nothing that was done to the files makes it fail.
func (b *Baseline) Compare(ctx context.Context, limits Limits) (Changes, error) {
	survey, err := b.guest.Survey(ctx, b.roots)
	if err != nil {
		return Changes{}, err
	}
	changes, err := b.find(ctx, survey)
	if err != nil {
		return Changes{}, err
	}
	var result Changes
	if folders := slices.Sorted(maps.Keys(survey.Unlisted)); len(folders) > 0 {
		result.miss(len(folders), "folders could not be listed whole", folders[0], survey.Unlisted[folders[0]])
	}
	slices.SortFunc(changes, byImportance)
	all := changes
	if fit := countFitting(changes, limits.EventBytes); fit < len(changes) {
		result.miss(len(changes)-fit, "files that differ have no event and are not in the patch", changes[fit].path,
			fmt.Sprintf("there was room for %d", fit))
		changes = changes[:fit]
	}
	limits.TextBytes = min(limits.TextBytes, maxTextBytes)
	if err := b.fetch(ctx, changes, limits); err != nil {
		return Changes{}, err
	}
	omitBlocked(all, len(changes))
	slices.SortFunc(changes, func(x, y *change) int { return cmp.Compare(x.path, y.path) })
	result.missOmitted(changes, omittedUnreadable, "they could not be read")
	result.missOmitted(changes, omittedLimit, fmt.Sprintf("a file may have %s and %d lines, and all together %s",
		humanize.IBytes(vm.MaxText), vm.MaxLines, humanize.IBytes(uint64(limits.TextBytes))))
	result.Events, result.Patch, err = b.describe(changes)
	return result, err
}

// find returns the files that differ. Of those that were written to, it reads only the ones that have kept their size.
func (b *Baseline) find(ctx context.Context, now vm.Survey) (changes []*change, err error) {
	for name, before := range b.files {
		if _, exists := now.Files[name]; !exists && !unlisted(now, name) {
			changes = append(changes, &change{path: name, before: new(before)})
		}
	}
	var doubtful []string
	for name, after := range now.Files {
		switch before, existed := b.files[name]; {
		case !existed:
			changes = append(changes, &change{path: name, after: new(after)})
		case after.Mode != before.Mode || after.Size != before.Size || after.Target != before.Target:
			changes = append(changes, &change{path: name, before: new(before), after: new(after)})
		case after.Mode.IsRegular() && !after.Untouched(before):
			doubtful = append(doubtful, name)
		}
	}
	err = b.guest.Examine(ctx, doubtful, vm.WithSum, func(name string, content vm.Content) error {
		if content.Sum != b.originals.byPath[name].sum {
			changes = append(changes, &change{path: name, before: new(b.files[name]), after: new(now.Files[name])})
		}
		return nil
	})
	return changes, err
}

// unlisted reports whether a survey may have missed a file.
func unlisted(survey vm.Survey, name string) bool {
	for ; name != "/"; name = path.Dir(name) {
		if survey.Unlisted[name] != "" {
			return true
		}
	}
	return survey.Unlisted["/"] != ""
}

// byImportance puts changed files first, and then those nearest the top, so that a vast new folder crowds out no edit.
func byImportance(x, y *change) int {
	rank := func(c *change) int {
		if c.before != nil && c.after != nil {
			return 0
		}
		return strings.Count(c.path, "/")
	}
	return cmp.Or(cmp.Compare(rank(x), rank(y)), cmp.Compare(x.path, y.path))
}

// countFitting returns how many of the first changes can have an event.
func countFitting(changes []*change, room int64) int {
	const besidePath = 250 // bytes of an event, at most
	for i, c := range changes {
		quoted, _ := json.Marshal(shown(c.path)) // a string always can be
		room -= int64(len(quoted)) + besidePath
		if room < 0 || i == maxEvents {
			return i
		}
	}
	return len(changes)
}

// fetch gives each change its new text, or the reason why the patch omits it.
func (b *Baseline) fetch(ctx context.Context, changes []*change, limits Limits) error {
	base := b.base()
	var waiting []*change
	for _, c := range changes {
		switch {
		case limits.Carried(c.path[1:]):
			c.omitted = omittedCarried
		case !patchable(c, base):
			c.omitted = omittedSpecial
		case isRegular(c.before) && b.originals.byPath[c.path].binary:
			c.omitted = omittedBinary
		case isRegular(c.before) && !b.originals.byPath[c.path].hasText:
			c.omitted = omittedLimit
		default:
			waiting = append(waiting, c)
		}
	}
	// A file that turns out to be binary gives its room back, for a further round.
	for room := limits.TextBytes; len(waiting) > 0; {
		var chosen, rest []*change
		for _, c := range waiting {
			if c.textSize() > room {
				c.omitted = omittedLimit
				rest = append(rest, c)
				continue
			}
			room -= c.textSize()
			chosen = append(chosen, c)
		}
		if len(chosen) == 0 {
			break
		}
		freed, err := b.read(ctx, chosen)
		if err != nil {
			return err
		}
		room += freed
		waiting = rest
	}
	return nil
}

// read brings the new texts of some changes. It returns the size of those that the patch cannot hold after all.
func (b *Baseline) read(ctx context.Context, changes []*change) (freed int64, err error) {
	byPath := map[string]*change{}
	for _, c := range changes {
		c.omitted = ""
		if isRegular(c.after) {
			byPath[c.path] = c
		}
	}
	err = b.guest.Examine(ctx, slices.Collect(maps.Keys(byPath)), vm.WithText, func(name string, content vm.Content) error {
		c := byPath[name]
		switch {
		case content.Failed != "":
			c.omitted = omittedUnreadable
		case content.Binary:
			c.omitted = omittedBinary
		case content.Text == nil, int64(len(content.Text)) > c.after.Size: // it may have grown since the survey
			c.omitted = omittedLimit
		default:
			c.text = string(content.Text)
			return nil
		}
		freed += c.textSize()
		return nil
	})
	return freed, err
}

// omitBlocked omits a new file whose place is taken by a folder, or whose folder's place is taken by a file, where the
// patch does not remove that. Only the first changes are recorded.
func omitBlocked(changes []*change, recorded int) {
	stays := map[string]bool{} // true for a file, false for a folder
	for i, c := range changes {
		if c.after == nil && (i >= recorded || c.omitted != "") {
			for name := c.path; name != "/"; name = path.Dir(name) {
				stays[name] = name == c.path
			}
		}
	}
	for _, c := range changes[:recorded] {
		_, blocked := stays[c.path]
		for name := c.path; name != "/"; name = path.Dir(name) {
			blocked = blocked || stays[name]
		}
		if blocked && c.omitted == "" {
			c.omitted = omittedSpecial
		}
	}
}

func isRegular(file *vm.File) bool { return file != nil && file.Mode.IsRegular() }

// textSize returns how many bytes of text the two versions can bring.
func (c *change) textSize() (size int64) {
	for _, file := range []*vm.File{c.before, c.after} {
		if file != nil && file.Size <= vm.MaxText {
			size += file.Size + int64(len(file.Target))
		}
	}
	return size
}

func (r *Changes) missOmitted(changes []*change, omitted, why string) {
	var names []string
	for _, c := range changes {
		if c.omitted == omitted {
			names = append(names, c.path)
		}
	}
	if len(names) > 0 {
		r.miss(len(names), "files that differ are not in the patch", names[0], why)
	}
}

func (r *Changes) miss(count int, what, first, why string) {
	r.Missing = append(r.Missing, fmt.Sprintf("diff: %d of the %s, starting with %s: %s", count, what, shown(first), why))
}
