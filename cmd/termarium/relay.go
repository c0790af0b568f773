package main

import (
	"github.com/spf13/cobra"

	"termarium/vm"
)

func init() {
	root.AddCommand(&cobra.Command{
		Use:     "relay NAME",
		Short:   "Stand in for a stdio server that runs on the host",
		Example: "  termarium relay lab    # as a stdio server in a client's configuration",
		GroupID: groupGuest,
		Args:    cobra.ExactArgs(1),
		RunE:    func(_ *cobra.Command, args []string) error { return vm.RunRelay(args[0]) },
	})
}
