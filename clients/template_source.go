package clients

import (
	"slices"
	"strconv"
	"strings"
)

// String returns the template in a standard spelling, with the templates that it defines.
func (t Template) String() string {
	if t.parsed == nil {
		return ""
	}
	var parts []string
	for _, part := range t.parsed.Templates() {
		if part.Name() == "" {
			parts = append(parts, part.Root.String())
		} else {
			parts = append(parts, "{{define "+strconv.Quote(part.Name())+"}}"+part.Root.String()+"{{end}}")
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, "")
}
