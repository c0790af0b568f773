package clients

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
)

// findConda returns the name of a program that installs conda-forge's packages.
func findConda() (string, error) {
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		if _, err := exec.LookPath(name); err == nil {
			return name, nil
		}
	}
	return "", errors.New("none of micromamba, mamba and conda is on the PATH. " +
		"For the smallest, see https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html")
}

// condaCreate installs a package of conda-forge in dir, made to run from prefix. It downloads into scratch.
func condaCreate(ctx context.Context, scratch, dir, prefix, spec string) error {
	program, err := findConda()
	if err != nil {
		return err
	}
	downloads := filepath.Join(scratch, "mamba")
	cmd := exec.CommandContext(ctx, program, "create", "--yes", "--quiet", "--prefix", dir)
	// The user's own store of packages is left out, since files that are linked to it would be changed there too.
	cmd.Env = append(os.Environ(), "CONDA_PKGS_DIRS="+filepath.Join(downloads, "pkgs"), "CONDA_REGISTER_ENVS=false")
	if program == "micromamba" {
		cmd.Args = append(cmd.Args, "--root-prefix", downloads, "--relocate-prefix", prefix)
	}
	cmd.Args = append(cmd.Args, "--override-channels", "--channel", "conda-forge", spec)
	if err := runInstaller(cmd); err != nil || program == "micromamba" || dir == prefix {
		return err
	}
	return relocate(dir, prefix)
}

// relocate does what only micromamba has an option for: it writes prefix where an installer wrote dir. A string in a
// binary file keeps its length, as it does under conda's own rule.
func relocate(dir, prefix string) error {
	if len(prefix) > len(dir) {
		return fmt.Errorf("the cache's path is too short to be replaced by %s; install micromamba, or set XDG_CACHE_HOME", prefix)
	}
	from, to := []byte(dir), []byte(prefix)
	cString := regexp.MustCompile(regexp.QuoteMeta(dir) + `[^\x00]*`)
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || filepath.Ext(path) == ".pyc" { // whose strings begin with their length
			return err
		}
		data, err := os.ReadFile(path)
		if err != nil || !bytes.Contains(data, from) {
			return err
		}
		if bytes.IndexByte(data, 0) < 0 {
			return overwrite(path, bytes.ReplaceAll(data, from, to))
		}
		return overwrite(path, cString.ReplaceAllFunc(data, func(text []byte) []byte {
			padded := make([]byte, len(text))
			copy(padded, bytes.ReplaceAll(text, from, to))
			return padded
		}))
	})
}

// overwrite changes a file even if it is read-only, and keeps whether it is a program.
func overwrite(path string, data []byte) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	return errors.Join(os.Chmod(path, info.Mode()|0o200), os.WriteFile(path, data, 0))
}
