package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"termarium/plans"
	"termarium/runner"
)

func init() {
	var uri, name string
	cmd := &cobra.Command{
		Use: "build [PLAN]", Short: "Make a plan's guest and its clean snapshot",
		Long: "Build makes a Debian guest with the plan's clients (the demo's, without a plan) and a snapshot of its memory, unless\n" +
			"they are there and their inputs are unchanged. `termarium run` does this too when it has to.",
		Example: "  termarium machine build study/plan.yaml", Args: cobra.MaximumNArgs(1), ValidArgsFunction: completePlan,
		RunE: func(cmd *cobra.Command, args []string) error {
			build := func(plan *plans.Plan) error {
				info, err := runner.Build(interruptible(cmd), plan, uri, name, func(text string) { cmd.PrintErrln(printable(text)) })
				if err == nil {
					_, err = fmt.Fprintf(cmd.OutOrStdout(), "domain %s, snapshot %s, image %s, %s\n", info.Domain, info.Snapshot, info.Image, info.Accelerator)
				}
				return err
			}
			if len(args) == 0 {
				return withStudy(demoStudy, build)
			}
			plan, err := runner.Load(args[0])
			if err != nil {
				return err
			}
			return build(plan)
		},
	}
	cmd.Flags().StringVar(&uri, "connect", "", "use this libvirt `URI`, not a private daemon")
	cmd.Flags().StringVar(&name, "name", "", "call the domain by this `name`, for plans to use")
	machineCmd.AddCommand(cmd)
}
