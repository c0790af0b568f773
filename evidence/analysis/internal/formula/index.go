package formula

import (
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"
)

// query describes the elements that a nested loop looks for.
type query struct {
	deciding bool // what the steady tests give for them
	keys     []key
}

// key is a field, and how it must compare with a bound.
type key struct{ field, operator string }

// pick is an element, with the result of the steady tests on it.
type pick struct{ element, result any }

// index finds the elements that may meet a query. It may give more than do, since the loop still tests each.
type index struct {
	*query
	groups map[string]*group // by the values of the fields that must be equal
}

type group struct {
	elements []any
	ranges   map[key]*extremes
}

// extremes holds, for each position in a group, the least value of a field up to there and from there on. Both are in
// order whatever the order of the values, so a binary search finds the first and the last element below a bound.
type extremes struct{ upTo, from []float64 }

func newIndex(q *query, picks []any) (*index, error) {
	x := &index{q, map[string]*group{}}
	for _, p := range picks {
		p := p.(pick)
		result, err := truth(p.result)
		if err != nil {
			return nil, err
		}
		if result != q.deciding {
			continue
		}
		name := q.groupName(func(i int) any { return fieldOf(p.element, q.keys[i].field) })
		if x.groups[name] == nil {
			x.groups[name] = &group{ranges: map[key]*extremes{}}
		}
		x.groups[name].elements = append(x.groups[name].elements, p.element)
	}
	return x, nil
}

func fieldOf(element any, name string) any {
	switch object := element.(type) {
	case Object:
		return object[name]
	case map[string]any:
		return object[name]
	}
	return nil
}

// groupName is the same for values that are equal. Some that are not, such as any two lists, share one too.
func (q *query) groupName(valueOf func(i int) any) string {
	var name strings.Builder
	for i, k := range q.keys {
		if k.operator != "==" {
			continue
		}
		if number, ok := Float(valueOf(i)); ok {
			fmt.Fprint(&name, math.Abs(number)) // -0 equals 0
		} else if text, ok := valueOf(i).(string); ok {
			name.WriteString(text)
		}
		name.WriteByte(0)
	}
	return name.String()
}

// candidates returns, in their order, the elements that may compare with the bounds as the query's keys say.
func (x *index) candidates(bounds []any) []any {
	g := x.groups[x.groupName(func(i int) any { return bounds[i] })]
	if g == nil {
		return []any{}
	}
	first, end := 0, len(g.elements)
	for i, k := range x.keys {
		bound, ok := k.rank(bounds[i])
		if k.operator == "==" || !ok {
			continue
		}
		below := func(v float64) bool { return v < bound || v == bound && strings.HasSuffix(k.operator, "=") }
		e := g.extremes(k)
		first = max(first, sort.Search(len(e.upTo), func(i int) bool { return below(e.upTo[i]) }))
		end = min(end, sort.Search(len(e.from), func(i int) bool { return !below(e.from[i]) }))
	}
	return g.elements[min(first, end):end]
}

// rank returns a number that is lower the better a value meets the key, unless the value is none that a float holds exactly.
func (k key) rank(v any) (float64, bool) {
	number, ok := Float(v)
	if strings.HasPrefix(k.operator, ">") {
		number = -number
	}
	return number, ok && math.Abs(number) < 1<<53
}

func (g *group) extremes(k key) *extremes {
	if e := g.ranges[k]; e != nil {
		return e
	}
	ranks := make([]float64, len(g.elements))
	for i, element := range g.elements {
		rank, ok := k.rank(fieldOf(element, k.field))
		if !ok {
			rank = math.Inf(-1) // always a candidate
		}
		ranks[i] = rank
	}
	e := &extremes{ranks, slices.Clone(ranks)}
	for i := 1; i < len(ranks); i++ {
		e.upTo[i] = min(e.upTo[i], e.upTo[i-1])
		back := len(ranks) - 1 - i
		e.from[back] = min(e.from[back], e.from[back+1])
	}
	g.ranges[k] = e
	return e
}
