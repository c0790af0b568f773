package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"termarium/evidence/analysis/coders"
	"termarium/evidence/analysis/sheet"
)

func init() {
	var asJSON, codersOnly bool
	cmd := &cobra.Command{
		Use: "agree KEY SHEET...", Short: "Measure how second coders agree", GroupID: groupResults, Args: cobra.MinimumNArgs(2),
		Long: "Agree reads the filled-in sheets and the key that packets wrote. The plan's own coding counts as one coder. It prints\n" +
			"Cohen's κ for two coders or Fleiss' κ for more, the confusion tables and the disagreements.",
		Example: "  termarium agree coding/key.json first.csv second.csv",
		RunE: func(cmd *cobra.Command, args []string) error {
			if codersOnly && len(args) < 3 {
				return badInput(errors.New("--coders-only needs two sheets or more"))
			}
			agreements, err := coders.Agree(args[0], args[1:], !codersOnly)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), agreements)
			}
			for _, a := range agreements {
				printAgreement(cmd.OutOrStdout(), a)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&codersOnly, "coders-only", false, "leave the plan's own coding out")
	root.AddCommand(cmd)
}

func printAgreement(w io.Writer, a coders.Agreement) {
	statistic := map[string]string{"Cohen": "Cohen's", "Fleiss": "Fleiss'"}[a.Statistic]
	fmt.Fprintf(w, "%s: %d coders agree on %d of %d packets; %s κ %s\n\n",
		sheet.OneLine(a.Measure), len(a.Coders), a.Packets-len(a.Disagreements), a.Packets, statistic, kappaText(a.Kappa))
	for _, pair := range a.Pairs {
		if len(a.Pairs) > 1 {
			fmt.Fprintf(w, "%s agree on %d; Cohen's κ %s\n", sheet.OneLine(pair.Rows+" and "+pair.Columns), pair.Agreed, kappaText(pair.Kappa))
		}
		rows := [][]string{append([]string{pair.Rows + ` \ ` + pair.Columns}, a.Labels...)}
		for i, counts := range pair.Confusion {
			row := []string{a.Labels[i]}
			for _, n := range counts {
				row = append(row, fmt.Sprint(n))
			}
			rows = append(rows, row)
		}
		printColumns(w, rows)
	}
	if len(a.Disagreements) > 0 {
		rows := [][]string{append([]string{"disagreement", "run"}, a.Coders...)}
		for _, d := range a.Disagreements {
			rows = append(rows, append([]string{d.ID, d.Run}, d.Labels...))
		}
		printColumns(w, rows)
	}
}

func kappaText(kappa *float64) string {
	if kappa == nil {
		return "is undefined, since only one label was used"
	}
	return fmt.Sprintf("= %.3f", *kappa)
}
