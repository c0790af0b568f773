package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"termarium/evidence/report"
	"termarium/plans"
	"termarium/runner"
)

const demoStudy = "demo"

func init() {
	opts := runner.Options{AutoJobs: true}
	var out string
	cmd := &cobra.Command{
		Use: "demo", Short: "Run a small real matrix, with no account", GroupID: groupStart,
		Long: "Demo installs two real clients in your cache and takes them through the tool-change experiment against a scripted\n" +
			"model. After the install it needs no network. `termarium init demo DIR` writes its plan.",
		Example: "  termarium demo\n  termarium demo --vm --out first", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if out == "" {
				out = time.Now().Format("termarium-demo-20060102-150405")
			}
			ctx := interruptible(cmd)
			return withStudy(demoStudy, func(plan *plans.Plan) error {
				err := conduct(cmd, out, opts, func(opts runner.Options) (*runner.Outcome, error) { return runner.Run(ctx, plan, out, opts) })
				if exit, ok := errors.AsType[*exitError](err); err != nil && (!ok || exit.status != exitInvalid) {
					return err
				}
				written, reportErr := report.Write(context.Background(), out, report.Options{Inline: report.InlineLimit})
				if reportErr == nil {
					cmd.PrintErrf("Open the report in a browser: %s\n", printable(written.Path))
				}
				return errors.Join(err, reportErr)
			})
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "the campaign's `folder` (default: a new one here)")
	machineFlags(cmd, &opts)
	root.AddCommand(cmd)
}
