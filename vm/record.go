package vm

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"termarium/vm/internal/host"
)

// record says what a domain's name stands for on this host: a built guest's recipe, or where a domain was adopted.
type record struct {
	Name   string `json:"name"`
	Recipe *Image `json:"recipe,omitempty"`
	URI    string `json:"uri,omitempty"`
}

func recordFile(name string) (string, error) {
	dir, err := host.Cache("domains")
	return filepath.Join(dir, url.PathEscape(name)+".json"), err
}

func (r record) save() error {
	file, err := recordFile(r.Name)
	if err != nil {
		return err
	}
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return renameio.WriteFile(file, data, 0o600)
}

func readRecord(file string) (r record, err error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return r, err
	}
	if err := json.Unmarshal(data, &r); err != nil {
		return r, fmt.Errorf("%s: %w", file, err)
	}
	return r, nil
}

// resolve fills in what a named domain's record holds, and says whether it is an adopted domain or a built guest.
func resolve(config *LibvirtConfig) (isAdopted bool, err error) {
	file, err := recordFile(config.Domain)
	if err != nil {
		return false, err
	}
	r, err := readRecord(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	switch {
	case r.Recipe == nil && config.URI+r.URI != "", strings.HasPrefix(config.URI, "qemu+ssh:"):
		config.URI = cmp.Or(config.URI, r.URI)
		return true, nil
	case r.Recipe == nil:
		return false, notAdopted(config.Domain, config.Snapshot, "URI")
	case config.Snapshot != cleanSnapshot:
		return false, inputErrorf("the built guest %s has only the snapshot %q, not %q", config.Domain, cleanSnapshot, config.Snapshot)
	}
	r.Recipe.Programs = config.Image.Programs
	r.Recipe.Trees = config.Image.Trees
	config.Image = *r.Recipe
	return false, nil
}

func notAdopted(domain, snapshot, uri string) error {
	return inputErrorf("the domain %[1]s with the snapshot %[2]s was neither built nor adopted, and a run would discard its state.\n"+
		"Adopt it with: termarium machine adopt %[1]s --snapshot %[2]s --connect %[3]s\nOr build a guest of that name with: termarium machine build --name %[1]s",
		domain, snapshot, uri)
}
