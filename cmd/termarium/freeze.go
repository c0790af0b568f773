package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"termarium/evidence/secrets"
	"termarium/runner"
)

func init() {
	root.AddCommand(&cobra.Command{
		Use: "freeze PLAN", Short: "Write a plan's lock and print the hash to preregister", GroupID: groupStart,
		Long: "Freeze writes a lock beside the plan. It covers the plan, its profiles and files, the client versions and the\n" +
			"full order. The hash is that of the lock's file, and is the same on any machine.",
		Example: "  termarium freeze study/plan.yaml", Args: cobra.ExactArgs(1), ValidArgsFunction: completePlan,
		RunE: func(cmd *cobra.Command, args []string) error {
			plan, err := runner.Load(args[0])
			if err != nil {
				return err
			}
			printPlanNotes(cmd, plan)
			hash, kept, err := runner.Freeze(plan)
			if err != nil {
				return err
			}
			if kept != "" {
				cmd.PrintErrln("The plan has changed since it was last frozen. The earlier lock is now", printable(kept))
			}
			warnings, err := secrets.InLock(plan)
			if err != nil {
				return err
			}
			printWarnings(cmd.ErrOrStderr(), warnings)
			cmd.PrintErrf("The lock is %s, with this SHA-256:\n", printable(plan.LockPath()))
			_, err = fmt.Fprintln(cmd.OutOrStdout(), hash)
			return err
		},
	})
}
