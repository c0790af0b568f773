package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"termarium/evidence"
	"termarium/evidence/publish"
	"termarium/evidence/secrets"
)

func init() {
	var asJSON bool
	var options publish.Options
	cmd := &cobra.Command{
		Use:     "export DIR DEST",
		Short:   "Write a copy of a campaign with its secrets masked, to publish",
		GroupID: groupResults,
		Long: `Write a copy of a campaign with its secrets masked, to publish.

It masks the plan's secrets and keys of well-known formats. A binary file that holds one is left out. DEST/export.json lists
each changed file, and the copy passes verify, also after git or zip. It comes with a README, the results as CSV, and the report.

The secrets' environment variables must be set as they were for the runs. If one has had several values, put each other
value in a variable of its own, and list their names in ` + secrets.OldValuesVariable + `.`,
		Example:           "  termarium export campaign public",
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(cmd *cobra.Command, args []string) error {
			done, err := publish.Export(interruptible(cmd), args[0], args[1], options)
			if err != nil {
				return err
			}
			printWarnings(cmd.ErrOrStderr(), done.Warnings)
			if asJSON {
				return printJSON(cmd.OutOrStdout(), done)
			}
			printExported(cmd.OutOrStdout(), args[1], done)
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&options.MadeUpKeys, "made-up-keys", false, "do not mask the keys of well-known formats that the plan's own files hold, so that its registered hash stays")
	root.AddCommand(cmd)
}

func printExported(w io.Writer, dest string, done *evidence.Exported) {
	for _, name := range done.Masked {
		fmt.Fprintln(w, printable("masked    "+name))
	}
	for _, left := range done.LeftOut {
		fmt.Fprintln(w, printable("left out  "+left.Path+": "+left.Reason))
	}
	fmt.Fprintf(w, "Exported to %s. Attempts: %d; masked: %d; left out: %d.\nThe last hash of its journal is %s\n",
		printable(dest), done.Attempts, len(done.Masked), len(done.LeftOut), done.Head)
}
