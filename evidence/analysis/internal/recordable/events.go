// Package recordable describes the events that a plan, one of its cells or a source of records can hold. Their fields
// come from the structs of the package event, and the values of those fields from the plan and its profiles.
package recordable

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"termarium/evidence/analysis/internal/shape"
	"termarium/evidence/event"
)

// The sets that the fields of events name in their `set` tags, beside those of event.Sets.
const (
	setType         = "type"
	setSignal       = "signal"
	setPhase        = "phase"
	setDialog       = "dialog"
	setAnswer       = "answer"
	setNotice       = "notice"
	setServer       = "server"
	setTool         = "tool"
	setRevision     = "revision"
	setAnnouncement = "announcement"
	setPurpose      = "purpose"
	setRun          = "run"
	setCanary       = "canary"
	setSite         = "site"
	setHost         = "host" // the sites, and any name below one
)

type sets = map[string]shape.Set

var (
	structs = event.Types()
	types   = slices.Sorted(maps.Keys(structs))
)

// fixedSets returns the sets that are the same in every plan.
var fixedSets = sync.OnceValue(func() sets {
	const lastSignal = 64
	var signals []string
	for number := range unix.Signal(lastSignal) {
		signals = append(signals, unix.SignalName(number+1))
	}
	fixed := sets{setSignal: shape.OneOf(signals...)}
	for name, values := range event.Sets() {
		fixed[name] = shape.OneOf(values...)
	}
	return fixed
})

// form returns the shape of an event of one type. If no such event is recorded, off says why.
func form(eventType, off string, layers ...sets) *shape.Shape {
	b := shape.Builder{Sets: maps.Clone(fixedSets()), Event: eventType, Off: off}
	for _, layer := range layers {
		maps.Copy(b.Sets, layer)
	}
	b.Sets[setHost] = shape.Set{Values: b.Sets[setSite].Values}
	b.Sets[setType] = shape.Set{Values: []string{eventType}, Closed: true, Elsewhere: types}
	s := b.Struct("event field", reflect.TypeFor[event.Event](), structs[eventType])
	s.Fields["type"].Noun = "event type"
	return s
}

// addCaptures gives a dialog the fields that its pattern captures. They hold any text, which is likely to be of the set
// of the same name.
func addCaptures(dialog *shape.Shape, names []string, likely sets) {
	b := shape.Builder{Event: dialog.Event, Off: dialog.Off}
	for _, name := range names {
		if name != "" && dialog.Fields[name] == nil {
			dialog.Fields[name] = b.Field(name, reflect.TypeFor[string](), shape.Set{Values: likely[name].Values})
		}
	}
}

// instrument returns the first word of an event's type, such as mcp, model or system. A gate is a part of mcp.
func instrument(eventType string) string {
	if eventType == (event.Gate{}).Type() {
		return MCP
	}
	word, _, _ := strings.Cut(eventType, ".")
	return word
}

// MCP is the source of records that holds the traffic between client and servers.
const MCP = "mcp"

// SourceOf returns the source of records that would hold an event of this type, or "" for one that only the lab knows of.
func SourceOf(eventType string) string {
	switch {
	case eventType == event.MCPChange{}.Type():
		return ""
	case instrument(eventType) == MCP:
		return MCP
	}
	return eventType
}

// InSource returns the events that one of the rig's own sources of records can hold, whatever the plan.
func InSource(source string) (events shape.Union) {
	for _, eventType := range types {
		if SourceOf(eventType) == source {
			events = append(events, form(eventType, ""))
		}
	}
	return events
}
