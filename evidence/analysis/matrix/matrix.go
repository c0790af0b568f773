// Package matrix lays out a study's answer: a row for each condition, and the outcomes of each main measure side by side.
// The terminal, the report and the tables for a paper all show this one layout.
package matrix

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"termarium/evidence/analysis"
	"termarium/evidence/analysis/stats"
)

// Matrix holds the counts of some measures, by some factors.
type Matrix struct {
	Factors  []string
	Measures []analysis.Measure
	Rows     []Row
	Marks    []Mark
	Unit     string // the plan's unit, if the runs are pooled over it

	warnings []analysis.Warning
}

// Row is one group of runs. It takes as many lines as its measure with the most outcomes.
type Row struct {
	analysis.Group
	Levels []string
	Lines  [][]Entry // by line, and then by measure
}

// Entry is one outcome of one measure. It is the zero Entry below a measure's last outcome.
type Entry struct {
	stats.Proportion
	Outcome  string
	Interval string
	Caveats  analysis.CaveatCounts
	Signs    string // of those, each with its number of runs
	IsNumber bool   // Outcome is a summary of numbers, and Interval that of their mean
}

// Mark is the sign of a kind of caveat.
type Mark struct{ Sign, Kind string }

// New lays out some of the results' measures.
func New(r *analysis.Results, factors []string, measures []analysis.Measure) (*Matrix, error) {
	groups, err := r.By(factors)
	if err != nil {
		return nil, err
	}
	m := &Matrix{Factors: factors, Marks: marks(groups), warnings: r.Warnings}
	if !slices.Contains(factors, r.Plan.Unit.Value) {
		m.Unit = r.Plan.Unit.Value
	}
	m.layOut(groups, measures)
	return m, nil
}

// Of lays out other measures of the same results, without counting the runs again.
func (m *Matrix) Of(measures []analysis.Measure) *Matrix {
	other := *m
	other.layOut(m.Groups(), measures)
	return &other
}

func (m *Matrix) layOut(groups []analysis.Group, measures []analysis.Measure) {
	m.Measures = measures
	m.Rows = make([]Row, len(groups))
	for i, g := range groups {
		m.Rows[i] = m.newRow(g)
	}
}

// marks gives a sign to each kind of caveat that occurs, in the order that printers use.
func marks(groups []analysis.Group) (marks []Mark) {
	all := analysis.CaveatCounts{}
	for _, g := range groups {
		for kind, n := range g.Caveats {
			all[kind] += n
		}
	}
	signs := []string{"†", "‡", "§", "¶"}
	for i, kind := range all.Kinds() {
		marks = append(marks, Mark{strings.Repeat(signs[i%len(signs)], 1+i/len(signs)), kind})
	}
	return marks
}

func (m *Matrix) signs(caveats analysis.CaveatCounts) string {
	var parts []string
	for _, mark := range m.Marks {
		if n := caveats[mark.Kind]; n > 0 {
			parts = append(parts, mark.Sign+strconv.Itoa(n))
		}
	}
	return strings.Join(parts, " ")
}

func (m *Matrix) newRow(g analysis.Group) Row {
	row := Row{Group: g, Levels: analysis.PickLevels(g.Factors, m.Factors), Lines: [][]Entry{make([]Entry, len(m.Measures))}}
	for column, measure := range m.Measures {
		tally := g.Tallies[slices.IndexFunc(g.Tallies, func(t analysis.Tally) bool { return t.Measure == measure.Name })]
		for line, entry := range m.entries(measure, tally, g.Valid) {
			if line == len(row.Lines) {
				row.Lines = append(row.Lines, make([]Entry, len(m.Measures)))
			}
			row.Lines[line][column] = entry
		}
	}
	return row
}

func (m *Matrix) entries(measure analysis.Measure, t analysis.Tally, valid int) (entries []Entry) {
	switch {
	case valid == 0:
		return []Entry{{Outcome: "no valid run"}}
	case t.N == 0:
		return []Entry{{Outcome: "no value"}}
	}
	for _, c := range t.Counts {
		e := Entry{Proportion: c.Proportion, Outcome: c.Outcome, Interval: percentages(c.Proportion), Caveats: t.Caveats[c.Outcome]}
		e.Signs = m.signs(e.Caveats)
		if t.Numbers != nil && c.Outcome == analysis.Measured {
			entries = append(entries, numberEntries(e, t, measure.Definition.MeasuredIn)...)
		} else {
			entries = append(entries, e)
		}
	}
	return entries
}

// percentages widens an interval to whole percentages, so that rounding never makes it claim more.
func percentages(p stats.Proportion) string {
	const slack = 1e-9 // of floating point
	return fmt.Sprintf("%.0f–%.0f%%", math.Floor(100*p.Low+slack), math.Ceil(100*p.High-slack))
}

func numberEntries(e Entry, t analysis.Tally, unit string) []Entry {
	s := t.Numbers
	e.IsNumber = true
	e.Interval = ""
	if s.Min == s.Max {
		e.Outcome = Number(s.Min, unit)
		return []Entry{e}
	}
	e.Outcome = "mean " + Number(s.Mean, unit)
	if t.MeanLow != nil {
		e.Interval = Number(*t.MeanLow, "") + " to " + Number(*t.MeanHigh, "")
	}
	return []Entry{
		e,
		{Outcome: "median " + Number(s.Median, unit), IsNumber: true},
		{Outcome: "range " + Number(s.Min, "") + " to " + Number(s.Max, unit), IsNumber: true},
	}
}

// Number writes a number for a reader: with three significant digits, or whole if it has more before the point.
func Number(x float64, unit string) string {
	rounded := math.Round(x)
	if math.Abs(x) < 100 {
		rounded, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64) // it is a number
	}
	return strings.TrimSpace(stats.Format(rounded) + " " + unit)
}

// Standing counts the runs of a group by their status.
func (r Row) Standing() string {
	parts := []string{fmt.Sprint(r.Valid, " valid")}
	if r.Invalid > 0 {
		parts = append(parts, fmt.Sprint(r.Invalid, " invalid"))
	}
	if r.Pending > 0 {
		parts = append(parts, fmt.Sprint(r.Pending, " pending"))
	}
	return strings.Join(parts, ", ")
}

// HasStandings reports whether the table needs a column for the status of the runs.
func (m *Matrix) HasStandings() bool {
	return len(m.Measures) == 0 || slices.ContainsFunc(m.Rows, func(r Row) bool { return r.Invalid+r.Pending > 0 })
}

// Groups returns the group of each row.
func (m *Matrix) Groups() (groups []analysis.Group) {
	for _, row := range m.Rows {
		groups = append(groups, row.Group)
	}
	return groups
}
