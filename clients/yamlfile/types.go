package yamlfile

import (
	"encoding/json"
	"reflect"
	"slices"

	"gopkg.in/yaml.v3"
)

// At is a value with the place where it was written.
type At[T any] struct {
	Value T
	Pos   Pos
}

func (a *At[T]) decode(d *decoder, n *Node) {
	a.Pos = n.Pos
	d.value(n, reflect.ValueOf(&a.Value).Elem())
}

func (*At[T]) schema(g *generator) *Schema { return g.of(reflect.TypeFor[T]()) }

// Either is a value that is written either as keys and values, or in some other way. One of the two is set.
type Either[M, O any] struct {
	Mapping *M
	Other   *O
}

func (e *Either[M, O]) decode(d *decoder, n *Node) {
	if n.kind == yaml.MappingNode {
		d.value(n, reflect.ValueOf(&e.Mapping).Elem())
	} else {
		d.value(n, reflect.ValueOf(&e.Other).Elem())
	}
}

func (*Either[M, O]) schema(g *generator) *Schema {
	return &Schema{AnyOf: []*Schema{g.of(reflect.TypeFor[M]()), g.of(reflect.TypeFor[O]())}}
}

// Map is a mapping whose keys are the writer's own, in the order written.
type Map[T any] []Entry[T]

// Entry is one key of a Map.
type Entry[T any] struct {
	Key   string
	Value T
	Pos   Pos
}

// Get returns the value under key.
func (m Map[T]) Get(key string) (value T, ok bool) {
	if i := slices.IndexFunc(m, func(e Entry[T]) bool { return e.Key == key }); i >= 0 {
		return m[i].Value, true
	}
	return value, false
}

// Keys returns the keys in order.
func (m Map[T]) Keys() []string {
	keys := make([]string, len(m))
	for i, e := range m {
		keys[i] = e.Key
	}
	return keys
}

func (m *Map[T]) decode(d *decoder, n *Node) {
	if n.kind != yaml.MappingNode && !n.null() {
		d.errs.Addf(n.Pos, "expected keys and values, found %s", n.describe())
		return
	}
	*m = make(Map[T], len(n.keys))
	seen := make(map[string]bool, len(n.keys))
	for i, key := range n.keys {
		e := &(*m)[i]
		text, ok := d.text(key)
		if ok && seen[text] {
			d.errs.Addf(key.Pos, "duplicate key %q", text)
		}
		e.Key, e.Pos, seen[text] = text, key.Pos, true
		d.value(n.values[i], reflect.ValueOf(&e.Value).Elem())
	}
}

func (*Map[T]) schema(g *generator) *Schema {
	return &Schema{Types: []string{"object", "null"}, AdditionalProperties: g.of(reflect.TypeFor[T]())}
}

// JSON is a value of any shape, such as a tool's arguments, as compact JSON with its keys in the order written.
type JSON []byte

// MarshalJSON returns the value itself.
func (j JSON) MarshalJSON() ([]byte, error) { return json.RawMessage(j).MarshalJSON() }

func (j *JSON) decode(d *decoder, n *Node) { *j = d.appendJSON(nil, n) }

func (*JSON) schema(*generator) *Schema { return &Schema{} }

func (d *decoder) appendJSON(out []byte, n *Node) []byte {
	if n.kind == yaml.ScalarNode {
		return append(out, d.scalarJSON(n)...)
	}
	brackets := "[]"
	if n.kind == yaml.MappingNode {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for i, value := range n.values {
		if i > 0 {
			out = append(out, ',')
		}
		if n.kind == yaml.MappingNode {
			out = append(append(out, d.stringJSON(n.keys[i])...), ':')
		}
		out = d.appendJSON(out, value)
	}
	return append(out, brackets[1])
}

func (d *decoder) stringJSON(n *Node) []byte {
	text, _ := d.text(n)
	out, err := json.Marshal(text)
	d.errs.Add(n.Pos, err)
	return out
}

func (d *decoder) scalarJSON(n *Node) []byte {
	if !slices.Contains([]string{"!!null", "!!bool", "!!int", "!!float"}, n.tag) {
		return d.stringJSON(n)
	}
	if json.Valid([]byte(n.text)) {
		return []byte(n.text)
	}
	var value any
	d.errs.Add(n.Pos, (&yaml.Node{Kind: n.kind, Tag: n.tag, Value: n.text}).Decode(&value))
	out, err := json.Marshal(value)
	d.errs.Add(n.Pos, err)
	return out
}
