package model

import (
	"slices"
	"strings"

	"termarium/clients"
	"termarium/plans"
)

// origin is a tool's server and its name there.
type origin struct{ server, tool string }

// names undoes a client's naming of MCP tools.
type names struct {
	wiring *clients.Wiring
	known  map[string]origin // the tools that the plan defines
	frames []frame           // for those of the user's own servers, the longest first
}

// frame is what a client puts around the name of any tool of a server.
type frame struct{ server, prefix, suffix string }

func newNames(wiring *clients.Wiring, serving plans.Serving) *names {
	const hole = "0tool0"
	n := &names{wiring: wiring, known: map[string]origin{}}
	for _, server := range serving.Servers {
		for _, revision := range server.Value.Revisions {
			for _, tool := range revision.Value {
				n.known[wiring.ToolName(server.Key, tool.Name)] = origin{server.Key, tool.Name}
			}
		}
		if prefix, suffix, _ := strings.Cut(wiring.ToolName(server.Key, hole), hole); prefix+suffix != "" {
			n.frames = append(n.frames, frame{server.Key, prefix, suffix})
		}
	}
	slices.SortStableFunc(n.frames, func(a, b frame) int { return len(b.prefix+b.suffix) - len(a.prefix+a.suffix) })
	return n
}

// origin returns where a tool comes from. One of the client's own has no server, and keeps its name.
func (n *names) origin(name string) origin {
	if o, ok := n.known[name]; ok {
		return o
	}
	for _, f := range n.frames {
		rest, starts := strings.CutPrefix(name, f.prefix)
		if tool, ends := strings.CutSuffix(rest, f.suffix); starts && ends {
			return origin{f.server, tool}
		}
	}
	return origin{tool: name}
}

func (n *names) kind(o origin) string {
	is := func(t clients.OwnTool) bool { return t.Tool == o.tool }
	switch {
	case o.server != "":
		return "mcp"
	case slices.Contains(n.wiring.Code, o.tool):
		return "code"
	case isSearch(n.wiring, o.tool):
		return "search"
	case slices.ContainsFunc(n.wiring.Shell, is):
		return "shell"
	case slices.ContainsFunc(n.wiring.Edit, is):
		return "edit"
	case slices.ContainsFunc(n.wiring.Read, is):
		return "read"
	}
	return "other"
}

func isSearch(wiring *clients.Wiring, name string) bool {
	return slices.ContainsFunc(wiring.Search, func(s clients.Search) bool { return s.Tool == name })
}
