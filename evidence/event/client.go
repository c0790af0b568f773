package event

import (
	"encoding/json"
	"maps"
	"slices"
)

func init() {
	register(ClientOpen{}, ClientExit{}, Prompt{}, TurnEnd{}, Dialog{}, Notice{}, Command{}, Keys{})
}

// ClientOpen says that the client was started.
type ClientOpen struct {
	PID       int    `json:"pid"`
	Recording string `json:"recording"` // the file in the attempt that holds its terminal, which starts at this event
	Headless  bool   `json:"headless"`
}

// Type implements Body.
func (ClientOpen) Type() string { return "client.open" }

// ClientExit says that the client's process ended.
type ClientExit struct {
	Status   int    `json:"status"`
	Expected bool   `json:"expected"`            // it was being closed
	Signal   string `json:"signal" set:"signal"` // such as SIGKILL; empty if it exited by itself
	// EndedBy is the last means that was used to close the client's terminal session. It is empty if none was.
	EndedBy string `json:"ended_by" enum:",quit,sigterm,sigkill"`
}

// The means by which a client is closed, in the order in which they are tried.
const (
	EndedByQuit    = "quit" // the profile's command or keys
	EndedBySIGTERM = "sigterm"
	EndedBySIGKILL = "sigkill"
)

// Type implements Body.
func (ClientExit) Type() string { return "client.exit" }

// Prompt says that a prompt was submitted.
type Prompt struct {
	Text     string `json:"text"`
	Verified string `json:"verified" enum:"text,placeholder,argument"` // placeholder where the client folded it; argument if headless
}

// Type implements Body.
func (Prompt) Type() string { return "prompt" }

// TurnEnd says that the client finished with a prompt.
type TurnEnd struct{}

// Type implements Body.
func (TurnEnd) Type() string { return "turn.end" }

// Dialog says that the client asked a question.
type Dialog struct {
	Kind     string            `json:"kind" set:"dialog"`
	Answer   string            `json:"answer" set:"answer"` // the meaning that was chosen; empty if none was
	Text     string            `json:"text"`                // as it was shown, without its frame; or the profile's group of that name
	Abridged bool              `json:"abridged"`            // the screen did not show all of it
	Captures map[string]string `json:"-"`                   // named groups of the profile's patterns, written as fields of their own
}

// Type implements Body.
func (Dialog) Type() string { return "dialog" }

type plainDialog Dialog

// MarshalJSON writes the captures beside the other fields. One named text takes the place of Text.
func (d Dialog) MarshalJSON() ([]byte, error) {
	if text, ok := d.Captures["text"]; ok {
		d.Text, d.Captures = text, maps.Clone(d.Captures)
		delete(d.Captures, "text")
	}
	return joinObjects(plainDialog(d), d.Captures)
}

// UnmarshalJSON takes every field that is not a dialog's own as a capture.
func (d *Dialog) UnmarshalJSON(data []byte) error {
	var fields map[string]any
	if err := json.Unmarshal(data, &fields); err != nil {
		return err
	}
	own := Fields()[d.Type()]
	for name, value := range fields {
		if text, ok := value.(string); ok && !slices.Contains(own, name) {
			if d.Captures == nil {
				d.Captures = map[string]string{}
			}
			d.Captures[name] = text
		}
	}
	return json.Unmarshal(data, (*plainDialog)(d))
}

// Notice says that the client showed a message that its profile names.
type Notice struct {
	Name string `json:"name" set:"notice"`
}

// Type implements Body.
func (Notice) Type() string { return "notice" }

// Command says that a command of the client's own, such as /mcp, was submitted.
type Command struct {
	Text string `json:"text"`
}

// Type implements Body.
func (Command) Type() string { return "command" }

// Keys says that the plan's keys were pressed.
type Keys struct {
	Keys []string `json:"keys"`
}

// Type implements Body.
func (Keys) Type() string { return "keys" }
