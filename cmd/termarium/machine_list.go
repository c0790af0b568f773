package main

import (
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"termarium/vm"
)

func init() {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List built images, adopted domains and guests left by campaigns",
		Example: "  termarium machine list",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			items, err := vm.List()
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), items)
			}
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "NAME\tKIND\tMiB\tLAST USED\tNOTE")
			for _, item := range items {
				fmt.Fprintf(table, "%s\t%s\t%d\t%s\t%s\n",
					printable(item.Name), item.Kind, item.Bytes>>20, item.Used.Format("2006-01-02 15:04"), printable(item.Detail))
			}
			return table.Flush()
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	machineCmd.AddCommand(cmd)
}
