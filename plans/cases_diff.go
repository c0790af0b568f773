package plans

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// DiffCases names the cases that a newer plan adds or removes, and those whose variables or `files` it changes. A lock
// holds only the hash of a file of cases, so its own Diff cannot.
func (p *Plan) DiffCases(newer *Plan) string {
	var out strings.Builder
	for _, factor := range newer.Factors.Map {
		earlier, _ := p.Factors.Get(factor.Key)
		if factor.Value.cases == nil || earlier.cases == nil {
			continue
		}
		was := map[string]Level{}
		for _, level := range earlier.all {
			was[level.Name] = level
		}
		for _, level := range factor.Value.all {
			if old, ok := was[level.Name]; !ok {
				fmt.Fprintf(&out, "%s %s: added\n", factor.Key, level.Name)
			} else if changed := changedKeys(old.fields(), level.fields()); len(changed) > 0 {
				fmt.Fprintf(&out, "%s %s: changed in %s\n", factor.Key, level.Name, strings.Join(changed, ", "))
			}
			delete(was, level.Name)
		}
		for _, name := range slices.Sorted(maps.Keys(was)) {
			fmt.Fprintf(&out, "%s %s: removed\n", factor.Key, name)
		}
	}
	return out.String()
}

// fields returns a case's variables, and the content or source of each of its files.
func (l Level) fields() map[string]string {
	fields := map[string]string{}
	for _, e := range l.vars {
		fields[e.Key] = e.Value
	}
	for _, e := range l.files {
		if e.Value.Text != nil {
			fields[e.Key] = "text " + *e.Value.Text
		} else {
			fields[e.Key] = "from " + e.Value.From
		}
	}
	return fields
}

func changedKeys(was, is map[string]string) []string {
	all := maps.Clone(was)
	maps.Copy(all, is)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(key string) bool {
		old, wasThere := was[key]
		value, isThere := is[key]
		return wasThere == isThere && old == value
	})
}
