package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"termarium/evidence"
	"termarium/evidence/analysis"
	"termarium/runner"
)

func init() {
	var opts runner.Options
	var request runner.Request
	var invalid bool
	cmd := &cobra.Command{
		Use: "rerun DIR RUN-OR-CELL --reason TEXT", Short: "Make new attempts for one run or one cell", GroupID: groupCampaign,
		Long: "Rerun makes new attempts from the plan stored in DIR, on the kind of machine that the campaign last used. Earlier\n" +
			"attempts stay, and the first valid one counts unless --supersede is given. Each new outcome is printed beside the old.",
		Example: `  termarium rerun out codex__none --reason "The host was overloaded"` + "\n" +
			`  termarium rerun out --invalid --reason "The profile was mended"`,
		Args: cobra.RangeArgs(1, 2), ValidArgsFunction: completeRun,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 2 {
				request.Target = args[1]
			}
			if invalid == (request.Target != "") {
				return badInput(errors.New("name either a run or a cell, or give --invalid"))
			}
			return rerun(cmd, args[0], request, opts)
		},
	}
	reasonFlag(cmd, &request.Reason)
	cmd.Flags().BoolVar(&invalid, "invalid", false, "rerun every run that has no valid attempt")
	cmd.Flags().BoolVar(&request.Supersede, "supersede", false, "let a new valid attempt displace the one that counts")
	machineFlags(cmd, &opts)
	root.AddCommand(cmd)
}

func rerun(cmd *cobra.Command, dir string, request runner.Request, opts runner.Options) error {
	before, err := evidence.Open(dir)
	if err != nil {
		return err
	}
	ctx, ran := interruptible(cmd), false
	err = conduct(cmd, dir, opts, func(opts runner.Options) (*runner.Outcome, error) {
		outcome, err := runner.Rerun(ctx, dir, request, opts)
		ran = err == nil
		return outcome, err
	})
	if !ran {
		return err
	}
	// The results above have given the warnings on secrets already.
	printErr := printMasked(cmd.OutOrStdout(), io.Discard, []string{dir}, func(out, _ io.Writer) error { return printReruns(out, before) })
	return cmp.Or(err, printErr)
}

// printReruns sets the outcomes of the attempts made since a reading of the campaign beside those that it had then.
func printReruns(w io.Writer, before *evidence.Campaign) error {
	r, err := analysis.Load(before.Dir)
	if err != nil {
		return err
	}
	reruns, err := r.Reruns(before)
	if err != nil || len(reruns) == 0 {
		return err
	}
	rows := [][]string{{"run", "measure", "old", "new", ""}}
	for _, pair := range reruns {
		rows = append(rows, []string{pair.New.Run, "", attemptStanding(pair.Old), attemptStanding(pair.New), ""})
		for _, m := range r.Measures {
			was, is := validValue(pair.Old, m.Name), validValue(pair.New, m.Name)
			remark := ""
			if was != "" && is != "" && m.Disagrees(was, is) {
				remark = "differs"
			}
			rows = append(rows, []string{pair.New.Run, m.Name, was, is, remark})
		}
	}
	fmt.Fprintln(w)
	printColumns(w, rows)
	return nil
}

func attemptStanding(a analysis.Attempt) string {
	if a.Counted {
		return fmt.Sprintf("attempt %d, counts", a.Number)
	}
	return fmt.Sprintf("attempt %d, %s", a.Number, attemptStatus(a))
}

func validValue(a analysis.Attempt, measure string) string {
	if a.Status != evidence.Valid {
		return ""
	}
	return a.Measures[measure]
}
