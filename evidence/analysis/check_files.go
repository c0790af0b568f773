package analysis

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"termarium/clients/yamlfile"
	"termarium/evidence/analysis/internal/formula"
	"termarium/evidence/analysis/internal/recordable"
	"termarium/plans"
)

// fileConditions returns the `when` of every file that has one.
func fileConditions(spec *plans.Spec) (conditions []plans.Condition) {
	for _, file := range slices.Concat(spec.FileLists()...) {
		if file.Value.When != nil {
			conditions = append(conditions, *file.Value.When)
		}
	}
	return conditions
}

// files reviews the conditions that say which cells get a file.
func (c *cellReview) files(files yamlfile.Map[plans.File], skipped bool) {
	for _, file := range files {
		when := file.Value.When
		if when == nil {
			continue
		}
		at := place{pos: when.Pos, role: "`when` of " + file.Key}
		if f, err := compile(*when, formula.Truth); err == nil && looksAtEvents(f) {
			c.note(&c.faults, at, "a file's `when` can test only `factors` and `vars`; to go by events, put a `files` step inside an `if`", nil)
			continue
		}
		c.check(expression{place: at, source: *when, want: formula.Truth, moment: recordable.DuringSteps}, skipped)
	}
}

func looksAtEvents(f *formula.Formula) bool { return f.Mentions("events") || f.Mentions("all_events") }

// filesRead refuses a file() that would have no file to read.
func (c *cellReview) filesRead(f *formula.Formula, e expression, skipped bool) {
	if len(f.Arguments(fileFunction)) == 0 {
		return
	}
	if e.measure == "" {
		_, err := noFiles("")
		c.note(&c.faults, e.place, err.Error(), nil)
		return
	}
	spec := *c.spec
	spec.Cell = c.cells[0]
	patterns := ToCollect(&spec)
	if profile := c.plan.Profiles[spec.Cell.Client]; profile != nil {
		patterns = append(patterns, profile.Logs...)
	}
	for _, name := range pathsGiven(f, fileFunction, spec.Cell) {
		if err := plans.GuestPath(name).Validate(); err != nil {
			c.note(&c.faults, e.place, err.Error(), nil)
		} else if !skipped && !collects(patterns, name) {
			text := fmt.Sprintf("file(%q) would read as absent whatever happened, since that path is not collected; add it to `collect`", name)
			c.note(&c.faults, e.place, text, c.cells)
		}
	}
}

// pathsChanged refuses a changed() whose path no file.change event can have.
func (c *cellReview) pathsChanged(f *formula.Formula, e expression) {
	for _, name := range pathsGiven(f, changedHelper, c.cells[0]) {
		if rest, ok := strings.CutPrefix(name+"/", guestHome+"/"); ok {
			c.note(&c.faults, e.place, fmt.Sprintf("events give the path %s as %s", name, path.Join("~", rest)), nil)
		} else if len(c.spec.Diff) > 0 && !inDiff(c.spec, name) {
			c.note(&c.faults, e.place, fmt.Sprintf("changed(%q) is never true, since that path is in no folder of `diff`", name), c.cells)
		}
	}
}

// namedRun warns of a command whose result is to be measured, although only its success can be counted.
func (c *cellReview) namedRun(step *plans.Step) {
	if step.Run.Name != "" && !step.Run.MayFail && c.reached[plans.FinalPhase] {
		text := fmt.Sprintf("if the command %q fails, the attempt is invalid and is made again, so only its successes can count; "+
			"if it checks the client's work, add `may_fail: true`", step.Run.Name)
		c.note(&c.catchAlls, place{pos: step.Pos}, text, nil)
	}
}
