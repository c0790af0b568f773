package analysis

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/dustin/go-humanize"

	"termarium/evidence"
	"termarium/evidence/analysis/internal/formula"
	"termarium/plans"
)

const (
	fileFunction = "file"
	guestHome    = "/home/lab"
	maxFileText  = 16 << 20
)

// fileReader is the type of `file` in a condition. It gives a file's text, or nil.
type fileReader func(name string) (any, error)

func noFiles(string) (any, error) {
	return nil, errors.New("only a measure can use file(), since files are collected when the attempt ends")
}

// absolute returns a guest path or pattern with ~ spelt out.
func absolute(name string) string {
	if name == "~" || strings.HasPrefix(name, "~/") {
		name = guestHome + name[1:]
	}
	return path.Clean(name)
}

// withFolders returns an absolute path, and then each folder above it.
func withFolders(name string) []string {
	names := []string{name}
	for name != path.Dir(name) {
		name = path.Dir(name)
		names = append(names, name)
	}
	return names
}

// collects reports whether one of the patterns matches a file, or a folder above it.
func collects(patterns []string, name string) bool {
	for _, name := range withFolders(absolute(name)) {
		for _, pattern := range patterns {
			if doublestar.MatchUnvalidated(absolute(pattern), name) {
				return true
			}
		}
	}
	return false
}

// collectedFiles returns the reader of an attempt's files. It gives nil only where the attempt shows that the file was
// looked for and not there.
func collectedFiles(attempt *evidence.Sealed) fileReader {
	return func(name string) (any, error) {
		if err := plans.GuestPath(name).Validate(); err != nil {
			return nil, err
		}
		text, found, err := readCollected(attempt, absolute(name))
		if err != nil {
			return nil, fmt.Errorf("file(%q) cannot be read: %w", name, err)
		} else if !found {
			return nil, nil
		}
		return text, nil
	}
}

func readCollected(attempt *evidence.Sealed, name string) (text string, found bool, err error) {
	above := withFolders(name)[1:]
	sought := slices.Clip(attempt.Sought)
	for _, source := range attempt.Collected {
		whole := slices.Contains([]string{"collected", "empty"}, source.State)
		switch {
		case source.Copy != "": // a version from the middle of the run
		case source.Path == name && whole:
			text, err := readText(attempt, source)
			return text, true, err
		case source.Path == name, slices.Contains(above, source.Path) && !whole:
			return "", false, fmt.Errorf("%s was not collected whole: %s", source.Path, cmp.Or(source.Detail, source.State))
		case strings.HasPrefix(source.Path, name+"/"):
			return "", false, errors.New("it is a folder")
		case source.Pattern != "" && source.State == "absent":
			sought = append(sought, source.Pattern) // all that an attempt of the first release says of its patterns
		}
	}
	for _, source := range attempt.Collected {
		if source.Pattern != "" && slices.Contains([]string{"truncated", "failed"}, source.State) && collects([]string{source.Pattern}, name) {
			return "", false, fmt.Errorf("%s was not collected whole: %s", source.Pattern, source.Detail)
		}
	}
	if !collects(sought, name) {
		return "", false, errors.New("the attempt does not show that it was looked for")
	}
	return "", false, nil
}

func readText(attempt *evidence.Sealed, source evidence.Source) (string, error) {
	if source.Size > maxFileText {
		return "", fmt.Errorf("it is larger than the limit of %s; look at it with a `run` step", humanize.IBytes(maxFileText))
	}
	data, err := attempt.ReadFile(path.Join(evidence.FilesDir, source.Path))
	return string(data), err
}

// pathsGiven returns the paths that an expression gives to a function in a cell, as far as they do not depend on events.
func pathsGiven(f *formula.Formula, function string, cell *plans.Cell) (names []string) {
	for _, argument := range f.Arguments(function) {
		value, _ := formula.Fold(argument, cellVars(cell))
		if name, ok := value.(string); ok {
			names = append(names, name)
		}
	}
	return names
}

// ToCollect returns the patterns that a cell collects beside its profile's: those of `collect`, and each file in a folder
// of `diff` that a measure reads.
func ToCollect(spec *plans.Spec) (patterns []string) {
	for _, glob := range spec.Collect {
		patterns = append(patterns, string(glob))
	}
	for _, e := range codingOf(spec) {
		f, err := e.compile()
		if err != nil {
			continue // check reports it
		}
		for _, name := range pathsGiven(f, fileFunction, spec.Cell) {
			if inDiff(spec, name) && !collects(patterns, name) {
				patterns = append(patterns, globEscaper.Replace(name))
			}
		}
	}
	return patterns
}

func inDiff(spec *plans.Spec, name string) bool {
	return slices.ContainsFunc(spec.Diff, func(folder plans.GuestPath) bool {
		return slices.Contains(withFolders(absolute(name)), absolute(string(folder)))
	})
}

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`, `{`, `\{`, `}`, `\}`)
