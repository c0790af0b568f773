package main

import (
	"errors"

	"github.com/spf13/cobra"

	"termarium/runner"
)

func init() {
	var opts runner.Options
	var request runner.Request
	var invalid bool
	cmd := &cobra.Command{
		Use: "rerun DIR RUN-OR-CELL --reason TEXT", Short: "Make new attempts for one run or one cell", GroupID: groupCampaign,
		Long: "Rerun makes new attempts from the plan stored in DIR, on the kind of machine that the campaign last used. Earlier\n" +
			"attempts stay, and the first valid one counts unless --supersede is given.",
		Example: `  termarium rerun out codex__none --reason "The host was overloaded"` + "\n" +
			`  termarium rerun out --invalid --reason "The profile was mended"`,
		Args: cobra.RangeArgs(1, 2), ValidArgsFunction: completeRun,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 2 {
				request.Target = args[1]
			}
			if invalid == (request.Target != "") {
				return badInput(errors.New("name either a run or a cell, or give --invalid"))
			}
			ctx := interruptible(cmd)
			return conduct(cmd, args[0], opts, func(opts runner.Options) (*runner.Outcome, error) {
				return runner.Rerun(ctx, args[0], request, opts)
			})
		},
	}
	reasonFlag(cmd, &request.Reason)
	cmd.Flags().BoolVar(&invalid, "invalid", false, "rerun every run that has no valid attempt")
	cmd.Flags().BoolVar(&request.Supersede, "supersede", false, "let a new valid attempt displace the one that counts")
	machineFlags(cmd, &opts)
	root.AddCommand(cmd)
}
