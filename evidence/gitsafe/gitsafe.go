// Package gitsafe names the files of an export so that git stores them as they are. Git never stores a path through .git,
// and it obeys a .gitignore or .gitattributes that was collected from a guest.
package gitsafe

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Suffix ends each name in an export that git would otherwise treat as its own.
const Suffix = ".exported"

// gitsOwn also matches the spellings that Windows and macOS take for these names, since git refuses them on every system.
var gitsOwn = regexp.MustCompile(`(?i)^(\.git(ignore|attributes|modules)?|git~1)[. ]*$`)

// Name returns the path that a file has in an export.
func Name(name string) string {
	parts := strings.Split(name, "/")
	for i, part := range parts {
		if gitsOwn.MatchString(part) {
			parts[i] += Suffix
		}
	}
	return strings.Join(parts, "/")
}

// Find returns the path below dir of a file that may lie under its own name or under the one that an export gave it.
func Find(dir, name string) string {
	exported := Name(name)
	if exported == name {
		return name
	}
	if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
		return name
	}
	return exported
}
