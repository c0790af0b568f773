package main

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"termarium/runner"
)

func init() {
	var s runner.Submission
	var dryRun bool
	cmd := &cobra.Command{
		Use: "submit PLAN --out DIR --shards N [-- SBATCH-OPTION…]", Short: "Queue a campaign's shards as a Slurm array", GroupID: groupCampaign,
		Long: "Submit queues one task for each shard and prints the job's id. Shard K goes to DIR/shard-K, with its output in\n" +
			"DIR/shard-K.log. A task that is requeued, or submitted again, resumes. The nodes must see the plan, DIR and this\n" +
			"program at the same paths.",
		Example: "  termarium submit study/plan.yaml --out shards --shards 5 -- --partition=short --time=4:00:00",
		Args:    cobra.MinimumNArgs(1), ValidArgsFunction: completePlan,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(args) > 1 && cmd.ArgsLenAtDash() != 1 {
				return badInput(errors.New("give one plan, and put sbatch's options after --"))
			}
			if s.Plan, err = runner.LoadToRun(args[0], filepath.Join(s.Dir, "shard-1")); err != nil {
				return err
			}
			printPlanNotes(cmd, s.Plan)
			if dryRun {
				script, err := s.Script()
				if err == nil {
					_, err = io.WriteString(cmd.OutOrStdout(), script)
				}
				return err
			}
			id, err := s.Submit(cmd.Context(), args[1:])
			if err != nil {
				return err
			}
			cmd.PrintErrf("Once the job has ended:\n  termarium merge %s/shard-*/ --out MERGED\n", printable(shellWord(s.Dir)))
			_, err = fmt.Fprintln(cmd.OutOrStdout(), printable(id))
			return err
		},
	}
	outFlag(cmd, &s.Dir)
	cmd.Flags().IntVar(&s.Shards, "shards", 0, "split the blocks among `N` tasks")
	cobra.CheckErr(cmd.MarkFlagRequired("shards"))
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print the batch script, and queue nothing")
	machineFlags(cmd, &s.Options)
	root.AddCommand(cmd)
}
