package formula

import (
	"maps"
	"reflect"
	"slices"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
)

// Tree returns the expression as it was written. The caller must not change it.
func (f *Formula) Tree() ast.Node { return f.tree }

// Wants reports whether the expression was compiled to give this.
func (f *Formula) Wants(want Want) bool { return f.want == want }

type visitor func(*ast.Node)

// Visit implements ast.Visitor.
func (v visitor) Visit(node *ast.Node) { v(node) }

// nodes returns the nodes of one type in a tree, the innermost first.
func nodes[N ast.Node](tree ast.Node) (found []N) {
	ast.Walk(&tree, visitor(func(node *ast.Node) {
		if n, ok := (*node).(N); ok {
			found = append(found, n)
		}
	}))
	return found
}

// Has reports whether a tree holds a node of a type.
func Has[N ast.Node](tree ast.Node) bool { return len(nodes[N](tree)) > 0 }

// Texts returns every piece of text in the expression, field names included.
func (f *Formula) Texts() (texts []string) {
	for _, text := range nodes[*ast.StringNode](f.tree) {
		texts = append(texts, text.Value)
	}
	return texts
}

// Mentions reports whether the expression uses a name, alone or as a field.
func (f *Formula) Mentions(name string) bool { return Mentions(f.tree, name) }

// UsesName reports whether the expression uses a name on its own, and not only as a field.
func (f *Formula) UsesName(name string) bool { return slices.Contains(inputs(f.tree), name) }

// Mentions reports whether a part of an expression uses a name, alone or as a field.
func Mentions(tree ast.Node, name string) bool {
	return slices.ContainsFunc(nodes[*ast.IdentifierNode](tree), func(n *ast.IdentifierNode) bool { return n.Value == name }) ||
		slices.ContainsFunc(nodes[*ast.MemberNode](tree), func(n *ast.MemberNode) bool { return fieldName(n) == name })
}

// Arguments returns the first argument of each call of a function or macro of Vars.
func (f *Formula) Arguments(function string) (arguments []ast.Node) {
	for _, n := range append(nodes[*ast.CallNode](f.tree), f.macros...) {
		if isCall(n, function) && len(n.Arguments) > 0 {
			arguments = append(arguments, n.Arguments[0])
		}
	}
	return arguments
}

// FieldsOfFields returns A and B for each NAME.A.B that the expression spells out.
func (f *Formula) FieldsOfFields(name string) (paths [][2]string) {
	for _, outer := range nodes[*ast.MemberNode](f.tree) {
		inner, ok := outer.Node.(*ast.MemberNode)
		if !ok {
			continue
		}
		if root, ok := inner.Node.(*ast.IdentifierNode); ok && root.Value == name {
			paths = append(paths, [2]string{fieldName(inner), fieldName(outer)})
		}
	}
	return paths
}

// Use is one mention of a field.
type Use struct {
	Of    reflect.Type // of the value that has the field
	Field string
}

// Uses returns the fields that the expression names.
func (f *Formula) Uses() (uses []Use) {
	for _, n := range nodes[*ast.MemberNode](f.tree) {
		if name := fieldName(n); name != "" {
			uses = append(uses, Use{n.Node.Type(), name})
		}
	}
	return uses
}

// fieldName returns the field that a node reads, or "" if that is not spelt out.
func fieldName(n *ast.MemberNode) string {
	if name, ok := n.Property.(*ast.StringNode); ok {
		return name.Value
	}
	return ""
}

// The spellings of the logical operators.
var (
	And = []string{"&&", "and"}
	Or  = []string{"||", "or"}
)

// Operands returns the parts that a chain of one operator joins.
func Operands(node ast.Node, operator []string) []ast.Node {
	if n, ok := node.(*ast.BinaryNode); ok && slices.Contains(operator, n.Operator) {
		return append(Operands(n.Left, operator), Operands(n.Right, operator)...)
	}
	return []ast.Node{node}
}

// pointer stands for # among the inputs of a tree.
const pointer = "#"

// inputs returns the names that a tree uses and does not declare, with pointer if it uses # outside its own predicates.
func inputs(tree ast.Node) []string {
	names := map[string]bool{}
	for _, n := range nodes[*ast.IdentifierNode](tree) {
		names[n.Value] = true
	}
	for _, n := range nodes[*ast.VariableDeclaratorNode](tree) {
		delete(names, n.Name)
	}
	bound := map[*ast.PointerNode]bool{}
	for _, predicate := range nodes[*ast.PredicateNode](tree) {
		for _, n := range nodes[*ast.PointerNode](predicate) {
			bound[n] = true
		}
	}
	if len(bound) < len(nodes[*ast.PointerNode](tree)) {
		names[pointer] = true
	}
	return slices.Collect(maps.Keys(names))
}

// Fold returns the value of a part of an expression that has no loop, and needs nothing but the fixed values.
func Fold(tree ast.Node, fixed Vars) (value any, ok bool) {
	if Has[*ast.PredicateNode](tree) || slices.ContainsFunc(inputs(tree), func(name string) bool { return fixed[name] == nil }) {
		return nil, false
	}
	value, err := expr.Eval(tree.String(), fixed)
	return value, err == nil
}
