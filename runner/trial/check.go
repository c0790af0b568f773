package trial

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"termarium/clients"
	"termarium/driver"
)

// Statuses of a Check.
const (
	Passed  = "ok"
	Failed  = "FAILED"
	Untried = "untried" // the profile claims it, and the bench could not put it to the test
	Skipped = "skipped" // the profile does not claim it
	Note    = "note"    // a detail of the check that follows
)

// ScreensCheck names the check of the saved screens, which needs no client and is no part of Live.
const ScreensCheck = "screens"

// Check is one finding of a test. Its name is a word, or GROUP:ITEM. Where a profile has several dialogs of one kind, #N
// follows for the Nth.
type Check struct{ Name, Status, Detail string }

// skip is the error of a check that does not apply to the client.
type skip string

func (s skip) Error() string { return string(s) }

// untried is the error of a check that applies, and could not be made.
type untried string

func (u untried) Error() string { return string(u) }

func untriedf(format string, args ...any) error { return untried(fmt.Sprintf(format, args...)) }

func statusOf(err error) string {
	switch {
	case err == nil:
		return Passed
	case is[skip](err):
		return Skipped
	case is[untried](err):
		return Untried
	}
	return Failed
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// hasReason reports whether the driver failed for that reason.
func hasReason(err error, reason string) bool {
	failure, ok := errors.AsType[*driver.Error](err)
	return ok && failure.Reason == reason
}

// describe adds the command that explains the screen on which the driver gave up.
func describe(p *clients.Profile, err error) string {
	failure, ok := errors.AsType[*driver.Error](err)
	if !ok || failure.Screen == "" {
		return err.Error()
	}
	name := p.Pos.File
	if p.Sources[0].Bundled {
		name = p.Name
	}
	return fmt.Sprintf("%v\ntermarium client explain %s %s", err, name, failure.Screen)
}

// Selects reports whether Only asks for a check.
func (s Setup) Selects(name string) bool {
	return len(s.Only) == 0 || slices.ContainsFunc(s.Only, func(only string) bool { return covers(only, name) })
}

func covers(only, name string) bool {
	return name == only || strings.HasPrefix(name, only+":") || strings.HasPrefix(name, only+"#")
}

// CheckOnly refuses a name in Only that selects no check of the profile.
func (s Setup) CheckOnly() error {
	names := []string{ScreensCheck}
	t := newLive(s, 0, nil)
	for _, c := range slices.Concat(t.sessionChecks(), t.separateChecks()) {
		names = append(names, c.name)
	}
	for _, only := range s.Only {
		if !slices.ContainsFunc(names, func(name string) bool { return covers(only, name) }) {
			return fmt.Errorf("client %s has no check %q. Its checks are: %s", s.Profile.Name, only, strings.Join(names, ", "))
		}
	}
	return nil
}

// Summary returns a table of checks, with a heading: a row for each group, and a column for each status.
func Summary(checks []Check) [][]string {
	statuses := []string{Passed, Failed, Untried, Skipped}
	var groups []string
	items := map[[2]string][]string{}
	for _, c := range checks {
		if c.Status == Note {
			continue
		}
		group, item, grouped := strings.Cut(c.Name, ":")
		if !grouped {
			group, item = "basics", c.Name
		}
		if !slices.Contains(groups, group) {
			groups = append(groups, group)
		}
		cell := [2]string{group, c.Status}
		items[cell] = append(items[cell], item)
	}
	rows := [][]string{{"", "can", "cannot", "not tried", "does not apply"}}
	for _, group := range groups {
		for line := 0; ; line++ {
			row := []string{""}
			for _, status := range statuses {
				row = append(row, cellLine(items[[2]string{group, status}], line))
			}
			if strings.Join(row, "") == "" {
				break
			}
			if line == 0 {
				row[0] = group
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// cellLine returns one line of a cell whose items are wrapped.
func cellLine(items []string, line int) string {
	const perLine = 3
	first := min(line*perLine, len(items))
	return strings.Join(items[first:min(first+perLine, len(items))], " ")
}
