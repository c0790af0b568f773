package infer

import (
	"slices"
	"strings"
)

func (r *Recording) quitSection() Section {
	s := Section{Key: "quit"}
	from := len(r.keys)
	for from > 0 && strings.HasPrefix(r.keys[from-1].name, "ctrl+") {
		from--
	}
	var names []string
	for _, k := range r.keys[from:] {
		names = append(names, k.name)
	}
	switch at := slices.IndexFunc(r.lines, func(l line) bool { return l.role == quit }); {
	case at >= 0:
		s.add("quit: %s", Quote(r.lines[at].text))
	case r.exited && len(names) > 0:
		s.add("quit: {keys: [%s]}", strings.Join(names, ", "))
	default:
		s.gap(0, "quit", "the recording does not end with the client's own way out, and status 0")
	}
	return s
}
