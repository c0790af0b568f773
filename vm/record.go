package vm

import (
	"cmp"
	"context"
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

type opener func(context.Context, LibvirtConfig) (source, Info, error)

// resolve fills in what a named domain's record holds, and says how to open it.
func resolve(config *LibvirtConfig) (opener, error) {
	file, err := recordFile(config.Domain)
	if err != nil {
		return nil, err
	}
	r, err := readRecord(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	switch {
	case r.Recipe == nil && config.URI+r.URI != "", strings.HasPrefix(config.URI, "qemu+ssh:"):
		config.URI = cmp.Or(config.URI, r.URI)
		return openAdopted, nil
	case r.Recipe == nil:
		return nil, notAdopted(config.Domain, config.Snapshot, "URI")
	case config.Snapshot != cleanSnapshot:
		return nil, inputErrorf("the built guest %s has only the snapshot %q, not %q", config.Domain, cleanSnapshot, config.Snapshot)
	}
	r.Recipe.Programs = config.Image.Programs
	r.Recipe.Trees = config.Image.Trees
	config.Image = *r.Recipe
	return openBuilt, nil
}

func notAdopted(domain, snapshot, uri string) error {
	return inputErrorf("the domain %[1]s with the snapshot %[2]s was neither built nor adopted, and a run would discard its state.\n"+
		"Adopt it with: termarium machine adopt %[1]s --snapshot %[2]s --connect %[3]s\nOr build a guest of that name with: termarium machine build --name %[1]s",
		domain, snapshot, uri)
}
