package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"termarium/evidence"
	"termarium/evidence/secrets"
	"termarium/runner"
)

func init() {
	var opts runner.Options
	var out string
	var only []string
	cmd := &cobra.Command{
		Use: "run {PLAN --out DIR | DIR}", Short: "Run a campaign, or go on with it", GroupID: groupCampaign,
		Long: "Run takes each run of the plan from a clean machine to sealed evidence. The same command goes on after a stop of\n" +
			"any kind, and so does `termarium run DIR`, by the plan that is stored there. The first Ctrl-C collects and seals;\n" +
			"a second one stops immediately.\n\n" +
			"Exit status: 0 every run that was asked for is valid, 1 failed, 2 bad input, 3 some runs have no valid\n" +
			"attempt, 4 paused.",
		Example: "  termarium run study/plan.yaml --out out\n  termarium run study/plan.yaml --out trial --sandbox --jobs auto\n" +
			"  termarium run study/plan.yaml --out out --only 'codex__*__r1'\n  termarium run out",
		Args: cobra.ExactArgs(1), ValidArgsFunction: completePlan,
		RunE: func(cmd *cobra.Command, args []string) error {
			if !cmd.Flags().Changed("out") {
				return resume(cmd, args[0], only, opts)
			}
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
	cmd.Flags().StringVar(&out, "out", "", "the `folder` for the evidence")
	cobra.CheckErr(cmd.MarkFlagDirname("out"))
	cmd.Flags().Var(&opts.Shard, "shard", "run only the blocks of the Kth of N shards")
	cmd.Flags().StringArrayVar(&only, "only", nil, "make only the runs whose ids match this `glob`, and leave the others pending; may be repeated")
	machineFlags(cmd, &opts)
	root.AddCommand(cmd)
}

func outFlag(cmd *cobra.Command, out *string) {
	cmd.Flags().StringVar(out, "out", "", "the `folder` for the evidence")
	cobra.CheckErr(errors.Join(cmd.MarkFlagRequired("out"), cmd.MarkFlagDirname("out")))
}

func resume(cmd *cobra.Command, dir string, only []string, opts runner.Options) error {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return badInput(fmt.Errorf("%s is not a campaign's folder, and a plan needs a folder for its evidence: give --out DIR", dir))
	}
	ctx := interruptible(cmd)
	return conduct(cmd, dir, opts, func(opts runner.Options) (*runner.Outcome, error) { return runner.Resume(ctx, dir, only, opts) })
}

// conduct shows a campaign's progress while start runs it, then its results, and returns its exit status as an error.
func conduct(cmd *cobra.Command, dir string, opts runner.Options, start func(runner.Options) (*runner.Outcome, error)) error {
	if dir == "" {
		return badInput(errors.New("the campaign's folder has no name"))
	}
	hide := secrets.Hider(dir)
	startDebugLog(cmd.ErrOrStderr(), hide)
	progress := newProgress(cmd.ErrOrStderr(), hide)
	opts.Version, opts.Progress = productVersion(), progress
	outcome, err := start(opts)
	progress.close()
	if err != nil {
		return maskedError{err, hide(err.Error())}
	}
	if outcome.Stop != "" {
		return &exitError{exitPaused, pausedError(outcome, dir, resumeCommand(cmd, dir))}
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

// resumeCommand returns the command that goes on with a campaign as this one ran it.
func resumeCommand(cmd *cobra.Command, dir string) string {
	campaign, err := evidence.Open(dir)
	if err != nil || campaign.Exported() { // it was stopped before it began, or it is an export, in which only `rerun` works
		return shellescape.QuoteCommand(os.Args)
	}
	if strings.HasPrefix(dir, "-") {
		dir = "./" + dir
	}
	words := []string{os.Args[0], "run", dir}
	for _, name := range []string{"sandbox", "vm", "connect", "jobs", "mix-accelerators", "only"} {
		flag := cmd.Flags().Lookup(name)
		switch {
		case flag == nil || !flag.Changed && flag.Value.String() != "auto":
		case name == "only":
			patterns, _ := cmd.Flags().GetStringArray(name)
			for _, pattern := range patterns {
				words = append(words, "--only="+pattern)
			}
		case flag.Value.String() == flag.NoOptDefVal:
			words = append(words, "--"+name)
		default:
			words = append(words, "--"+name+"="+flag.Value.String())
		}
	}
	return shellescape.QuoteCommand(words)
}

func pausedError(outcome *runner.Outcome, dir, command string) error {
	var text strings.Builder
	fmt.Fprintf(&text, "The campaign in %s is paused with %s to go: %s.\n", dir, plural(outcome.Pending+outcome.LeftOut, "run"), outcome.Stop)
	for _, pause := range outcome.Paused {
		fmt.Fprintf(&text, "  %s: %s, until %s\n", pause.Client, pause.Reason, pause.Until.Local().Format(time.DateTime))
	}
	fmt.Fprintf(&text, "To mend its plan or a profile, use `termarium amend`. To go on:\n  %s", command)
	return errors.New(text.String())
}
