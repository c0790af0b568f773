package draft

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"termarium/clients"
)

// FromPyPI installs a package, in its newest version if none is given, and finds its program.
func FromPyPI(ctx context.Context, name, pkg, version string, progress func(string)) (s Start, err error) {
	if version == "" {
		if version, err = newestOnPyPI(ctx, pkg); err != nil {
			return s, err
		}
	}
	folders, err := clients.Install(ctx, &clients.Profile{Name: name, Install: &clients.Package{PyPI: pkg, Version: version}}, "", progress)
	if err != nil {
		return s, err
	}
	entries, err := os.ReadDir(filepath.Join(folders[0].Dir, "bin"))
	if err != nil {
		return s, err
	}
	var programs []string
	for _, entry := range entries {
		if entry.Type() == os.ModeSymlink { // the one plain file starts the package's Python
			programs = append(programs, entry.Name())
		}
	}
	if len(programs) == 0 {
		programs = []string{entries[0].Name()}
	}
	s = Start{Name: name, Registry: "pypi", Package: pkg, Version: version}
	s.choose(programs)
	return s, nil
}

// usualPython is the default of `install.python`, so that the version found is one that can be installed.
const usualPython = "3.12"

var newestListed = regexp.MustCompile(`(?m)^\S+ \((\S+)\)$`)

func newestOnPyPI(ctx context.Context, pkg string) (string, error) {
	name, _, _ := strings.Cut(pkg, "[")
	listing, err := askRegistry(ctx, name, "pip3", "index", "versions", "--disable-pip-version-check", "--only-binary=:all:",
		"--python-version", usualPython, "--", name)
	if err != nil {
		return "", err
	}
	newest := newestListed.FindStringSubmatch(listing)
	if newest == nil {
		return "", fmt.Errorf("pip3 named no version of %s; give one, as %s@VERSION", name, pkg)
	}
	return newest[1], nil
}
