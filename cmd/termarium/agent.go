package main

import (
	"slices"

	"github.com/spf13/cobra"

	"termarium/vm"
)

func init() {
	root.AddCommand(&cobra.Command{
		Use:                "agent",
		Short:              "Serve the host from inside a guest",
		Example:            "  termarium agent    # started in a guest by Termarium itself",
		GroupID:            groupGuest,
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if slices.Contains(args, "--help") || slices.Contains(args, "-h") {
				return cmd.Help()
			}
			return vm.RunAgent(args)
		},
	})
}
