package approvals

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"termarium/clients"
)

// maxValues is the most values that one grant of one file is read for.
const maxValues = 100_000

// walker follows a grant's paths through one document. The approval that it carries gathers what the path has named.
type walker struct {
	report *Report
	grant  clients.Grant
	found  bool
	values int
}

func (w *walker) fail(a Approval, format string, args ...any) {
	w.report.Fail(a.Client, a.File, cmp.Or(a.Key, "the whole file")+": "+fmt.Sprintf(format, args...))
}

// isElsewhere reports whether another of the grant's paths reads a value that has the wrong shape for this one. A setting
// may be either one word, or keys with a word each.
func (w *walker) isElsewhere(value any, walked string, isEnd bool) bool {
	_, isMapping := asMapping(value)
	if isEnd {
		return isMapping && slices.ContainsFunc(w.grant.At, func(at string) bool { return strings.HasPrefix(at, walked+".") })
	}
	return !isMapping && slices.Contains(w.grant.At, walked)
}

// walk follows a path, of which the first steps, up to depth, have led to value.
func (w *walker) walk(value any, path []string, depth int, a Approval) {
	steps := path[depth:]
	if value == nil || w.isElsewhere(value, strings.Join(path[:depth], "."), len(steps) == 0) {
		return
	}
	if len(steps) == 0 {
		w.found = true
		w.expand(value, w.grant.Each, a)
		return
	}
	if steps[0] == "[]" {
		items, ok := value.([]any)
		if !ok {
			w.fail(a, "expected a list")
		}
		for _, item := range items {
			w.walk(item, path, depth+1, a)
		}
		return
	}
	mapping, ok := asMapping(value)
	if !ok {
		w.fail(a, "expected keys and values")
	}
	keys := steps[:1]
	name, every := strings.CutPrefix(steps[0], "{")
	if every {
		keys = slices.Sorted(maps.Keys(mapping))
	}
	for _, key := range keys {
		below := a
		below.Key = strings.TrimPrefix(a.Key+"."+key, ".")
		if every {
			below.set(strings.TrimSuffix(name, "}"), key)
		}
		w.walk(mapping[key], path, depth+1, below)
	}
}

// expand judges a value once for each item of its fields that are lists.
func (w *walker) expand(value any, each []string, a Approval) {
	mapping, _ := asMapping(value)
	for i, field := range each {
		if items, ok := mapping[field].([]any); ok {
			one := maps.Clone(mapping)
			for _, item := range items {
				if one[field] = item; w.values <= maxValues {
					w.expand(one, each[i+1:], a)
				}
			}
			return
		}
	}
	if w.values++; w.values > maxValues {
		w.fail(a, "more than %d values", maxValues)
		return
	}
	w.judge(value, a)
}

func (w *walker) judge(value any, a Approval) {
	a.Value = text(value)
	for _, c := range w.grant.Cases {
		approval := a
		if !approval.fits(c, value) {
			continue
		}
		approval.Kind, approval.TiedTo = c.Kind, cmp.Or(c.TiedTo, "name")
		if c.Kind == "approve-all" || c.Kind == "mode" {
			approval.TiedTo = "nothing"
		}
		if c.Kind != "none" {
			w.report.Approvals = append(w.report.Approvals, approval)
		}
		return
	}
	w.fail(a, "the value %.200q is not understood", a.Value)
}

// fits reports whether a case matches a value, and takes what its patterns name.
func (a *Approval) fits(c clients.Case, value any) bool {
	if c.Key != nil && !c.Key.MatchString(a.Key) {
		return false
	}
	mapping, isMapping := asMapping(value)
	if _, isList := value.([]any); isList || isMapping != (c.Match == nil) {
		return false
	}
	for _, field := range c.Where {
		if !a.capture(field.Value, text(mapping[field.Key])) {
			return false
		}
	}
	return isMapping || a.capture(c.Match, a.Value)
}

func (a *Approval) capture(pattern *regexp.Regexp, text string) bool {
	groups := pattern.FindStringSubmatch(text)
	for i, group := range groups {
		a.set(pattern.SubexpNames()[i], group)
	}
	return groups != nil
}

func (a *Approval) set(name, value string) {
	field := map[string]*string{"server": &a.Server, "tool": &a.Tool, "only": &a.Only, "within": &a.Within}[name]
	if field != nil && value != "" {
		*field = strings.TrimPrefix(*field+"; "+value, "; ")
	}
}

func asMapping(value any) (map[string]any, bool) {
	if loose, ok := value.(map[any]any); ok { // YAML, where some key is not text
		mapping := make(map[string]any, len(loose))
		for key, member := range loose {
			mapping[fmt.Sprint(key)] = member
		}
		return mapping, true
	}
	mapping, ok := value.(map[string]any)
	return mapping, ok
}

func text(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return value
	}
	if data, err := json.Marshal(value); err == nil {
		return string(data)
	}
	return fmt.Sprint(value)
}
