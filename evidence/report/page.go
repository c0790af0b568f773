package report

import (
	"cmp"
	"html/template"
	"slices"
	"strings"

	"termarium/evidence/analysis"
	"termarium/evidence/analysis/score"
	"termarium/evidence/analysis/stats"
	"termarium/evidence/mask"
)

// page is what the templates show.
type page struct {
	*analysis.Results
	Total    analysis.Group
	Matrices []matrix         // pooled over the plan's unit, if it has one
	ByUnit   []matrix         // of each cell, if the plan has a unit and not too many cells
	Retried  []analysis.Group // cells that had an invalid attempt
	Split    []analysis.Group // cells that hold runs of an earlier plan
	Scores   []*score.Score
	Order    order
	Stages   []stageTable
	Locks    []lock
	Methods  string
	Index    index
	Beside   int

	Policy string
	Style  template.CSS
	Script template.JS

	masker *mask.Masker
}

// index is what the script knows of every run without unpacking it.
type index struct {
	Measures []string     `json:"measures"`
	Runs     []indexedRun `json:"runs"`
}

type indexedRun struct {
	ID       string   `json:"id"`
	Cell     string   `json:"cell"`
	Pool     string   `json:"pool"` // the name of its group, pooled over the plan's unit
	Block    int      `json:"block"`
	Status   string   `json:"status"`
	Attempt  int      `json:"attempt"`
	Attempts int      `json:"attempts"`
	Failures []string `json:"failures"`
	Outcomes []string `json:"outcomes"` // by measure
	Caveats  []string `json:"caveats"`
}

func newPage(r *analysis.Results, masker *mask.Masker) (*page, error) {
	all, err := r.By(nil)
	if err != nil {
		return nil, err
	}
	facts, err := gather(r)
	if err != nil {
		return nil, err
	}
	cells := r.Cells()
	p := &page{Results: r, Total: all[0], Order: newOrder(r), Stages: facts.stageTables(), Index: newIndex(r, masker), masker: masker}
	if p.Locks, err = readLocks(r.Campaign); err != nil {
		return nil, err
	}
	if p.Scores, err = score.Saved(r.Campaign.Dir); err != nil {
		return nil, err
	}
	if p.Methods, err = p.methods(facts); err != nil {
		return nil, err
	}
	palette := newPalette(p.Total)
	if p.Matrices, err = newMatrices(r, r.Conditions(), palette); err != nil {
		return nil, err
	}
	if r.Plan.Unit.Value != "" && len(cells) <= mostCellsByUnit {
		if p.ByUnit, err = newMatrices(r, r.Plan.Factors.Keys(), palette); err != nil {
			return nil, err
		}
	}
	p.Split = slices.DeleteFunc(slices.Clone(cells), func(g analysis.Group) bool { return len(g.Locks) == 0 })
	p.Retried = slices.DeleteFunc(cells, func(g analysis.Group) bool { return len(g.Failures) == 0 })
	return p, nil
}

func newIndex(r *analysis.Results, masker *mask.Masker) index {
	x := index{Measures: []string{}}
	for _, m := range r.Measures {
		x.Measures = append(x.Measures, visible(m.Name))
	}
	conditions := r.Conditions()
	for _, run := range r.Runs {
		outcomes := []string{}
		for _, m := range r.Measures {
			outcomes = append(outcomes, clip(masker.String(run.Measures[m.Name]), summaryLength))
		}
		pool := choose(r.Plan.Unit.Value != "", poolName(run.Factors, conditions), "")
		x.Runs = append(x.Runs, indexedRun{run.ID, run.Cell, pool, run.Block, run.Status, run.Attempt, run.Attempts, run.Failures, outcomes, run.Caveats})
	}
	return x
}

// poolName names the runs that have some levels, whatever their level of the unit.
func poolName(levels map[string]string, factors []string) string {
	return cmp.Or(strings.Join(pickLevels(levels, factors), "__"), "all")
}

func pickLevels(levels map[string]string, factors []string) (picked []string) {
	for _, factor := range factors {
		picked = append(picked, levels[factor])
	}
	return picked
}

// InvalidAttempts counts the attempts that failed, whether or not their run went on to a valid one.
func (p *page) InvalidAttempts() (n int) {
	for _, count := range p.Total.Failures {
		n += count
	}
	return n
}

// HasNumbers reports whether any measure is a number.
func (p *page) HasNumbers() bool {
	return slices.ContainsFunc(p.Measures, func(m analysis.Measure) bool { return m.Numeric })
}

// Holding counts the hypotheses that hold.
func (p *page) Holding() (n int) {
	for _, h := range p.Hypotheses {
		if h.Verdict == analysis.Holds {
			n++
		}
	}
	return n
}

// matrix lays out one measure, with the levels of one factor across and those of the others down.
type matrix struct {
	analysis.Measure
	Down    []string // factors
	Across  string   // a factor, or nothing for a single column
	Columns []string
	Rows    []matrixRow
}

type matrixRow struct {
	Levels []string
	Cells  []matrixCell
}

type matrixCell struct {
	analysis.Group
	Level    string
	Measure  string // the one whose screen its runs open on; empty for the first
	Outcomes []matrixOutcome
}

type matrixOutcome struct {
	analysis.Count
	Colour  int
	Numbers string // in place of an interval
	Mean    string
	Caveats string
}

const (
	mostColumns = 3
	colours     = 6

	mostCellsByUnit = 500
)

// newPalette gives each outcome that occurs one colour, in every measure.
func newPalette(total analysis.Group) map[string]int {
	palette := map[string]int{}
	for _, tally := range total.Tallies {
		for _, c := range tally.Counts {
			if _, ok := palette[c.Outcome]; !ok {
				palette[c.Outcome] = len(palette) % colours
			}
		}
	}
	return palette
}

// newMatrices lays out each measure by some factors.
func newMatrices(r *analysis.Results, factors []string, palette map[string]int) (matrices []matrix, err error) {
	groups, err := r.By(factors)
	for i := range max(len(r.Measures), 1) {
		matrices = append(matrices, newMatrix(r, factors, groups, i, palette))
	}
	return matrices, err
}

// newMatrix lays out the measure of that index, or only the runs' counts if the plan has none.
func newMatrix(r *analysis.Results, factors []string, cells []analysis.Group, measure int, palette map[string]int) matrix {
	m := matrix{Measure: analysis.Measure{Name: "Runs"}, Columns: []string{""}}
	if len(r.Measures) > 0 {
		m.Measure = r.Measures[measure]
	}
	for _, factor := range factors[min(1, len(factors)):] {
		if levels, _ := r.Plan.Factors.Get(factor); len(levels.Names()) > 1 && len(levels.Names()) <= mostColumns {
			m.Across, m.Columns = factor, levels.Names()
		}
	}
	m.Down = slices.DeleteFunc(slices.Clone(factors), func(factor string) bool { return factor == m.Across })
	rows := map[string]int{}
	for _, g := range cells {
		levels := pickLevels(g.Factors, m.Down)
		key := strings.Join(levels, "/")
		if _, ok := rows[key]; !ok {
			rows[key], m.Rows = len(m.Rows), append(m.Rows, matrixRow{levels, make([]matrixCell, len(m.Columns))})
		}
		cell := matrixCell{Group: g, Level: g.Factors[m.Across]}
		cell.Name = poolName(g.Factors, factors)
		if len(r.Measures) > 0 {
			cell.Outcomes, cell.Measure = outcomes(g.Tallies[measure], palette), choose(measure > 0, m.Name, "")
		}
		m.Rows[rows[key]].Cells[slices.Index(m.Columns, cell.Level)] = cell
	}
	return m
}

func outcomes(t analysis.Tally, palette map[string]int) (outcomes []matrixOutcome) {
	for _, c := range t.Counts {
		o := matrixOutcome{Count: c, Colour: palette[c.Outcome], Caveats: t.Caveats[c.Outcome].String()}
		if s := t.Numbers; s != nil && c.Outcome == analysis.Measured {
			o.Outcome, o.Numbers = "median "+stats.Format(s.Median), stats.Format(s.Min)+" to "+stats.Format(s.Max)
			o.Mean = t.MeanText()
		}
		outcomes = append(outcomes, o)
	}
	return outcomes
}
