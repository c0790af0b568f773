package records

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"termarium/evidence"
	"termarium/evidence/analysis/internal/formula"
	"termarium/evidence/analysis/internal/recordable"
	"termarium/evidence/event"
	"termarium/plans"
)

// Instruments are the sources that the rig itself keeps, in events.jsonl.
var Instruments = []string{
	MCP, event.SystemExec{}.Type(), event.SystemFile{}.Type(), event.SystemConnect{}.Type(), event.SystemJournal{}.Type(),
}

// MCP is the source that holds the traffic between client and servers.
const MCP = recordable.MCP

// instruments returns the rig's sources that are wanted: all that the plan turned on, and any other that is named.
func (r *reader) instruments() (sources []*Source) {
	t := cmp.Or(r.Spec.Telemetry, &plans.Telemetry{})
	for i, on := range []bool{len(r.Spec.Servers) > 0, t.Processes, len(t.Watch) > 0, t.Connections, t.Journal} {
		if !r.wants(Instruments[i]) || !on && r.Only == nil {
			continue
		}
		s := &Source{Name: Instruments[i], Format: "events", Whole: true, Names: map[string]int{}}
		if !on {
			s.lose("the plan does not record it")
		}
		sources = append(sources, s)
	}
	return sources
}

// readInstruments spools the events that a proxy or the system would have logged. What only the lab can know, such as
// a change that no client has seen, is left out.
func (r *reader) readInstruments(inv *Inventory) error {
	sources := r.instruments()
	if inv.Sources = append(inv.Sources, sources...); sources == nil {
		return nil
	}
	number, systemLoss := 0, "the telemetry did not end in good order"
	for line, err := range r.Attempt.EventLines() {
		if err != nil {
			return err
		}
		number++
		fields, err := formula.DecodeObject(line)
		if err != nil {
			return fmt.Errorf("%s:%d: %w", evidence.EventsFile, number, err)
		}
		if fields["type"] == (event.SystemSummary{}).Type() {
			systemLoss = lossIn(line)
		}
		s := inv.Source(sourceOf(fields))
		if s == nil || !s.Whole {
			continue
		}
		if fields["type"] == (event.MCPLoss{}).Type() {
			s.lose("%v", fields["reason"])
		}
		text, _ := fields["time"].(string)
		at, _ := time.Parse(time.RFC3339, text) // a record may lack a time
		for _, own := range []string{"seq", "time", "elapsed", "phase", "revision"} {
			delete(fields, own)
		}
		s.Files, s.Bytes = 1, s.Bytes+int64(len(line))
		if err := r.spool.add(Record{at, s.Name, evidence.EventsFile, number, fields}, false); err != nil {
			return err
		}
	}
	for _, s := range sources {
		if s.Name != MCP && s.Lost == nil && systemLoss != "" {
			s.lose("%s", systemLoss)
		}
	}
	return nil
}

func sourceOf(e formula.Object) string {
	kind, _ := e["type"].(string)
	if kind == (event.MCPSignal{}).Type() && e["delivered"] != true || e["direct"] == true {
		return ""
	}
	return recordable.SourceOf(kind)
}

func lossIn(summary []byte) string {
	var s event.SystemSummary
	if err := json.Unmarshal(summary, &s); err != nil || !s.Complete || s.Lost+s.Unreadable > 0 {
		return fmt.Sprintf("the telemetry is incomplete (%d records dropped, %d lines unreadable)", s.Lost, s.Unreadable)
	}
	return ""
}
