package shape

import (
	"maps"
	"slices"

	"github.com/expr-lang/expr/ast"

	"termarium/evidence/analysis/internal/formula"
)

// subject is a value that an expression can refer to more than once: # or a name.
type subject struct{ forms Union }

// facts holds the forms that tests have left to each subject: after .type == "run", # is a run event.
type facts map[*subject]Union

func (f facts) narrow(v value) value {
	if left, ok := f[v.subject]; ok {
		v.forms = v.forms.where(func(s *Shape) bool { return slices.Contains(left, s) })
	}
	return v
}

// and returns what is known if both hold.
func (f facts) and(other facts) facts {
	both := facts{}
	maps.Copy(both, f)
	for subject, forms := range other {
		both[subject] = f.narrow(value{forms: forms, subject: subject}).forms
	}
	return both
}

// or returns what is known if one of the two holds.
func (f facts) or(other facts) facts {
	either := facts{}
	for subject, forms := range f {
		if others, ok := other[subject]; ok {
			either[subject] = join(forms, others)
		}
	}
	return either
}

func (s scope) given(f facts) scope {
	s.facts = s.facts.and(f)
	return s
}

func (s scope) negate() scope {
	s.negated = !s.negated
	return s
}

func (v value) not() value {
	opposite := value{forms: Of(Truth), ifTrue: v.ifFalse, ifFalse: v.ifTrue}
	if v.settled != nil {
		opposite.settled = new(!*v.settled)
	}
	return opposite
}

func (v value) is(truth bool) bool { return v.settled != nil && *v.settled == truth }

// settle visits a node, and works out its value if it is a condition on the fixed values alone.
func (c *checker) settle(node ast.Node, s scope) value {
	v := c.visit(node, s)
	if v.settled == nil {
		known, _ := formula.Fold(node, s.fixed)
		if truth, ok := known.(bool); ok {
			v.settled = &truth
		}
	}
	return v
}

func (c *checker) condition(node ast.Node, s scope) value {
	v := c.settle(node, s)
	c.expect(v, "a condition", Truth)
	return v
}

// guard marks the findings from the given one on as having no effect.
func (c *checker) guard(from int) {
	for i := from; i < len(c.Findings); i++ {
		c.Findings[i].Guarded = true
	}
}

func (c *checker) unary(n *ast.UnaryNode, s scope) value {
	if n.Operator == "!" || n.Operator == "not" {
		return c.condition(n.Node, s.negate()).not()
	}
	c.expect(c.visit(n.Node, s), n.Operator, Number)
	return value{forms: Of(Number)}
}

// junction visits the operands of && or, if either is set, of ||. That is the negation of && over negated operands.
func (c *checker) junction(operands []ast.Node, either bool, s scope) value {
	// Wherever the test of an event's type is written, it says which fields the other operands may read.
	var typeTests, others []ast.Node
	for _, operand := range operands {
		if formula.Mentions(operand, "type") {
			typeTests = append(typeTests, operand)
		} else {
			others = append(others, operand)
		}
	}
	first := len(c.Findings)
	all := value{forms: Of(Truth), settled: new(true)}
	for i, operand := range slices.Concat(typeTests, others) {
		v := c.condition(operand, s.given(all.ifTrue))
		if either && c.waiver != "" && operand.String() == c.waiver {
			v.settled = new(true)
		}
		if either {
			v = v.not()
		}
		if i == 0 {
			all.ifFalse = v.ifFalse
		}
		all.ifTrue = all.ifTrue.and(v.ifTrue)
		all.ifFalse = all.ifFalse.or(v.ifFalse)
		if !all.is(false) && !v.is(true) {
			all.settled = v.settled
		}
	}
	if all.is(false) {
		c.guard(first)
	}
	if either {
		return all.not()
	}
	return all
}

func (c *checker) conditional(n *ast.ConditionalNode, s scope) value {
	s.negated = false
	test := c.condition(n.Cond, s)
	branch := func(node ast.Node, known facts, skipped bool) value {
		first := len(c.Findings)
		v := c.settle(node, s.given(known))
		if skipped {
			c.guard(first)
		}
		return v
	}
	then, otherwise := branch(n.Exp1, test.ifTrue, test.is(false)), branch(n.Exp2, test.ifFalse, test.is(true))
	switch {
	case test.is(true):
		return then
	case test.is(false):
		return otherwise
	}
	return value{forms: join(then.forms, otherwise.forms)}
}
