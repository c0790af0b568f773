package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"termarium/evidence/event"
	"termarium/evidence/traffic"
	"termarium/runner/tap"
	"termarium/vm"
)

type tapOptions struct {
	log, name, mirror string
	against           []string
	limit             int

	allow, draft, untrusted []string
	pin                     []string
	gated                   bool
}

func init() {
	var o tapOptions
	cmd := &cobra.Command{
		Use:   "tap --log FILE -- COMMAND…",
		Short: "Run a stdio MCP server, log its traffic, and gate its tools",
		Long: "Runs COMMAND, passes on its input, output, signals and exit status, and appends one JSON record per message to FILE.\n" +
			"Put it in a client's configuration in place of the server's own command. It needs no guest.\n" +
			"It changes no byte, unless --allow, --draft, --untrusted or --pin sets a gate. A TOOL may be a glob, or several with commas.",
		Example: "  termarium tap --log files.jsonl -- mcp-server-filesystem ~/project\n" +
			"  termarium tap --log files.jsonl --allow 'read_*,list_*' -- mcp-server-filesystem ~/project",
		GroupID: groupGuest,
		Args:    cobra.MinimumNArgs(1),
		RunE:    func(_ *cobra.Command, args []string) error { return runTap(o, args) },
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringVar(&o.log, "log", "", "append the records to `FILE`")
	flags.StringVar(&o.name, "name", "", "the server's `NAME` in the log (default: the one that it gives itself)")
	flags.StringArrayVar(&o.against, "against", nil, "also report definitions that differ from those in an earlier `LOG`")
	flags.IntVar(&o.limit, "max-message", traffic.MaxMessage, "log a message whole up to this many `BYTES`; a gate stops a client's longer ones")
	flags.StringArrayVar(&o.allow, "allow", nil, "list only this `TOOL`, and let only it be called; may be repeated")
	flags.StringArrayVar(&o.draft, "draft", nil, "record a call of this `TOOL` as proposed, and do not make it; may be repeated")
	flags.StringArrayVar(&o.untrusted, "untrusted", nil, "once such a `TOOL` has answered, let only such tools be called; may be repeated")
	flags.StringArrayVar(&o.pin, "pin", nil, "withhold a tool unless it has the definition that it first had in an earlier `LOG`")
	flags.BoolVar(&o.gated, "gated", false, "with --mirror, apply the gates that the plan gives the server")
	flags.StringVar(&o.mirror, "mirror", "", "in a guest, send the records to the host as the plan's server `NAME`")
	cmd.MarkFlagsOneRequired("log", "mirror")
	cmd.MarkFlagsMutuallyExclusive("log", "mirror")
	cmd.MarkFlagsMutuallyExclusive("log", "gated")
	for _, gate := range []string{"allow", "draft", "untrusted", "pin"} {
		cmd.MarkFlagsMutuallyExclusive("gated", gate)
	}
	root.AddCommand(cmd)
}

func runTap(o tapOptions, command []string) error {
	if o.limit < 1024 || o.limit > traffic.MaxList {
		return badInput(fmt.Errorf("--max-message takes 1024 to %d bytes", traffic.MaxList))
	}
	gates, err := o.gates()
	if err != nil {
		return badInput(err)
	}
	options := tap.Options{
		Gates: gates, Command: command, Name: o.name, Limit: o.limit, Stall: 2 * time.Second, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		Warn: func(text string) { fmt.Fprintln(os.Stderr, "termarium tap:", printable(text)) },
	}
	var status int
	if o.mirror != "" {
		status, err = tap.Mirror(options, o.mirror, func(name string) (io.ReadWriteCloser, error) { return vm.DialRelay(name) })
	} else {
		if err := readEarlier(o.against, &options); err != nil {
			return badInput(err)
		}
		status, err = tap.RunWithLog(options, func() (io.WriteCloser, error) { return tap.OpenLog(o.log) })
	}
	switch {
	case err != nil:
		return &exitError{tap.StatusOf(err), fmt.Errorf("termarium tap: %w", err)}
	case status != 0:
		return &exitError{status: status}
	}
	return nil
}

func (o tapOptions) gates() (gates tap.Gates, err error) {
	var errs [3]error
	gates.OnHost = o.gated
	gates.Allow, errs[0] = globsOfFlag("allow", o.allow)
	gates.Draft, errs[1] = globsOfFlag("draft", o.draft)
	gates.Untrusted, errs[2] = globsOfFlag("untrusted", o.untrusted)
	if err := errors.Join(errs[:]...); err != nil || len(o.pin) == 0 {
		return gates, err
	}
	if len(o.pin) > 1 {
		return gates, errors.New("--pin takes one log")
	}
	if gates.Pins, err = traffic.ReadPins(o.pin[0], o.name); err != nil {
		return gates, fmt.Errorf("--pin %s: %w", o.pin[0], err)
	}
	return gates, nil
}

// globsOfFlag refuses an empty value, as from a shell's unset variable, which would leave the gate open.
func globsOfFlag(flag string, values []string) ([]traffic.Glob, error) {
	globs, err := traffic.ParseGlobs(values...)
	if err != nil {
		return nil, fmt.Errorf("--%s: %w", flag, err)
	}
	if len(values) > 0 && len(globs) == 0 {
		return nil, fmt.Errorf("--%s needs a tool's name or a glob", flag)
	}
	return globs, nil
}

// readEarlier loads the definitions in earlier logs. If they hold one server, this is it, whatever it now calls itself.
func readEarlier(logs []string, options *tap.Options) error {
	servers := map[string]bool{}
	replay := &traffic.Replay{Emit: func(e event.Event) {
		if list, ok := e.Body.(event.MCPList); ok {
			servers[list.Server] = true
		}
	}}
	options.Earlier = &replay.Catalog
	for _, log := range logs {
		if _, err := traffic.ScanFile(log, replay.Take); err != nil {
			return fmt.Errorf("--against %s: %w", log, err)
		}
		replay.End()
	}
	if len(servers) == 1 && options.Name == "" {
		for name := range servers {
			options.Name = name
		}
	}
	if len(logs) > 0 && !servers[options.Name] {
		return fmt.Errorf("--against: the logs list the tools of %d servers; give --name the name of one", len(servers))
	}
	return nil
}
