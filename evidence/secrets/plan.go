package secrets

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"termarium/evidence"
)

// planFindings is what the files of a campaign's plans hold that an export masks.
type planFindings struct {
	keys         []string // of well-known formats, and not declared
	withKey      string   // a file that holds one of those
	withDeclared string   // a file that holds a declared secret
}

// changedBy returns a test for the files that an export masked or left out. No other can hold a secret.
func changedBy(done *evidence.Exported) func(name string) bool {
	changed := map[string]bool{}
	for _, name := range done.Masked {
		changed[name] = true
	}
	for _, left := range done.LeftOut {
		changed[left.Path] = true
	}
	return func(name string) bool { return changed[name] }
}

func (p *Policy) searchPlans(campaign *evidence.Campaign, wanted func(name string) bool) (planFindings, error) {
	var found planFindings
	declared := p.Masker.Declared()
	for _, lock := range campaign.Locks {
		for _, name := range slices.Backward(slices.Sorted(maps.Keys(lock.Files))) { // plan.yaml before plan.lock, which quotes it
			if !wanted(name) {
				continue
			}
			secrets, err := p.searchFile(campaign.Dir, name)
			if err != nil {
				return found, err
			}
			for _, secret := range secrets {
				if slices.Contains(declared, secret) {
					found.withDeclared = cmp.Or(found.withDeclared, name)
				} else {
					found.keys = append(found.keys, secret)
					found.withKey = cmp.Or(found.withKey, name)
				}
			}
		}
	}
	return found, nil
}

func (p *Policy) searchFile(dir, name string) ([]string, error) {
	if info, err := os.Lstat(filepath.Join(dir, name)); err != nil || !info.Mode().IsRegular() {
		return nil, nil // the export names the damage
	}
	f, err := os.Open(filepath.Join(dir, name))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	finding, err := p.Masker.Scan(name, f)
	return finding.Secrets, err
}

// warnings says why the copy's plan is not the one that was registered.
func (f planFindings) warnings() (warnings []string) {
	const lost = "so it is masked, and the copy's plan no longer gives the registered hash"
	if f.withDeclared != "" {
		warnings = append(warnings, fmt.Sprintf("%s holds a secret that the plan declares, %s", f.withDeclared, lost))
	}
	if f.withKey != "" {
		warnings = append(warnings, fmt.Sprintf("%s holds what looks like a key, %s; if every key in the plan's files is made up, export with --made-up-keys", f.withKey, lost))
	}
	return warnings
}
