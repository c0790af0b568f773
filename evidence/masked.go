package evidence

import (
	"encoding/json"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"termarium/evidence/gitsafe"
)

// Change is a file that an export masked or left out. export.json is a list of them.
type Change struct {
	Path     string `json:"path"`
	Original string `json:"original_sha256"` // or a stand-in: see IsWithheld
	SHA256   string `json:"sha256"`          // empty for a file that was left out
}

func (c Change) describe() string {
	switch {
	case c.SHA256 == "":
		return "left out of the export"
	case path.Base(c.Path) == sumsFile:
		return "written anew by the export"
	}
	return "masked by the export"
}

func (c *Campaign) loadMasked() error {
	i := slices.IndexFunc(c.Notes, func(e Entry) bool { return e.Type == EntryExport })
	if i < 0 {
		return nil
	}
	if err := c.checkFile(exportFile, c.Notes[i].Files[exportFile]); err != nil {
		return err
	}
	data, err := readRegular(filepath.Join(c.Dir, exportFile))
	if err != nil {
		return err
	}
	var changes []Change
	if err := json.Unmarshal(data, &changes); err != nil {
		return Damage{exportFile, err.Error()}
	}
	c.masked, c.maskedIn = map[string]Change{}, map[string][]Change{}
	for _, change := range changes {
		c.masked[change.Path] = change
		if parts := strings.SplitN(change.Path, "/", 4); len(parts) == 4 {
			attempt := path.Join(parts[:3]...)
			c.maskedIn[attempt] = append(c.maskedIn[attempt], change)
		}
	}
	return nil
}

// published returns the hash that a file has in this copy, given the one that it was sealed with.
func (c *Campaign) published(name, original string) string {
	if change, ok := c.masked[name]; ok && change.Original == original {
		return change.SHA256
	}
	return original
}

// onDisk returns the path in the campaign's folder at which a file of the evidence lies.
func (c *Campaign) onDisk(name string) string {
	if !c.Exported() {
		return name
	}
	return gitsafe.Find(c.Dir, name)
}

// planMasked reports whether an export changed or left out a file of the plan or of an amendment.
func (c *Campaign) planMasked() bool {
	for name := range c.masked {
		if strings.HasPrefix(name, planDir+"/") {
			return true
		}
	}
	return false
}

// AllMasked reports whether this is an exported copy to which nothing has been added since.
func (c *Campaign) AllMasked() bool {
	return c.Exported() && c.Notes[len(c.Notes)-1].Type == EntryExport
}
