package plans

import (
	"embed"
	"io/fs"
	"strings"

	"termarium/clients/yamlfile"
)

//go:embed studies/*.yaml
var studies embed.FS

// Study is a bundled plan.
type Study struct {
	Name    string
	Summary string // its first comment
	Source  []byte
}

// Studies returns the bundled plans, by name.
func Studies() []Study {
	var all []Study
	entries, _ := fs.ReadDir(studies, "studies")
	for _, entry := range entries {
		source, _ := studies.ReadFile("studies/" + entry.Name())
		first, _, _ := strings.Cut(string(source), "\n")
		all = append(all, Study{strings.TrimSuffix(entry.Name(), ".yaml"), strings.TrimPrefix(first, "# "), source})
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
