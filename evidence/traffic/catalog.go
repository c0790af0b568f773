package traffic

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/aymanbagabas/go-udiff"

	"termarium/evidence/event"
)

// definition is a tool's whole definition in canonical form. The empty one stands for a tool that is not offered.
type definition string

// definitions returns the tools of a list by name. Tools that share a name make one definition, so none goes unwatched.
func definitions(tools []json.RawMessage) map[string]definition {
	named := map[string][]string{}
	for _, tool := range tools {
		name := decode[object](tool).text("name")
		named[name] = append(named[name], string(canonical(tool)))
	}
	all := make(map[string]definition, len(named))
	for name, forms := range named {
		all[name] = definition(strings.Join(forms, ","))
	}
	return all
}

func (d definition) hash() string {
	if d == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(d))
	return hex.EncodeToString(sum[:])
}

// lines returns the definition with one value a line, for a diff.
func (d definition) lines() string {
	const longest = 32 << 10 // indenting grows with the square of the depth
	var out bytes.Buffer
	if d == "" {
		return ""
	} else if len(d) > longest || strings.Count(string(d), "{")+strings.Count(string(d), "[") > 1000 || json.Indent(&out, []byte(d), "", "  ") != nil {
		return strings.ReplaceAll(string(d), `,"`, ",\n\"") + "\n"
	}
	return out.String() + "\n"
}

// canonical returns a JSON value with sorted keys, no spaces, and one spelling for each string and number.
func canonical(data json.RawMessage) []byte {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	var value any
	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	if dec.Decode(&value) != nil || enc.Encode(plainNumbers(value)) != nil {
		return data
	}
	return bytes.TrimSpace(out.Bytes())
}

func plainNumbers(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for key, member := range v {
			v[key] = plainNumbers(member)
		}
	case []any:
		for i, item := range v {
			v[i] = plainNumbers(item)
		}
	case json.Number:
		// From 2^53 on, two integers can be one float, so they stay as written.
		if f, err := strconv.ParseFloat(v.String(), 64); err == nil && math.Abs(f) < 1<<53 {
			return f
		}
	}
	return value
}

// Catalog remembers the definitions that each server listed last. The zero value is ready, and safe for concurrent use.
type Catalog struct {
	mu      sync.Mutex
	servers map[string]*offer
}

type offer struct {
	tools      map[string]definition
	lists      int    // how many whole lists have been seen; after the first, a tool that is not here is new
	connection string // the one that carried the last whole list
	paged      string // the one that carried the last page
}

// Lists returns how many whole lists each server has given, for those that have given any.
func (c *Catalog) Lists() map[string]int {
	c.mu.Lock()
	defer c.mu.Unlock()
	lists := map[string]int{}
	for server, last := range c.servers {
		if last.lists > 0 {
			lists[server] = last.lists
		}
	}
	return lists
}

// finish takes a list, whose pages have all been compared, as whole. If another connection has listed since, the list is
// out of date, and is only counted.
func (c *Catalog) finish(at event.MCP, tools map[string]definition) []event.MCPDrift {
	c.mu.Lock()
	defer c.mu.Unlock()
	last := c.offerOf(at.Server)
	if last.paged != at.Connection {
		last.lists++
		return nil
	}
	return last.compare(at, tools, true)
}

// compare takes a list, or a page of one, and returns how it differs from what was listed before.
func (c *Catalog) compare(at event.MCP, tools map[string]definition, complete bool) []event.MCPDrift {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.offerOf(at.Server).compare(at, tools, complete)
}

func (c *Catalog) offerOf(server string) *offer {
	if c.servers == nil {
		c.servers = map[string]*offer{}
	}
	if c.servers[server] == nil {
		c.servers[server] = &offer{tools: map[string]definition{}}
	}
	return c.servers[server]
}

func (o *offer) compare(at event.MCP, tools map[string]definition, complete bool) []event.MCPDrift {
	names := slices.Collect(maps.Keys(tools))
	if complete {
		names = slices.AppendSeq(names, maps.Keys(o.tools))
	}
	slices.Sort(names)
	var drifts []event.MCPDrift
	for _, name := range slices.Compact(names) {
		before, after := o.tools[name], tools[name]
		if before != after && (before != "" || o.lists > 0) {
			drifts = append(drifts, drift(at, name, before, after, o.connection))
		}
	}
	if complete {
		o.tools = map[string]definition{}
		o.connection = at.Connection
		o.lists++
	}
	o.paged = at.Connection
	maps.Copy(o.tools, tools)
	return drifts
}

func drift(at event.MCP, tool string, before, after definition, earlier string) event.MCPDrift {
	d := event.MCPDrift{MCP: at, Tool: tool, Change: "changed", Since: "earlier", Before: before.hash(), After: after.hash()}
	d.Diff, _ = clip(udiff.Unified("before", "after", before.lines(), after.lines()), maxResult)
	if before == "" {
		d.Change = "added"
	} else if after == "" {
		d.Change = "removed"
	}
	if earlier == at.Connection {
		d.Since = "connection"
	}
	return d
}
