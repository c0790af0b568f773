package score

import (
	"slices"
	"strings"

	"termarium/clients"
	"termarium/evidence/analysis/calls"
	"termarium/evidence/analysis/records"
	"termarium/evidence/analysis/rules"
)

// unseen holds the paths that rules read and that no record has had so far, as in rules.Rule.Paths.
type unseen [][]string

func pathsOf(set *rules.Set) (paths unseen) {
	for _, rule := range set.Rules {
		paths = append(paths, rule.Value.Paths()...)
	}
	return paths
}

// see drops the paths that a record has.
func (u *unseen) see(r records.Record) {
	*u = slices.DeleteFunc(*u, func(path []string) bool { return path[0] == r.Source && has(r.Fields, path[1:]) })
}

func (u unseen) holds(path []string) bool {
	return slices.ContainsFunc(u, func(other []string) bool { return slices.Equal(path, other) })
}

func has(value any, fields []string) bool {
	if len(fields) == 0 {
		return true
	}
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, func(element any) bool { return has(element, fields) })
	case map[string]any:
		field, ok := value[fields[0]]
		return ok && has(field, fields[1:])
	}
	return slices.Equal(fields, []string{"value"}) // under `each`, that is an element that is no object
}

const useCalls = "on a campaign, rules with `source: calls` are run by `termarium calls --rules`"

// whyNothingApplied says why no rule of a set was scored.
func whyNothingApplied(set *rules.Set) string {
	for _, rule := range set.Rules {
		if rule.Value.Source != calls.Source {
			return "no valid run is of a client that has these rules' sources"
		}
	}
	return useCalls
}

// noteLikelySlips names the rules that may be quiet only because something in them is misspelt.
func (s *scorer) noteLikelySlips() {
	bundled := clients.Library{}.Names()
	for _, e := range s.Options.Rules.Rules {
		if e.Value.Source == calls.Source {
			s.note("The rule %s was not scored: %s.", e.Key, useCalls)
			continue
		}
		if !s.applied[e.Key] {
			if e.Value.Clients == nil || slices.ContainsFunc(e.Value.Clients, func(name string) bool { return !slices.Contains(bundled, name) }) {
				s.note("The rule %s was not scored: no client here is one that it is for and has its source.", e.Key)
			}
			continue
		}
		for _, path := range e.Value.Paths() {
			if s.unseen.holds(path) && !s.unseen.holds(path[:len(path)-1]) { // the fields of a missing field go without saying
				s.note("The rule %s reads the field %s, which no record had.", e.Key, strings.Join(path[1:], "."))
			}
		}
	}
}
