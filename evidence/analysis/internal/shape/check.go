package shape

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"

	"termarium/clients/yamlfile"
	"termarium/evidence/analysis/internal/formula"
)

// Env describes what an expression sees.
type Env struct {
	Names map[string]Union // formula.It is what a leading dot refers to
	Fixed formula.Vars     // the names whose values are known already

	// Waiver is a condition, as Expr prints it, that is known to hold. As an operand of || it guards the others.
	Waiver string
}

// Fault is a kind of finding.
type Fault int

// The faults.
const (
	Impossible Fault = iota // nothing has the field, or meets the comparison
	Unrecorded              // only something that is off does
	Doubtful                // it may be meant, but looks like a slip
)

// Finding is one fault of an expression.
type Finding struct {
	Fault   Fault
	Message string
	Sought  string   // what the expression looks for in vain, as a noun phrase; empty if it only leaves that out
	Events  []string // the types of event that it concerns
	Guarded bool     // the fixed values keep this part of the expression from having any effect
}

// Report is what can be said of an expression without running it.
type Report struct {
	Findings []Finding
	Gives    Union
	Settled  *bool      // its value, if it is a condition that the fixed values decide
	Meets    Union      // the forms of formula.It of which it can be true
	Reads    [][]string // the paths that it reads in logs' records
}

// Check follows the values through an expression.
func Check(f *formula.Formula, env Env) Report {
	c := &checker{waiver: env.Waiver}
	s := scope{names: map[string]value{}, fixed: env.Fixed}
	for name, forms := range env.Names {
		s.names[name] = value{forms: forms}.named()
	}
	s.pointer = s.names[formula.It]
	v := c.settle(f.Tree(), s)
	c.Gives = v.forms
	c.Settled = v.settled
	c.Meets = v.ifTrue.narrow(s.pointer).forms
	if f.Wants(formula.Truth) {
		c.expect(v, "a condition", Truth)
	} else if f.Wants(formula.Number) {
		c.expect(v, "the expression", Number)
	}
	return c.Report
}

type checker struct {
	Report
	waiver string
}

// value is what is known of the result of one part of an expression.
type value struct {
	forms   Union
	subject *subject // set if the expression can refer to this value again
	owner   *subject // set if it is a field of such a value
	field   string

	// Of a condition:
	settled         *bool
	ifTrue, ifFalse facts
}

// named returns the value as one that tests can narrow.
func (v value) named() value {
	if v.subject == nil {
		v.subject = &subject{v.forms}
	}
	return v
}

// scope is the place of a part in its expression.
type scope struct {
	names   map[string]value
	fixed   formula.Vars
	pointer value // #
	facts   facts
	negated bool // the enclosing predicate looks for elements of which this part is false
}

// seeks reports whether a test of the value looks for what it names, rather than leaving it out.
func (s scope) seeks(v value) bool {
	return !s.negated || v.owner == nil || v.owner != s.pointer.subject
}

func (c *checker) visit(node ast.Node, s scope) value {
	switch n := node.(type) {
	case *ast.NilNode:
		return value{}
	case *ast.StringNode:
		return value{forms: Union{{Kind: Text, Set: OneOf(n.Value)}}}
	case *ast.IntegerNode, *ast.FloatNode:
		return value{forms: Of(Number)}
	case *ast.BoolNode:
		return value{forms: Of(Truth), settled: &n.Value}
	case *ast.IdentifierNode:
		if v, ok := s.names[n.Value]; ok {
			return s.facts.narrow(v)
		}
	case *ast.PointerNode:
		if n.Name == "" {
			return s.facts.narrow(s.pointer)
		}
	case *ast.ChainNode:
		return c.visit(n.Node, s)
	case *ast.MemberNode:
		return c.member(n.Node, n.Property, s)
	case *ast.SliceNode:
		c.visitAll(s, n.From, n.To)
		if list := c.visit(n.Node, s).forms; !list.may(Text) {
			return value{forms: list}
		}
	case *ast.ArrayNode:
		return value{forms: ListOf(join(c.visitAll(s, n.Nodes...)...))}
	case *ast.MapNode:
		c.visitAll(s, n.Pairs...)
	case *ast.PairNode:
		c.visitAll(s, n.Key, n.Value)
	case *ast.CallNode:
		c.visitAll(s, n.Arguments...)
	case *ast.SequenceNode:
		return value{forms: c.visitAll(s, n.Nodes...)[len(n.Nodes)-1]}
	case *ast.VariableDeclaratorNode:
		return c.let(n, s)
	case *ast.ConditionalNode:
		return c.conditional(n, s)
	case *ast.UnaryNode:
		return c.unary(n, s)
	case *ast.BinaryNode:
		return c.binary(n, s)
	case *ast.BuiltinNode:
		return c.builtin(n, s)
	}
	return value{forms: Of(Any)}
}

func (c *checker) visitAll(s scope, nodes ...ast.Node) (forms []Union) {
	s.negated = false
	for _, node := range nodes {
		forms = append(forms, c.visit(node, s).forms)
	}
	return forms
}

func (c *checker) let(n *ast.VariableDeclaratorNode, s scope) value {
	inner := s
	inner.names = maps.Clone(s.names)
	s.negated = false
	inner.names[n.Name] = c.settle(n.Value, s).named()
	if known, ok := formula.Fold(n.Value, s.fixed); ok {
		inner.fixed = formula.Vars{n.Name: known}
		maps.Copy(inner.fixed, s.fixed)
	}
	return c.settle(n.Expr, inner)
}

func (c *checker) member(node, property ast.Node, s scope) value {
	of := c.visit(node, s)
	key := c.visit(property, s).forms
	if len(key) == 1 && key.spelt() {
		return c.field(of, key[0].Values[0], s)
	}
	if of.forms.may(Object, Text) {
		return value{forms: Of(Any)}
	}
	return value{forms: of.forms.elements()}
}

func (c *checker) field(of value, name string, s scope) value {
	v := value{owner: of.subject, field: name}
	for _, form := range of.forms {
		v.forms = append(v.forms, form.field(name)...)
	}
	v.forms = join(v.forms)
	for _, form := range v.forms {
		if form.Path != nil {
			c.Reads = append(c.Reads, form.Path)
		}
	}
	if len(v.forms) == 0 && len(of.forms) > 0 {
		c.missingField(of.forms, name)
	} else if s.seeks(v) {
		c.needRecorded(v.forms)
	}
	return v
}

// fewEvents is the most types of event that a message lists.
const fewEvents = 3

func (c *checker) missingField(of Union, name string) {
	objects := of.where(func(s *Shape) bool { return s.Kind == Object })
	if len(objects) == 0 {
		c.impossible("%s, and has no field %q", describe(value{forms: of}), name)
		return
	}
	known := objects.words(func(s *Shape) []string { return slices.Collect(maps.Keys(s.Fields)) })
	finding := Finding{Message: yamlfile.Unknown(objects[0].Noun, name, known).Error(), Events: objects.events()}
	if n := len(finding.Events); n > 0 && n <= fewEvents {
		finding.Message += " in an event of type " + strings.Join(finding.Events, " or ")
	}
	finding.Sought = fmt.Sprintf("%s with the field %q", anEvent(finding.Events), name)
	c.Findings = append(c.Findings, finding)
}

// needRecorded reports a value none of whose forms is recorded.
func (c *checker) needRecorded(forms Union) {
	if len(forms) > 0 && !slices.ContainsFunc(forms, func(s *Shape) bool { return s.Off == "" }) {
		events := forms.events()
		c.Findings = append(c.Findings, Finding{Fault: Unrecorded, Message: forms[0].Off, Sought: anEvent(events), Events: events})
	}
}

// expect reports a value that cannot be of one of the kinds.
func (c *checker) expect(v value, user string, kinds ...Kind) {
	if !v.forms.may(kinds...) {
		c.impossible("%s needs %s, but %s", user, kinds[0], describe(v))
	}
}

func (c *checker) impossible(format string, args ...any) {
	c.Findings = append(c.Findings, Finding{Message: fmt.Sprintf(format, args...)})
}

// describe says of what kind a value is, as in ".ok is true or false".
func describe(v value) string {
	name := "the value"
	if v.field != "" {
		name = "." + v.field
	} else if v.forms.spelt() {
		name = fmt.Sprintf("%.80q", v.forms[0].Values[0])
	} else if noun := v.forms[0].Noun; noun != "" && v.forms[0].Kind != Object {
		name = "a value of ." + noun
	}
	return name + " is " + strings.Join(v.forms.words(func(s *Shape) []string { return []string{string(s.Kind)} }), " or ")
}

func anEvent(types []string) string {
	if len(types) == 0 || len(types) > fewEvents {
		return "an event"
	}
	return "an event of type " + strings.Join(types, " or ")
}
