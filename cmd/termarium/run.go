package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"termarium/evidence/secrets"
	"termarium/runner"
)

const maxJobs = 256

func init() {
	var opts runner.Options
	var out string
	var only []string
	cmd := &cobra.Command{
		Use: "run PLAN --out DIR", Short: "Run a campaign, or go on with it", GroupID: groupCampaign,
		Long: "Run takes each run of the plan from a clean machine to sealed evidence. The same command goes on after a stop of\n" +
			"any kind. The first Ctrl-C collects and seals; a second one stops at once.\n\n" +
			"Exit status: 0 every run that was asked for is valid, 1 failed, 2 bad input, 3 some runs have no valid\n" +
			"attempt, 4 paused.",
		Example: "  termarium run study/plan.yaml --out out\n  termarium run study/plan.yaml --out trial --sandbox --jobs 4\n" +
			"  termarium run study/plan.yaml --out out --only 'codex__*__r1'",
		Args: cobra.ExactArgs(1), ValidArgsFunction: completePlan,
		RunE: func(cmd *cobra.Command, args []string) error {
			plan, err := runner.LoadToRun(args[0], out)
			if err != nil {
				return err
			}
			printPlanNotes(cmd, plan)
			printAdvice(cmd, plan)
			ctx := interruptible(cmd)
			return conduct(cmd, out, opts, func(opts runner.Options) (*runner.Outcome, error) {
				return runner.RunOnly(ctx, plan, out, only, opts)
			})
		},
	}
	outFlag(cmd, &out)
	cmd.Flags().Var(&opts.Shard, "shard", "run only the blocks of the Kth of N shards")
	cmd.Flags().StringArrayVar(&only, "only", nil, "make only the runs whose ids match this `glob`, and leave the others pending; may be repeated")
	machineFlags(cmd, &opts)
	root.AddCommand(cmd)
}

func outFlag(cmd *cobra.Command, out *string) {
	cmd.Flags().StringVar(out, "out", "", "the `folder` for the evidence")
	cobra.CheckErr(errors.Join(cmd.MarkFlagRequired("out"), cmd.MarkFlagDirname("out")))
}

// machineFlags adds the flags that say where attempts are made, and how many at once.
func machineFlags(cmd *cobra.Command, opts *runner.Options) {
	backendFlags(cmd, opts)
	cmd.Flags().IntVar(&opts.Jobs, "jobs", 1, "make `N` runs at once, each on a machine of its own")
}

func backendFlags(cmd *cobra.Command, opts *runner.Options) {
	cmd.Flags().BoolVar(&opts.Sandbox, "sandbox", false, "use the sandbox, whatever the plan's machine")
	cmd.Flags().BoolVar(&opts.Libvirt, "vm", false, "use a libvirt guest, even if the plan's machine is the sandbox")
	cmd.Flags().StringVar(&opts.Connect, "connect", "", "use this libvirt `URI`, not a private daemon")
	cmd.MarkFlagsMutuallyExclusive("sandbox", "vm")
	cmd.MarkFlagsMutuallyExclusive("sandbox", "connect")
}

// conduct shows a campaign's progress while start runs it, then its results, and returns its exit status as an error.
func conduct(cmd *cobra.Command, dir string, opts runner.Options, start func(runner.Options) (*runner.Outcome, error)) error {
	if opts.Jobs < 1 || opts.Jobs > maxJobs {
		return badInput(fmt.Errorf("--jobs must be from 1 to %d", maxJobs))
	}
	if dir == "" {
		return badInput(errors.New("the campaign's folder has no name"))
	}
	hide := secrets.Hider(dir)
	progress := newProgress(cmd.ErrOrStderr(), hide)
	opts.Version, opts.Progress = productVersion(), progress
	outcome, err := start(opts)
	progress.close()
	if err != nil {
		return maskedError{err, hide(err.Error())}
	}
	if outcome.Stop != "" {
		return &exitError{exitPaused, pausedError(outcome, dir)}
	}
	if err := printResults(cmd.OutOrStdout(), dir); err != nil {
		return err
	}
	cmd.PrintErrf("The evidence is in %s. The journal's last hash is %s\n", printable(dir), outcome.Head)
	if outcome.LeftOut > 0 {
		cmd.PrintErrf("--only left %s pending. The same command without --only makes the rest.\n", plural(outcome.LeftOut, "run"))
	}
	if outcome.Invalid > 0 {
		return &exitError{exitInvalid, fmt.Errorf("%s ended with no valid attempt. To try again:\n  termarium rerun %s --invalid --reason TEXT",
			plural(outcome.Invalid, "run"), shellWord(dir))}
	}
	return nil
}

func pausedError(outcome *runner.Outcome, dir string) error {
	var text strings.Builder
	fmt.Fprintf(&text, "The campaign in %s is paused with %s to go: %s.\n", dir, plural(outcome.Pending+outcome.LeftOut, "run"), outcome.Stop)
	for _, pause := range outcome.Paused {
		fmt.Fprintf(&text, "  %s: %s, until %s\n", pause.Client, pause.Reason, pause.Until.Local().Format(time.DateTime))
	}
	text.WriteString("The same `termarium run` command goes on with it. To mend its plan or a profile first, use `termarium amend`.")
	return errors.New(text.String())
}
