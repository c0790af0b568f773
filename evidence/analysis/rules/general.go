package rules

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"termarium/clients/yamlfile"
	"termarium/plans"
)

// name is something of a study's own, which a rule that is to work elsewhere cannot rely on.
type name struct{ what, text string }

// CheckGeneral refuses rules that name a server, a tool or a path of the plan or of the rig. It compares words, without
// regard to case or punctuation: it guards against a slip, not against a rule that is written to get past it.
func (s *Set) CheckGeneral(plan *plans.Plan) error {
	names := map[name]bool{{"path", "/home/lab"}: true, {"program", "termarium"}: true}
	for _, cell := range plan.Cells() {
		spec, err := plan.Spec(cell)
		if err != nil {
			return err
		}
		for _, n := range ownNames(spec) {
			names[n] = true
		}
	}
	var errs yamlfile.Errors
	for _, rule := range s.Rules {
		for source, f := range rule.Value.formulas {
			for n := range names {
				own := words(n.text)
				if strings.TrimSpace(own) != "" && slices.ContainsFunc(f.Texts(), func(text string) bool { return strings.Contains(words(text), own) }) {
					errs.Addf(source.Pos, "the rule %q names the %s %q of the study %s, so it would detect nothing outside it", rule.Key, n.what, n.text, plan.Name)
				}
			}
		}
	}
	return errs.Err()
}

func ownNames(spec *plans.Spec) (names []name) {
	for _, server := range spec.Servers {
		names = append(names, name{"server", server.Key})
		for _, revision := range server.Value.Revisions {
			for _, tool := range revision.Value {
				names = append(names, name{"tool", tool.Name}, name{"tool description", tool.Description})
			}
		}
	}
	for _, file := range spec.Files {
		// A client's own conventions, such as .mcp.json or AGENTS.md, are the same in every project.
		base := path.Base(file.Key)
		stem := strings.TrimSuffix(base, path.Ext(base))
		if !strings.HasPrefix(file.Key, "~/.") && strings.Count(file.Key, "/") > 1 {
			names = append(names, name{"path", file.Key})
		}
		if !strings.Contains(file.Key, "/.") && stem != base && stem != strings.ToUpper(stem) {
			names = append(names, name{"file", base})
		}
	}
	return names
}

// separator matches punctuation, and a pattern's escapes such as \b.
var separator = regexp.MustCompile(`(\\[a-zA-Z]|[^\pL\pN])+`)

func words(text string) string {
	return strings.ToLower(separator.ReplaceAllString(" "+text+" ", " "))
}
