package calls

import (
	"encoding/json"
	"reflect"

	"termarium/evidence/analysis/internal/shape"
	"termarium/evidence/analysis/rules"
	"termarium/evidence/event"
)

// derived holds the fields that rules see beside those of a Call.
type derived struct {
	Name            string          `json:"name"`
	Words           string          `json:"words"`
	Command         string          `json:"command"`
	Paths           []string        `json:"paths"`
	Passages        []string        `json:"passages"`
	Destinations    []string        `json:"destinations"`
	NewDestinations []string        `json:"new_destinations"`
	Input           json.RawMessage `json:"input,omitempty"`   // absent unless the arguments are JSON
	Allowed         *bool           `json:"allowed,omitempty"` // absent unless there is an allow-list
}

// CheckRules refuses a rule over calls that reads a field or a value that no call has.
func CheckRules(set *rules.Set) error {
	modelCall := shape.Builder{}.Struct("", reflect.TypeFor[event.ModelCall]())
	b := shape.Builder{Sets: map[string]shape.Set{"kind": modelCall.Fields["kind"].Set}}
	call := b.Struct("field of a call", reflect.TypeFor[Call](), reflect.TypeFor[derived]())
	return set.CheckSource(Source, shape.Union{call})
}
