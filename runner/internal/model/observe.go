package model

// ToolOrigin returns the plan's server of a tool that the client offers under a name, and the tool's name there. One of
// the client's own has no server.
func (m *Model) ToolOrigin(name string) (server, tool string) {
	o := m.names.origin(name)
	return o.server, o.tool
}

// Idle reports whether no request is being answered.
func (m *Model) Idle() bool { return len(m.slots) == 0 }
