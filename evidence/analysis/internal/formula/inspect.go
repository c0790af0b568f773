package formula

import (
	"reflect"

	"github.com/expr-lang/expr/ast"
)

// Use is one mention of a field, or one comparison of a field with text.
type Use struct {
	Of    reflect.Type // of the value that has the field
	Field string
	Text  *string // what it is compared with by ==, != or in
}

type visitor func(ast.Node)

// Visit implements ast.Visitor.
func (v visitor) Visit(node *ast.Node) { v(*node) }

func (f *Formula) walk(v visitor) {
	tree := f.tree
	ast.Walk(&tree, v)
}

// Uses returns the fields that the expression names, and the text that it compares them with.
func (f *Formula) Uses() []Use {
	var uses []Use
	compare := func(field, with ast.Node) {
		use, ok := useOf(field)
		if !ok {
			return
		}
		literals := []ast.Node{with}
		if list, ok := with.(*ast.ArrayNode); ok {
			literals = list.Nodes
		}
		for _, literal := range literals {
			if text, ok := literal.(*ast.StringNode); ok {
				use.Text = &text.Value
				uses = append(uses, use)
			}
		}
	}
	f.walk(func(node ast.Node) {
		if use, ok := useOf(node); ok {
			uses = append(uses, use)
		} else if n, ok := node.(*ast.BinaryNode); ok && (n.Operator == "==" || n.Operator == "!=") {
			compare(n.Left, n.Right)
			compare(n.Right, n.Left)
		} else if ok && n.Operator == "in" {
			compare(n.Left, n.Right)
		}
	})
	return uses
}

func useOf(node ast.Node) (Use, bool) {
	if chain, ok := node.(*ast.ChainNode); ok {
		node = chain.Node
	}
	if member, ok := node.(*ast.MemberNode); ok {
		if name, ok := member.Property.(*ast.StringNode); ok {
			return Use{Of: typeOf(member.Node), Field: name.Value}, true
		}
	}
	return Use{}, false
}

// typeOf adds to the library's types those of the first and last element of a filtered list, which it forgets.
func typeOf(node ast.Node) reflect.Type {
	if call, ok := node.(*ast.BuiltinNode); ok && (call.Name == "first" || call.Name == "last") {
		if element := call.Arguments[0].Nature().Ref; element != nil {
			return element.Type
		}
	}
	return node.Type()
}

// Texts returns every piece of text in the expression, field names included.
func (f *Formula) Texts() []string {
	var texts []string
	f.walk(func(node ast.Node) {
		if text, ok := node.(*ast.StringNode); ok {
			texts = append(texts, text.Value)
		}
	})
	return texts
}

// Mentions reports whether the expression uses a name, alone or as a field.
func (f *Formula) Mentions(name string) (found bool) {
	f.walk(func(node ast.Node) {
		identifier, isName := node.(*ast.IdentifierNode)
		use, isField := useOf(node)
		found = found || isName && identifier.Value == name || isField && use.Field == name
	})
	return found
}
