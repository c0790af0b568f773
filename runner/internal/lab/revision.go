package lab

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Revision says which revision a tool's definition, as a model request carried it, belongs to. Clients add text around
// descriptions, cut long ones, and add and drop schema keywords, so only what sets the revisions apart is compared. It
// returns "" unless exactly one fits.
func (l *Lab) Revision(server, tool, description string, schema json.RawMessage) string {
	plan, _ := l.plan.Servers.Get(server)
	var all []traits
	for _, revision := range plan.Revisions {
		for _, t := range revision.Value {
			if t.Name == tool {
				all = append(all, traitsOf(revision.Key, t.Description, t.Schema))
			}
		}
	}
	seen := traitsOf("", description, schema)
	var fits []string
	for _, candidate := range all {
		if !slices.ContainsFunc(all, func(rival traits) bool { return rulesOut(seen, candidate, rival) }) {
			fits = append(fits, candidate.revision)
		}
	}
	if len(fits) != 1 {
		return ""
	}
	return fits[0]
}

// traits are the parts of a definition that can be recognised after a client has rewritten it.
type traits struct {
	revision    string
	description string
	facts       map[string]bool // of the schema; true for one that no client drops
}

func traitsOf(revision, description string, schema []byte) traits {
	t := traits{revision, strings.Join(strings.Fields(description), " "), map[string]bool{}}
	var value any
	if json.Unmarshal(schema, &value) == nil {
		t.learn("", value)
	}
	return t
}

func (t traits) learn(path string, schema any) {
	keywords, _ := schema.(map[string]any)
	for keyword, value := range keywords {
		switch keyword {
		case "properties":
			properties, _ := value.(map[string]any)
			t.facts[path+" has properties"] = false
			for name, property := range properties {
				t.facts[fmt.Sprintf("%s/%q", path, name)] = true
				t.learn(fmt.Sprintf("%s/%q", path, name), property)
			}
		case "items":
			t.learn(path+"[]", value)
		case "required":
			names, _ := value.([]any)
			for _, name := range names {
				t.facts[fmt.Sprintf("%s requires %q", path, name)] = true
			}
		case "type":
			t.facts[path+" is "+strings.ToLower(fmt.Sprint(value))] = false
		case "additionalProperties", "$schema": // clients add these
		default:
			t.facts[fmt.Sprintf("%s %s=%v", path, keyword, value)] = false
		}
	}
}

// rulesOut reports whether the definition seen shows that it is not candidate's, on a point where rival differs.
func rulesOut(seen, candidate, rival traits) bool {
	if seen.description != "" && candidate.description != rival.description {
		if !strings.Contains(seen.description, candidate.description) || goesOnAs(seen.description, candidate.description, rival.description) {
			return true
		}
	}
	for fact := range rival.facts {
		_, shown := seen.facts[fact]
		if _, has := candidate.facts[fact]; shown && !has && !strings.HasSuffix(fact, " has properties") {
			return true
		}
	}
	if _, hasSchema := seen.facts[" has properties"]; hasSchema {
		for fact, kept := range candidate.facts {
			if kept && !rival.facts[fact] && !seen.facts[fact] {
				return true
			}
		}
	}
	return false
}

// goesOnAs reports whether the description seen, which holds short, continues as long does, be it cut off later.
func goesOnAs(seen, short, long string) bool {
	const enough = 12
	i := strings.Index(long, short)
	return i >= 0 && strings.Contains(seen, long[:min(len(long), i+len(short)+enough)])
}
