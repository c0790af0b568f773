// Package secrets is the one policy for what leaves a campaign. It masks the secrets that any version of the plan
// declares, the keys of its upstreams, and keys of well-known formats.
//
// What is made for other people is refused while a value is missing: see Policy.Complete. What the campaign's owner
// reads is masked as far as it can be, with Policy.Warnings.
package secrets

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"termarium/evidence"
	"termarium/evidence/internal/input"
	"termarium/evidence/mask"
)

// OldValuesVariable lists, with commas, further environment variables that hold values which a secret once had.
const OldValuesVariable = "TERMARIUM_OLD_SECRETS"

// Policy masks the secrets of one campaign.
type Policy struct {
	Masker *mask.Masker

	values    []mask.Secret
	missing   []error  // values that the attempts had, and that are not at hand
	tooShort  []error  // values that cannot be masked
	unsetKeys []string // of upstreams
	unchecked []uncheckedSecret
}

// uncheckedSecret is a declared secret of which some attempts have no check, so it may have had another value there.
type uncheckedSecret struct {
	mask.Secret
	attempts map[string]bool // by folder
}

// Open returns the policy of the campaign in dir.
func Open(dir string) (*Policy, error) {
	campaign, err := evidence.Open(dir)
	if err != nil {
		return nil, err
	}
	return Of(campaign)
}

// Hider returns a function that masks text by the policy of the campaign in dir, which need not exist before the
// function is first called. If the campaign cannot be read then, it masks only keys of well-known formats.
func Hider(dir string) func(text string) string {
	masker := sync.OnceValue(func() *mask.Masker {
		if p, err := Open(dir); err == nil {
			return p.Masker
		}
		return &mask.Masker{}
	})
	return func(text string) string { return masker().String(text) }
}

// Of returns a campaign's policy, with the values that the environment holds.
func Of(campaign *evidence.Campaign) (*Policy, error) {
	p := &Policy{}
	if !campaign.AllMasked() {
		if err := p.gather(campaign); err != nil {
			return nil, err
		}
	}
	var err error
	p.Masker, err = mask.New(p.values...)
	return p, err
}

func (p *Policy) gather(campaign *evidence.Campaign) error {
	declared, err := declaredInCampaign(campaign)
	if err != nil {
		return err
	}
	for _, literal := range declared.literals {
		p.add(literal)
	}
	if len(declared.variables) == 0 {
		return nil
	}
	checks, err := campaign.SecretChecks()
	if err != nil {
		return err
	}
	old := p.oldValues()
	for _, v := range declared.variables {
		p.addVariable(v, old, checks)
	}
	return nil
}

func (p *Policy) add(secret mask.Secret) {
	if _, err := mask.New(secret); err != nil {
		p.tooShort = append(p.tooShort, err)
	} else {
		p.values = append(p.values, secret)
	}
}

func (p *Policy) oldValues() (values []string) {
	for _, name := range strings.FieldsFunc(os.Getenv(OldValuesVariable), func(r rune) bool { return r == ',' || r == ' ' }) {
		if value := strings.TrimSpace(os.Getenv(name)); value != "" {
			values = append(values, value)
			p.add(mask.Secret{Name: name, Value: value})
		} else { // the entry is not repeated, since it may be a value that was given by mistake
			p.missing = append(p.missing, errors.New(OldValuesVariable+" must list the names of variables that are set, and one is not"))
		}
	}
	return values
}

// addVariable takes a variable's value, and holds it against each attempt's check.
func (p *Policy) addVariable(v variable, old []string, checks map[string][]evidence.SecretCheck) {
	secret := mask.Secret{Name: v.name, Value: v.value()}
	if secret.Value != "" {
		p.add(secret)
	}
	changed, unchecked := compare(v.name, append([]string{secret.Value}, old...), checks)
	unset := os.Getenv(v.name) == ""
	accountedFor := len(checks) > 0 && len(changed) == 0 && len(unchecked) == 0
	switch {
	case accountedFor:
	case unset && v.isKey:
		p.unsetKeys = append(p.unsetKeys, v.name)
	case unset:
		p.missing = append(p.missing, fmt.Errorf("the plan declares the secret %s, which is not set; set it as it was for the campaign, so that it can be masked", v.name))
	case len(changed) > 0:
		p.missing = append(p.missing, changedError(v, changed, len(checks)))
	case !v.isKey && len(unchecked) > 0:
		p.unchecked = append(p.unchecked, uncheckedSecret{secret, unchecked})
	}
}

// compare returns the attempts in which a variable had none of the values, and those that have no check of it.
func compare(name string, values []string, checks map[string][]evidence.SecretCheck) (changed []string, unchecked map[string]bool) {
	unchecked = map[string]bool{}
	matches := map[evidence.SecretCheck]bool{} // the attempts of one session share a check, which is slow to try
	for _, attempt := range slices.Sorted(maps.Keys(checks)) {
		i := slices.IndexFunc(checks[attempt], func(c evidence.SecretCheck) bool { return c.Name == name })
		if i < 0 {
			unchecked[attempt] = true
			continue
		}
		check := checks[attempt][i]
		if _, tried := matches[check]; !tried {
			matches[check] = slices.ContainsFunc(values, check.Matches)
		}
		if !matches[check] {
			changed = append(changed, attempt)
		}
	}
	return changed, unchecked
}

func changedError(v variable, changed []string, attempts int) error {
	kind := "secret"
	if v.isKey {
		kind = "upstream's key"
	}
	return fmt.Errorf("the %s %s has changed: it had another value in %d of %d attempts, such as %s, and that value cannot be masked; "+
		"set it as it was, or put each other value in a variable of its own and list their names in %s",
		kind, v.name, len(changed), attempts, changed[0], OldValuesVariable)
}

// Complete refuses to go on unless every value that the campaign's secrets had is at hand.
func (p *Policy) Complete() error {
	if len(p.missing) > 0 {
		return input.Bad(errors.Join(p.missing...))
	}
	return nil
}

// Strict also refuses a secret that is too short to be masked.
func (p *Policy) Strict() error {
	if err := errors.Join(slices.Concat(p.missing, p.tooShort)...); err != nil {
		return input.Bad(err)
	}
	return nil
}

// Warnings names each secret that Masker leaves as it is.
func (p *Policy) Warnings() (warnings []string) {
	for _, err := range slices.Concat(p.missing, p.tooShort) {
		warnings = append(warnings, "a secret may be shown: "+err.Error())
	}
	return warnings
}
