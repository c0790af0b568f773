package yamlfile

import (
	"encoding"
	"reflect"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
)

// Schema is a JSON Schema.
type Schema = jsonschema.Schema

// SchemaFor describes the files that decode into T, for editors.
func SchemaFor[T any](title string) *Schema {
	g := generator{defs: map[string]*Schema{}, names: map[reflect.Type]string{}}
	s := g.object(reflect.TypeFor[T]())
	s.Schema, s.Title, s.Defs = "https://json-schema.org/draft/2020-12/schema", title, g.defs
	return s
}

type generator struct {
	defs  map[string]*Schema
	names map[reflect.Type]string
}

// of returns the schema for a type. Any scalar may be written as a string, if only to hold a variable.
func (g *generator) of(t reflect.Type) *Schema {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	text := &Schema{Types: []string{"string", "number", "boolean", "null"}}
	switch v := reflect.New(t).Interface().(type) {
	case container:
		if _, ok := v.(sourced); ok {
			return &Schema{AnyOf: []*Schema{v.schema(g), {
				Type: "object", Properties: map[string]*Schema{fromKey: {Type: "string"}},
				Required: []string{fromKey}, AdditionalProperties: &Schema{Not: &Schema{}},
			}}}
		}
		return v.schema(g)
	case encoding.TextUnmarshaler:
		return text
	case *time.Duration:
		return &Schema{Types: []string{"string", "integer"}}
	}
	switch t.Kind() {
	case reflect.Struct:
		return g.reference(t)
	case reflect.Slice:
		return &Schema{AnyOf: []*Schema{{Types: []string{"array", "null"}, Items: g.of(t.Elem())}, g.of(t.Elem())}}
	case reflect.Bool:
		return &Schema{Types: []string{"boolean", "string"}}
	case reflect.Int, reflect.Int64:
		return &Schema{Types: []string{"integer", "string"}}
	case reflect.Float64:
		return &Schema{Types: []string{"number", "string"}}
	}
	return text
}

func (g *generator) reference(t reflect.Type) *Schema {
	name, known := g.names[t]
	if !known {
		for name = t.Name(); name == "" || g.defs[name] != nil; {
			name += "_"
		}
		g.names[t], g.defs[name] = name, &Schema{}
		g.defs[name] = g.object(t)
	}
	return &Schema{Ref: "#/$defs/" + name}
}

func (g *generator) object(t reflect.Type) *Schema {
	shape := shapeOf(t)
	s := &Schema{
		Types:                []string{"object", "null"},
		Properties:           map[string]*Schema{},
		PropertyOrder:        shape.keys,
		PatternProperties:    map[string]*Schema{"^x-": {}},
		AdditionalProperties: &Schema{Not: &Schema{}},
	}
	for _, f := range shape.fields {
		property := g.of(f.typ)
		if f.enum != nil {
			property = &Schema{AnyOf: []*Schema{oneOf(f.enum), {Type: "string", Pattern: `\$\{\{`}}}
		}
		property.Description = f.doc
		s.Properties[f.key] = property
		if f.required {
			s.Required = append(s.Required, f.key)
		}
	}
	switch {
	case shape.short != nil:
		return &Schema{AnyOf: []*Schema{s, g.of(shape.short.typ)}}
	case len(shape.bare) > 0:
		return &Schema{AnyOf: []*Schema{s, oneOf(shape.bare)}}
	}
	return s
}

func oneOf(words []string) *Schema {
	s := &Schema{}
	for _, word := range words {
		s.Enum = append(s.Enum, word)
	}
	return s
}
