package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"termarium/evidence/analysis"
	"termarium/evidence/analysis/coders"
	"termarium/evidence/analysis/matrix"
	"termarium/evidence/analysis/sheet"
	"termarium/evidence/secrets"
)

type resultsOptions struct {
	json, csv, counts  bool
	attempts, strict   bool
	all                bool
	by, show           []string
	measures, contrast string
	table              string
	labels             labelsFlag
}

func init() {
	var o resultsOptions
	cmd := &cobra.Command{
		Use: "results DIR", Short: "Count the outcomes of a campaign", GroupID: groupResults, Args: cobra.ExactArgs(1), ValidArgsFunction: completeFolder,
		Long: "Results codes every valid run by the plan's measures, and prints the study's question and the counts of its main\n" +
			"measures, with 95% intervals. --table prints that matrix for a paper, and --all prints every measure in full.\n" +
			"With --json or --csv it prints one entry for each run, unless --counts or --by asks for the counts.\n" +
			"If the plan has a unit, the tables pool over it, and their intervals allow for the runs of one unit being alike.\n\n" +
			"With --contrast it compares each level of a factor with the first, and gives each difference with its interval and p.\n\n" +
			"With --strict it exits 1 if a hypothesis fails or cannot be evaluated, or if there is none.",
		Example: "  termarium results out\n  termarium results out --table latex\n  termarium results out --by client\n  termarium results out --contrast hint --by client\n  termarium results out --csv > runs.csv",
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("contrast") && o.contrast == "" {
				return badInput(errors.New("--contrast needs the name of a factor"))
			}
			if cmd.Flags().Changed("table") && o.table != "markdown" && o.table != "latex" {
				return badInput(fmt.Errorf("--table takes markdown or latex, not %q", o.table))
			}
			return o.run(cmd.OutOrStdout(), cmd.ErrOrStderr(), args[0])
		},
	}
	cmd.Flags().BoolVar(&o.json, "json", false, "print JSON")
	cmd.Flags().BoolVar(&o.csv, "csv", false, "print CSV")
	cmd.Flags().BoolVar(&o.counts, "counts", false, "with --json or --csv, print the counts of each cell instead of the runs")
	cmd.Flags().StringSliceVar(&o.by, "by", nil, "count by these `factors`, pooling the others")
	cmd.Flags().StringVar(&o.contrast, "contrast", "", "compare each level of this `factor` with the first; with --by, within each group")
	cmd.Flags().StringVar(&o.measures, "measures", "", "code by the measures in this `file` instead of the plan's (exploratory)")
	cmd.Flags().BoolVar(&o.attempts, "attempts", false, "print one entry for each sealed attempt, whether it counts or not")
	cmd.Flags().BoolVar(&o.strict, "strict", false, "exit 1 unless every hypothesis holds")
	cmd.Flags().BoolVar(&o.all, "all", false, "show every measure, and not only the main ones")
	cmd.Flags().StringSliceVar(&o.show, "show", nil, "show these `measures` in the matrix, in place of the main ones")
	cmd.Flags().StringVar(&o.table, "table", "", "print the matrix in this `format`: markdown or latex")
	o.labels.addTo(cmd)
	cmd.MarkFlagsMutuallyExclusive("json", "csv", "table")
	cmd.MarkFlagsMutuallyExclusive("json", "csv", "show", "all")
	for _, other := range []string{"attempts", "contrast"} {
		cmd.MarkFlagsMutuallyExclusive("table", other)
		cmd.MarkFlagsMutuallyExclusive("show", other)
	}
	cmd.MarkFlagsMutuallyExclusive("labels", "attempts")
	cmd.MarkFlagsMutuallyExclusive("attempts", "counts")
	cmd.MarkFlagsMutuallyExclusive("attempts", "by")
	cmd.MarkFlagsMutuallyExclusive("contrast", "attempts")
	cmd.MarkFlagsMutuallyExclusive("contrast", "counts")
	root.AddCommand(cmd)
}

// printResults prints a campaign's tables, as the results command does.
func printResults(w io.Writer, dir string) error { return resultsOptions{}.run(w, w, dir) }

func (o resultsOptions) run(out, notes io.Writer, dir string) error {
	return printMasked(out, notes, []string{dir}, func(out, notes io.Writer) error { return o.write(out, notes, dir) })
}

func (o resultsOptions) write(out, notes io.Writer, dir string) error {
	r, err := analysis.LoadWith(dir, o.measures)
	if err != nil {
		return err
	}
	if err := coders.AddLabels(r, o.labels); err != nil {
		return err
	}
	write := o.writeRuns
	if o.attempts {
		write = o.writeAttempts
	} else if o.contrast != "" {
		write = o.writeContrasts
	}
	if err := write(out, notes, r); err != nil || !o.strict {
		return err
	}
	return allHold(r.Hypotheses)
}

func allHold(hypotheses []analysis.Verdict) error {
	if len(hypotheses) == 0 {
		return errors.New("--strict has nothing to judge: there is no hypothesis")
	}
	var errs []error
	for _, h := range hypotheses {
		if h.Verdict != analysis.Holds {
			errs = append(errs, fmt.Errorf("the hypothesis %s %s", sheet.OneLine(h.Name), h.Verdict))
		}
	}
	return errors.Join(errs...)
}

func (o resultsOptions) writeAttempts(out, notes io.Writer, r *analysis.Results) error {
	attempts, err := r.Attempts()
	if err != nil {
		return err
	}
	switch {
	case o.json:
		printCautions(notes, r)
		return printJSON(out, attempts)
	case o.csv:
		printCautions(notes, r)
		return sheet.Write(out, r.AttemptTable(attempts))
	}
	var text strings.Builder
	printAttempts(&text, r, attempts)
	printCautions(&text, r)
	_, err = io.WriteString(out, text.String())
	return err
}

func (o resultsOptions) writeContrasts(out, notes io.Writer, r *analysis.Results) error {
	contrasts, warnings, err := r.Contrasts(o.contrast, o.by)
	if err != nil {
		return err
	}
	r.Warnings = append(r.Warnings, warnings...)
	switch {
	case o.json:
		printCautions(notes, r)
		return printJSON(out, contrasts)
	case o.csv:
		printCautions(notes, r)
		return sheet.Write(out, r.ContrastTable(o.by, contrasts))
	}
	var text strings.Builder
	printContrasts(&text, r, o.contrast, o.by, contrasts)
	printHypotheses(&text, r, true)
	printCautions(&text, r)
	_, err = io.WriteString(out, text.String())
	return err
}

// writeRuns prints the runs, or their counts.
func (o resultsOptions) writeRuns(out, notes io.Writer, r *analysis.Results) error {
	factors := r.Plan.Factors.Keys()
	if o.by != nil {
		factors = o.by
		o.counts = true
	} else if !o.json && !o.csv {
		factors = r.Conditions()
	}
	r.Warnings = append(r.Warnings, r.PoolingWarnings(factors)...)
	if !o.json && !o.csv {
		return o.writeMatrix(out, notes, r, factors)
	}
	groups, err := r.By(factors)
	if err != nil {
		return err
	}
	printCautions(notes, r)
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
	case o.counts:
		return sheet.Write(out, r.CountTable(factors, groups))
	}
	return sheet.Write(out, r.RunTable())
}

// writeMatrix prints the counts for a reader.
func (o resultsOptions) writeMatrix(out, notes io.Writer, r *analysis.Results, factors []string) error {
	shown, others, err := o.chooseMeasures(r)
	if err != nil {
		return err
	}
	m, err := matrix.New(r, factors, shown)
	if err != nil {
		return err
	}
	var text strings.Builder
	switch {
	case o.table == "markdown":
		text.WriteString(m.Markdown(secrets.Hider(r.Campaign.Dir)))
	case o.table == "latex":
		text.WriteString(m.LaTeX(secrets.Hider(r.Campaign.Dir)))
	case o.all:
		printCounts(&text, r, m)
	default:
		printAnswer(&text, r, m, others)
	}
	if o.table == "" {
		printHypotheses(&text, r, o.all)
		notes = &text
	}
	printCautions(notes, r)
	_, err = io.WriteString(out, text.String())
	return err
}
