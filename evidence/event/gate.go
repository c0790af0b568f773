package event

import "encoding/json"

func init() { register(Gate{}) }

// The gates. The last two are on whenever any other is.
const (
	GateAllow      = "allow"
	GateDraft      = "draft"
	GateUntrusted  = "untrusted"
	GatePin        = "pin"
	GateUnreadable = "unreadable"
	GateSize       = "size"
)

// The decisions of a gate.
const (
	Blocked  = "blocked"  // the message was not passed on
	Proposed = "proposed" // the call was recorded, and not made
	Withheld = "withheld" // the tool was taken out of a list
)

// Gate says that a gate kept a message from its receiver, or a tool from a list. What a gate lets through has no event.
type Gate struct {
	MCP
	Gate      string          `json:"gate" enum:"allow,draft,untrusted,pin,unreadable,size"`
	Tool      string          `json:"tool" set:"tool"` // empty for a message that is no call, or whose tool could not be read
	Decision  string          `json:"decision" enum:"blocked,proposed,withheld"`
	Reason    string          `json:"reason"`
	Arguments json.RawMessage `json:"arguments,omitempty"` // of a call, unless it was too long
	SHA256    string          `json:"sha256,omitempty"`    // of a definition that was withheld
}

// Type implements Body.
func (Gate) Type() string { return "gate" }

// StopsCall reports whether what the gate stopped was a call of a known tool.
func (g Gate) StopsCall() bool { return g.Decision != Withheld && g.Tool != "" }
