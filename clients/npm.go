package clients

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"strings"
)

func (p *Package) npmRecipe(version string) recipe {
	name := strings.ReplaceAll(p.NPM, "ARCH", strings.Replace(runtime.GOARCH, "amd64", "x64", 1))
	r := recipe{name: name, version: version, bin: []string{"node_modules/.bin"}, omit: p.Omit, check: checkNPM}
	r.fetch = func(ctx context.Context, dir string) error {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
		return runInstaller(exec.CommandContext(ctx, "npm", "install", "--prefix", dir, "--ignore-scripts",
			"--no-audit", "--no-fund", "--no-package-lock", "--no-update-notifier", "--engine-strict=false",
			"--include=optional", "--loglevel=error", name+"@"+version))
	}
	return r
}

func checkNPM() error {
	if _, err := exec.LookPath("npm"); err != nil {
		return errors.New("npm is not installed. Install your distribution's package npm, or Node.js from nodejs.org")
	}
	return nil
}
