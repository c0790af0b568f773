package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"termarium/vm"
)

func init() {
	var built bool
	cmd := &cobra.Command{
		Use:     "remove NAME... | --built",
		Short:   "Remove what `machine list` shows",
		Example: "  termarium machine remove --built\n  termarium machine remove research",
		Long: `Remove what "machine list" shows.

An adopted domain loses only the snapshots and clones that Termarium made of it. A guest or a sandbox that a killed
campaign left may hold files that resuming the campaign would collect.`,
		RunE: func(cmd *cobra.Command, names []string) error {
			if built == (len(names) > 0) {
				return badInput(errors.New("give either names from `termarium machine list`, or --built"))
			}
			items, err := vm.List()
			if err != nil {
				return err
			}
			for _, name := range names {
				if !slices.ContainsFunc(items, func(item vm.Item) bool { return item.Name == name }) {
					return badInput(fmt.Errorf("there is no %q; see `termarium machine list`", name))
				}
			}
			ctx := interruptible(cmd)
			for _, item := range items {
				if built && !item.Held || slices.Contains(names, item.Name) {
					if err := vm.Remove(ctx, item); err != nil {
						return err
					}
					fmt.Fprintln(cmd.ErrOrStderr(), "Removed", printable(item.Name))
				}
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&built, "built", false, "remove all images and disks, which are built again when needed")
	machineCmd.AddCommand(cmd)
}
