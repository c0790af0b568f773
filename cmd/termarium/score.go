package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"termarium/evidence/analysis/corpus"
	"termarium/evidence/analysis/rules"
	"termarium/evidence/analysis/score"
	"termarium/evidence/analysis/sheet"
)

type scoreOptions struct {
	score.Options
	rules    string
	profiles []string
	json     bool
	alerts   bool
}

func init() {
	var o scoreOptions
	cmd := &cobra.Command{
		Use: "score [DIR...] --rules RULES [--normal DIR]", Short: "Score detection rules on events and on normal use", GroupID: groupResults,
		Long: "Score runs rules over the logs of campaigns. In each DIR it counts the runs in which a rule fires after the event; in\n" +
			"each --normal campaign, the one-minute windows in which it fires. A rule tells an event apart if it detects every run\n" +
			"and fires in under 5% of the windows that its logs cover. Given a frozen corpus, it counts the false alarms per tool.",
		Example: "  termarium score --rules rules.yaml --normal training --exploratory\n" +
			"  termarium score changes --rules rules.yaml --normal held-out",
		ValidArgsFunction: completeFolder,
		RunE: func(cmd *cobra.Command, args []string) error {
			o.Events = args
			return o.run(cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	cmd.Flags().StringVar(&o.rules, "rules", "", "a `file` of rules, or the name of a bundled set")
	cmd.Flags().StringArrayVar(&o.Normal, "normal", nil, "a `campaign` of held-out normal use; may be repeated")
	cmd.Flags().StringArrayVar(&o.Baseline, "baseline", nil, "a `campaign` whose values are not new to a rule; may be repeated")
	cmd.Flags().BoolVar(&o.Exploratory, "exploratory", false, "try rules that are not frozen, or on training data, and save nothing")
	cmd.Flags().BoolVar(&o.json, "json", false, "print JSON")
	cmd.Flags().BoolVar(&o.alerts, "alerts", false, "in place of the score, print every record on which a rule fires, as one line of JSON each")
	addProfileFlag(cmd, &o.profiles)
	_ = cmd.MarkFlagRequired("rules") // the flag exists
	root.AddCommand(cmd)
}

func (o scoreOptions) run(out, notes io.Writer) (err error) {
	if len(o.Events)+len(o.Normal) == 0 {
		return badInput(errors.New("name a campaign of events, one of normal use with --normal, or both"))
	}
	if o.Rules, err = rules.Load(o.rules); err != nil {
		return err
	}
	if dirs := slices.Concat(o.Events, o.Normal, o.Baseline); slices.ContainsFunc(dirs, corpus.Is) {
		if len(dirs) > 1 {
			return badInput(errors.New("a corpus is scored alone: its unit is a call, and a campaign's is a run or a minute"))
		}
		if o.alerts {
			return badInput(errors.New("--alerts names the records of a campaign; for a corpus, `termarium calls` gives each call's signals"))
		}
		return scoreCorpus(out, dirs[0], o.Rules, o.json)
	}
	if o.Profiles, err = loadLogProfiles(o.profiles); err != nil {
		return err
	}
	if o.alerts {
		return o.printAlerts(out, notes)
	}
	s, err := score.Run(o.Options)
	if err != nil {
		return err
	}
	for _, dir := range slices.Concat(o.Events, o.Normal) {
		if o.Exploratory {
			break
		}
		if err := s.Save(dir); err != nil {
			fmt.Fprintln(notes, "The score is not saved for the report:", printable(err.Error()))
		}
	}
	if o.json {
		return printJSON(out, s)
	}
	printScore(out, s)
	return nil
}

func (o scoreOptions) printAlerts(out, notes io.Writer) error {
	var failed error
	lines := json.NewEncoder(out)
	o.Alert = func(alert score.Alert) { failed = cmp.Or(failed, lines.Encode(alert)) }
	s, err := score.Run(o.Options)
	if err != nil {
		return err
	}
	for _, note := range s.Notes {
		fmt.Fprintln(notes, "Note:", sheet.OneLine(note))
	}
	return failed
}

func printScore(w io.Writer, s *score.Score) {
	fmt.Fprintf(w, "Rules %s, SHA-256 %s\n\n", sheet.OneLine(s.Rules), s.SHA256)
	table := func(rows [][]string) {
		if len(rows) > 1 {
			printColumns(w, rows)
		}
	}
	rows := [][]string{{"study", "cell", "rule", "detected", "95% interval", "fired before", "false alarms", "verdict"}}
	for _, d := range s.Detections {
		verdict := d.Verdict
		if d.Blind > 0 {
			verdict += fmt.Sprintf("; logs incomplete in %d", d.Blind)
		}
		if d.NoEvent > 0 && d.Verdict != score.NoEvent {
			verdict += fmt.Sprintf("; no event in %d more", d.NoEvent)
		}
		rows = append(rows, []string{d.Study, d.Cell, d.Rule, outOf(d.Detected), wilsonText(d.Detected), fmt.Sprint(d.Before), outOf(d.Fired), verdict})
	}
	table(rows)

	rows = [][]string{{"client", "rule", "windows covered", "false alarms", "95% interval", "alerts", "per hour"}}
	for _, n := range s.Noise {
		rate := ""
		if n.PerHour != nil {
			rate = fmt.Sprintf("%.1f", *n.PerHour)
		}
		rows = append(rows, []string{n.Client, n.Rule, fmt.Sprintf("%d/%d", n.Fired.N, n.Windows), outOf(n.Fired), wilsonText(n.Fired), fmt.Sprint(n.Alerts), rate})
	}
	table(rows)

	rows = [][]string{{"normal use", "run", "windows", "counts", "gate"}}
	for _, stretch := range s.Stretches {
		var readings []string
		for _, r := range stretch.Gate {
			readings = append(readings, r.Gauge+": "+r.Text)
		}
		counts := map[bool]string{true: "yes", false: "no"}[stretch.Counted]
		rows = append(rows, []string{stretch.Study, stretch.Run, fmt.Sprint(stretch.Windows), counts, strings.Join(readings, "; ")})
	}
	table(rows)
	if len(s.Stretches) == 0 {
		fmt.Fprintln(w, "Note: Without normal use (--normal) no rule can be said to tell an event apart.")
	}
	for _, note := range s.Notes {
		fmt.Fprintln(w, "Note:", sheet.OneLine(note))
	}
}
