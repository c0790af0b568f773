package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"termarium/runner"
)

func init() {
	var reason string
	cmd := &cobra.Command{
		Use: "amend DIR PLAN --reason TEXT", Short: "Record a deviation from a campaign's plan", GroupID: groupCampaign,
		Long: "Amend makes PLAN the campaign's plan from here on, and records the reason, the difference and a new lock, whose\n" +
			"hash it prints. Finished runs stay. Stop the campaign first; `termarium run` then goes on with it.",
		Example: `  termarium amend out study/plan.yaml --reason "The approval dialog was reworded"`, Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			plan, err := runner.LoadAmendment(args[1], args[0])
			if err != nil {
				return err
			}
			printPlanNotes(cmd, plan)
			amendment, err := runner.Amend(args[0], plan, reason)
			if err != nil {
				return err
			}
			cmd.PrintErrf("%s\nRecorded as deviation %d. The new lock has this SHA-256:\n", printable(amendment.Diff), amendment.Number)
			_, err = fmt.Fprintln(cmd.OutOrStdout(), amendment.Lock)
			return err
		},
	}
	reasonFlag(cmd, &reason)
	root.AddCommand(cmd)
}

func reasonFlag(cmd *cobra.Command, reason *string) {
	cmd.Flags().StringVar(reason, "reason", "", "why, in `words` that go in the journal")
	cobra.CheckErr(cmd.MarkFlagRequired("reason"))
}
