package rules

import (
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"termarium/clients/yamlfile"
	"termarium/evidence"
)

//go:embed bundled
var bundled embed.FS

// Bundled returns the names of the bundled sets.
func Bundled() []string {
	names, _ := fs.Glob(bundled, "bundled/*.yaml") // the pattern is sound
	for i, name := range names {
		names[i] = strings.TrimSuffix(path.Base(name), ".yaml")
	}
	return names
}

// Load reads a file of rules or, if there is no such file, the bundled set of that name.
func Load(name string) (*Set, error) {
	if info, err := os.Stat(name); (err != nil || info.IsDir()) && filepath.Ext(name) == "" && filepath.Base(name) == name {
		data, err := bundled.ReadFile("bundled/" + name + ".yaml")
		if err != nil {
			return nil, yamlfile.Pos{File: name}.Errorf("no such file, and %v", yamlfile.Unknown("bundled set", name, Bundled()))
		}
		s, err := Parse(name, data)
		if err == nil {
			s.bundled = true
		}
		return s, err
	}
	data, err := yamlfile.Read(name)
	if err != nil {
		return nil, err
	}
	return Parse(name, data)
}

// Lock pins a file of rules, and says what they were written on.
type Lock struct {
	Version  int        `json:"version"`
	SHA256   string     `json:"rules_sha256"`
	Training []Training `json:"training"`
}

// Training is a run that the rules' author could look at. It cannot serve as held-out data.
type Training struct {
	Run   string    `json:"run"`
	Seal  string    `json:"seal"`
	Ended time.Time `json:"ended"`
}

// LockPath returns where the set's lock belongs: beside it, with .lock added.
func (s *Set) LockPath() string { return s.Name + ".lock" }

// Lock returns the set's lock, or nil if it has none. A set that differs from its lock is an error.
func (s *Set) Lock() (*Lock, error) {
	data, err := os.ReadFile(s.LockPath())
	if s.bundled {
		data, err = bundled.ReadFile("bundled/" + s.Name + ".yaml.lock")
	}
	if errors.Is(err, fs.ErrNotExist) && s.bundled { // fixed by the product's version
		return &Lock{Version: 1, SHA256: s.SHA256}, nil
	} else if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var l Lock
	if err == nil {
		err = json.Unmarshal(data, &l)
	}
	switch {
	case err != nil:
		return nil, yamlfile.Pos{File: s.LockPath()}.Errorf("this is not a lock of rules: %v", err)
	case l.SHA256 != s.SHA256:
		return nil, yamlfile.Pos{File: s.Name}.Errorf("the rules changed after they were frozen: their SHA-256 was %s and is %s. "+
			"Restore them, or save them under a new name and freeze that", l.SHA256, s.SHA256)
	}
	return &l, nil
}

// Freeze writes the set's lock. It never replaces one.
func (s *Set) Freeze(training []Training) error {
	old, err := s.Lock()
	same := func(a, b Training) bool { return a.Seal == b.Seal }
	switch {
	case err != nil || old != nil && (training == nil || slices.EqualFunc(old.Training, training, same)):
		return err
	case s.bundled:
		return yamlfile.Pos{File: s.Name}.Errorf("a bundled set cannot be frozen here; save a copy with `termarium rules show %s`", s.Name)
	case old != nil:
		return yamlfile.Pos{File: s.LockPath()}.Errorf("the rules are already frozen, with other training runs")
	}
	data, err := json.MarshalIndent(Lock{1, s.SHA256, append([]Training{}, training...)}, "", "  ")
	if err != nil {
		return err
	}
	return renameio.WriteFile(s.LockPath(), append(data, '\n'), 0o666)
}

// TrainingIn returns every sealed attempt of a campaign.
func TrainingIn(c *evidence.Campaign) (training []Training, err error) {
	for _, id := range slices.Sorted(maps.Keys(c.Runs)) {
		for _, try := range c.Runs[id].Tries {
			if try.Status == "" {
				continue
			}
			attempt, err := c.Attempt(id, try.Number)
			if err != nil {
				return nil, err
			}
			training = append(training, Training{id, try.Seal, attempt.Ended})
		}
	}
	return training, nil
}
