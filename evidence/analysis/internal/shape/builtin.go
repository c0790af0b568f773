package shape

import "github.com/expr-lang/expr/ast"

func (c *checker) builtin(n *ast.BuiltinNode, s scope) value {
	if len(n.Arguments) > 1 {
		if predicate, ok := n.Arguments[1].(*ast.PredicateNode); ok {
			return c.loop(n, predicate.Node, s)
		}
		switch n.Name {
		case "get":
			return c.member(n.Arguments[0], n.Arguments[1], s)
		case "hasPrefix":
			return c.pattern("startsWith", c.visit(n.Arguments[0], s), c.visit(n.Arguments[1], s), s)
		case "hasSuffix":
			return c.pattern("endsWith", c.visit(n.Arguments[0], s), c.visit(n.Arguments[1], s), s)
		}
	}
	arguments := c.visitAll(s, n.Arguments...)
	switch n.Name {
	case "first", "last":
		return value{forms: arguments[0].elements()}
	case "take", "reverse", "uniq", "sort":
		return value{forms: ListOf(arguments[0].elements())}
	case "concat":
		return value{forms: ListOf(join(arguments...).elements())}
	case "flatten":
		return value{forms: ListOf(arguments[0].flatten())}
	}
	return result(n)
}

// loop visits a function that applies a predicate to each element of a list.
func (c *checker) loop(n *ast.BuiltinNode, body ast.Node, s scope) value {
	s.negated = false
	list := c.visit(n.Arguments[0], s)
	c.expect(list, n.Name, List)
	c.visitAll(s, n.Arguments[2:]...)
	elements := list.forms.elements()
	s.pointer = value{forms: elements}.named()
	s.negated = n.Name == "all"
	switch n.Name {
	case "map":
		return value{forms: ListOf(c.visit(body, s).forms)}
	case "sortBy":
		c.visit(body, s)
		return value{forms: ListOf(elements)}
	case "groupBy":
		c.visit(body, s)
		return value{forms: Union{{Kind: Object, Elements: ListOf(elements)}}}
	case "sum":
		c.expect(c.visit(body, s), n.Name, Number)
		return value{forms: Of(Number)}
	case "reduce":
		c.visit(body, s)
		return value{forms: Of(Any)}
	}
	met := c.condition(body, s).ifTrue.narrow(s.pointer).forms
	switch n.Name {
	case "filter":
		return value{forms: ListOf(met)}
	case "find", "findLast":
		return value{forms: met}
	}
	return result(n)
}

// result returns what Expr knows of a function's result, if that is no list or object.
func result(n *ast.BuiltinNode) value {
	if kind := kindOf(n.Type()); kind != List && kind != Object {
		return value{forms: Of(kind)}
	}
	return value{forms: Of(Any)}
}
