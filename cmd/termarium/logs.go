package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"termarium/clients"
	"termarium/clients/yamlfile"
	"termarium/evidence"
	"termarium/evidence/analysis"
	"termarium/evidence/analysis/calls"
	"termarium/evidence/analysis/records"
	"termarium/evidence/analysis/sheet"
	"termarium/evidence/secrets"
	"termarium/plans"
)

type logsOptions struct {
	json, inventory   bool
	sources, profiles []string
}

func init() {
	var o logsOptions
	cmd := &cobra.Command{
		Use: "logs DIR [RUN-OR-CELL-OR-CLIENT]", Short: "Print what the runs logged, as timed records", GroupID: groupResults, Args: cobra.RangeArgs(1, 2),
		Long: "Logs prints the records of each run in order of time, on the host's clock, and then an inventory: each source, its\n" +
			"size, the time that it covers, and whether it names a server's start, a tool list or a definition.",
		Example:           "  termarium logs out --inventory\n  termarium logs out codex__none__r1 --source database --json",
		ValidArgsFunction: completeRun,
		RunE: func(cmd *cobra.Command, args []string) error {
			return o.run(cmd.OutOrStdout(), cmd.ErrOrStderr(), args[0], append(args, "")[1])
		},
	}
	cmd.Flags().BoolVar(&o.json, "json", false, "print JSON: one record a line, or the inventory")
	cmd.Flags().BoolVar(&o.inventory, "inventory", false, "print only the inventory")
	cmd.Flags().StringSliceVar(&o.sources, "source", nil, "read only these `sources`")
	addProfileFlag(cmd, &o.profiles)
	root.AddCommand(cmd)
}

func addProfileFlag(cmd *cobra.Command, profiles *[]string) {
	cmd.Flags().StringArrayVar(profiles, "profile", nil, "read a client's logs by this `file` or bundled profile, not by the campaign's own; may be repeated")
}

func loadLogProfiles(names []string) (profiles []*clients.Profile, err error) {
	for _, name := range names {
		load := clients.Library{}.Load
		if ext := filepath.Ext(name); ext == ".yaml" || ext == ".yml" {
			load = clients.LoadFile
		}
		profile, err := load(name)
		if err != nil {
			return nil, badInput(err)
		}
		profiles = append(profiles, profile)
	}
	return profiles, nil
}

// clientLogs is one client's part of the inventory.
type clientLogs struct {
	Client  string           `json:"client"`
	Sources []*records.Total `json:"sources"`
	Unread  int              `json:"unread"` // collected files that belong to no source
	Example string           `json:"first_unread,omitempty"`
}

func (o logsOptions) run(stdout, notes io.Writer, dir, only string) error {
	profiles, err := loadLogProfiles(o.profiles)
	if err != nil {
		return err
	}
	logs, err := analysis.OpenLogs(dir, profiles)
	if err != nil {
		return err
	}
	if err := o.check(logs, only); err != nil {
		return badInput(err)
	}
	policy, err := secrets.Of(logs.Campaign)
	if err != nil {
		return err
	}
	if !o.inventory {
		printWarnings(notes, policy.Warnings())
	}
	out, byClient := bufio.NewWriter(stdout), map[string]*clientLogs{}
	defer out.Flush()
	pick := func(run plans.Run, _ evidence.Run) bool {
		return slices.Contains([]string{"", run.ID, run.Cell.ID, run.Cell.Client, plans.ProfileName(run.Cell.Client)}, only)
	}
	for run, err := range logs.Runs(pick) {
		if err != nil {
			return err
		}
		run.Only = o.sources
		inv, err := records.Read(run.Input, func(r records.Record) error { return o.printRecord(out, policy, run, r) })
		if err = cmp.Or(err, o.printCalls(out, policy, logs.Campaign, run)); err != nil {
			return err
		}
		byClient[run.Cell.Client] = cmp.Or(byClient[run.Cell.Client], &clientLogs{Client: run.Cell.Client})
		byClient[run.Cell.Client].add(run, inv)
	}
	inventory := slices.AppendSeq([]*clientLogs{}, maps.Values(byClient))
	slices.SortFunc(inventory, func(a, b *clientLogs) int { return cmp.Compare(a.Client, b.Client) })
	var summary strings.Builder
	var to io.Writer = out
	switch {
	case o.json && o.inventory:
		err = printJSON(&summary, inventory)
	case o.json:
		printLogTroubles(&summary, inventory)
		to = notes
	default:
		printInventory(&summary, inventory)
		printLogTroubles(&summary, inventory)
	}
	fmt.Fprint(to, policy.Output(summary.String()))
	return errors.Join(err, out.Flush())
}

// check refuses a run or a source that the campaign does not have.
func (o logsOptions) check(logs *analysis.Logs, only string) error {
	names, sources := logs.Plan.Clients(), append(slices.Clone(records.Instruments), calls.Source)
	for _, client := range names {
		sources = append(sources, logs.Plan.Profiles[client].Records.Keys()...)
	}
	for _, run := range logs.Plan.Runs() {
		names = append(names, run.ID, run.Cell.ID)
	}
	if only != "" && !slices.Contains(names, only) {
		return yamlfile.Unknown("run, cell or client", only, names)
	}
	for _, source := range o.sources {
		if !slices.Contains(sources, source) {
			return yamlfile.Unknown("source", source, slices.Compact(slices.Sorted(slices.Values(sources))))
		}
	}
	return nil
}

// printCalls prints the source `calls`, if it is named. It is made from the timeline, and is no log of the run's.
func (o logsOptions) printCalls(w io.Writer, policy *secrets.Policy, campaign *evidence.Campaign, run analysis.Logged) error {
	if !slices.Contains(o.sources, calls.Source) {
		return nil
	}
	auditor := calls.Auditor{Masker: policy.Masker, Expected: run.Spec.Calls}
	seen, err := auditor.Records(campaign, run.Attempt)
	for _, r := range seen {
		err = cmp.Or(err, o.printRecord(w, policy, run, r))
	}
	return err
}

func (o logsOptions) printRecord(w io.Writer, policy *secrets.Policy, run analysis.Logged, r records.Record) error {
	switch {
	case o.inventory:
		return nil
	case o.json:
		var line strings.Builder
		enc := json.NewEncoder(&line)
		enc.SetEscapeHTML(false)
		err := enc.Encode(struct {
			Run    string `json:"run"`
			Client string `json:"client"`
			records.Record
		}{run.ID, plans.ProfileName(run.Cell.Client), r})
		if err == nil {
			_, err = io.WriteString(w, policy.Masker.String(line.String()))
		}
		return err
	}
	at := "no time"
	if !r.Time.IsZero() {
		at = r.Time.Format("2006-01-02T15:04:05.000Z")
	}
	_, err := fmt.Fprintln(w, sheet.OneLine(fmt.Sprintf("%s  %-24s  %s  %s", run.ID, at, r.Source, policy.Masker.String(r.Text()))))
	return err
}

func (c *clientLogs) add(run analysis.Logged, inv *records.Inventory) {
	for _, source := range inv.Sources {
		i := slices.IndexFunc(c.Sources, func(t *records.Total) bool { return t.Name == source.Name })
		if i < 0 {
			i, c.Sources = len(c.Sources), append(c.Sources, &records.Total{})
		}
		c.Sources[i].Add(run.ID, source, run.Attempt.Started, run.Attempt.Ended)
	}
	if c.Unread += len(inv.Unread); c.Example == "" && len(inv.Unread) > 0 {
		c.Example = inv.Unread[0]
	}
}

func printInventory(w io.Writer, inventory []*clientLogs) {
	rows := [][]string{slices.Concat([]string{"client", "source", "files", "size", "records", "seconds covered"}, clients.LogTopics)}
	for _, c := range inventory {
		for _, t := range c.Sources {
			row := []string{c.Client, t.Name, fmt.Sprint(t.Files), humanize.Bytes(uint64(t.Bytes)), fmt.Sprint(t.Records), fmt.Sprintf("%.0f of %.0f", t.Covered, t.Seconds)}
			for _, topic := range clients.LogTopics {
				if n, known := t.Names[topic]; known {
					row = append(row, fmt.Sprint(n))
				} else {
					row = append(row, "-")
				}
			}
			rows = append(rows, row)
		}
	}
	printColumns(w, rows)
	fmt.Fprintln(w, "The last columns count the records that name a server's start, a tool list or a definition; - means not looked for.")
}

func printLogTroubles(w io.Writer, inventory []*clientLogs) {
	for _, c := range inventory {
		note := func(n int, format string, args ...any) {
			if n > 0 {
				fmt.Fprintln(w, "Note:", sheet.OneLine(c.Client+fmt.Sprintf(format, args...)))
			}
		}
		for _, t := range c.Sources {
			note(t.Untimed, ", %s: records without a time: %d", t.Name, t.Untimed)
			note(t.Torn, ", %s: files that end within a record: %d", t.Name, t.Torn)
			note(t.Unknown, ", %s: entries that are no records: %d, the first in %s", t.Name, t.Unknown, t.FirstUnknown)
			note(len(t.Lost), ", %s: parts that are missing: %d, the first in %s", t.Name, len(t.Lost), cmp.Or(t.Lost...))
		}
		note(c.Unread, ": collected files that no source of the profile reads: %d, such as %s", c.Unread, c.Example)
	}
}
