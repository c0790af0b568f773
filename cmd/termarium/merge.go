package main

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"termarium/evidence"
	"termarium/evidence/analysis"
	"termarium/evidence/analysis/sheet"
	"termarium/runner"
)

func init() {
	var out string
	cmd := &cobra.Command{
		Use: "merge SHARD… --out DIR", Short: "Join the shards of a campaign", GroupID: groupCampaign,
		Long:    "Merge copies the shards into one new campaign. It refuses shards with different locks, or with a run in common.",
		Example: "  termarium merge shards/shard-* --out out", Args: cobra.MinimumNArgs(1), ValidArgsFunction: completeFolder,
		RunE: func(cmd *cobra.Command, args []string) error {
			merged, err := evidence.Merge(args, out)
			if err != nil {
				return err
			}
			status, err := runner.ReadStatus(out)
			if err != nil {
				return err
			}
			if _, err := io.WriteString(cmd.OutOrStdout(), printable(describeStatus(status, out))); err != nil {
				return err
			}
			cmd.PrintErrf("The evidence is in %s. The journal's last hash is %s\n", printable(out), merged.Head.Hash)
			if status.Pending > 0 {
				cmd.PrintErrf("warning: no shard had finished %s; is one missing?\n", plural(status.Pending, "run"))
			}
			printMixing(cmd, out)
			return nil
		},
	}
	outFlag(cmd, &out)
	root.AddCommand(cmd)
}

// printMixing prints the notes that say in what the shards were unlike.
func printMixing(cmd *cobra.Command, dir string) {
	r, err := analysis.Load(dir)
	if err != nil {
		cmd.PrintErrln("warning: the shards are merged, but their results cannot be read:", printable(err.Error()))
		return
	}
	for _, warning := range r.Warnings {
		if strings.HasPrefix(warning.Kind, "mixed-") {
			cmd.PrintErrln("Note:", sheet.OneLine(warning.Text))
		}
	}
}
