package analysis

import (
	"crypto/sha256"
	"fmt"
	"io"
	"reflect"

	"termarium/clients/yamlfile"
)

// fingerprint hashes what was read from a plan or a profile, without the places in the file at which it was written.
func fingerprint(v any) string {
	hash := sha256.New()
	spell(hash, reflect.ValueOf(v))
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// spell writes a value out. A type that hides its fields, such as a pattern or a template, is written by its String.
func spell(w io.Writer, v reflect.Value) {
	if v.Kind() == reflect.Pointer && v.IsNil() {
		fmt.Fprint(w, "nil")
		return
	}
	switch value := v.Interface().(type) {
	case yamlfile.Pos:
		return
	case fmt.Stringer:
		if hidesFields(reflect.Indirect(v).Type()) {
			fmt.Fprintf(w, "%q", value)
			return
		}
	}
	fmt.Fprint(w, "(")
	switch v.Kind() {
	case reflect.Pointer:
		spell(w, v.Elem())
	case reflect.Slice:
		for _, element := range v.Seq2() {
			spell(w, element)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				spell(w, value)
			}
		}
	default:
		fmt.Fprintf(w, "%#v", v)
	}
	fmt.Fprint(w, ")")
}

func hidesFields(t reflect.Type) bool {
	if t.Kind() != reflect.Struct {
		return false
	}
	for field := range t.Fields() {
		if field.IsExported() {
			return false
		}
	}
	return true
}
