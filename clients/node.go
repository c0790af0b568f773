package clients

import (
	"cmp"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// nodeVariable, set to conda-forge, passes over the user's own Node.js, so that all the hosts of a study have the same.
const nodeVariable = "TERMARIUM_NODE"

// nodeReleases are the versions that conda-forge is asked for. Of any other major version it gives its latest.
var nodeReleases = map[int]string{20: "20.20.2", 22: "22.22.3", 24: "24.16.0", 26: "26.10.0"}

// nodePrefix is the path that gets written into conda-forge's Node.js and its OpenSSL, in place of the host's. Nothing is
// there. The host's could lie in a folder that the guest's user may not enter, and Node.js then refuses to start.
const nodePrefix = "/opt/nodejs"

// nodeRecipe makes a folder with Node.js: the user's own if that fits, and else conda-forge's.
func (i Installer) nodeRecipe(ctx context.Context, major int) recipe {
	own, unfit := i.ownNodeRecipe(ctx, major)
	if unfit == nil {
		return own
	}
	version := cmp.Or(nodeReleases[major], strconv.Itoa(major))
	return recipe{
		name: "node", version: version, bin: []string{"bin"}, omit: []string{"include", "share", "man", "lib/*.a", "lib/lib*san.so*"},
		check: func() error {
			if _, err := findConda(); err != nil {
				return fmt.Errorf("%w. Put Node.js %d or later from nodejs.org on the PATH, or let conda-forge's be installed: %w", unfit, major, err)
			}
			return nil
		},
		fetch: func(ctx context.Context, dir string) error {
			return condaCreate(ctx, filepath.Dir(dir), dir, nodePrefix, "nodejs="+version)
		},
	}
}

// ownNodeRecipe takes the Node.js on the user's PATH, or says why that does not fit.
func (i Installer) ownNodeRecipe(ctx context.Context, major int) (recipe, error) {
	if choice := os.Getenv(nodeVariable); choice != "" {
		return recipe{}, fmt.Errorf("%s is set, so your own Node.js is not used", nodeVariable)
	}
	// Only Node.js itself knows what the shim of a version manager leads to.
	printed, err := exec.CommandContext(ctx, "node", "--print", "process.versions.node + ' ' + process.execPath").Output()
	if err != nil {
		return recipe{}, fmt.Errorf("you have no Node.js of your own (%w)", err)
	}
	version, program, _ := strings.Cut(strings.TrimSpace(string(printed)), " ")
	first, _, _ := strings.Cut(version, ".")
	if found, _ := strconv.Atoi(first); found < major || CheckVersion(version) != nil {
		return recipe{}, fmt.Errorf("your own Node.js is %s", version)
	}
	info, err := os.Stat(program)
	if err != nil {
		return recipe{}, err
	}
	r := recipe{name: "node", label: "your own Node.js", version: version, bin: []string{"bin"}}
	switch {
	case standsAlone(program):
		r.variant = fmt.Sprint(" copy ", info.Size())
		r.fetch = func(_ context.Context, dir string) error { return copyNode(program, dir) }
	case i.Sandbox && strings.HasPrefix(program, "/usr/"): // which the sandbox shows
		r.variant = " link " + program
		r.fetch = func(_ context.Context, dir string) error {
			return errors.Join(os.MkdirAll(filepath.Join(dir, "bin"), 0o755), os.Symlink(program, filepath.Join(dir, "bin", "node")))
		}
	default:
		return recipe{}, fmt.Errorf("your own Node.js, %s, needs libraries that the guest lacks", program)
	}
	return r, nil
}

// commonLibrary matches the libraries that every guest has. The builds of nodejs.org need no others.
var commonLibrary = regexp.MustCompile(`^(lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)|ld-linux[\w-]*)\.so\.\d+$`)

func standsAlone(path string) bool {
	program, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer program.Close()
	libraries, err := program.ImportedLibraries()
	return err == nil && !slices.ContainsFunc(libraries, func(name string) bool { return !commonLibrary.MatchString(name) })
}

// copyNode copies the program, and the npm that came with it, which a subject may want to run.
func copyNode(program, dir string) error {
	bin := filepath.Join(dir, "bin")
	if err := errors.Join(os.MkdirAll(bin, 0o755), copyFile(program, filepath.Join(bin, "node"))); err != nil {
		return err
	}
	const npm = "lib/node_modules/npm"
	own := os.DirFS(filepath.Join(program, "..", "..", npm))
	if _, err := os.Stat(filepath.Join(program, "..", "..", npm, "bin", "npx-cli.js")); err != nil {
		return nil //nolint:nilerr // it came with none
	}
	return errors.Join(os.CopyFS(filepath.Join(dir, npm), own),
		os.Symlink("../"+npm+"/bin/npm-cli.js", filepath.Join(bin, "npm")),
		os.Symlink("../"+npm+"/bin/npx-cli.js", filepath.Join(bin, "npx")))
}

func copyFile(from, to string) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}
