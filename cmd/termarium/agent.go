package main

import (
	"github.com/spf13/cobra"

	"termarium/vm"
)

func init() {
	var sandbox bool
	cmd := &cobra.Command{
		Use:     "agent",
		Short:   "Serve the host from inside a guest",
		GroupID: groupGuest,
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return vm.RunAgent(sandbox) },
	}
	cmd.Flags().BoolVar(&sandbox, "sandbox", false, "speak on standard input, as process 1 of a sandbox")
	root.AddCommand(cmd)
}
