package evidence

import (
	"encoding/json"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Change is a file that an export masked or left out. export.json is a list of them.
type Change struct {
	Path     string `json:"path"`
	Original string `json:"original_sha256"` // or a stand-in: see IsWithheld
	SHA256   string `json:"sha256"`          // empty for a file that was left out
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
