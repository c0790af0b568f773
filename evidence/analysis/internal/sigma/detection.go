// Package sigma says a rule's condition in Sigma, or says why Sigma cannot. It never settles for a near meaning.
package sigma

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"

	"termarium/evidence/analysis/internal/formula"
)

// Detection is the part of a Sigma rule that matches.
type Detection struct {
	Tests     []Test
	Condition string // over the names of the tests
}

// Test compares one field with a value, or with any of a list.
type Test struct {
	Name  string
	Field string // with its modifiers
	Value any
}

// Translate returns the detection for a condition over the records of one source, as `logs --json` prints them.
func Translate(match *formula.Formula, source string, clients []string) (Detection, error) {
	t := &translator{}
	scope := []string{t.named("source", "source|cased", escape(source))}
	if len(clients) > 0 {
		var names []string
		for _, client := range clients {
			names = append(names, escape(client))
		}
		scope = append(scope, t.named("client", "client|cased", names))
	}
	condition, err := t.chain(match.Tree(), formula.And, "and")
	return Detection{Tests: t.tests, Condition: strings.Join(append(scope, condition), " and ")}, err
}

type translator struct {
	tests    []Test
	numbered int
}

func (t *translator) named(name, field string, value any) string {
	t.tests = append(t.tests, Test{Name: name, Field: field, Value: value})
	return name
}

func (t *translator) test(field string, value any) string {
	t.numbered++
	return t.named(fmt.Sprint("test_", t.numbered), field, value)
}

// chain translates the operands of one logical operator.
func (t *translator) chain(node ast.Node, operator []string, word string) (string, error) {
	var parts []string
	for _, operand := range formula.Operands(node, operator) {
		part, err := t.condition(operand)
		if err != nil {
			return "", err
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, " "+word+" "), nil
}

// condition returns a name, or an expression in brackets.
func (t *translator) condition(node ast.Node) (text string, err error) {
	if field, ok := fieldOf(node); ok {
		return t.test(field, true), nil
	}
	switch n := node.(type) {
	case *ast.UnaryNode:
		if n.Operator == "!" || n.Operator == "not" {
			text, err = t.condition(n.Node)
			return negate(text), err
		}
	case *ast.BinaryNode:
		switch {
		case slices.Contains(formula.And, n.Operator):
			text, err = t.chain(n, formula.And, "and")
		case slices.Contains(formula.Or, n.Operator):
			text, err = t.chain(n, formula.Or, "or")
		default:
			return t.comparison(n)
		}
		return "(" + text + ")", err
	}
	return "", noComparison(node)
}

func negate(condition string) string { return "(not " + condition + ")" }

func noComparison(node ast.Node) error {
	return fmt.Errorf("in Sigma a test compares one field with fixed values, and `%s` does something else", node)
}

var (
	mirrored  = map[string]string{"==": "==", "!=": "!=", "<": ">", ">": "<", "<=": ">=", ">=": "<="}
	orderings = map[string]string{"<": "|lt", ">": "|gt", "<=": "|lte", ">=": "|gte"}
	textTests = map[string]string{"==": "", "contains": "|contains", "startsWith": "|startswith", "endsWith": "|endswith"}
)

func (t *translator) comparison(n *ast.BinaryNode) (string, error) {
	subject, operator, other := n.Left, n.Operator, n.Right
	if _, fixed := constant(subject); fixed && mirrored[operator] != "" {
		subject, other = other, subject
		operator = mirrored[operator]
	}
	value, fixed := constant(other)
	if !fixed {
		return "", noComparison(n)
	}
	values, isList := value.([]any)
	switch {
	case operator == "!=":
		condition, err := t.compare(n, subject, "==", value)
		return negate(condition), err
	case operator != "in":
		return t.compare(n, subject, operator, value)
	case !isList || len(values) == 0:
		return "", noComparison(n)
	}
	var parts []string
	for _, value := range values {
		part, err := t.compare(n, subject, "==", value)
		if err != nil {
			return "", err
		}
		parts = append(parts, part)
	}
	return "(" + strings.Join(parts, " or ") + ")", nil
}

// compare translates one comparison with one value. Whole is what the rule says, for the error.
func (t *translator) compare(whole, subject ast.Node, operator string, value any) (string, error) {
	text, isText := value.(string)
	modifier, testsText := textTests[operator]
	if call, ok := subject.(*ast.BuiltinNode); ok && call.Name == "lower" && isText && testsText {
		if field, ok := fieldOf(call.Arguments[0]); ok {
			return t.pattern(field, loweredPattern(operator, text))
		}
	}
	field, ok := fieldOf(subject)
	_, isNumber := formula.Float(value)
	_, isTruth := value.(bool)
	switch {
	case !ok:
	case isText && operator == "matches":
		return t.pattern(field, text)
	case isText && testsText:
		return t.test(field+modifier+"|cased", escape(text)), nil
	case isNumber && orderings[operator] != "":
		return t.test(field+orderings[operator], value), nil
	case operator == "==" && (isNumber || isTruth || value == nil):
		return t.test(field, value), nil
	}
	return "", noComparison(whole)
}

func (t *translator) pattern(field, source string) (string, error) {
	p, err := portable(source)
	if err != nil {
		return "", fmt.Errorf("the pattern `%s` %w", source, err)
	}
	matches := t.test(field+"|re", p.text)
	if p.anchoredAtEnd { // Sigma's $ also matches before a final line end
		return "(" + matches + " and " + negate(t.test(field+"|re", `\n$`)) + ")", nil
	}
	return matches, nil
}

// escape makes Sigma's wildcards plain.
var escape = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`).Replace

// constant returns the value of an expression that does not look at the record.
func constant(node ast.Node) (any, bool) {
	if formula.Has[*ast.IdentifierNode](node) {
		return nil, false
	}
	return formula.Fold(node, nil)
}

// plainName leaves out the dot, which Sigma reads as a step into an object, and the bar, which starts a modifier.
var plainName = regexp.MustCompile(`^[\pL\pN_@$:/-]+$`)

// fieldOf returns the Sigma name of the field that a node reads, if it is a path of plain names from the record.
func fieldOf(node ast.Node) (string, bool) {
	path, ok := pathOf(node)
	return strings.Join(append([]string{"fields"}, path...), "."), ok && len(path) > 0
}

func pathOf(node ast.Node) ([]string, bool) {
	switch n := node.(type) {
	case *ast.PointerNode:
		return nil, n.Name == ""
	case *ast.IdentifierNode:
		return nil, n.Value == "record"
	case *ast.ChainNode:
		return pathOf(n.Node)
	case *ast.MemberNode:
		if name, ok := n.Property.(*ast.StringNode); ok && plainName.MatchString(name.Value) {
			path, ok := pathOf(n.Node)
			return append(path, name.Value), ok
		}
	}
	return nil, false
}
