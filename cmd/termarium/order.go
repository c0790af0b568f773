package main

import (
	"bufio"
	"fmt"

	"github.com/spf13/cobra"

	"termarium/runner"
)

func init() {
	root.AddCommand(&cobra.Command{
		Use: "order PLAN", Short: "Print the run ids in the planned order", GroupID: groupStart,
		Example: "  termarium order study/plan.yaml", Args: cobra.ExactArgs(1), ValidArgsFunction: completePlan,
		RunE: func(cmd *cobra.Command, args []string) error {
			plan, err := runner.Load(args[0])
			if err != nil {
				return err
			}
			out := bufio.NewWriter(cmd.OutOrStdout())
			for _, run := range plan.Runs() {
				fmt.Fprintln(out, run.ID)
			}
			return out.Flush()
		},
	})
}
