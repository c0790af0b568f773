package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"termarium/evidence/analysis/corpus"
	"termarium/evidence/event"
)

func init() {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "drift SOURCE…",
		Short: "Show the tool definitions that changed, within a connection or from one log to the next",
		Long: "A source is a log of tap, a campaign's folder or a frozen corpus; give the earliest first. Each list of tools is compared\n" +
			"with the last one of the same server. The exit status is 1 if any definition changed.",
		Example: "  termarium drift monday.jsonl today.jsonl",
		GroupID: groupResults,
		Args:    cobra.MinimumNArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return runDrift(cmd.OutOrStdout(), args, asJSON) },
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	root.AddCommand(cmd)
}

type loggedDrift struct {
	Time time.Time `json:"time"`
	Log  string    `json:"log"`
	event.MCPDrift
}

func runDrift(w io.Writer, sources []string, asJSON bool) error {
	c, err := corpus.Gather(sources...)
	if err != nil {
		return err
	}
	drifts := []loggedDrift{}
	tally, err := c.Replay(func(log corpus.Log, e event.Event) {
		if drift, ok := e.Body.(event.MCPDrift); ok {
			drifts = append(drifts, loggedDrift{e.Time, log.Origin, drift})
		}
	})
	if err != nil {
		return err
	}
	for _, server := range slices.Sorted(maps.Keys(tally.Lists)) {
		if tally.Lists[server] == 1 {
			tally.Gaps = append(tally.Gaps, fmt.Sprintf("server %q listed its tools only once, so there is nothing to compare", server))
		}
	}
	if len(tally.Lists) == 0 {
		tally.Gaps = append(tally.Gaps, "no server listed its tools, so there is nothing to compare")
	}
	printTrafficNotes(os.Stderr, tally.Gaps)
	if asJSON {
		err = printJSON(w, drifts)
	} else {
		err = printDrifts(w, drifts)
	}
	if len(drifts) > 0 {
		return cmp.Or(err, error(&exitError{status: exitFailed}))
	}
	return err
}

func printDrifts(w io.Writer, drifts []loggedDrift) error {
	since := map[string]string{"connection": "within a connection", "earlier": "since an earlier connection"}
	for _, d := range drifts {
		fmt.Fprintf(w, "%s %q: tool %q of server %q %s %s\n%s\n",
			d.Time.Format(time.RFC3339), d.Log, d.Tool, d.Server, d.Change, since[d.Since], printable(d.Diff))
	}
	_, err := fmt.Fprintf(w, "Drifts of a definition: %d.\n", len(drifts))
	return err
}
