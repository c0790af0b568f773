package formula

import (
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"
)

// Macro is a value of Vars that stands for an expression. It is replaced before anything else looks at the formula, so it
// is checked, and finds its events, as if it were written out. An argument that is left out is nil, and with none the
// brackets may be left out too.
type Macro struct {
	Parameters []string
	Required   int // how many of them
	Body       string
}

// Declared returns the names that an expression gives with let.
func Declared(source string) []string {
	tree, err := parser.Parse(source)
	if err != nil {
		return nil // compiling it says why
	}
	return declared(tree.Node)
}

func declared(tree ast.Node) (names []string) {
	for _, let := range nodes[*ast.VariableDeclaratorNode](tree) {
		names = append(names, let.Name)
	}
	return names
}

// expander replaces the macros of one expression.
type expander struct {
	vars  Vars
	calls []*ast.CallNode // as they were written
	err   error           // of a macro with too many or too few arguments
}

// options returns the passes that replace calls of macros, and then their bare names.
func (e *expander) options() []expr.Option {
	calls := func(node *ast.Node) {
		if n, ok := (*node).(*ast.CallNode); ok {
			e.replace(node, n.Callee, n.Arguments)
		}
	}
	names := func(node *ast.Node) { e.replace(node, *node, nil) }
	return []expr.Option{expr.Patch(visitor(calls)), expr.Patch(visitor(names))}
}

func (e *expander) replace(node *ast.Node, callee ast.Node, arguments []ast.Node) {
	name, ok := callee.(*ast.IdentifierNode)
	if !ok {
		return
	}
	macro, ok := e.vars[name.Value].(Macro)
	if !ok {
		return
	}
	if len(arguments) < macro.Required || len(arguments) > len(macro.Parameters) {
		e.err = fmt.Errorf("%s is written %s(%s)", name.Value, name.Value, strings.Join(macro.Parameters, ", "))
	}
	e.calls = append(e.calls, &ast.CallNode{Callee: name, Arguments: arguments})
	ast.Patch(node, e.expand(macro, arguments))
}

// expand returns a macro's body, inside a let for each parameter. Its own names are made unlike any other.
func (e *expander) expand(macro Macro, arguments []ast.Node) ast.Node {
	parsed, err := parser.Parse(macro.Body)
	if err != nil {
		panic(err) // macros are constants
	}
	unique := func(name string) string { return fmt.Sprintf("_%s_%d", name, len(e.calls)) }
	body := parsed.Node
	own := slices.Concat(macro.Parameters, declared(body))
	for _, n := range nodes[*ast.IdentifierNode](body) {
		if slices.Contains(own, n.Value) {
			n.Value = unique(n.Value)
		}
	}
	for _, let := range nodes[*ast.VariableDeclaratorNode](body) {
		let.Name = unique(let.Name)
	}
	for i, parameter := range macro.Parameters {
		let := &ast.VariableDeclaratorNode{Name: unique(parameter), Value: &ast.NilNode{}, Expr: body}
		if i < len(arguments) {
			let.Value = arguments[i]
		}
		body = let
	}
	return body
}
