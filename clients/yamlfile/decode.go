package yamlfile

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"
)

// Decode fills v, a pointer, from node. If expand is not nil, all text passes through it first. After an error v holds
// whatever could be read.
func Decode(node *Node, v any, expand func(string) (string, error)) error {
	d := decoder{expand: expand}
	d.value(node, reflect.ValueOf(v).Elem())
	return d.errs.Err()
}

// freeKey starts a key that is ignored, where a writer can keep anchors.
const freeKey = "x-"

type decoder struct {
	expand func(string) (string, error)
	errs   Errors
}

// container is a type of this package that reads its own node.
type container interface {
	decode(d *decoder, n *Node)
	schema(g *generator) *Schema
}

func (d *decoder) value(n *Node, v reflect.Value) {
	if v.Kind() == reflect.Pointer {
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		v = v.Elem()
	}
	target := v.Addr().Interface()
	if t, ok := target.(interface{ SetDefaults() }); ok {
		t.SetDefaults()
	}
	faults := len(d.errs)
	_, isText := target.(encoding.TextUnmarshaler)
	switch t, ok := target.(container); {
	case namesSource(target, n):
		d.source(n, target.(sourced))
	case ok:
		t.decode(d, n)
	case v.Kind() == reflect.Struct && !isText:
		d.object(n, v)
	case v.Kind() == reflect.Slice && !isText:
		d.list(n, v)
	default:
		if text, ok := d.text(n); ok {
			d.errs.Add(n.Pos, setScalar(text, v))
		}
	}
	if t, ok := target.(interface{ Validate() error }); ok && len(d.errs) == faults {
		d.errs.Add(n.Pos, t.Validate())
	}
}

// sourced is a type that may also be written as {from: PATH}.
type sourced interface{ SetFrom(At[string]) }

const fromKey = "from"

func namesSource(target any, n *Node) bool {
	if _, ok := target.(sourced); !ok {
		return false
	}
	from := n.Get(fromKey)
	return from != nil && from.kind == yaml.ScalarNode && !from.null()
}

func (d *decoder) source(n *Node, target sourced) {
	for _, key := range n.keys {
		if key.text != fromKey {
			d.errs.Addf(key.Pos, "%q cannot stand beside `from: PATH`", key.text)
		}
	}
	from := n.Get(fromKey)
	if text, ok := d.text(from); ok {
		target.SetFrom(At[string]{text, from.Pos})
	}
}

func (d *decoder) text(n *Node) (string, bool) {
	if n.kind != yaml.ScalarNode {
		d.errs.Addf(n.Pos, `expected one value, found %s (quote text that holds ": " or starts with [ or {)`, n.describe())
		return "", false
	}
	if d.expand == nil {
		return n.text, true
	}
	text, err := d.expand(n.text)
	d.errs.Add(n.Pos, err)
	return text, err == nil
}

func (d *decoder) list(n *Node, v reflect.Value) {
	items := n.values
	if n.blank() {
		items = nil
	} else if n.kind != yaml.SequenceNode {
		items = []*Node{n}
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		d.value(item, v.Index(i))
	}
}

func (d *decoder) object(n *Node, v reflect.Value) {
	shape := shapeOf(v.Type())
	for _, index := range shape.positions {
		v.FieldByIndex(index).Set(reflect.ValueOf(n.Pos))
	}
	if n = d.longForm(n, shape); n == nil {
		return
	}
	misspelt := n.misspelt
	for i, key := range n.keys {
		if f := shape.field(key.text); f != nil {
			d.field(n.values[i], key.Pos, v.FieldByIndex(f.index), f)
		} else if !strings.HasPrefix(key.text, freeKey) {
			d.errs.Add(key.Pos, Unknown(shape.noun, key.text, shape.keys))
			misspelt = true
		}
	}
	for _, f := range shape.fields {
		if f.required && n.Get(f.key) == nil && !misspelt {
			d.errs.Addf(n.Pos, "the key %q is missing", f.key)
		}
	}
}

// longForm returns the mapping that a short form stands for, or nil after an error.
func (d *decoder) longForm(n *Node, shape *shape) *Node {
	pair := func(key string, value *Node) *Node {
		return &Node{Pos: n.Pos, kind: yaml.MappingNode, keys: []*Node{{Pos: n.Pos, kind: yaml.ScalarNode, text: key}}, values: []*Node{value}}
	}
	switch {
	case n.kind == yaml.MappingNode || n.blank() || n.null() && shape.short == nil:
		return n
	case shape.short != nil:
		return pair(shape.short.key, n)
	case n.kind == yaml.ScalarNode && len(shape.bare) > 0:
		if f := shape.field(n.text); f != nil && !f.bare {
			d.errs.Addf(n.Pos, "%q needs a value, as in `%s: …`", n.text, n.text)
			return nil
		}
		return pair(n.text, &Node{Pos: n.Pos, kind: yaml.ScalarNode, tag: "!!null"})
	}
	d.errs.Addf(n.Pos, "expected keys and values (%s), found %s", strings.Join(shape.keys, ", "), n.describe())
	return nil
}

func (d *decoder) field(n *Node, key Pos, v reflect.Value, f *field) {
	if f.required && n.blank() {
		d.errs.Addf(key, "%q needs a value", f.key)
		return
	}
	faults := len(d.errs)
	d.value(n, v)
	if v = reflect.Indirect(v); f.enum != nil && len(d.errs) == faults && !slices.Contains(f.enum, v.String()) {
		d.errs.Add(n.Pos, Unknown(f.key, v.String(), f.enum))
	}
}

func setScalar(text string, v reflect.Value) error {
	switch target := v.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(text))
	case *time.Duration:
		duration, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
		if err != nil || duration < 0 {
			return fmt.Errorf("expected a duration with its unit, such as 500ms, 90s or 1h30m, found %q", text)
		}
		*target = duration
		return nil
	}
	switch v.Kind() {
	case reflect.String:
		v.SetString(text)
	case reflect.Bool:
		word := strings.ToLower(text)
		v.SetBool(slices.Contains([]string{"true", "yes", "on"}, word))
		if !v.Bool() && !slices.Contains([]string{"false", "no", "off"}, word) {
			return fmt.Errorf("expected true or false, found %q", text)
		}
	case reflect.Int, reflect.Int64:
		n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
		if errors.Is(err, strconv.ErrRange) {
			return fmt.Errorf("the number %s is too large", text)
		} else if err != nil {
			return fmt.Errorf("expected a whole number, found %q", text)
		}
		v.SetInt(n)
	case reflect.Float64:
		f, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
			return fmt.Errorf("expected a number, found %q", text)
		}
		v.SetFloat(f)
	default:
		panic("yamlfile: cannot decode into " + v.Type().String())
	}
	return nil
}
