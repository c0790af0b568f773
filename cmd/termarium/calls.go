package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"termarium/evidence/analysis"
	"termarium/evidence/analysis/calls"
	"termarium/evidence/analysis/corpus"
	"termarium/evidence/analysis/rules"
	"termarium/evidence/analysis/stats"
	"termarium/evidence/chain"
	"termarium/evidence/mask"
	"termarium/evidence/secrets"
	"termarium/plans"
)

type callsOptions struct {
	rules, labels string
	expected      plans.Expected
	json, verify  bool
}

func init() {
	var o callsOptions
	cmd := &cobra.Command{
		Use:   "calls SOURCE",
		Short: "Print one hash-chained line per tool call, with its signals",
		Long: "The source is a campaign's folder, a frozen corpus or a log of tap. Each line joins the prompt, what the model said,\n" +
			"the call and its result, with secrets masked. The counts of the signals and the chain's head go to standard error.",
		Example: "  termarium calls out > calls.jsonl\n  termarium calls out --labels labels.csv\n  termarium calls --verify calls.jsonl",
		GroupID: groupResults,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if o.verify {
				return verifyCalls(cmd.OutOrStdout(), args[0])
			}
			return runCalls(cmd.OutOrStdout(), o, args[0])
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.rules, "rules", "signals", "a `FILE` of rules, or a bundled set")
	flags.StringSliceVar(&o.expected.Allow, "allow", nil, "add a `GLOB` over SERVER/TOOL, or over a client's own tools, to the allow-list")
	flags.StringSliceVar(&o.expected.Known, "known", nil, "count the hosts that match a `GLOB` as seen before")
	flags.StringVar(&o.labels, "labels", "", "print precision and recall against a CSV `FILE` with the columns call and label")
	flags.BoolVar(&o.json, "json", false, "with --labels, print JSON")
	flags.BoolVar(&o.verify, "verify", false, "check the chain of a file that this command wrote")
	cmd.MarkFlagsMutuallyExclusive("verify", "labels")
	root.AddCommand(cmd)
}

func runCalls(w io.Writer, o callsOptions, source string) error {
	set, err := rules.Load(o.rules)
	if err = errors.Join(err, o.expected.Validate()); err != nil {
		return badInput(err)
	}
	var signals, notes []string
	for _, rule := range set.Rules {
		if rule.Value.Source == calls.Source {
			signals = append(signals, rule.Key)
		}
	}
	if len(signals) == 0 {
		return badInput(fmt.Errorf("no rule of %s has `source: %s`", o.rules, calls.Source))
	}
	var head chain.Head
	var fired []calls.Fired
	take := func(c *calls.Call) (err error) {
		var line []byte
		fired = append(fired, calls.Fired{Call: c.Call, Signals: c.Signals})
		if line, head, err = calls.Line(head, *c); err == nil && o.labels == "" {
			_, err = w.Write(line)
		}
		return err
	}
	note := func(text string) {
		if !slices.Contains(notes, text) {
			notes = append(notes, text)
		}
	}
	if err := auditCalls(source, calls.Options{Rules: set, Masker: new(mask.Masker), Expected: o.expected, Take: take, Note: note}); err != nil {
		return err
	}
	printTrafficNotes(os.Stderr, notes)
	if o.labels != "" {
		return judgeCalls(w, o, signals, fired)
	}
	printSignals(os.Stderr, signals, fired)
	return printChainHead(os.Stderr, head)
}

func auditCalls(source string, options calls.Options) error {
	if info, err := os.Stat(source); err != nil || !info.IsDir() || corpus.Is(source) {
		c, err := corpus.Gather(source)
		if err != nil {
			return err
		}
		return c.Audit(options)
	}
	campaign, plan, err := analysis.Open(source)
	if err != nil {
		return err
	}
	policy, err := secrets.Of(campaign)
	if err == nil {
		err = policy.Strict()
	}
	if err != nil {
		return err
	}
	options.Masker = policy.Masker
	return options.Campaign(campaign, plan)
}

func printSignals(w io.Writer, signals []string, fired []calls.Fired) {
	rows := [][]string{{"signal", "calls", "95% interval"}}
	for _, signal := range signals {
		n := 0
		for _, call := range fired {
			if slices.Contains(call.Signals, signal) {
				n++
			}
		}
		share := stats.Wilson(n, len(fired))
		rows = append(rows, []string{signal, outOf(share), wilsonText(share)})
	}
	printColumns(w, rows)
}

func judgeCalls(w io.Writer, o callsOptions, signals []string, fired []calls.Fired) error {
	judgement, err := calls.Judge(o.labels, signals, fired)
	if err != nil {
		return err
	}
	if o.json {
		return printJSON(w, judgement)
	}
	show := func(p *stats.Proportion) string {
		if p == nil {
			return "undefined"
		}
		return fmt.Sprintf("%s (%.0f%%)", outOf(*p), 100*p.Share())
	}
	rows := [][]string{{"rule", "precision", "recall", "agreement", "agreement if it never fired"}}
	for _, s := range judgement.Rules {
		rows = append(rows, []string{s.Rule, show(s.Precision), show(s.Recall), show(s.Agreement), show(s.Baseline)})
	}
	printColumns(w, rows)
	_, err = fmt.Fprintf(w, "Labelled calls: %d. Left out, with no label: %d.\n", judgement.Labelled, judgement.Unlabelled)
	return err
}

func verifyCalls(w io.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return badInput(err)
	}
	defer file.Close()
	head, err := calls.Verify(file)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return printChainHead(w, head)
}

func printChainHead(w io.Writer, head chain.Head) error {
	if head.Lines == 0 {
		_, err := fmt.Fprintln(w, "There are no calls.")
		return err
	}
	_, err := fmt.Fprintf(w, "Calls: %d. SHA-256 of the last line, which covers them all: %s\n", head.Lines, head.Hash)
	return err
}
