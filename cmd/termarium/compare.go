package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"termarium/evidence/analysis"
	"termarium/evidence/analysis/sheet"
)

type compareOptions struct {
	json, all bool
	by        []string
	measures  string
	alpha     float64
}

func init() {
	var o compareOptions
	cmd := &cobra.Command{
		Use: "compare A B", Short: "Show the cells that changed between two campaigns", GroupID: groupResults, Args: cobra.ExactArgs(2),
		Long: "Compare sets the counts of two campaigns side by side, with Fisher's exact test for each cell and measure.\n" +
			"It exits 1 if the share of any outcome changed, if a number moved, or if a cell has valid runs in only one of the two.",
		Example:           "  termarium compare before after",
		ValidArgsFunction: completeFolder,
		RunE: func(cmd *cobra.Command, args []string) error {
			return printMasked(cmd.OutOrStdout(), cmd.ErrOrStderr(), args, func(out, _ io.Writer) error { return o.run(out, args[0], args[1]) })
		},
	}
	cmd.Flags().BoolVar(&o.json, "json", false, "print JSON")
	cmd.Flags().BoolVar(&o.all, "all", false, "also show the cells that did not change")
	cmd.Flags().StringSliceVar(&o.by, "by", nil, "count by these `factors`, pooling the others")
	cmd.Flags().StringVar(&o.measures, "measures", "", "code by the measures in this `file` instead of the plans' (exploratory)")
	cmd.Flags().Float64Var(&o.alpha, "alpha", 1, "exit 1 only for a change whose p is at most this")
	root.AddCommand(cmd)
}

func (o compareOptions) run(w io.Writer, dirA, dirB string) error {
	if !(o.alpha > 0 && o.alpha <= 1) {
		return badInput(errors.New("--alpha must be above 0 and at most 1"))
	}
	a, err := analysis.LoadWith(dirA, o.measures)
	if err != nil {
		return err
	}
	b, err := analysis.LoadWith(dirB, o.measures)
	if err != nil {
		return err
	}
	c, err := analysis.Compare(a, b, o.by)
	if err != nil {
		return err
	}
	if o.json {
		err = printJSON(w, c)
	} else {
		o.print(w, c, dirA, dirB)
	}
	if err == nil && c.Differs(o.alpha) {
		return &exitError{status: exitFailed}
	}
	return err
}

func pText(d analysis.Difference, unit string) string {
	shares := "too large to test"
	if d.P != nil {
		shares = fmt.Sprintf("%.3g", *d.P)
	} else if unit != "" {
		shares = "no test"
	}
	switch {
	case d.PMean != nil:
		return fmt.Sprintf("%s; means %.3g", shares, *d.PMean)
	case d.Moved:
		return shares + "; the ranges do not meet"
	}
	return shares
}

func (o compareOptions) print(w io.Writer, c *analysis.Comparison, dirA, dirB string) {
	rows, changed := [][]string{{"cell", "measure", dirA, dirB, "p"}}, 0
	for _, d := range c.Differences {
		if d.Changed {
			changed++
		}
		if d.Changed || o.all {
			rows = append(rows, []string{d.Cell, d.Measure, d.A.String(), d.B.String(), pText(d, c.Unit)})
		}
	}
	if len(rows) > 1 {
		printColumns(w, rows)
	}
	fmt.Fprintf(w, "%d of %d comparisons changed.\n", changed, len(c.Differences))
	if len(rows) > 1 && c.Unit != "" {
		fmt.Fprintf(w, "p allows for the runs of one %s being alike, as in `results --contrast`. "+
			"It is two-sided, and is not adjusted for the number of comparisons.\n", c.Unit)
	} else if len(rows) > 1 {
		fmt.Fprintln(w, "p is from Fisher's exact test, or for means from Welch's. It is two-sided, and is not adjusted for the number of comparisons.")
	}
	for _, lost := range c.Lost {
		fmt.Fprintln(w, "Lost:", sheet.OneLine(lost))
	}
	for _, skipped := range c.Skipped {
		fmt.Fprintln(w, "Not compared:", sheet.OneLine(skipped))
	}
	for _, warning := range c.Warnings {
		fmt.Fprintln(w, "Note:", sheet.OneLine(warning))
	}
}
