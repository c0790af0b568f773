// Package event defines the lines of events.jsonl: one timeline for an attempt, on the host's clock.
//
// Conditions are checked against these structs. A field that takes only certain values lists them in its `enum` tag. If
// they are constants, or depend on the plan or the profile, its `set` tag names the set that they come from.
package event

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"time"
)

// Body is what happened. Each kind of event is a struct whose JSON fields sit beside those of the Event.
type Body interface {
	Type() string
}

// Sink takes events as they happen. It is safe for concurrent use.
type Sink func(Body)

// Event is one line of the timeline.
type Event struct {
	Seq     int       `json:"seq"`
	Time    time.Time `json:"time"`
	Elapsed float64   `json:"elapsed"` // monotonic seconds since the attempt began
	Phase   string    `json:"phase" set:"phase"`
	Type    string    `json:"type" set:"type"`
	Body    Body      `json:"-"` // a value, never a pointer
}

type envelope Event

// MarshalJSON writes the event and its body as one flat object.
func (e Event) MarshalJSON() ([]byte, error) {
	e.Type = e.Body.Type()
	return joinObjects(envelope(e), e.Body)
}

// UnmarshalJSON reads an event. A type that this version does not know gets an Unknown body.
func (e *Event) UnmarshalJSON(data []byte) error {
	if err := json.Unmarshal(data, (*envelope)(e)); err != nil {
		return err
	}
	t, ok := types[e.Type]
	if !ok {
		e.Body = Unknown{e.Type}
		return nil
	}
	body := reflect.New(t)
	if err := json.Unmarshal(data, body.Interface()); err != nil {
		return fmt.Errorf("event %d (%s): %w", e.Seq, e.Type, err)
	}
	e.Body = body.Elem().Interface().(Body)
	return nil
}

// Unknown stands for the body of an event that a later version wrote.
type Unknown struct{ name string }

// Type implements Body.
func (u Unknown) Type() string { return u.name }

var types = map[string]reflect.Type{}

func register(bodies ...Body) {
	for _, body := range bodies {
		types[body.Type()] = reflect.TypeOf(body)
	}
}

// Types returns the struct of each type of event, by the type's name.
func Types() map[string]reflect.Type { return maps.Clone(types) }

// Fields returns the JSON field names of every type of event, the common ones included.
func Fields() map[string][]string {
	fields := map[string][]string{}
	for name, t := range types {
		fields[name] = append(jsonNames(reflect.TypeFor[Event]()), jsonNames(t)...)
	}
	return fields
}

func jsonNames(t reflect.Type) []string {
	var names []string
	for _, f := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && name != "-" {
			names = append(names, name)
		}
	}
	return names
}

// joinObjects marshals two values that are JSON objects as one.
func joinObjects(a, b any) ([]byte, error) {
	first, err := json.Marshal(a)
	if err != nil {
		return nil, err
	}
	second, err := json.Marshal(b)
	if err != nil || !bytes.HasPrefix(second, []byte(`{"`)) {
		return first, err
	}
	first[len(first)-1] = ','
	return append(first, second[1:]...), nil
}
