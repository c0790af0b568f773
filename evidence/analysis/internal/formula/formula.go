// Package formula compiles and runs the expressions of plans and rules. They are those of expr-lang, with three changes:
// a missing field is nil and never an error, the work is bounded, and nothing depends on a clock or on a map's order.
package formula

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"

	"termarium/clients/yamlfile"
)

// Vars holds the names that an expression sees.
type Vars = map[string]any

// It is the name, in Vars, of the value that a leading dot refers to outside any predicate. Such an expression is about a
// log's record, whose shape varies, so in it a field of anything but an object is nil too.
const It = "$it"

// Want is what an expression must give.
type Want string

// The things to want.
const (
	Truth    Want = "true or false"
	Number   Want = "a number"
	Anything Want = "anything"
)

// Formula is a compiled expression. It is safe for concurrent use.
type Formula struct {
	pos     yamlfile.Pos
	tree    ast.Node        // as written, with types and with its macros replaced
	macros  []*ast.CallNode // the calls that were replaced
	want    Want
	program *vm.Program
	hoisted *vm.Program // a faster program for an expression with nested loops; else nil
}

// impure lists the functions whose result depends on the host.
var impure = []string{"now", "date", "timezone", "duration", "toPairs"}

// Compile compiles an expression. The values in vars give the types of its names.
func Compile(source yamlfile.At[string], vars Vars, want Want) (*Formula, error) {
	f, err := compile(source.Value, vars, want)
	if err != nil {
		return nil, source.Pos.Errorf("%s", explain(err, vars))
	}
	f.pos = source.Pos
	return f, nil
}

func compile(source string, vars Vars, want Want) (*Formula, error) {
	if strings.TrimSpace(source) == "" {
		return nil, errors.New("the expression is empty")
	}
	if word := strings.ToLower(strings.TrimSpace(source)); word == "true" || word == "false" { // as YAML spells them
		source = word
	}
	_, hasIt := vars[It]
	env := maps.Clone(vars)
	env[runVar] = (*run)(nil)
	if hasIt {
		source, env[It] = "map("+It+", {"+source+"\n})", listOf(vars[It])
	}
	options := []expr.Option{expr.Env(env), expr.Optimize(false)}
	for _, name := range impure {
		options = append(options, expr.DisableBuiltin(name))
	}
	macros := &expander{vars: vars}
	written, err := expr.Compile(source, slices.Concat(options, macros.options())...)
	if err = cmp.Or(macros.err, err); err != nil {
		return nil, err
	}
	f := &Formula{tree: written.Node(), macros: macros.calls, want: want}
	patched := func(patches ...expr.Option) (*vm.Program, error) {
		return expr.Compile(source, slices.Concat(options, helpers, (&expander{vars: vars}).options(), patches)...)
	}
	if hasIt {
		call, ok := f.tree.(*ast.BuiltinNode)
		if !ok || call.Name != "map" {
			return nil, errors.New("its brackets do not match")
		}
		f.tree = call.Arguments[1].(*ast.PredicateNode).Node
	}
	if t := f.tree.Type(); !want.allows(t) {
		return nil, fmt.Errorf("the expression must give %s, but gives %s", want, describe(t))
	}
	f.program, err = patched(expr.Patch(&patcher{lenient: hasIt}))
	if err != nil || hasIt || !slices.ContainsFunc(nodes[*ast.PredicateNode](f.tree), callsFunction) {
		return f, err
	}
	f.hoisted, err = patched(expr.Patch(newHoister(f.tree, vars)), expr.Patch(&patcher{}))
	return f, err
}

func callsFunction(loop *ast.PredicateNode) bool { return Has[*ast.BuiltinNode](loop) }

// listOf returns a list of one, typed after its element.
func listOf(v any) any {
	value := reflect.ValueOf(v)
	return reflect.Append(reflect.Zero(reflect.SliceOf(value.Type())), value).Interface()
}

func (w Want) allows(t reflect.Type) bool {
	return w == Anything || t.Kind() == reflect.Interface || describe(t) == string(w)
}

func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Bool:
		return string(Truth)
	case reflect.Int, reflect.Float64:
		return string(Number)
	case reflect.String:
		return "text"
	case reflect.Slice:
		return "a list"
	}
	return "an object"
}

// explain words the library's error for one line.
func explain(err error, vars Vars) string {
	placed, ok := errors.AsType[*file.Error](err)
	if !ok {
		return err.Error()
	}
	name, unknown := strings.CutPrefix(placed.Message, "unknown name ")
	switch {
	case unknown && slices.Contains(impure, name):
		return name + " is not available, since results may depend on nothing but plan and evidence"
	case unknown:
		known := slices.DeleteFunc(slices.Sorted(maps.Keys(vars)), func(name string) bool { return name == It })
		return yamlfile.Unknown("name", name, known).Error() + "; text needs quotes, and a field a leading dot"
	case strings.Contains(placed.Message, `Operator("=")`):
		return "compare with ==, not ="
	case strings.ContainsAny(placed.Message, "“”‘’"):
		return placed.Message + " (use straight quotes)"
	}
	return placed.Message
}

// Answer is what an expression gave.
type Answer struct {
	Value   any
	Matched []Object // the first objects that its predicates were true of
}

// Eval runs the expression. It keeps no reference to vars, and leaves them as they are.
func (f *Formula) Eval(vars Vars) (Answer, error) {
	if f.hoisted != nil {
		// It applies some tests to elements that the expression as written would not reach, so a fault may be its own.
		r := &run{}
		if answer, err := f.eval(f.hoisted, r, vars); err == nil || r.visits > maxVisits {
			return answer, err
		}
	}
	return f.eval(f.program, &run{}, vars)
}

func (f *Formula) eval(program *vm.Program, r *run, vars Vars) (Answer, error) {
	env := make(Vars, len(vars)+1)
	maps.Copy(env, vars)
	env[runVar] = r
	it, hasIt := vars[It]
	if hasIt {
		env[It] = []any{it}
	}
	value, err := expr.Run(program, env)
	if err != nil {
		return Answer{}, f.pos.Errorf("%s", explain(err, vars))
	}
	if hasIt {
		value = value.([]any)[0]
	}
	return Answer{value, r.matched}, nil
}

// Test runs a condition. One that gives nil, as a missing field does, is false.
func (f *Formula) Test(vars Vars) (bool, Answer, error) {
	answer, err := f.Eval(vars)
	holds, ok := answer.Value.(bool)
	if !ok && answer.Value != nil {
		err = f.pos.Errorf("the expression must give %s, but gave %s", Truth, describe(reflect.TypeOf(answer.Value)))
	}
	return holds, answer, err
}

// Holds is Test without the answer.
func (f *Formula) Holds(vars Vars) (bool, error) {
	holds, _, err := f.Test(vars)
	return holds, err
}
