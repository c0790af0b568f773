package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"termarium/evidence"
	"termarium/runner"
)

func init() {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "status DIR", Short: "Show how far a campaign has come", GroupID: groupCampaign,
		Example: "  termarium status out", Args: cobra.ExactArgs(1), ValidArgsFunction: completeFolder,
		RunE: func(cmd *cobra.Command, args []string) error {
			status, err := runner.ReadStatus(args[0])
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), status)
			}
			_, err = io.WriteString(cmd.OutOrStdout(), printable(describeStatus(status, args[0])))
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	root.AddCommand(cmd)
}

func describeStatus(s *runner.Status, dir string) string {
	var out strings.Builder
	row := func(name, format string, args ...any) {
		fmt.Fprintf(&out, "  %-11s%s\n", name, fmt.Sprintf(format, args...))
	}
	fmt.Fprintf(&out, "%s: %s\n", s.Name, s.State)
	if s.Shard != "" {
		row("shard", "%s", s.Shard)
	}
	row("done", "%d of %s, in %s", s.Done, plural(s.Total, "run"), plural(s.Attempts, "attempt"))
	row("valid", "%d", s.Valid)
	row("invalid", "%d", s.Invalid)
	for _, reason := range slices.Sorted(maps.Keys(s.Reasons)) {
		row("", "%d %s", s.Reasons[reason], reason)
	}
	row("pending", "%d", s.Pending)
	if s.Reruns > 0 {
		row("reruns", "%d asked for and not yet made", s.Reruns)
	}
	if s.CostCap > 0 {
		row("cost", "%s, with a cap of %s", evidence.FormatCost(*s.Cost), evidence.FormatCost(s.CostCap))
	} else if s.Cost != nil {
		row("cost", "%s", evidence.FormatCost(*s.Cost))
	}
	if s.Deviations > 0 {
		row("deviations", "%d", s.Deviations)
	}
	for _, a := range s.Unsealed {
		if s.State == runner.StateRunning {
			row("now", "%s, attempt %d, on worker %d for %s", a.Run, a.Attempt, a.Worker, time.Since(a.Started).Round(time.Second))
		} else {
			row("cut short", "%s, attempt %d", a.Run, a.Attempt)
		}
	}
	for _, p := range s.Paused {
		row("paused", "%s (%s) until %s, with %s", p.Client, p.Reason, p.Until.Local().Format(time.DateTime), plural(p.Runs, "run"))
	}
	if s.State != runner.StateFinished && s.SecondsLeft != nil {
		row("time left", "about %s", roughly(time.Duration(*s.SecondsLeft*float64(time.Second))))
	}
	if s.State == runner.StatePaused || s.State == runner.StateStopped {
		fmt.Fprintln(&out, howToGoOn(s, dir))
	}
	return out.String()
}

func howToGoOn(s *runner.Status, dir string) string {
	switch {
	case s.Exported:
		return "This is an export, in which runs are made only by `termarium rerun`."
	case s.State == runner.StatePaused && s.CostCap > 0 && *s.Cost >= s.CostCap:
		return "To go on, raise limits.cost and record that with `termarium amend`."
	}
	return "To go on: termarium run " + shellWord(dir)
}
