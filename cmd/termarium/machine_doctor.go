package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"termarium/vm"
)

func init() {
	var uri string
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "doctor",
		Short:   "Check what the sandbox and guests need, and say how to mend what is missing",
		Example: "  termarium machine doctor\n  termarium machine doctor --connect qemu+ssh://big/system",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			needs, err := vm.Doctor(interruptible(cmd), uri)
			if err != nil {
				return err
			}
			if asJSON {
				err = printJSON(cmd.OutOrStdout(), needs)
			} else {
				printNeeds(cmd.OutOrStdout(), needs)
			}
			if err == nil && slices.ContainsFunc(needs, func(n vm.Need) bool { return !n.OK && !n.Optional }) {
				return &exitError{status: exitFailed}
			}
			return err
		},
	}
	cmd.Flags().StringVar(&uri, "connect", "", "check the libvirt daemon at this `URI` instead")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	machineCmd.AddCommand(cmd)
}

func printNeeds(w io.Writer, needs []vm.Need) {
	for i, need := range needs {
		if i == 0 || needs[i-1].For != need.For {
			fmt.Fprintf(w, "For a %s:\n", need.For)
		}
		state := "MISSING"
		if need.OK {
			state = "ok"
		} else if need.Optional {
			state = "without"
		}
		fmt.Fprintf(w, "  %-8s %s\n", state, printable(need.Name))
		for line := range strings.Lines(need.Detail) {
			fmt.Fprintf(w, "           %s\n", printable(strings.TrimSpace(line)))
		}
	}
}
