package formula

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"
)

// Object is an event or a record as expressions see it.
type Object map[string]any

// DecodeJSON reads one JSON value. Whole numbers become ints, so that they keep every digit.
func DecodeJSON(data []byte) (any, error) {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	var v any
	if err := dec.Decode(&v); err != nil {
		return nil, err
	}
	if _, err := dec.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("text follows the JSON value")
	}
	return plainNumbers(v), nil
}

// DecodeObject reads one JSON object.
func DecodeObject(data []byte) (Object, error) {
	v, err := DecodeJSON(data)
	object, ok := v.(map[string]any)
	if err == nil && !ok {
		err = errors.New("not a JSON object")
	}
	return object, err
}

func plainNumbers(v any) any {
	switch v := v.(type) {
	case json.Number:
		if n, err := strconv.Atoi(v.String()); err == nil {
			return n
		}
		if f, err := v.Float64(); err == nil {
			return f
		}
		return v.String()
	case []any:
		for i := range v {
			v[i] = plainNumbers(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = plainNumbers(v[key])
		}
	}
	return v
}

// Text returns text as it is, and any other value as JSON with its keys sorted.
func Text(v any) string {
	if text, ok := v.(string); ok {
		return text
	}
	var out strings.Builder
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		return fmt.Sprint(v)
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// Objects returns the elements of a list as objects. One that is not an object becomes the field `value` of one, and
// anything but a list stands for a list of one.
func Objects(v any) []Object {
	list := reflect.ValueOf(v)
	switch object := v.(type) {
	case nil:
		return nil
	case Object:
		return []Object{object}
	case map[string]any:
		return []Object{object}
	}
	if list.Kind() != reflect.Slice {
		return []Object{{"value": v}}
	}
	var objects []Object
	for _, element := range list.Seq2() {
		objects = append(objects, Objects(element.Interface())...)
	}
	return objects
}

// Float returns v as a number, if it is one.
func Float(v any) (float64, bool) {
	switch v := v.(type) {
	case int:
		return float64(v), true
	case float64:
		return v, true
	}
	return 0, false
}
