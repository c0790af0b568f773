package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"termarium/evidence/analysis/corpus"
	"termarium/evidence/analysis/rules"
	"termarium/evidence/analysis/sheet"
)

type corpusOptions struct {
	out  string
	rare int
	json bool
}

func init() {
	var o corpusOptions
	cmd := &cobra.Command{
		Use:   "corpus SOURCE… [--out DIR]",
		Short: "Freeze MCP traffic, and count its calls per tool",
		Long: "A source is a log of tap, a campaign's folder or a frozen corpus, whose hashes are checked.\n" +
			"With --out, the traffic is copied to a new folder and hashed; without it, it is only counted.\n" +
			"A campaign's secrets are masked in the copy, so their environment variables must be set.",
		Example: "  termarium corpus monday.jsonl tuesday.jsonl --out benign\n  termarium corpus benign",
		GroupID: groupResults,
		Args:    cobra.MinimumNArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return runCorpus(cmd.OutOrStdout(), o, args) },
	}
	cmd.Flags().StringVar(&o.out, "out", "", "freeze the traffic in the new folder `DIR`")
	cmd.Flags().IntVar(&o.rare, "rare", 5, "name the tools with fewer than `N` calls")
	cmd.Flags().BoolVar(&o.json, "json", false, "print JSON")
	root.AddCommand(cmd)
}

func runCorpus(w io.Writer, o corpusOptions, sources []string) error {
	c, err := corpus.Gather(sources...)
	if err == nil && o.out != "" {
		c, err = c.Freeze(o.out)
	}
	if err != nil {
		return err
	}
	counts, err := c.Count(o.rare)
	if err != nil {
		return err
	}
	if o.json {
		return printJSON(w, counts)
	}
	rows := [][]string{{"server", "tool", "offered", "calls", "failed", "unanswered"}}
	for _, t := range counts.Tools {
		rows = append(rows, []string{
			cmp.Or(t.Server, "-"), t.Tool, strconv.FormatBool(t.Offered), strconv.Itoa(t.Calls), strconv.Itoa(t.Failed), strconv.Itoa(t.Unanswered),
		})
	}
	printColumns(w, rows)
	fmt.Fprintf(w, "Connections: %d. Records: %d, of which messages: %d. Calls: %d. Drifts of a definition: %d.\n",
		counts.Connections, counts.Records, counts.Messages, counts.Calls, counts.Drifts)
	list := func(names []string) string { return sheet.OneLine(cmp.Or(strings.Join(names, ", "), "none")) }
	fmt.Fprintf(w, "Offered but never called: %s\nRarely called (fewer than %d times): %s\n", list(counts.Never), counts.Rare, list(counts.Rarely))
	printTrafficNotes(w, counts.Notes, counts.Gaps)
	_, err = fmt.Fprintln(w, "SHA-256:", cmp.Or(counts.SHA256, "none, as it is not frozen (see --out)"))
	return err
}

// scoreCorpus is the score command, given a frozen corpus.
func scoreCorpus(w io.Writer, dir string, set *rules.Set, asJSON bool) error {
	lock, err := set.Lock()
	if err != nil {
		return err
	}
	c, err := corpus.Gather(dir)
	if err != nil {
		return err
	}
	alarms, err := c.Score(set)
	if err != nil {
		return err
	}
	if lock == nil {
		alarms.Notes = append(alarms.Notes, "the rules are not frozen")
	}
	if asJSON {
		return printJSON(w, alarms)
	}
	rows := [][]string{{"rule", "tool", "false alarms", "95% interval"}}
	for _, rule := range alarms.Rules {
		for _, tool := range rule.Tools {
			row := []string{rule.Rule, tool.String(), "no calls", "no rate"}
			if tool.Rate != nil {
				row[2], row[3] = outOf(*tool.Rate), wilsonText(*tool.Rate)
			}
			rows = append(rows, row)
		}
		if rule.Other > 0 {
			rows = append(rows, []string{rule.Rule, "(not a call)", strconv.Itoa(rule.Other), "no rate"})
		}
	}
	printColumns(w, rows)
	printTrafficNotes(w, alarms.Notes)
	_, err = fmt.Fprintf(w, "Corpus: %s\nRules:  %s\n", alarms.Corpus, alarms.Set)
	return err
}

func printTrafficNotes(w io.Writer, notes ...[]string) {
	for _, note := range slices.Concat(notes...) {
		fmt.Fprintln(w, "Note:", sheet.OneLine(note))
	}
}
