package analysis

import (
	"slices"
	"strconv"

	"termarium/evidence/analysis/stats"
)

// RunTable returns a header and one row for each run. A numeric measure's column holds only numbers and blanks.
func (r *Results) RunTable() [][]string {
	factors := r.Plan.Factors.Keys()
	fixed := []string{"run", "block", "status", "reason", "attempt", "attempts", "client_version", "model", "backend", "frozen", "exploratory"}
	header := addColumns(fixed, "factor_", factors)
	for _, m := range r.Measures {
		header = addColumns(header, "measure_", []string{m.Name})
	}
	rows := [][]string{header}
	for _, run := range r.Runs {
		row := []string{
			run.ID, strconv.Itoa(run.Block), run.Status, run.Reason, strconv.Itoa(run.Attempt), strconv.Itoa(run.Attempts),
			run.ClientVersion, run.Model, run.Backend, strconv.FormatBool(run.Frozen), strconv.FormatBool(run.Exploratory),
		}
		row = append(row, pick(run.Factors, factors)...)
		for _, m := range r.Measures {
			if value := run.Measures[m.Name]; !m.Numeric || m.outcome(value) == Measured {
				row = append(row, value)
			} else {
				row = append(row, "")
			}
		}
		rows = append(rows, row)
	}
	return rows
}

// CountTable returns a header and one row for each group, measure and outcome, also where the count is 0.
func (r *Results) CountTable(factors []string, groups []Group) [][]string {
	fixed := []string{"measure", "outcome", "count", "n", "share", "low", "high", "min", "median", "mean", "max", "exploratory"}
	rows := [][]string{slices.Concat(addColumns(fixed, "factor_", factors)[len(fixed):], fixed)}
	for _, g := range groups {
		for i, t := range g.Tallies {
			for _, outcome := range r.Measures[i].Outcomes {
				p, interval, summary := t.Of(outcome), make([]string, 3), make([]string, 4)
				if p.N > 0 {
					interval = formatAll(p.Share(), p.Low, p.High)
				}
				if s := t.Numbers; s != nil && outcome == Measured {
					summary = formatAll(s.Min, s.Median, s.Mean, s.Max)
				}
				rows = append(rows, slices.Concat(pick(g.Factors, factors), []string{t.Measure, outcome, strconv.Itoa(p.Count), strconv.Itoa(p.N)},
					interval, summary, []string{strconv.FormatBool(r.Exploratory)}))
			}
		}
	}
	return rows
}

// addColumns appends names to a header, with a prefix on any that it already has.
func addColumns(header []string, prefix string, names []string) []string {
	for _, name := range names {
		for slices.Contains(header, name) {
			name = prefix + name
		}
		header = append(slices.Clip(header), name)
	}
	return header
}

func pick(levels map[string]string, factors []string) []string {
	picked := make([]string, len(factors))
	for i, factor := range factors {
		picked[i] = levels[factor]
	}
	return picked
}

func formatAll(numbers ...float64) []string {
	texts := make([]string, len(numbers))
	for i, x := range numbers {
		texts[i] = stats.Format(x)
	}
	return texts
}
