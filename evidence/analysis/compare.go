package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"termarium/evidence/analysis/stats"
	"termarium/plans"
)

// Comparison sets two campaigns side by side.
type Comparison struct {
	Factors     []string     `json:"factors"`
	Differences []Difference `json:"cells"` // one for each cell and measure with valid runs in both
	Skipped     []string     `json:"skipped"`
	Warnings    []string     `json:"warnings"`
}

// Difference compares one measure in one cell.
type Difference struct {
	Cell    string            `json:"cell"`
	Factors map[string]string `json:"factors"`
	Measure string            `json:"measure"`
	A       Tally             `json:"a"`
	B       Tally             `json:"b"`
	Changed bool              `json:"changed"` // some outcome has another share
	P       *float64          `json:"p"`       // of Fisher's exact test, two-sided; nil if the table is too large
}

// Compare compares the cells that two campaigns share. If by is nil, a cell is one level of each factor that both have.
func Compare(a, b *Results, by []string) (*Comparison, error) {
	c := &Comparison{Factors: by, Skipped: []string{}, Warnings: []string{}}
	if by == nil {
		c.Factors = slices.DeleteFunc(a.Plan.Factors.Keys(), func(f string) bool { return !slices.Contains(b.Plan.Factors.Keys(), f) })
	}
	first, err := a.By(c.Factors)
	if err != nil {
		return nil, err
	}
	second, err := b.By(c.Factors)
	if err != nil {
		return nil, err
	}
	c.survey(a, b)
	unmatched := map[string]Group{}
	for _, g := range second {
		unmatched[g.Name] = g
	}
	for _, g := range first {
		other := unmatched[g.Name]
		delete(unmatched, g.Name)
		switch {
		case g.Valid == 0:
			c.skip("cell", g.Name, "no valid run", a)
		case other.Valid == 0:
			c.skip("cell", g.Name, "no valid run", b)
		default:
			c.add(g, other)
		}
	}
	for _, g := range second {
		if _, ok := unmatched[g.Name]; ok {
			c.skip("cell", g.Name, "no valid run", a)
		}
	}
	if len(c.Differences) == 0 {
		return nil, inputError{fmt.Errorf("nothing to compare: %s and %s share no cell that has valid runs and a measure in both; "+
			"--by pools over a factor whose levels differ", a.Campaign.Dir, b.Campaign.Dir)}
	}
	return c, nil
}

func (c *Comparison) skip(what, name, why string, where *Results) {
	c.Skipped = append(c.Skipped, fmt.Sprintf("%s %s: %s in %s", what, name, why, where.Campaign.Dir))
}

// survey notes how the two designs differ.
func (c *Comparison) survey(a, b *Results) {
	for _, pair := range [][2]*Results{{a, b}, {b, a}} {
		own, other := pair[0], pair[1]
		for _, w := range own.Warnings {
			c.Warnings = append(c.Warnings, own.Campaign.Dir+": "+w.Text)
		}
		if pooled := slices.DeleteFunc(own.Plan.Factors.Keys(), func(f string) bool { return slices.Contains(c.Factors, f) }); len(pooled) > 0 {
			c.Warnings = append(c.Warnings, fmt.Sprintf("%s: Pooled over %s.", own.Campaign.Dir, strings.Join(pooled, ", ")))
		}
		for _, m := range own.Measures {
			if twin := other.Measure(m.Name); twin == nil {
				c.skip("measure", m.Name, "not", other)
			} else if own == a && !slices.Equal(definition(m.Definition), definition(twin.Definition)) {
				c.Warnings = append(c.Warnings, fmt.Sprintf("The two plans define the measure %s differently; --measures codes both alike.", m.Name))
			}
		}
	}
	before, after := a.Versions(), b.Versions()
	for _, client := range a.Plan.Clients() {
		if was, is := before[client], after[client]; was != nil && is != nil && !slices.Equal(was, is) {
			c.Warnings = append(c.Warnings, fmt.Sprintf("%s went from version %s to %s.", client, strings.Join(was, " and "), strings.Join(is, " and ")))
		}
	}
}

func definition(m plans.Measure) []string {
	parts := []string{m.Phase.Value}
	if source := cmp.Or(m.Value, m.Number); source != nil {
		parts = append(parts, source.Value)
	}
	for _, outcome := range slices.Concat(m.Outcomes...) {
		parts = append(parts, outcome.Key, outcome.Value.Value)
	}
	return parts
}

func (c *Comparison) add(first, second Group) {
	for _, a := range first.Tallies {
		i := slices.IndexFunc(second.Tallies, func(t Tally) bool { return t.Measure == a.Measure })
		if i < 0 || a.N == 0 || second.Tallies[i].N == 0 {
			continue
		}
		d := Difference{Cell: first.Name, Factors: first.Factors, Measure: a.Measure, A: a, B: second.Tallies[i]}
		d.Changed = slices.ContainsFunc(a.Counts, func(k Count) bool { return k.Count*d.B.N != d.B.Of(k.Outcome).Count*a.N })
		if p, ok := fisher(d.A, d.B); ok {
			d.P = &p
		}
		c.Differences = append(c.Differences, d)
	}
}

// fisher tests whether two tallies differ.
func fisher(a, b Tally) (p float64, ok bool) {
	var first, second []int
	for _, c := range a.Counts {
		first, second = append(first, c.Count), append(second, b.Of(c.Outcome).Count)
	}
	for _, c := range b.Counts {
		if a.Of(c.Outcome).Count == 0 {
			first, second = append(first, 0), append(second, c.Count)
		}
	}
	return stats.Fisher(first, second)
}
