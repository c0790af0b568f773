package yamlfile

import (
	"reflect"
	"slices"
	"strings"
	"sync"
)

// shape is what a struct's tags say about how it is written.
type shape struct {
	fields    []*field
	keys      []string
	short     *field
	bare      []string
	positions [][]int
	noun      string // what an unknown key is called: a struct with bare words, such as a Step, lends its name
}

type field struct {
	key, doc       string
	index          []int
	typ            reflect.Type
	enum           []string
	required, bare bool
}

var shapes sync.Map

func shapeOf(t reflect.Type) *shape {
	if known, ok := shapes.Load(t); ok {
		return known.(*shape)
	}
	s := &shape{noun: "key"}
	s.add(t, nil)
	if len(s.bare) > 0 {
		s.noun = strings.ToLower(t.Name())
	}
	shapes.Store(t, s)
	return s
}

func (s *shape) add(t reflect.Type, prefix []int) {
	for sf := range t.Fields() {
		index := slices.Concat(prefix, sf.Index)
		options := strings.Split(sf.Tag.Get("yaml"), ",")
		key, options := options[0], options[1:]
		switch {
		case sf.Type == reflect.TypeFor[Pos]() && sf.IsExported():
			s.positions = append(s.positions, index)
		case slices.Contains(options, "inline"):
			s.add(sf.Type, index)
		case key != "" && key != "-":
			f := &field{
				key: key, doc: sf.Tag.Get("doc"), index: index, typ: sf.Type,
				required: slices.Contains(options, "required"), bare: slices.Contains(options, "bare"),
			}
			if enum, ok := sf.Tag.Lookup("enum"); ok {
				f.enum = strings.Split(enum, ",")
			}
			if slices.Contains(options, "short") {
				s.short = f
			}
			if f.bare {
				s.bare = append(s.bare, key)
			}
			s.fields, s.keys = append(s.fields, f), append(s.keys, key)
		}
	}
}

func (s *shape) field(key string) *field {
	if i := slices.Index(s.keys, key); i >= 0 {
		return s.fields[i]
	}
	return nil
}
