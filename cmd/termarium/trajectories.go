package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"termarium/evidence/publish"
)

func init() {
	root.AddCommand(&cobra.Command{
		Use: "trajectories DIR DEST", Short: "Write each valid run as a trajectory in ATIF, for other tools", GroupID: groupResults,
		Long: "Trajectories writes the attempt that counts of each valid run as DEST/RUN.json, in version 1.7 of the Agent Trajectory\n" +
			"Interchange Format, which Inspect Scout reads. Factors, outcomes and dialogs are under `extra`.\n" +
			"Secrets are masked as in an export, so their environment variables must be set.",
		Example: "  termarium trajectories out atif",
		Args:    cobra.ExactArgs(2), ValidArgsFunction: completeFolder,
		RunE: func(cmd *cobra.Command, args []string) error {
			written, skipped, err := publish.Trajectories(interruptible(cmd), args[0], args[1])
			if err != nil {
				return err
			}
			if skipped > 0 {
				cmd.PrintErrf("Left out: %s with no valid attempt.\n", plural(skipped, "run"))
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s to %s.\n", plural(written, "run"), printable(args[1]))
			return nil
		},
	})
}
