package secrets

import (
	"fmt"
	"slices"
	"strings"

	"termarium/evidence/mask"
	"termarium/plans"
)

// InLock warns of each secret that a plan's lock holds. A lock is made to be published, and it quotes the plan and the
// profiles whole.
func InLock(plan *plans.Plan) (warnings []string, err error) {
	var d declared
	if err := d.add(plan); err != nil {
		return nil, err
	}
	const advice = "keep it in an environment variable that `secrets` names, and freeze again before you publish the lock or its hash"
	for _, literal := range d.literals {
		warnings = append(warnings, fmt.Sprintf("the lock holds the literal secret %s; %s", literal.Name, advice))
	}
	p := &Policy{}
	for _, v := range d.variables {
		p.add(mask.Secret{Name: v.name, Value: v.value()})
	}
	masker, err := mask.New(p.values...)
	if err != nil {
		return nil, err
	}
	lock, err := plans.ReadLock(plan.LockPath())
	if err != nil {
		return nil, err
	}
	for _, file := range lock.Files {
		text := strings.Join(file.Lines, "\n")
		for _, found := range slices.Compact(slices.Sorted(slices.Values(masker.Find(text)))) {
			if slices.ContainsFunc(d.literals, func(s mask.Secret) bool { return s.Value == found }) {
				continue
			}
			what := "what looks like a key"
			if i := slices.IndexFunc(p.values, func(s mask.Secret) bool { return s.Value == found }); i >= 0 {
				what = "the value of " + p.values[i].Name
			}
			warnings = append(warnings, fmt.Sprintf("the lock holds %s, in %s; %s", what, place(file, found), advice))
		}
	}
	return slices.Compact(warnings), nil
}

// place names a file, with the line if the secret stands in one as it is.
func place(file plans.LockedFile, secret string) string {
	if i := slices.IndexFunc(file.Lines, func(line string) bool { return strings.Contains(line, secret) }); i >= 0 {
		return fmt.Sprintf("%s:%d", file.Path, i+1)
	}
	return file.Path
}
