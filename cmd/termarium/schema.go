package main

import (
	"github.com/spf13/cobra"

	"termarium/clients"
	"termarium/clients/yamlfile"
	"termarium/plans"
)

func init() {
	root.AddCommand(&cobra.Command{
		Use: "schema plan|profile", Short: "Print the JSON Schema of plans or profiles, for an editor", GroupID: groupStart,
		Example:   "  termarium schema plan > plan.schema.json",
		ValidArgs: []string{"plan", "profile"}, Args: cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, args []string) error {
			if args[0] == "plan" {
				return printJSON(cmd.OutOrStdout(), plans.Schema())
			}
			schema := yamlfile.SchemaFor[clients.Profile]("Termarium profile")
			schema.Required = []string{"version", "name"} // the rest may come from the profile that it extends
			return printJSON(cmd.OutOrStdout(), schema)
		},
	})
}
