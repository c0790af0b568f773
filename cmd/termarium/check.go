package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"termarium/evidence/analysis"
	"termarium/plans"
	"termarium/runner"
)

func init() {
	root.AddCommand(&cobra.Command{
		Use: "check PLAN", Short: "Validate a plan and its profiles, touching no machine", GroupID: groupStart,
		Example: "  termarium check study/plan.yaml", Args: cobra.ExactArgs(1), ValidArgsFunction: completePlan,
		RunE: func(cmd *cobra.Command, args []string) error {
			plan, err := runner.LoadToRun(args[0], "")
			if err != nil {
				return err
			}
			printPlanNotes(cmd, plan)
			for _, name := range plan.Clients() {
				if warning := plan.Profiles[name].Warning(plan.ClientVersion(name)); warning != "" {
					cmd.PrintErrln("warning:", printable(warning))
				}
			}
			printAdvice(cmd, plan)
			lock := "not frozen"
			if frozen, err := runner.CheckLock(plan); err != nil {
				lock = "changed since it was frozen"
			} else if frozen {
				lock = "frozen"
			}
			cells, blocks := len(plan.Cells()), plan.Repetitions.Value
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s: %s × %s = %s; %s\n",
				printable(plan.Name), plural(cells, "cell"), plural(blocks, "block"), plural(cells*blocks, "run"), lock)
			return err
		},
	})
}

// printAdvice prints the warnings on a plan's conditions.
func printAdvice(cmd *cobra.Command, plan *plans.Plan) {
	for _, warning := range analysis.Advice(plan) {
		cmd.PrintErrln("warning:", printable(warning))
	}
}
