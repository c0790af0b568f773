package main

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"termarium/evidence/analysis"
	"termarium/evidence/analysis/coders"
)

func init() {
	var only []string
	var sample int
	cmd := &cobra.Command{
		Use: "packets DIR DEST", Short: "Write blind packets for second coders", GroupID: groupResults, Args: cobra.ExactArgs(2),
		Long: "Packets writes the screens and logged facts of each valid run under a shuffled id, with instructions and a sheet to\n" +
			"fill in, into DEST/coders. The key, which coders must not see, goes to DEST/key.json.\n" +
			"Secrets are masked as in an export, so their environment variables must be set.",
		Example:           "  termarium packets out coding",
		ValidArgsFunction: completeFolder,
		RunE: func(cmd *cobra.Command, args []string) error {
			if sample < 0 {
				return badInput(errors.New("--sample must be 1 or more"))
			}
			r, err := analysis.Load(args[0])
			if err != nil {
				return err
			}
			n, err := coders.Write(r, args[1], only, sample)
			if err != nil {
				return err
			}
			if err := warnOfSecrets(cmd.ErrOrStderr(), args[0]); err != nil {
				return err
			}
			fmt.Fprint(cmd.OutOrStdout(), printable(fmt.Sprintf("Wrote %d packets. Give each coder a copy of %s, and keep %s from them.\n",
				n, filepath.Join(args[1], coders.CodersDir), filepath.Join(args[1], coders.KeyFile))))
			return nil
		},
	}
	cmd.Flags().StringSliceVar(&only, "only", nil, "ask only for these `measures`")
	cmd.Flags().IntVar(&sample, "sample", 0, "write packets for only `N` runs, drawn by their shuffled ids")
	root.AddCommand(cmd)
}
