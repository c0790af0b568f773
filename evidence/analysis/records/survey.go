package records

import (
	"os"
	"path/filepath"

	"termarium/clients"
	"termarium/evidence"
	"termarium/plans"
)

// Survey accounts for a profile's records in files that belong to no attempt. They lie under dir as they would in one.
func Survey(profile *clients.Profile, dir string, collected []evidence.Source) (*Inventory, error) {
	attempt := &evidence.Sealed{Attempt: evidence.Attempt{Collected: collected}}
	return read(Input{Attempt: attempt, Profile: profile, Spec: &plans.Spec{}}, unsealed{dir, collected}, func(Record) error { return nil })
}

// unsealed is a store in a plain folder.
type unsealed struct {
	dir       string
	collected []evidence.Source
}

func (u unsealed) Files() (names []string) {
	for _, source := range u.collected {
		names = append(names, evidence.FilesDir+source.Path)
	}
	return names
}

func (u unsealed) Open(name string) (*os.File, error) { return os.OpenInRoot(u.dir, name) }

func (u unsealed) Path(name string) (string, error) {
	path := filepath.Join(u.dir, name)
	_, err := os.Stat(path)
	return path, err
}
