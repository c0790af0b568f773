package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"termarium/evidence/analysis/stats"
	"termarium/evidence/internal/input"
)

// significance is the chance of a false alarm that a set of tests shares.
const significance = 0.05

// Comparison sets two campaigns side by side.
type Comparison struct {
	Factors     []string     `json:"factors"`
	Differences []Difference `json:"cells"` // one for each cell and measure with valid runs in both
	Skipped     []string     `json:"skipped"`
	Warnings    []string     `json:"warnings"`
	Lost        []string     `json:"lost"` // what both plans ask for, and one campaign cannot give

	// Unit is the factor by which the runs of a cell are clustered, if the cells are pooled over a plan's unit. The tests are
	// then those of a contrast.
	Unit string `json:"unit,omitempty"`
}

// Difference compares one measure in one cell.
type Difference struct {
	Cell    string            `json:"cell"`
	Factors map[string]string `json:"factors"`
	Measure string            `json:"measure"`
	A       Tally             `json:"a"`
	B       Tally             `json:"b"`
	Changed bool              `json:"changed"` // some outcome has another share, or the number has moved
	P       *float64          `json:"p"`       // of Fisher's exact test, two-sided; nil if the table is too large

	Moved bool     `json:"moved"`            // of a numeric measure
	PMean *float64 `json:"p_mean,omitempty"` // of Welch's test, two-sided; nil with fewer than two numbers on a side
}

// Differs reports whether something was lost, or has changed with a p of at most alpha. With alpha 1 every change counts.
func (c *Comparison) Differs(alpha float64) bool {
	return len(c.Lost) > 0 || slices.ContainsFunc(c.Differences, func(d Difference) bool {
		return d.Changed && (d.P == nil || *d.P <= alpha) || d.Moved && d.PMean != nil && *d.PMean <= alpha
	})
}

// Compare compares the cells that two campaigns share. If by is nil, a cell is one level of each factor that both have.
func Compare(a, b *Results, by []string) (*Comparison, error) {
	a, b = alignVersions(a, b)
	shared := slices.DeleteFunc(a.Plan.Factors.Keys(), func(f string) bool { return !slices.Contains(b.Plan.Factors.Keys(), f) })
	c := &Comparison{Factors: by, Differences: []Difference{}, Skipped: []string{}, Warnings: []string{}, Lost: []string{}}
	if by == nil {
		c.Factors = shared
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
	tests := comparisonTests{a: a, shared: shared, unit: cmp.Or(a.unitOver(c.Factors), b.unitOver(c.Factors))}
	c.Unit = tests.unit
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
			c.add(g, other, tests)
		}
	}
	for _, g := range second {
		if _, ok := unmatched[g.Name]; ok {
			c.skip("cell", g.Name, "no valid run", a)
		}
	}
	c.findMoves()
	c.findLosses(a, b, shared)
	c.findLosses(b, a, shared)
	begun := len(a.Campaign.Runs) > 0 && len(b.Campaign.Runs) > 0
	if len(c.Differences) == 0 && (len(c.Lost) == 0 || !begun) {
		return nil, input.Errorf("nothing to compare: %s and %s share no cell that has valid runs and a measure in both; "+
			"--by pools over a factor whose levels differ", a.Campaign.Dir, b.Campaign.Dir)
	}
	return c, nil
}

// findLosses notes the cells that have valid runs in one campaign and none in the other, which planned them too, and the
// measures that failed there. It looks at cells that are not pooled, so that no pool hides a loss.
func (c *Comparison) findLosses(other, lacking *Results, factors []string) {
	valid := map[string]int{}
	for _, g := range other.group(factors) {
		valid[g.Name] = g.Valid
	}
	for _, g := range lacking.group(factors) {
		if g.Valid == 0 && valid[g.Name] > 0 {
			c.Lost = append(c.Lost, fmt.Sprintf("cell %s: no valid run in %s, and %d in %s", g.Name, lacking.Campaign.Dir, valid[g.Name], other.Campaign.Dir))
		}
	}
	for _, m := range lacking.Measures {
		if other.Measure(m.Name) != nil && len(m.failedIn(lacking.allRuns())) > 0 {
			c.Lost = append(c.Lost, fmt.Sprintf("measure %s: it could not be applied to every run in %s", m.Name, lacking.Campaign.Dir))
		}
	}
}

// findMoves marks the numbers that are whole and whose ranges do not meet, and those whose means differ by a test.
func (c *Comparison) findMoves() {
	tests := 0
	for _, d := range c.Differences {
		if d.PMean != nil {
			tests++
		}
	}
	for i := range c.Differences {
		d := &c.Differences[i]
		if d.A.Numbers == nil || d.B.Numbers == nil {
			continue
		}
		apart := d.A.Numbers.Max < d.B.Numbers.Min || d.B.Numbers.Max < d.A.Numbers.Min
		significant := d.PMean != nil && *d.PMean <= significance/float64(tests)
		d.Moved = significant || apart && whole(d.A.numbers...) && whole(d.B.numbers...)
		d.Changed = d.Changed || d.Moved
	}
}

func whole(numbers ...float64) bool {
	return !slices.ContainsFunc(numbers, func(x float64) bool { return x != math.Trunc(x) })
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
		for _, w := range own.PoolingWarnings(c.Factors) {
			c.Warnings = append(c.Warnings, own.Campaign.Dir+": "+w.Text)
		}
		if pooled := slices.DeleteFunc(own.Plan.Factors.Keys(), func(f string) bool { return slices.Contains(c.Factors, f) }); len(pooled) > 0 {
			c.Warnings = append(c.Warnings, fmt.Sprintf("%s: Pooled over %s.", own.Campaign.Dir, strings.Join(pooled, ", ")))
		}
		for _, m := range own.Measures {
			if twin := other.Measure(m.Name); twin == nil {
				c.skip("measure", m.Name, "not", other)
			} else if own == a && measurePrint(m.Definition) != measurePrint(twin.Definition) {
				c.Warnings = append(c.Warnings, fmt.Sprintf("The two plans define the measure %s differently; --measures codes both alike.", m.Name))
			}
		}
	}
	if repackaged := clientsWithOtherPackages(a.Runs, b.Runs); repackaged != "" {
		c.Warnings = append(c.Warnings, fmt.Sprintf("The campaigns differ in Node.js or in other packages, for %s.", repackaged))
	}
	before, after := a.Versions(), b.Versions()
	for _, client := range slices.Sorted(maps.Keys(before)) {
		if was, is := before[client], after[client]; was != nil && is != nil && !slices.Equal(was, is) {
			c.Warnings = append(c.Warnings, fmt.Sprintf("%s went from version %s to %s.", client, strings.Join(was, " and "), strings.Join(is, " and ")))
		}
	}
}

// comparisonTests holds what the tests between two campaigns depend on.
type comparisonTests struct {
	a      *Results
	shared []string // factors
	unit   string
}

func (c *Comparison) add(first, second Group, tests comparisonTests) {
	var sides clusteredSides
	if tests.unit != "" {
		sides = newClusteredSides(first.Runs, second.Runs, tests.shared, tests.unit)
	}
	for _, a := range first.Tallies {
		i := slices.IndexFunc(second.Tallies, func(t Tally) bool { return t.Measure == a.Measure })
		if i < 0 || a.N == 0 || second.Tallies[i].N == 0 {
			continue
		}
		d := Difference{Cell: first.Name, Factors: first.Factors, Measure: a.Measure, A: a, B: second.Tallies[i]}
		d.Changed = slices.ContainsFunc(a.Counts, func(k Count) bool { return k.Count*d.B.N != d.B.Of(k.Outcome).Count*a.N })
		if m := tests.a.Measure(a.Measure); tests.unit == "" {
			d.P = given(fisher(d.A, d.B))
			d.PMean = given(stats.Welch(d.A.numbers, d.B.numbers))
		} else {
			d.P = given(sides.pOfShares(m, outcomesOf(d.A, d.B)))
			if d.A.Numbers != nil && d.B.Numbers != nil {
				d.PMean = given(sides.p(quantity{m, ""}))
			}
		}
		c.Differences = append(c.Differences, d)
	}
}

// given returns a p-value if there is one.
func given(p float64, ok bool) *float64 {
	if !ok {
		return nil
	}
	return &p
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
