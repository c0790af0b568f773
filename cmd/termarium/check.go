package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"termarium/evidence/analysis"
	"termarium/plans"
	"termarium/runner"
)

func init() {
	var live bool
	var opts runner.Options
	cmd := &cobra.Command{
		Use: "check PLAN", Short: "Validate a plan and its profiles, and with --live try its models", GroupID: groupStart,
		Long: "Check validates a plan and its profiles, and touches no machine.\n\n" +
			"With --live it then takes one short turn for each client and upstream, on the plan's machine and with its key. It names\n" +
			"what would spoil the campaign, with the cure, and exits 1. If all is well, it estimates the campaign's tokens and cost.",
		Example: "  termarium check study/plan.yaml\n  termarium check study/plan.yaml --live --sandbox", Args: cobra.ExactArgs(1), ValidArgsFunction: completePlan,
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
			if err != nil || !live {
				return err
			}
			return checkLive(cmd, plan, opts)
		},
	}
	cmd.Flags().BoolVar(&live, "live", false, "take one turn with each client and upstream, which may cost money")
	backendFlags(cmd, &opts)
	root.AddCommand(cmd)
}

// printAdvice prints the warnings on a plan's conditions.
func printAdvice(cmd *cobra.Command, plan *plans.Plan) {
	for _, warning := range analysis.Advice(plan) {
		cmd.PrintErrln("warning:", printable(warning))
	}
}
