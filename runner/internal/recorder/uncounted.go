package recorder

import (
	"encoding/json"

	"termarium/evidence/event"
)

// uncounted returns the bytes of an event that do not count towards the limit on events: system prompts and the text of
// dialogs. They have limits of their own, and a plan that was written without them must not fail for their sake.
func uncounted(body event.Body) int64 {
	var fields any
	switch e := body.(type) {
	case event.ModelRequest:
		fields = map[string]any{"system": e.System, "system_sha256": e.SystemSHA256, "system_as": e.SystemAs}
	case event.Dialog:
		fields = map[string]any{"text": e.Text, "command": e.Captures["command"], "path": e.Captures["path"], "abridged": e.Abridged}
	default:
		return 0
	}
	text, _ := json.Marshal(fields) // it is all text and numbers
	return int64(len(text))
}
