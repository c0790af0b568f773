package analysis

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"termarium/evidence"
	"termarium/evidence/analysis/stats"
)

// RunTable returns a header and one row for each run. A numeric measure's column holds only numbers and blanks.
func (r *Results) RunTable() [][]string {
	fixed := []string{"run", "block", "status", "reason", "attempt", "attempts", "client_version", "model", "backend", "frozen", "exploratory"}
	rows := [][]string{addColumns(r.addDesignColumns(fixed), "run_", []string{"caveats", "amendments"})}
	var usages []*evidence.Usage
	var costs []*float64
	for _, run := range r.Runs {
		row := []string{
			run.ID, strconv.Itoa(run.Block), run.Status, run.Reason, strconv.Itoa(run.Attempt), strconv.Itoa(run.Attempts),
			run.ClientVersion, run.Model, run.Backend, strconv.FormatBool(run.Frozen), strconv.FormatBool(run.Exploratory),
		}
		rows = append(rows, slices.Concat(row, r.designValues(run.Factors, run.Measures),
			[]string{strings.Join(run.Caveats, ","), strconv.Itoa(run.Amendments)}))
		usages = append(usages, run.Usage)
		costs = append(costs, run.Cost)
	}
	return addUsageColumns(rows, usages, costs)
}

// AttemptTable returns a header and one row for each attempt.
func (r *Results) AttemptTable(attempts []Attempt) [][]string {
	rows := [][]string{r.addDesignColumns([]string{
		"run", "block", "attempt", "counted", "status", "reason", "origin", "caveats", "amendments",
		"client_version", "model", "backend", "frozen", "exploratory",
	})}
	var usages []*evidence.Usage
	var costs []*float64
	for _, a := range attempts {
		row := []string{
			a.Run, strconv.Itoa(a.Block), strconv.Itoa(a.Number), strconv.FormatBool(a.Counted), a.Status, a.Reason, a.Origin,
			strings.Join(a.Caveats, ","), strconv.Itoa(a.Amendments), a.ClientVersion, a.Model, a.Backend,
			strconv.FormatBool(r.Campaign.Locks[0].Frozen), strconv.FormatBool(r.Exploratory),
		}
		rows = append(rows, append(row, r.designValues(a.Factors, a.Measures)...))
		usages = append(usages, a.Usage)
		costs = append(costs, cmp.Or(a.Usage, &evidence.Usage{}).Cost)
	}
	return addUsageColumns(rows, usages, costs)
}

// addDesignColumns appends a column for each factor and measure to a header.
func (r *Results) addDesignColumns(header []string) []string {
	header = addColumns(header, "factor_", r.Plan.Factors.Keys())
	for _, m := range r.Measures {
		header = addColumns(header, "measure_", []string{m.Name})
	}
	return header
}

func (r *Results) designValues(levels, measures map[string]string) []string {
	values := PickLevels(levels, r.Plan.Factors.Keys())
	for _, m := range r.Measures {
		if value := measures[m.Name]; !m.Numeric || m.outcome(value) == Measured {
			values = append(values, value)
		} else {
			values = append(values, "")
		}
	}
	return values
}

// CountTable returns a header and one row for each group, measure and outcome, also where the count is 0.
func (r *Results) CountTable(factors []string, groups []Group) [][]string {
	fixed := []string{"measure", "outcome", "count", "n", "share", "low", "high", "min", "median", "mean", "max", "exploratory"}
	header := slices.Concat(addColumns(fixed, "factor_", factors)[len(fixed):], fixed)
	header = addColumns(header, "group_", []string{"mean_low", "mean_high", "caveats", "amendments"})
	clustered := r.unitOver(factors) != ""
	if clustered {
		header = addColumns(header, "group_", []string{"units"})
	}
	rows := [][]string{header}
	for _, g := range groups {
		amendments := amendmentsOf(g.Runs)
		for i, t := range g.Tallies {
			for _, outcome := range r.Measures[i].Outcomes {
				p, interval, summary, meanInterval := t.Of(outcome), make([]string, 3), make([]string, 4), make([]string, 2)
				if p.N > 0 {
					interval = formatAll(p.Share(), p.Low, p.High)
				}
				if s := t.Numbers; s != nil && outcome == Measured {
					summary = formatAll(s.Min, s.Median, s.Mean, s.Max)
				}
				if t.MeanLow != nil && outcome == Measured {
					meanInterval = formatAll(*t.MeanLow, *t.MeanHigh)
				}
				row := slices.Concat(PickLevels(g.Factors, factors), []string{t.Measure, outcome, strconv.Itoa(p.Count), strconv.Itoa(p.N)},
					interval, summary, []string{strconv.FormatBool(r.Exploratory)}, meanInterval,
					[]string{strings.Join(t.Caveats[outcome].Kinds(), ","), amendments})
				if clustered {
					row = append(row, strconv.Itoa(t.Units))
				}
				rows = append(rows, row)
			}
		}
	}
	return rows
}

// amendmentsOf lists the plans under which the valid runs were made, each by its number of amendments. Spaces part them,
// since a spreadsheet may read 0,1 as a number.
func amendmentsOf(runs []*Run) string {
	var numbers []float64
	for _, run := range runs {
		if run.Status == evidence.Valid {
			numbers = append(numbers, float64(run.Amendments))
		}
	}
	slices.Sort(numbers)
	return strings.Join(formatAll(slices.Compact(numbers)...), " ")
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

// PickLevels returns the level of each of the factors, in their order.
func PickLevels(levels map[string]string, factors []string) []string {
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
