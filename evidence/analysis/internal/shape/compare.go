package shape

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/hbollon/go-edlib"

	"termarium/clients/yamlfile"
	"termarium/evidence/analysis/internal/formula"
)

func (c *checker) binary(n *ast.BinaryNode, s scope) value {
	switch n.Operator {
	case "&&", "and":
		return c.junction(formula.Operands(n, formula.And), false, s)
	case "||", "or":
		return c.junction(formula.Operands(n, formula.Or), true, s)
	case "==":
		return c.equal(c.operand(n.Left, s), c.operand(n.Right, s), s)
	case "!=":
		s = s.negate()
		return c.equal(c.operand(n.Left, s), c.operand(n.Right, s), s).not()
	case "in":
		test := c.in(c.operand(n.Left, s), c.visit(n.Right, s), s)
		if formula.Has[*ast.NilNode](n.Right) { // what lacks the field meets it too
			test.ifTrue = nil
		}
		return test
	case "contains", "startsWith", "endsWith", "matches":
		return c.pattern(n.Operator, c.visit(n.Left, s), c.visit(n.Right, s), s)
	}
	s.negated = false
	left, right := c.visit(n.Left, s), c.visit(n.Right, s)
	switch n.Operator {
	case "??":
		return value{forms: join(left.forms, right.forms)}
	case "<", ">", "<=", ">=":
		c.alike(left, right)
		return value{forms: Of(Truth)}
	case "+":
		c.alike(left, right)
		if left.forms.may(Text) && right.forms.may(Text) {
			return value{forms: Of(Any)}
		}
	case "..":
		return value{forms: ListOf(Of(Number))}
	default:
		c.expect(left, n.Operator, Number)
		c.expect(right, n.Operator, Number)
	}
	return value{forms: Of(Number)}
}

// operand is one side of a comparison.
type operand struct {
	value
	level string // its text, if it is worked out from the fixed values
}

func (c *checker) operand(node ast.Node, s scope) operand {
	o := operand{value: c.visit(node, s)}
	if !o.forms.spelt() {
		known, _ := formula.Fold(node, s.fixed)
		o.level, _ = known.(string)
	}
	return o
}

// alike reports two values that are never of the same kind, and returns whether they can be.
func (c *checker) alike(a, b value) bool {
	if len(a.forms) == 0 || slices.ContainsFunc(a.forms, func(s *Shape) bool { return s.Kind == Any || b.forms.may(s.Kind) }) {
		return true
	}
	hint := ""
	if a.forms.spelt() && b.forms.may(Number, Truth) || b.forms.spelt() && a.forms.may(Number, Truth) {
		hint = " (leave out the quotes)"
	}
	c.impossible("%s, but %s%s", describe(a), describe(b), hint)
	return false
}

func (c *checker) equal(a, b operand, s scope) value {
	if !c.alike(a.value, b.value) {
		return value{forms: Of(Truth)}
	}
	if a.forms.spelt() || a.level != "" && !b.forms.spelt() {
		a, b = b, a
	}
	switch {
	case b.forms.spelt():
		texts, _ := b.forms.Texts()
		return c.oneOf(a.value, texts, Impossible, s)
	case b.level != "" && a.level == "": // a level such as "none" may be meant to match nothing
		c.oneOf(a.value, []string{b.level}, Doubtful, s)
	case b.forms.elements().spelt() && !a.forms.may(Any):
		c.equal(operand{value: value{forms: a.forms.elements()}}, operand{value: value{forms: b.forms.elements()}}, s)
	}
	return value{forms: Of(Truth)}
}

func (c *checker) in(element operand, container value, s scope) value {
	switch {
	case !container.forms.may(List, Object):
		c.impossible("in needs a list, but %s (look in text with contains)", describe(container))
	case !container.forms.may(Object):
		return c.equal(element, operand{value: value{forms: container.forms.elements()}}, s)
	case !container.forms.may(List) && element.forms.spelt():
		for _, name := range element.forms.values() {
			c.field(container, name, s)
		}
	}
	return value{forms: Of(Truth)}
}

// oneOf checks a test of whether a value is one of some texts.
func (c *checker) oneOf(v value, texts []string, fault Fault, s scope) value {
	var met Union
	for _, text := range texts {
		forms := v.forms.where(func(s *Shape) bool {
			return s.Kind == Any || s.Kind == Text && (!s.Closed || text == "" || slices.Contains(s.Values, text))
		})
		met = join(met, forms)
		if len(forms) == 0 {
			c.missingValue(v, text, fault, s)
		} else if s.seeks(v) {
			c.needRecorded(forms)
		}
		if len(forms) == 0 {
			continue
		}
		if near := nearest(text, v.forms.values()); near != "" {
			sought := fmt.Sprintf("the %s %q (did you mean %q?)", noun(v.forms), text, near)
			c.Findings = append(c.Findings, Finding{Fault: Doubtful, Sought: sought})
		}
	}
	return narrowing(v, met)
}

func (c *checker) missingValue(v value, text string, fault Fault, s scope) {
	what, known := noun(v.forms), v.forms.values()
	elsewhere := slices.ContainsFunc(v.forms, func(s *Shape) bool { return slices.Contains(s.Elsewhere, text) })
	if what == "" || elsewhere && !s.seeks(v) {
		return
	}
	finding := Finding{Fault: fault, Message: yamlfile.Unknown(what, text, known).Error(), Events: v.forms.events()}
	if elsewhere {
		finding.Message = fmt.Sprintf("the %s is never %q here, only %s", what, text, strings.Join(known, " or "))
	}
	near := nearest(text, known)
	if s.seeks(v) || near != "" {
		finding.Sought = fmt.Sprintf("%s with the %s %q", anEvent(finding.Events), what, text)
	}
	if near != "" {
		finding.Sought += fmt.Sprintf(" (did you mean %q?)", near)
	}
	c.Findings = append(c.Findings, finding)
}

// noun returns what errors call some text, or "" if the expression spells all of it out.
func noun(forms Union) string {
	for _, s := range forms {
		if s.Kind == Text && s.Noun != "" {
			return s.Noun
		}
	}
	return ""
}

// nearest returns the known word of which text looks like a misspelling, if there is one.
func nearest(text string, known []string) string {
	const shortest = 3 // names such as A and B differ by a letter on purpose
	if len(text) < shortest || slices.Contains(known, text) {
		return ""
	}
	for _, word := range known {
		if strings.HasSuffix(text, "."+word) { // a host below a site, such as a.docs.example
			continue
		}
		slips := min(1+len(word)/8, 2)
		if max(len(text)-len(word), len(word)-len(text)) <= slips &&
			edlib.OSADamerauLevenshteinDistance(strings.ToLower(text), strings.ToLower(word)) <= slips {
			return word
		}
	}
	return ""
}

// pattern checks one of the operators that look for text in text.
func (c *checker) pattern(operator string, v, pattern value, s scope) value {
	c.expect(v, operator, Text)
	c.expect(pattern, operator, Text)
	if len(pattern.forms) != 1 || !pattern.forms.spelt() || !v.forms.may(Text) {
		return value{forms: Of(Truth)}
	}
	text := pattern.forms[0].Values[0]
	quoted := regexp.QuoteMeta(text)
	re, err := regexp.Compile(map[string]string{"matches": text, "contains": quoted, "startsWith": "^" + quoted, "endsWith": quoted + "$"}[operator])
	if err != nil {
		c.impossible("%v", err)
		return value{forms: Of(Truth)}
	}
	met := v.forms.where(func(s *Shape) bool {
		return s.Kind == Any || s.Kind == Text && (!s.Closed || re.MatchString("") || slices.ContainsFunc(s.Values, re.MatchString))
	})
	elsewhere := slices.ContainsFunc(v.forms, func(s *Shape) bool { return slices.ContainsFunc(s.Elsewhere, re.MatchString) })
	what := noun(v.forms)
	switch {
	case len(met) > 0 && s.seeks(v):
		c.needRecorded(met)
	case len(met) == 0 && what != "" && (s.seeks(v) || !elsewhere):
		finding := Finding{Events: v.forms.events()}
		finding.Message = fmt.Sprintf("no %s %s %q here (known: %s)", what, operator, text, strings.Join(v.forms.values(), ", "))
		if s.seeks(v) {
			finding.Sought = fmt.Sprintf("%s whose %s %s %q", anEvent(finding.Events), what, operator, text)
		}
		c.Findings = append(c.Findings, finding)
	}
	return narrowing(v, met)
}

// narrowing returns a test that holds only where a value has one of some forms.
func narrowing(v value, met Union) value {
	test := value{forms: Of(Truth)}
	if v.owner != nil {
		test.ifTrue = facts{v.owner: v.owner.forms.where(func(s *Shape) bool {
			return s.Fields == nil || slices.Contains(met, s.Fields[v.field])
		})}
	}
	return test
}
