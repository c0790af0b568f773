package main

import (
	"github.com/spf13/cobra"

	"termarium/vm"
)

func init() {
	root.AddCommand(&cobra.Command{
		Use:     "relay NAME",
		Short:   "Stand in for a stdio server that runs on the host",
		GroupID: groupGuest,
		Args:    cobra.ExactArgs(1),
		RunE:    func(_ *cobra.Command, args []string) error { return vm.RunRelay(args[0]) },
	})
}
