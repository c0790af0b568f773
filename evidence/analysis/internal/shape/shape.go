// Package shape checks an expression against a description of the values that it will see. It finds the fields that
// nothing has, and the comparisons that nothing can meet.
package shape

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"
)

// Kind is a kind of value, in the words of an error.
type Kind string

// The kinds. Nothing is known of a value of the kind Any.
const (
	Any    Kind = ""
	Text   Kind = "text"
	Number Kind = "a number"
	Truth  Kind = "true or false"
	List   Kind = "a list"
	Object Kind = "an object"
)

// Shape describes one form that a value can take.
type Shape struct {
	Kind Kind
	Noun string // what an error calls this text, or a field of this object; empty for text that the expression spells out
	Set         // of text

	Fields   map[string]*Shape // of an object; nil if it may have any
	Elements Union             // of a list, or of an object that may have any field

	Event string   // the type of event that it is, or is a part of
	Off   string   // why no such value is recorded; empty if it is
	Path  []string // for a part of a log's record, of the kind Any: the log's name, then the fields that lead to it
}

// Set holds the values that some text takes.
type Set struct {
	Values    []string
	sorted    bool     // Values are in order, each once
	Closed    bool     // it takes no others, but for the empty text
	Elsewhere []string // values that are rightly spelt, but belong to another shape
}

// OneOf returns a closed set.
func OneOf(values ...string) Set { return Set{Values: values, Closed: true} }

// OneOfMany is OneOf for a set that is large and often consulted, such as the ids of cases. It sorts them once.
func OneOfMany(values []string) Set {
	return Set{Values: slices.Compact(slices.Sorted(slices.Values(values))), Closed: true, sorted: true}
}

// Union holds all the forms that a value can take. Any value may also be nil.
type Union []*Shape

// Of returns a value of which only the kind is known.
func Of(kind Kind) Union { return Union{{Kind: kind}} }

// ListOf returns a list.
func ListOf(elements Union) Union { return Union{{Kind: List, Elements: elements}} }

// Builder derives shapes from Go types, as encoding/json writes them.
type Builder struct {
	Sets  map[string]Set // by the name in a field's `set` tag; one that is missing is open
	Event string
	Off   string
}

// Struct returns the shape of one object with the fields of all the structs. An error calls each field by the noun.
func (b Builder) Struct(noun string, structs ...reflect.Type) *Shape {
	s := &Shape{Kind: Object, Noun: noun, Fields: map[string]*Shape{}, Event: b.Event, Off: b.Off}
	for _, t := range structs {
		for _, field := range reflect.VisibleFields(t) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if name == "" || name == "-" {
				continue
			}
			set := b.Sets[field.Tag.Get("set")]
			if enum := field.Tag.Get("enum"); enum != "" {
				set = OneOf(strings.Split(enum, ",")...)
			}
			s.Fields[name] = b.Field(name, field.Type, set)
		}
	}
	return s
}

// Field returns the shape of a field. The set is that of its text, or of its elements.
func (b Builder) Field(name string, t reflect.Type, set Set) *Shape {
	s := &Shape{Kind: kindOf(t), Noun: name, Event: b.Event, Off: b.Off}
	switch {
	case t.Kind() == reflect.Pointer:
		return b.Field(name, t.Elem(), set)
	case s.Kind == Text:
		s.Set = set
	case s.Kind == Object && t.Kind() == reflect.Struct:
		return b.Struct("field of "+name, t)
	case s.Kind == Object, s.Kind == List:
		s.Elements = Union{b.Field(name, t.Elem(), set)}
	}
	return s
}

func kindOf(t reflect.Type) Kind {
	switch t {
	case reflect.TypeFor[json.RawMessage]():
		return Any
	case reflect.TypeFor[time.Time]():
		return Text
	}
	switch t.Kind() {
	case reflect.String:
		return Text
	case reflect.Bool:
		return Truth
	case reflect.Int, reflect.Int64, reflect.Float64:
		return Number
	case reflect.Slice:
		return List
	case reflect.Map, reflect.Struct:
		return Object
	}
	return Any
}

// field returns the forms of a field, or none if the shape has no such field.
func (s *Shape) field(name string) Union {
	switch {
	case s.Kind == Any && s.Path != nil:
		return Union{{Path: append(slices.Clip(s.Path), name)}}
	case s.Kind == Any:
		return Union{s}
	case s.Kind == Object && s.Fields == nil:
		return s.Elements
	case s.Fields[name] != nil:
		return Union{s.Fields[name]}
	}
	return nil
}

// elements returns the forms of what the lists hold.
func (u Union) elements() (elements Union) {
	for _, s := range u {
		switch s.Kind {
		case Any:
			elements = append(elements, s)
		case List:
			elements = append(elements, s.Elements...)
		}
	}
	return join(elements)
}

// flatten returns the forms that are left once every list is replaced by its elements.
func (u Union) flatten() (flat Union) {
	for _, s := range u {
		if s.Kind == List {
			flat = append(flat, s.Elements.flatten()...)
		} else {
			flat = append(flat, s)
		}
	}
	return flat
}

// Objects describes what formula.Objects makes of the value.
func (u Union) Objects() (objects Union) {
	for _, s := range u.flatten() {
		if s.Kind != Any && s.Kind != Object {
			s = &Shape{Kind: Object, Noun: "field", Fields: map[string]*Shape{"value": s}}
		}
		objects = append(objects, s)
	}
	return objects
}

// Texts returns every way in which the value can be written, and whether they are known.
func (u Union) Texts() (texts []string, known bool) {
	for _, s := range u {
		switch {
		case s.Kind == Truth:
			texts = append(texts, "true", "false")
		case s.Closed:
			texts = append(texts, s.Values...)
		default:
			return nil, false
		}
	}
	return texts, true
}

// spelt reports whether the value is nothing but text that the expression spells out.
func (u Union) spelt() bool {
	return len(u) > 0 && !slices.ContainsFunc(u, func(s *Shape) bool { return !s.Closed || s.Noun != "" })
}

// may reports whether the value can be of one of the kinds. Of one that has no form, a fault has been reported already.
func (u Union) may(kinds ...Kind) bool {
	return len(u) == 0 || slices.ContainsFunc(u, func(s *Shape) bool { return s.Kind == Any || slices.Contains(kinds, s.Kind) })
}

func (u Union) where(keep func(*Shape) bool) Union {
	return slices.DeleteFunc(slices.Clone(u), func(s *Shape) bool { return !keep(s) })
}

// words returns what pick gives for each shape, sorted, each once and none empty.
func (u Union) words(pick func(*Shape) []string) []string {
	seen := map[string]bool{}
	for _, s := range u {
		for _, word := range pick(s) {
			seen[word] = true
		}
	}
	delete(seen, "")
	return slices.Sorted(maps.Keys(seen))
}

func (u Union) events() []string {
	return u.words(func(s *Shape) []string { return []string{s.Event} })
}

func (u Union) values() []string {
	if len(u) == 1 && u[0].sorted {
		return slices.Clip(u[0].Values)
	}
	return u.words(func(s *Shape) []string { return s.Values })
}

// join returns the forms of all the unions, each once.
func join(unions ...Union) Union {
	seen := map[*Shape]bool{}
	return slices.DeleteFunc(slices.Concat(unions...), func(s *Shape) bool {
		again := seen[s]
		seen[s] = true
		return again
	})
}
