package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"termarium/evidence"
	"termarium/evidence/analysis"
	"termarium/evidence/analysis/matrix"
	"termarium/evidence/analysis/sheet"
	"termarium/evidence/analysis/stats"
)

func printTitle(w io.Writer, r *analysis.Results) {
	runs := map[string]int{}
	for _, run := range r.Runs {
		runs[run.Status]++
	}
	title := sheet.OneLine(r.Plan.Name)
	if r.Exploratory {
		title += " (exploratory)"
	}
	fmt.Fprintf(w, "%s: %d valid, %d invalid, %d pending\n", title, runs[evidence.Valid], runs[evidence.Invalid], runs[evidence.Pending])
	if question := matrix.Question(r.Plan); question != "" {
		fmt.Fprintln(w, sheet.Flow(question))
	}
}

// printCounts prints a table for each measure, with the exact figures.
func printCounts(w io.Writer, r *analysis.Results, m *matrix.Matrix) {
	factors, groups := m.Factors, m.Groups()
	printTitle(w, r)
	if unit := m.Unit; unit != "" {
		fmt.Fprintf(w, "Pooled over %s, with intervals that allow for the runs of one %[1]s being alike. --by %s shows each.\n",
			unit, strings.Join(append(slices.Clip(factors), unit), ","))
	}
	fmt.Fprintln(w)
	for i := range r.Measures {
		printMeasure(w, r, i, factors, groups)
		printMeasureByLock(w, r, i, factors, groups)
	}
	printStandings(w, factors, groups)
	printUsage(w, r)
}

// printStandings prints what became of the groups' runs and attempts.
func printStandings(w io.Writer, factors []string, groups []analysis.Group) {
	if len(groups) == 0 {
		return
	}
	rows := [][]string{slices.Concat(factors, []string{"valid", "invalid", "pending", "attempts", "failed attempts", "caveats"})}
	for _, g := range groups {
		var failures []string
		for _, reason := range slices.Sorted(maps.Keys(g.Failures)) {
			failures = append(failures, fmt.Sprintf("%s %d", reason, g.Failures[reason]))
		}
		rows = append(rows, append(analysis.PickLevels(g.Factors, factors),
			fmt.Sprint(g.Valid), fmt.Sprint(g.Invalid), fmt.Sprint(g.Pending), fmt.Sprint(g.Attempts), strings.Join(failures, ", "), g.Caveats.String()))
	}
	printColumns(w, withoutEmptyLastColumn(rows))
}

func printUsage(w io.Writer, r *analysis.Results) {
	if usage := r.DescribeUsage(); usage != "" {
		fmt.Fprintf(w, "%s\n\n", usage)
	}
}

// printHypotheses prints the verdicts. Unless all is set, it leaves out the counts that a hypothesis holds by, which the
// matrix shows.
func printHypotheses(w io.Writer, r *analysis.Results, all bool) {
	const mostGrounds = 20
	for _, h := range r.Hypotheses {
		grounds := h.Grounds
		if !all && h.Verdict == analysis.Holds && len(h.Contrasts) == 0 && len(h.Definition.Versus) == 0 {
			grounds = nil
		}
		if more := len(grounds) - mostGrounds; more > 0 {
			grounds = append(grounds[:mostGrounds:mostGrounds], fmt.Sprintf("and %d more, which --counts --json lists", more))
		}
		fmt.Fprintf(w, "Hypothesis %s: %s\n", sheet.OneLine(h.Name), h.Verdict)
		for _, line := range slices.Concat(grounds, h.Notes) {
			fmt.Fprintln(w, " ", sheet.OneLine(line))
		}
	}
	if len(r.Hypotheses) > 0 {
		fmt.Fprintln(w)
	}
}

func printMeasure(w io.Writer, r *analysis.Results, measure int, factors []string, groups []analysis.Group) {
	rows := [][]string{slices.Concat(factors, []string{r.Measures[measure].Name, "runs", "95% interval", "caveats"})}
	for _, g := range groups {
		for _, row := range tallyRows(g.Tallies[measure]) {
			rows = append(rows, append(analysis.PickLevels(g.Factors, factors), row...))
		}
	}
	printColumns(w, withoutEmptyLastColumn(rows))
}

// printMeasureByLock splits the groups that hold runs of an earlier plan.
func printMeasureByLock(w io.Writer, r *analysis.Results, measure int, factors []string, groups []analysis.Group) {
	rows := [][]string{slices.Concat(factors, []string{"made under", r.Measures[measure].Name, "runs", "95% interval", "caveats"})}
	for _, g := range groups {
		for _, lock := range g.Locks {
			for _, row := range tallyRows(lock.Tallies[measure]) {
				rows = append(rows, slices.Concat(analysis.PickLevels(g.Factors, factors), []string{analysis.LockName(lock.Amendments)}, row))
			}
		}
	}
	if len(rows) > 1 {
		printColumns(w, rows)
	}
}

func printAttempts(w io.Writer, r *analysis.Results, attempts []analysis.Attempt) {
	header := []string{"run", "attempt", "counted", "status"}
	for _, m := range r.Measures {
		header = append(header, m.Name)
	}
	rows := [][]string{append(header, "caveats")}
	for _, a := range attempts {
		row := []string{a.Run, fmt.Sprint(a.Number), "no", attemptStatus(a)}
		if a.Counted {
			row[2] = "yes"
		}
		for _, m := range r.Measures {
			row = append(row, a.Measures[m.Name])
		}
		rows = append(rows, append(row, strings.Join(a.Caveats, ", ")))
	}
	printColumns(w, withoutEmptyLastColumn(rows))
}

func attemptStatus(a analysis.Attempt) string {
	switch {
	case a.Reason == "":
		return a.Status
	case a.Origin == "":
		return fmt.Sprintf("%s: %s", a.Status, a.Reason)
	}
	return fmt.Sprintf("%s: %s (%s)", a.Status, a.Reason, a.Origin)
}

// withoutEmptyLastColumn drops a table's last column if it holds nothing below its heading.
func withoutEmptyLastColumn(rows [][]string) [][]string {
	last := len(rows[0]) - 1
	if !slices.ContainsFunc(rows[1:], func(row []string) bool { return row[last] != "" }) {
		for i := range rows {
			rows[i] = rows[i][:last]
		}
	}
	return rows
}

func tallyRows(t analysis.Tally) (rows [][]string) {
	for _, c := range t.Counts {
		caveats := t.Caveats[c.Outcome].String()
		if s := t.Numbers; s != nil && c.Outcome == analysis.Measured {
			summary := fmt.Sprintf("median %s (%s to %s)", stats.Format(s.Median), stats.Format(s.Min), stats.Format(s.Max))
			rows = append(rows, []string{summary, outOf(c.Proportion), t.MeanText(), caveats})
		} else {
			rows = append(rows, []string{c.Outcome, outOf(c.Proportion), wilsonText(c.Proportion), caveats})
		}
	}
	if rows == nil {
		return [][]string{{"no valid run", "0/0", "", ""}}
	}
	return rows
}

func printCautions(w io.Writer, r *analysis.Results) {
	for _, warning := range r.Warnings {
		fmt.Fprintln(w, "Note:", sheet.OneLine(warning.Text))
	}
	for _, d := range r.Deviations {
		const shown = 3
		what := fmt.Sprintf("Deviation %d", d.Number)
		if d.Number == 0 {
			what = "Rerun of " + strings.Join(d.Runs[:min(len(d.Runs), shown)], ", ")
		}
		if len(d.Runs) > shown {
			what += fmt.Sprintf(" and %d more", len(d.Runs)-shown)
		}
		fmt.Fprintf(w, "%s (%s): %s\n", sheet.OneLine(what), d.Time.UTC().Format(time.RFC3339), sheet.OneLine(d.Reason))
	}
}

func outOf(p stats.Proportion) string { return fmt.Sprintf("%d/%d", p.Count, p.N) }

func wilsonText(p stats.Proportion) string {
	if p.N == 0 {
		return ""
	}
	return fmt.Sprintf("%.2f%% to %.2f%%", 100*p.Low, 100*p.High)
}

// printColumns prints rows in aligned columns, and then an empty line. No value can break out of its cell.
func printColumns(w io.Writer, rows [][]string) {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, value := range row {
			fmt.Fprint(columns, sheet.OneLine(value), "\t")
		}
		fmt.Fprintln(columns)
	}
	columns.Flush()
	for line := range strings.Lines(text.String()) {
		fmt.Fprintln(w, strings.TrimRight(line, " \n"))
	}
	fmt.Fprintln(w)
}
