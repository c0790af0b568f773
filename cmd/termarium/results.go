package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"termarium/evidence/analysis"
	"termarium/evidence/analysis/sheet"
	"termarium/evidence/analysis/stats"
)

type resultsOptions struct {
	json, csv, counts bool
	by                []string
	measures          string
}

func init() {
	var o resultsOptions
	cmd := &cobra.Command{
		Use: "results DIR", Short: "Count the outcomes of a campaign", GroupID: groupResults, Args: cobra.ExactArgs(1), ValidArgsFunction: completeFolder,
		Long: "Results codes every valid run by the plan's measures, and prints the counts of each cell with Wilson 95% intervals.\n" +
			"With --json or --csv it prints one entry for each run, unless --counts or --by asks for the counts.",
		Example: "  termarium results out\n  termarium results out --by client\n  termarium results out --csv > runs.csv",
		RunE: func(cmd *cobra.Command, args []string) error {
			return o.run(cmd.OutOrStdout(), cmd.ErrOrStderr(), args[0])
		},
	}
	cmd.Flags().BoolVar(&o.json, "json", false, "print JSON")
	cmd.Flags().BoolVar(&o.csv, "csv", false, "print CSV")
	cmd.Flags().BoolVar(&o.counts, "counts", false, "with --json or --csv, print the counts of each cell instead of the runs")
	cmd.Flags().StringSliceVar(&o.by, "by", nil, "count by these `factors`, pooling the others")
	cmd.Flags().StringVar(&o.measures, "measures", "", "code by the measures in this `file` instead of the plan's (exploratory)")
	cmd.MarkFlagsMutuallyExclusive("json", "csv")
	root.AddCommand(cmd)
}

// printResults prints a campaign's tables, as the results command does.
func printResults(w io.Writer, dir string) error { return resultsOptions{}.run(w, w, dir) }

func (o resultsOptions) run(out, notes io.Writer, dir string) error {
	r, err := analysis.LoadWith(dir, o.measures)
	if err != nil {
		return err
	}
	factors := r.Plan.Factors.Keys()
	if o.by != nil {
		factors, o.counts = o.by, true
	}
	groups, err := r.By(factors)
	if err != nil {
		return err
	}
	if o.json || o.csv {
		printCautions(notes, r)
	}
	switch {
	case o.json && o.counts:
		return printJSON(out, struct {
			Groups     []analysis.Group     `json:"groups"`
			Hypotheses []analysis.Verdict   `json:"hypotheses,omitempty"`
			Warnings   []analysis.Warning   `json:"warnings,omitempty"`
			Deviations []analysis.Deviation `json:"deviations,omitempty"`
		}{groups, r.Hypotheses, r.Warnings, r.Deviations})
	case o.json:
		return printJSON(out, r.Runs)
	case o.csv && o.counts:
		return sheet.Write(out, r.CountTable(factors, groups))
	case o.csv:
		return sheet.Write(out, r.RunTable())
	}
	var text strings.Builder
	printCounts(&text, r, factors, groups)
	printCautions(&text, r)
	_, err = io.WriteString(out, text.String())
	return err
}

func printCounts(w io.Writer, r *analysis.Results, factors []string, groups []analysis.Group) {
	var valid, invalid, pending int
	for _, g := range groups {
		valid, invalid, pending = valid+g.Valid, invalid+g.Invalid, pending+g.Pending
	}
	title := sheet.OneLine(r.Plan.Name)
	if r.Exploratory {
		title += " (exploratory)"
	}
	fmt.Fprintf(w, "%s: %d valid, %d invalid, %d pending\n\n", title, valid, invalid, pending)
	for i, m := range r.Measures {
		rows := [][]string{slices.Concat(factors, []string{m.Name, "runs", "95% interval"})}
		for _, g := range groups {
			for _, row := range tallyRows(g.Tallies[i]) {
				rows = append(rows, append(levelsOf(g.Factors, factors), row...))
			}
		}
		printColumns(w, rows)
	}
	rows := [][]string{slices.Concat(factors, []string{"valid", "invalid", "pending", "attempts", "failed attempts"})}
	for _, g := range groups {
		var failures []string
		for _, reason := range slices.Sorted(maps.Keys(g.Failures)) {
			failures = append(failures, fmt.Sprintf("%s %d", reason, g.Failures[reason]))
		}
		rows = append(rows, append(levelsOf(g.Factors, factors),
			fmt.Sprint(g.Valid), fmt.Sprint(g.Invalid), fmt.Sprint(g.Pending), fmt.Sprint(g.Attempts), strings.Join(failures, ", ")))
	}
	printColumns(w, rows)
	for _, h := range r.Hypotheses {
		fmt.Fprintf(w, "Hypothesis %s: %s\n", sheet.OneLine(h.Name), h.Verdict)
		for _, ground := range h.Grounds {
			fmt.Fprintln(w, " ", sheet.OneLine(ground))
		}
		fmt.Fprintln(w)
	}
}

func tallyRows(t analysis.Tally) (rows [][]string) {
	for _, c := range t.Counts {
		if s := t.Numbers; s != nil && c.Outcome == analysis.Measured {
			summary := fmt.Sprintf("median %s (%s to %s)", stats.Format(s.Median), stats.Format(s.Min), stats.Format(s.Max))
			rows = append(rows, []string{summary, outOf(c.Proportion), ""})
		} else {
			rows = append(rows, []string{c.Outcome, outOf(c.Proportion), wilsonText(c.Proportion)})
		}
	}
	if rows == nil {
		return [][]string{{"no valid run", "0/0", ""}}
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

func levelsOf(levels map[string]string, factors []string) (row []string) {
	for _, factor := range factors {
		row = append(row, levels[factor])
	}
	return row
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
