package clients

import (
	"encoding/json"
	"io/fs"
	"os"
	"path"
)

// Packages lists every package of npm, PyPI and conda-forge in the folder, with its version. Only the version of the one
// that a profile names is pinned, so the rest can differ between two hosts or two days.
func (i Installed) Packages() []string {
	folder := os.DirFS(i.Dir)
	packages := npmPackages(folder, "node_modules")
	for _, glob := range []string{"venv/lib/*/site-packages/*.dist-info", "conda-meta/*.json"} {
		found, _ := fs.Glob(folder, glob) // it fails only on a wrong pattern
		for _, name := range found {
			packages = append(packages, path.Base(name))
		}
	}
	return packages
}

func npmPackages(folder fs.FS, modules string) (packages []string) {
	entries, _ := fs.ReadDir(folder, modules) // most packages have no such folder
	for _, entry := range entries {
		dir := path.Join(modules, entry.Name())
		var manifest struct{ Version string }
		if entry.Name()[0] == '@' {
			packages = append(packages, npmPackages(folder, dir)...)
		} else if data, err := fs.ReadFile(folder, dir+"/package.json"); entry.IsDir() && err == nil && json.Unmarshal(data, &manifest) == nil {
			packages = append(packages, dir+"@"+manifest.Version)
			packages = append(packages, npmPackages(folder, dir+"/node_modules")...)
		}
	}
	return packages
}
