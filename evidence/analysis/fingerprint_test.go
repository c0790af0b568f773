package analysis

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"

	"termarium/clients"
	"termarium/plans"
)

// A key of a type that spell cannot see into would let an amendment of it go unmarked.
func TestFingerprintSeesEveryKeyOfAPlanAndAProfile(t *testing.T) {
	seen := map[reflect.Type]bool{}
	var visit func(reflect.Type)
	visit = func(typ reflect.Type) {
		if seen[typ] {
			return
		}
		seen[typ] = true
		switch {
		case typ.Kind() == reflect.Pointer && hidesFields(typ.Elem()) && typ.Implements(reflect.TypeFor[fmt.Stringer]()):
		case typ.Kind() == reflect.Pointer, typ.Kind() == reflect.Slice:
			visit(typ.Elem())
		case hidesFields(typ):
			assert.True(t, typ.NumField() == 0 || typ.Implements(reflect.TypeFor[fmt.Stringer]()), "%s needs a String method", typ)
		case typ.Kind() == reflect.Struct:
			for field := range typ.Fields() {
				if field.IsExported() {
					visit(field.Type)
				}
			}
		default:
			assert.NotContains(t, []reflect.Kind{reflect.Map, reflect.Interface, reflect.Func}, typ.Kind(), typ)
		}
	}
	visit(reflect.TypeFor[plans.Spec]())
	visit(reflect.TypeFor[clients.Profile]())
}
