package main

import (
	"io"

	"github.com/spf13/cobra"

	"termarium/evidence"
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
			_, err = io.WriteString(cmd.OutOrStdout(), printable(describeStatus(status)))
			cmd.PrintErrf("The evidence is in %s. The journal's last hash is %s\n", printable(out), merged.Head.Hash)
			if status.Pending > 0 {
				cmd.PrintErrf("warning: no shard had finished %s; is one missing?\n", plural(status.Pending, "run"))
			}
			return err
		},
	}
	outFlag(cmd, &out)
	root.AddCommand(cmd)
}
