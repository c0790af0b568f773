package clients

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
)

const (
	defaultPython = "3.12"
	// guestPrograms is where every guest shows the folders of the cache, as vm.ProgramDir says.
	guestPrograms = "/opt/termarium"
	// oldestLibc chooses wheels that run in a guest and on any current host, whichever host installs them.
	oldestLibc = "manylinux_2_28"
)

var (
	nameSeparators   = regexp.MustCompile(`[-_.]+`)
	distributionFile = regexp.MustCompile(`(?i)\.(whl|zip|tar|tgz|tbz|txz|tlz|gz|bz2|xz|lz|lzma|zst)($|\[)`)
	// firstLines is how an installer starts a script: with Python's path, or with a detour through sh if that is awkward.
	firstLines = regexp.MustCompile(`\A#!(/bin/sh\n'''exec' .*\n' '''|.*/python[\d.]*)\n`)
)

// isDistributionFile reports whether an installer would take the name for that of a file.
func isDistributionFile(name string) bool { return distributionFile.MatchString(name) }

// normalName returns the name by which PyPI compares packages.
func normalName(name string) string {
	return nameSeparators.ReplaceAllString(strings.ToLower(name), "-")
}

// pypiRecipe makes a folder with a Python of its own in python/, the packages in venv/, and the named package's
// commands in bin/. Only bin/ goes on the PATH, so no client or server ever gets another's Python.
func (p *Package) pypiRecipe(version string) recipe {
	name, _, _ := strings.Cut(p.PyPI, "[")
	python := cmp.Or(p.Python, defaultPython)
	r := recipe{
		name: normalName(name), version: version, variant: fmt.Sprintf(" pypi %q %q", p.PyPI, python),
		bin: []string{"bin"}, omit: p.Omit,
	}
	r.check = func() error {
		_, err := findConda()
		return err
	}
	r.fetch = func(ctx context.Context, dir string) error {
		v := venv{name: r.name, dir: dir, guest: path.Join(guestPrograms, r.id())}
		if err := v.install(ctx, python, p.PyPI+"=="+version); err != nil {
			return err
		}
		if err := v.compile(ctx); err != nil {
			return err
		}
		return v.link()
	}
	return r
}

// venv is a Python package's folder in the making.
type venv struct {
	name  string // of the package, in its normal form
	dir   string // on the host; its parent is scratch space
	guest string
}

func (v venv) hostPython() string { return filepath.Join(v.dir, "python", "bin", "python3") }

func (v venv) guestPython() string { return path.Join(v.guest, "venv", "bin", "python") }

// install fetches Python and the wheels. It uses uv, since pip cannot be told never to run a package's build script.
func (v venv) install(ctx context.Context, python, requirement string) error {
	scratch := filepath.Dir(v.dir)
	tools := filepath.Join(scratch, "tools")
	if err := condaCreate(ctx, scratch, filepath.Join(v.dir, "python"), path.Join(v.guest, "python"), "python="+python); err != nil {
		return err
	}
	if err := condaCreate(ctx, scratch, tools, tools, "uv"); err != nil {
		return err
	}
	machine := strings.NewReplacer("amd64", "x86_64", "arm64", "aarch64").Replace(runtime.GOARCH)
	err := runInstaller(exec.CommandContext(ctx, filepath.Join(tools, "bin", "uv"), "pip", "install", "--quiet", "--no-build",
		"--directory", scratch, "--cache-dir", filepath.Join(scratch, "wheels"), "--python", v.hostPython(),
		"--python-platform", machine+"-"+oldestLibc, "--prefix", filepath.Join(v.dir, "venv"), "--", requirement))
	if err != nil {
		return fmt.Errorf("%w\nOnly wheels for Python %s are installed, since building a package would run its code on this host. "+
			"If one lacks them, try another `install.python`, or build it elsewhere and name the wheel's folder in UV_FIND_LINKS", err, python)
	}
	return prune(v.dir, []string{"python/conda-meta", "python/include", "python/man", "python/share/man", "python/share/doc", "python/lib/*.a"})
}

// compile writes the byte code, which a guest could not keep. It is not tied to the files' times, which copying changes.
// The packages are not on this Python's path, so none of their code runs, not even a .pth file.
func (v venv) compile(ctx context.Context) error {
	err := runInstaller(exec.CommandContext(ctx, v.hostPython(), "-I", "-S", "-m", "compileall", "-qq", "-f", "-j", "0",
		"--invalidation-mode", "unchecked-hash", "-s", v.dir, "-p", v.guest, v.dir))
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return nil // many packages hold a template or an example that is not valid Python
	}
	return err
}

// link joins the packages to their Python, by the guest's paths, and fills bin/.
func (v venv) link() error {
	root, err := os.OpenRoot(v.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	commands, err := v.commands(root.FS())
	if err != nil {
		return err
	}
	err = errors.Join(
		root.MkdirAll("venv/bin", 0o755),
		root.Mkdir("bin", 0o755),
		v.mendScripts(root),
		root.WriteFile("venv/pyvenv.cfg", []byte("home = "+v.guest+"/python/bin\ninclude-system-site-packages = false\n"), 0o644),
		root.Symlink("../../python/bin/python3", "venv/bin/python"),
		root.Symlink("python", "venv/bin/python3"),
		root.WriteFile("bin/"+v.name+"-python", []byte("#!/bin/sh\nexec "+v.guestPython()+` "$@"`+"\n"), 0o755))
	for _, command := range commands {
		err = errors.Join(err, root.Symlink("../venv/bin/"+command, "bin/"+command))
	}
	return err
}

// mendScripts puts the guest's Python in the first line of each script, in place of the host's.
func (v venv) mendScripts(root *os.Root) error {
	scripts, err := fs.ReadDir(root.FS(), "venv/bin")
	if err != nil {
		return err
	}
	for _, script := range scripts {
		if !script.Type().IsRegular() {
			continue
		}
		name := "venv/bin/" + script.Name()
		text, err := root.ReadFile(name)
		if err == nil && firstLines.Match(text) {
			err = root.WriteFile(name, firstLines.ReplaceAllLiteral(text, []byte("#!"+v.guestPython()+"\n")), 0o755)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// commands returns the programs that the package itself installed, from its list of files.
func (v venv) commands(folder fs.FS) ([]string, error) {
	records, _ := fs.Glob(folder, "venv/lib/*/site-packages/*.dist-info/RECORD")
	for _, record := range records {
		release := strings.TrimSuffix(path.Base(path.Dir(record)), ".dist-info")
		if normalName(release[:max(0, strings.LastIndex(release, "-"))]) != v.name {
			continue
		}
		text, err := fs.ReadFile(folder, record)
		if err != nil {
			return nil, err
		}
		rows, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
		var commands []string
		for _, row := range rows {
			if dir, command := path.Split(row[0]); dir == "../../../bin/" {
				commands = append(commands, command)
			}
		}
		return commands, err
	}
	return nil, fmt.Errorf("the installer left no record of the package %s", v.name)
}
