package clients

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"
)

func (p *Package) npmRecipe(version string) recipe {
	name := strings.ReplaceAll(p.NPM, "ARCH", strings.Replace(runtime.GOARCH, "amd64", "x64", 1))
	r := recipe{name: name, version: version, bin: []string{"node_modules/.bin"}, omit: p.Omit}
	r.fetch = func(ctx context.Context, dir string) error {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
		return runInstaller(ctx, "sudo apt-get install npm", "npm", "install", "--prefix", dir, "--ignore-scripts",
			"--no-audit", "--no-fund", "--no-package-lock", "--no-update-notifier", "--engine-strict=false",
			"--include=optional", "--loglevel=error", name+"@"+version)
	}
	return r
}

// nodePrefix is the path that gets written into Node.js and its OpenSSL, in place of the host's. Nothing is there. The
// host's could lie in a folder that the guest's user may not enter, and Node.js then refuses to start.
const nodePrefix = "/opt/nodejs"

// nodeRecipe makes a Node.js that runs from any path: conda-forge's programs find their libraries relative to themselves.
func nodeRecipe(major int) recipe {
	return recipe{
		name: "node", version: strconv.Itoa(major), bin: []string{"bin"},
		omit: []string{"include", "share", "man", "lib/*.a", "lib/lib*san.so*"},
		fetch: func(ctx context.Context, dir string) error {
			return condaCreate(ctx, filepath.Dir(dir), dir, nodePrefix, "nodejs="+strconv.Itoa(major))
		},
	}
}

// condaCreate installs a package of conda-forge in dir, made to run from prefix. It downloads into scratch.
func condaCreate(ctx context.Context, scratch, dir, prefix, spec string) error {
	return runInstaller(ctx, "see https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html",
		"micromamba", "create", "--yes", "--quiet", "--root-prefix", filepath.Join(scratch, "mamba"),
		"--prefix", dir, "--relocate-prefix", prefix, "--override-channels", "--channel", "conda-forge", spec)
}

func runInstaller(ctx context.Context, mend, program string, args ...string) error {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.WaitDelay = time.Second
	output, err := cmd.CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) {
		return fmt.Errorf("%s is not installed; to install it: %s", program, mend)
	} else if err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, strings.TrimSpace(string(output[max(0, len(output)-2000):])))
	}
	return nil
}
