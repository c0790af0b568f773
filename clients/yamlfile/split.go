package yamlfile

import (
	"reflect"
	"strings"

	"gopkg.in/yaml.v3"
)

// Known returns a mapping without the keys that T lacks, and the errors for those. It returns nil for any other value.
func Known[T any](n *Node) (*Node, error) {
	shape := shapeOf(reflect.TypeFor[T]())
	if n.kind != yaml.MappingNode {
		return nil, n.Pos.Errorf("expected keys and values, such as `%s: …`, found %s", shape.keys[0], n.describe())
	}
	known, rest := Split[T](n)
	var errs Errors
	for _, key := range rest.keys {
		if !strings.HasPrefix(key.text, freeKey) {
			errs.Add(key.Pos, Unknown(shape.noun, key.text, shape.keys))
			known.misspelt = true
		}
	}
	return known, errs.Err()
}

// Split returns the part of a mapping that holds T's keys, and the rest.
func Split[T any](n *Node) (own, rest *Node) {
	own = &Node{Pos: n.Pos, kind: yaml.MappingNode, misspelt: n.misspelt}
	rest = &Node{Pos: n.Pos, kind: yaml.MappingNode, misspelt: n.misspelt}
	for i, key := range n.keys {
		part := rest
		if shapeOf(reflect.TypeFor[T]()).field(key.text) != nil {
			part = own
		}
		part.keys, part.values = append(part.keys, key), append(part.values, n.values[i])
	}
	return own, rest
}
