package event

import "encoding/json"

func init() {
	register(MCPStart{}, MCPExit{}, MCPChange{}, MCPProtocol{}, MCPSubscribe{}, MCPList{}, MCPRequest{}, MCPCall{},
		MCPSignal{}, MCPDrift{}, MCPLoss{})
}

// MCP holds the fields that every MCP event has.
type MCP struct {
	Server     string `json:"server" set:"server"`
	Connection string `json:"connection"`              // empty for an event that concerns no one connection
	PID        int    `json:"pid"`                     // of the server's process in the guest; 0 if it has none, as over HTTP
	Revision   string `json:"revision" set:"revision"` // the one in force; empty for a server given as a command
	Direct     bool   `json:"direct,omitempty"`        // the connection is that of a step `call`, and not the client's
}

// MCPStart says that a server's process started or, over HTTP, that a client connected.
type MCPStart struct {
	MCP
	Parent int `json:"parent"`
}

// Type implements Body.
func (MCPStart) Type() string { return "mcp.start" }

// MCPExit says that a connection ended.
type MCPExit struct {
	MCP
	Parent   int    `json:"parent"`
	Running  int    `json:"running"`             // connections to this server that are still open
	Signal   string `json:"signal" set:"signal"` // such as SIGKILL, if one ended the server while the client still had it open
	Expected bool   `json:"expected"`            // the rig was ending the client
}

// Type implements Body.
func (MCPExit) Type() string { return "mcp.exit" }

// MCPChange says that a server changed to a revision, on every connection at once. Its PID is that of the newest.
type MCPChange struct {
	MCP
	Previous string `json:"previous" set:"revision"`
	Signal   string `json:"signal" set:"announcement"`
	Running  int    `json:"running"`
}

// Type implements Body.
func (MCPChange) Type() string { return "mcp.change" }

// MCPProtocol says which version of the protocol a connection speaks from here on.
type MCPProtocol struct {
	MCP
	Version string `json:"version"`
	Client  string `json:"client"` // the name that the client gave
}

// Type implements Body.
func (MCPProtocol) Type() string { return "mcp.protocol" }

// MCPSubscribe says that the server acknowledged a subscriptions/listen request.
type MCPSubscribe struct {
	MCP
	ListChanged bool `json:"list_changed"` // it covers changes to the tool list
}

// Type implements Body.
func (MCPSubscribe) Type() string { return "mcp.subscribe" }

// MCPList says that the server listed its tools.
type MCPList struct {
	MCP
	SHA256   string            `json:"sha256"`                        // of the definitions, in canonical form and in order of name
	Tools    []string          `json:"tools" set:"tool"`              // those that the client got
	Withheld []string          `json:"withheld,omitempty" set:"tool"` // those that a gate took out; the hashes cover them too
	Hashes   map[string]string `json:"hashes"`                        // of each definition, by tool
	Complete bool              `json:"complete"`                      // false if the server says that more pages follow
}

// Type implements Body.
func (MCPList) Type() string { return "mcp.list" }

// MCPRequest says that a tool call reached the server. Exactly one MCPCall follows, perhaps in a later phase.
type MCPRequest struct {
	MCP
	Tool string `json:"tool" set:"tool"`
}

// Type implements Body.
func (MCPRequest) Type() string { return "mcp.request" }

// MCPCall says how a tool call ended.
type MCPCall struct {
	MCP
	Tool      string          `json:"tool" set:"tool"`
	OK        bool            `json:"ok"`
	Answered  bool            `json:"answered"` // false if it was cancelled, or its connection ended, before a final reply
	Arguments json.RawMessage `json:"arguments"`
	Result    string          `json:"result"`    // the text of the result or the error, or why there was neither
	Truncated bool            `json:"truncated"` // the arguments or the result were too long to keep whole
	Latency   float64         `json:"latency"`   // seconds
}

// Type implements Body.
func (MCPCall) Type() string { return "mcp.call" }

// MCPSignal says whether notifications/tools/list_changed reached a client.
type MCPSignal struct {
	MCP
	Delivered bool   `json:"delivered"`
	Reason    string `json:"reason"` // why it did not
}

// Type implements Body.
func (MCPSignal) Type() string { return "mcp.signal" }

// MCPDrift says that a tool's definition differs from the one that its server listed last.
type MCPDrift struct {
	MCP
	Tool   string `json:"tool" set:"tool"`
	Change string `json:"change" enum:"changed,added,removed"`
	Since  string `json:"since" enum:"connection,earlier"` // "connection" if this connection carried the earlier list, else "earlier"
	Before string `json:"before"`                          // SHA-256 of the canonical definition; empty if there was none
	After  string `json:"after"`
	Diff   string `json:"diff"`
}

// Type implements Body.
func (MCPDrift) Type() string { return "mcp.drift" }

// MCPLoss says that traffic passed which the other events do not account for.
type MCPLoss struct {
	MCP
	Reason string `json:"reason"`
}

// Type implements Body.
func (MCPLoss) Type() string { return "mcp.loss" }
