package formula

import (
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
)

// hoister rewrites the loops inside other loops, so that they do not go through every event for every event. In
//
//	any(events, let call = #; any(events, .type == "dialog" && .seq < call.seq))
//
// the dialogs are picked out once, and an index on seq gives those that can come before each call.
type hoister struct {
	steady map[string]bool // the names whose value is the same throughout one evaluation
	done   map[ast.Node]bool
	names  int
}

func newHoister(tree ast.Node, vars Vars) *hoister {
	h := &hoister{steady: map[string]bool{}, done: map[ast.Node]bool{}}
	for name := range vars {
		h.steady[name] = true
	}
	lets, declared := nodes[*ast.VariableDeclaratorNode](tree), map[string]int{}
	for _, let := range lets {
		declared[let.Name]++
	}
	for _, let := range slices.Backward(lets) { // the outermost first
		h.steady[let.Name] = declared[let.Name] == 1 && h.isSteady(let.Value)
	}
	return h
}

// isSteady reports whether a tree is made from steady names alone.
func (h *hoister) isSteady(tree ast.Node) bool {
	names := inputs(tree)
	return len(names) > 0 && !slices.ContainsFunc(names, h.varies)
}

// varies reports whether a name may change in a loop. Those that begin with $ are of the rewriting's own making.
func (h *hoister) varies(name string) bool { return !h.steady[name] && !strings.HasPrefix(name, "$") }

// Visit implements ast.Visitor.
func (h *hoister) Visit(node *ast.Node) {
	if predicate, ok := (*node).(*ast.PredicateNode); ok {
		ast.Walk(&predicate.Node, visitor(h.nested))
	}
}

// nested rewrites a function that is called inside a loop.
func (h *hoister) nested(node *ast.Node) {
	n, ok := (*node).(*ast.BuiltinNode)
	if !ok || h.done[n] {
		return
	}
	h.done[n] = true
	switch {
	case h.isSteady(n):
		ast.Patch(node, once(n))
	case slices.Contains([]string{"all", "any", "none", "one", "count", "filter", "find", "findLast"}, n.Name) &&
		len(n.Arguments) == 2 && h.isSteady(n.Arguments[0]) && !usesPosition(n.Arguments[1]):
		h.search(node, n)
	}
}

func usesPosition(tree ast.Node) bool {
	return slices.ContainsFunc(nodes[*ast.PointerNode](tree), func(n *ast.PointerNode) bool { return n.Name != "" })
}

// once returns a node that evaluates another only the first time that it is reached.
func once(node ast.Node) ast.Node {
	key := new(memo)
	ask := func(function string, more ...ast.Node) ast.Node {
		return call(function, append([]ast.Node{&ast.IdentifierNode{Value: runVar}, &ast.ConstantNode{Value: key}}, more...)...)
	}
	return &ast.ConditionalNode{Cond: ask("$kept"), Exp1: ask("$recall"), Exp2: ask("$keep", node)}
}

// memo identifies a value that is kept. It has a size, so that each has an address of its own.
type memo struct{ _ byte }

// search makes a loop over a steady list go through only the elements that can decide it.
func (h *hoister) search(node *ast.Node, n *ast.BuiltinNode) {
	body, local := &n.Arguments[1].(*ast.PredicateNode).Node, map[string]ast.Node{pointer: &ast.PointerNode{}}
	for let, ok := (*body).(*ast.VariableDeclaratorNode); ok; let, ok = (*body).(*ast.VariableDeclaratorNode) {
		local[let.Name] = let.Value
		body = &let.Expr
	}
	// An element decides `all` by failing every operand of ||, and the other functions by meeting every operand of &&.
	operator, deciding := And, true
	if n.Name == "all" {
		operator, deciding = Or, false
	}
	var steady, rest, bounds []ast.Node
	q, rewritten := &query{deciding: deciding}, ast.Node(n)
	for _, test := range Operands(*body, operator) {
		if h.testsElementOnly(test, local) {
			steady = append(steady, test)
			continue
		}
		rest = append(rest, test)
		if key, bound := comparison(test, local, deciding); bound != nil {
			h.names++
			name := fmt.Sprint("$bound", h.names)
			rewritten = &ast.VariableDeclaratorNode{Name: name, Value: call("$untyped", *bound), Expr: rewritten}
			*bound = &ast.IdentifierNode{Value: name}
			q.keys = append(q.keys, key)
			bounds = append(bounds, &ast.IdentifierNode{Value: name})
		}
	}
	if len(steady)+len(bounds) == 0 {
		return
	}
	*body = chain(rest, operator[0], deciding)
	pairs := &ast.BuiltinNode{Name: "map", Arguments: []ast.Node{n.Arguments[0], &ast.PredicateNode{
		Node: call("$pick", &ast.PointerNode{}, chain(steady, operator[0], deciding)),
	}}}
	h.done[pairs] = true
	index := once(call("$index", &ast.ConstantNode{Value: q}, pairs))
	n.Arguments[0] = call(candidatesFunction, append([]ast.Node{index}, bounds...)...)
	ast.Patch(node, rewritten)
}

// testsElementOnly reports whether a test gives the same for an element in every pass of the outer loop.
func (h *hoister) testsElementOnly(test ast.Node, local map[string]ast.Node) bool {
	return !slices.ContainsFunc(inputs(test), func(name string) bool { return name != pointer && (local[name] != nil || h.varies(name)) })
}

// Each comparison with its sides exchanged, and negated.
var (
	mirrored = map[string]string{"==": "==", "!=": "!=", "<": ">", ">": "<", "<=": ">=", ">=": "<="}
	negated  = map[string]string{"==": "!=", "!=": "==", "<": ">=", ">": "<=", "<=": ">", ">=": "<"}
)

// comparison recognises a test that compares a field of the element with a bound that does not depend on the element.
// The key says how the two stand when the test gives the deciding value.
func comparison(test ast.Node, local map[string]ast.Node, deciding bool) (k key, bound *ast.Node) {
	n, ok := test.(*ast.BinaryNode)
	if !ok || mirrored[n.Operator] == "" {
		return k, nil
	}
	k, bound = key{elementField(n.Left, local), n.Operator}, &n.Right
	if k.field == "" {
		k, bound = key{elementField(n.Right, local), mirrored[n.Operator]}, &n.Left
	}
	if !deciding {
		k.operator = negated[k.operator]
	}
	if k.field == "" || k.operator == "!=" || slices.ContainsFunc(inputs(*bound), func(name string) bool { return local[name] != nil }) {
		return k, nil
	}
	return k, bound
}

// elementField returns the field of the element that a node reads, or "" if it is anything else.
func elementField(node ast.Node, local map[string]ast.Node) string {
	member, ok := node.(*ast.MemberNode)
	if !ok {
		return ""
	}
	owner := member.Node
	if name, ok := owner.(*ast.IdentifierNode); ok {
		owner = local[name.Value]
	}
	if _, ok := owner.(*ast.PointerNode); !ok {
		return ""
	}
	return fieldName(member)
}

// chain joins tests by an operator. With no test, it is the given value.
func chain(tests []ast.Node, operator string, empty bool) ast.Node {
	var joined ast.Node = &ast.BoolNode{Value: empty}
	for _, test := range tests {
		joined = &ast.BinaryNode{Operator: operator, Left: joined, Right: test}
	}
	return joined
}
