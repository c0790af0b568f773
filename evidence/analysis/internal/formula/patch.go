package formula

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
)

// Limits on one evaluation.
const (
	maxVisits  = 20_000_000 // list elements handed to predicates
	maxMatched = 100
)

const (
	runVar             = "$run"
	candidatesFunction = "$candidates"
)

// run is the state of one evaluation.
type run struct {
	visits  int
	matched []Object
	kept    map[*memo]any
}

// helpers are the functions that patched expressions call.
var helpers = []expr.Option{
	expr.Function("$list", func(args ...any) (any, error) { return args[0].(*run).list(args[1]) }),
	expr.Function("$match", func(args ...any) (any, error) { return args[0].(*run).match(args[1], args[2]) }),
	expr.Function("$truth", func(args ...any) (any, error) { return truth(args[0]) }),
	expr.Function("$untyped", func(args ...any) (any, error) { return args[0], nil }),
	expr.Function("$present", func(args ...any) (any, error) { return present(args[0]), nil }),
	expr.Function("$object", func(args ...any) (any, error) { return objectOrNil(args[0]), nil }),
	expr.Function("$keys", func(args ...any) (any, error) { return entries(args[0], false) }),
	expr.Function("$values", func(args ...any) (any, error) { return entries(args[0], true) }),
	expr.Function("$visit", func(args ...any) (any, error) { return args[1], args[0].(*run).visit(1) }),
	expr.Function("$kept", func(args ...any) (any, error) { return args[0].(*run).has(args[1].(*memo)), nil }),
	expr.Function("$recall", func(args ...any) (any, error) { return args[0].(*run).kept[args[1].(*memo)], nil }),
	expr.Function("$keep", func(args ...any) (any, error) { return args[0].(*run).keep(args[1].(*memo), args[2]), nil }),
	expr.Function("$pick", func(args ...any) (any, error) { return pick{args[0], args[1]}, nil }),
	expr.Function("$index", func(args ...any) (any, error) { return newIndex(args[0].(*query), args[1].([]any)) }),
	expr.Function(candidatesFunction, func(args ...any) (any, error) { return args[0].(*index).candidates(args[1:]), nil }),
}

func (r *run) list(list any) (any, error) {
	if list == nil {
		return []any{}, nil
	}
	v := reflect.ValueOf(list)
	if v.Kind() != reflect.Slice {
		return nil, fmt.Errorf("expected a list, found %s", describe(v.Type()))
	}
	return list, r.visit(v.Len())
}

func (r *run) visit(elements int) error {
	r.visits += elements
	if r.visits > maxVisits {
		return fmt.Errorf("the expression visits more than the limit of %d list elements; filter a list before nesting a loop in it", maxVisits)
	}
	return nil
}

func (r *run) has(m *memo) bool {
	_, ok := r.kept[m]
	return ok
}

func (r *run) keep(m *memo, value any) any {
	if r.kept == nil {
		r.kept = map[*memo]any{}
	}
	r.kept[m] = value
	return value
}

func (r *run) match(element, result any) (bool, error) {
	holds, err := truth(result)
	if object, ok := element.(Object); ok && holds && len(r.matched) < maxMatched {
		r.matched = append(r.matched, object)
	}
	return holds, err
}

func truth(v any) (bool, error) {
	holds, ok := v.(bool)
	if !ok && v != nil {
		return false, fmt.Errorf("expected %s, found %s", Truth, describe(reflect.TypeOf(v)))
	}
	return holds, nil
}

func objectOrNil(v any) any {
	if reflect.ValueOf(v).Kind() != reflect.Map {
		return nil
	}
	return v
}

// present returns a list without its nils, or nil if nothing is left: the mean of nothing is not 0.
func present(list any) any {
	v := reflect.ValueOf(list)
	if v.Kind() != reflect.Slice {
		return list
	}
	var kept []any
	for _, element := range v.Seq2() {
		if element.Interface() != nil {
			kept = append(kept, element.Interface())
		}
	}
	if kept == nil {
		return nil
	}
	return kept
}

// entries returns an object's keys or values, in the order of the keys.
func entries(object any, values bool) (any, error) {
	if object == nil {
		return nil, nil
	}
	v := reflect.ValueOf(object)
	if v.Kind() != reflect.Map {
		return nil, fmt.Errorf("expected an object, found %s", describe(v.Type()))
	}
	keys := v.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return cmp.Compare(fmt.Sprintf("%#v", a), fmt.Sprintf("%#v", b)) })
	out := make([]any, len(keys))
	for i, key := range keys {
		if values {
			key = v.MapIndex(key)
		}
		out[i] = key.Interface()
	}
	return out, nil
}

// patcher rewrites an expression so that nil passes through it: nil is false as a condition, empty as a list, neither
// less nor more than anything, and the result of any arithmetic or function that it enters.
type patcher struct {
	lenient   bool
	variables int
}

// Visit implements ast.Visitor.
func (p *patcher) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.MemberNode:
		if _, named := n.Property.(*ast.StringNode); named && p.lenient {
			n.Node = call("$object", n.Node)
		}
		n.Optional = true
		ast.Patch(node, call("$untyped", &ast.ChainNode{Node: n}))
	case *ast.ConditionalNode:
		n.Cond = call("$truth", n.Cond)
	case *ast.UnaryNode:
		if n.Operator == "!" || n.Operator == "not" {
			n.Node = call("$truth", n.Node)
		} else {
			p.unlessNil(node, &ast.NilNode{}, &n.Node)
		}
	case *ast.BinaryNode:
		switch n.Operator {
		case "&&", "and", "||", "or":
			n.Left, n.Right = call("$truth", n.Left), call("$truth", n.Right)
		case "<", ">", "<=", ">=":
			p.unlessNil(node, &ast.BoolNode{}, &n.Left, &n.Right)
		case "+", "-", "*", "/", "%", "**", "^":
			p.unlessNil(node, &ast.NilNode{}, &n.Left, &n.Right)
		}
	case *ast.SliceNode:
		p.unlessNil(node, &ast.NilNode{}, &n.Node)
	case *ast.BuiltinNode:
		p.builtin(node, n)
	}
}

func (p *patcher) builtin(node *ast.Node, n *ast.BuiltinNode) {
	if len(n.Arguments) == 0 {
		return
	}
	first, state := &n.Arguments[0], &ast.IdentifierNode{Value: runVar}
	switch n.Name {
	case "all", "none", "any", "one", "filter", "count", "find", "findIndex", "findLast", "findLastIndex":
		if len(n.Arguments) > 1 {
			body := &n.Arguments[1].(*ast.PredicateNode).Node
			*body = call("$match", state, &ast.PointerNode{}, *body)
			if isCall(*first, candidatesFunction) { // a search mostly ends at its first candidate, so count those that it visits
				*body = call("$visit", state, *body)
			}
		}
		if !isCall(*first, candidatesFunction) {
			*first = call("$list", state, *first)
		}
		ast.Patch(node, call("$untyped", n))
	case "sum":
		if len(n.Arguments) == 1 {
			*first = call("$present", *first)
		} else {
			body := &n.Arguments[1].(*ast.PredicateNode).Node
			*body = &ast.BinaryNode{Operator: "??", Left: *body, Right: &ast.IntegerNode{}}
		}
		*first = call("$list", state, *first)
	case "map", "groupBy", "sortBy", "reduce":
		*first = call("$list", state, *first)
	case "keys", "values":
		ast.Patch(node, call("$"+n.Name, *first))
	case "len":
		p.unlessNil(node, &ast.IntegerNode{}, first)
	case "min", "max", "mean", "median":
		n.Arguments = []ast.Node{call("$present", pack(n.Arguments))}
		p.unlessNil(node, &ast.NilNode{}, &n.Arguments[0])
	case "type":
	default:
		p.unlessNil(node, &ast.NilNode{}, first)
	}
}

func pack(arguments []ast.Node) ast.Node {
	if len(arguments) == 1 {
		return arguments[0]
	}
	return &ast.ArrayNode{Nodes: arguments}
}

// unlessNil makes node give instead whenever one of its operands is nil. Each operand is still evaluated once.
func (p *patcher) unlessNil(node *ast.Node, instead ast.Node, operands ...*ast.Node) {
	guarded := *node
	for _, operand := range slices.Backward(operands) {
		p.variables++
		name := fmt.Sprint("$", p.variables)
		isNil := &ast.BinaryNode{Operator: "==", Left: &ast.IdentifierNode{Value: name}, Right: &ast.NilNode{}}
		guarded = &ast.VariableDeclaratorNode{
			Name: name, Value: call("$untyped", *operand),
			Expr: &ast.ConditionalNode{Cond: isNil, Exp1: instead, Exp2: guarded},
		}
		*operand = &ast.IdentifierNode{Value: name}
	}
	ast.Patch(node, call("$untyped", guarded))
}

func isCall(node ast.Node, name string) bool {
	n, ok := node.(*ast.CallNode)
	return ok && n.Callee.String() == name
}

func call(name string, arguments ...ast.Node) ast.Node {
	return &ast.CallNode{Callee: &ast.IdentifierNode{Value: name}, Arguments: arguments}
}
