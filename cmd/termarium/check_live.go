package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"termarium/evidence"
	"termarium/evidence/analysis/sheet"
	"termarium/plans"
	"termarium/runner"
)

// checkLive takes a turn for each pair of client and upstream, and prints what it shows.
func checkLive(cmd *cobra.Command, plan *plans.Plan, opts runner.Options) error {
	out := cmd.OutOrStdout()
	progress := newProgress(cmd.ErrOrStderr(), func(text string) string { return text })
	defer progress.close()
	opts.Version, opts.Progress = productVersion(), progress
	var pairings []runner.Pairing
	failed := 0
	err := runner.Preflight(interruptible(cmd), plan, opts, func(p runner.Pairing) {
		printPairing(out, p)
		pairings = append(pairings, p)
		if p.Problem != "" {
			failed++
		}
	})
	switch {
	case err != nil:
		return err
	case len(pairings) == 0:
		return badInput(errors.New("--live tries a plan's upstreams, and this plan has none; `termarium client test --live` tries a profile"))
	case failed > 0:
		return fmt.Errorf("%d of %s of client and upstream failed", failed, plural(len(pairings), "pair"))
	}
	_, err = fmt.Fprintf(out, "\n%s", describeEstimate(pairings, plan.Limits.Cost.Value))
	return err
}

func printPairing(w io.Writer, p runner.Pairing) {
	line := func(name, text string) { fmt.Fprintf(w, "  %-10s%s\n", name, printable(sheet.OneLine(text))) }
	title := fmt.Sprintf("%s with %s at %s", p.Client, cmp.Or(p.Model, "its default model"), cmp.Or(p.URL, "the vendor's API"))
	fmt.Fprintf(w, "\n%s\n", printable(sheet.OneLine(title)))
	if p.Problem != "" {
		line("failed", p.Problem)
		line("seen", p.Detail)
		line("cure", p.Cure)
		line("evidence", p.Evidence)
		return
	}
	line("ok", fmt.Sprintf("%s in %s, with %d tokens in and %d out",
		plural(p.Usage.Requests, "request"), roughly(time.Duration(p.Seconds*float64(time.Second))), p.Usage.InputTokens, p.Usage.OutputTokens))
	for _, note := range p.Notes {
		line("note", note)
	}
}

// describeEstimate scales each turn up to the prompts of its runs.
func describeEstimate(pairings []runner.Pairing, costCap float64) string {
	var runs, prompts, input, output, unpriced int
	var cost float64
	for _, p := range pairings {
		runs += p.Runs
		prompts += p.Prompts
		input += p.Prompts * p.Usage.InputTokens
		output += p.Prompts * p.Usage.OutputTokens
		if p.Usage.Cost == nil {
			unpriced++
		} else {
			cost += float64(p.Prompts) * *p.Usage.Cost
		}
	}
	var text strings.Builder
	fmt.Fprintf(&text, "If each of the %s in %s takes what this turn took, the campaign needs %s tokens in and %s out",
		plural(prompts, "prompt"), plural(runs, "run"), humanize.Comma(int64(input)), humanize.Comma(int64(output)))
	if unpriced > 0 {
		text.WriteString(". Give model.prices for its cost")
	} else {
		text.WriteString(", and costs " + evidence.FormatCost(cost))
	}
	text.WriteString(".\nA task that needs more than one call takes several times as much.\n")
	if costCap > 0 && cost > costCap {
		fmt.Fprintf(&text, "That is above limits.cost of %s, at which the campaign would pause.\n", evidence.FormatCost(costCap))
	}
	return text.String()
}
