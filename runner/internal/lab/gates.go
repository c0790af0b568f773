package lab

import (
	"encoding/json"

	"termarium/evidence/event"
	"termarium/evidence/traffic"
	"termarium/plans"
	"termarium/runner/internal/gate"
)

// newKeeper returns the gates of the plan's servers. Logged holds the pins that come from logs, by server.
func newKeeper(plan plans.Serving, logged map[string]map[string]string) *gate.Keeper {
	all := map[string]gate.Rules{}
	for _, e := range plan.Servers {
		if !plan.Gated(e.Key) {
			continue
		}
		gates, pin := e.Value.Gates, e.Value.Pinned()
		rules := gate.Rules{Draft: globs(gates.Draft), Untrusted: globs(gates.Untrusted), Pins: logged[e.Key], PinFirst: pin.FirstList}
		if gates.Allow != nil {
			rules.Allow = globs(*gates.Allow)
		}
		if tools, pinned := e.Value.Revisions.Get(pin.Revision); pinned {
			rules.Pins = hashesOf(tools)
		}
		all[e.Key] = rules
	}
	return gate.NewKeeper(all)
}

// globs never returns nil.
func globs(texts []string) []traffic.Glob {
	all := make([]traffic.Glob, len(texts))
	for i, text := range texts {
		all[i] = traffic.Glob(text)
	}
	return all
}

// hashesOf returns the hashes that a revision's tools have when they are listed.
func hashesOf(tools []plans.Tool) map[string]string {
	var definitions []json.RawMessage
	for _, tool := range listOf(tools) {
		definition, _ := json.Marshal(tool) // the plan's check has read its schema
		definitions = append(definitions, definition)
	}
	return traffic.Hashes(definitions)
}

// IdleGates describes the globs of the plan's gates that no listed tool has fitted.
func (l *Lab) IdleGates() []string { return l.keeper.Idle() }

// answerTap rules on what the tap in front of a gated command asks, so that all the gates share one memory, on the host.
func (s *server) answerTap(conn Conn) {
	if err := gate.Serve(conn.Stream, s.judge); err != nil && s.lab.ctx.Err() == nil {
		s.lab.sink(event.MCPLoss{MCP: event.MCP{Server: s.name, PID: conn.PID}, Reason: "a tap's question to its gates was lost: " + err.Error()})
	}
}

// admit returns what the gates let through of a client's line, and their reply to the rest.
func (c *connection) admit(data []byte) (onward, back []byte) {
	if c.filter == nil || len(data) == 0 {
		return data, nil
	}
	passage := c.filter.Pass(frame(traffic.ToServer, 0, data))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.addAll(passage.Records)
	return passage.Onward, passage.Back
}

// offer returns what the gates let through of the server's line.
func (c *connection) offer(f traffic.Frame) gate.Passage {
	if c.filter == nil {
		return gate.Passage{Onward: f.Data}
	}
	return c.filter.Pass(f)
}

func (c *connection) addAll(records []traffic.Record) {
	for _, record := range records {
		if !c.ended {
			c.reader.Add(record)
		}
	}
}
