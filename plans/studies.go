package plans

import (
	"embed"
	"io/fs"
	"path"
	"strings"

	"termarium/clients/yamlfile"
)

//go:embed studies
var studies embed.FS

// Study is a bundled plan.
type Study struct {
	Name    string
	Summary string // its first comment
	Source  []byte
	Files   fs.FS // those that go beside the plan, such as its cases; nil if it has none
}

// Studies returns the bundled plans, by name.
func Studies() []Study {
	var all []Study
	files, _ := fs.Glob(studies, "studies/*.yaml")
	for _, file := range files {
		source, _ := studies.ReadFile(file)
		first, _, _ := strings.Cut(string(source), "\n")
		folder := strings.TrimSuffix(file, ".yaml")
		study := Study{Name: path.Base(folder), Summary: strings.TrimPrefix(first, "# "), Source: source}
		if _, err := fs.Stat(studies, folder); err == nil {
			study.Files, _ = fs.Sub(studies, folder)
		}
		all = append(all, study)
	}
	return all
}

// FindStudy returns a bundled plan.
func FindStudy(name string) (Study, error) {
	var names []string
	for _, study := range Studies() {
		if study.Name == name {
			return study, nil
		}
		names = append(names, study.Name)
	}
	return Study{}, yamlfile.Unknown("study", name, names)
}
