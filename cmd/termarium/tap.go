package main

import (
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
}

func init() {
	var o tapOptions
	cmd := &cobra.Command{
		Use:   "tap --log FILE -- COMMAND…",
		Short: "Run a stdio MCP server and log its traffic, changing no byte",
		Long: "Runs COMMAND, passes on its input, output, signals and exit status, and appends one JSON record per message to FILE.\n" +
			"Put it in a client's configuration in place of the server's own command. It needs no guest.",
		Example: "  termarium tap --log files.jsonl -- mcp-server-filesystem ~/project",
		GroupID: groupGuest,
		Args:    cobra.MinimumNArgs(1),
		RunE:    func(_ *cobra.Command, args []string) error { return runTap(o, args) },
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringVar(&o.log, "log", "", "append the records to `FILE`")
	flags.StringVar(&o.name, "name", "", "the server's `NAME` in the log (default: the one that it gives itself)")
	flags.StringArrayVar(&o.against, "against", nil, "also report definitions that differ from those in an earlier `LOG`")
	flags.IntVar(&o.limit, "max-message", traffic.MaxMessage, "log a message whole up to this many `BYTES`")
	flags.StringVar(&o.mirror, "mirror", "", "in a guest, send the records to the host as the plan's server `NAME`")
	cmd.MarkFlagsOneRequired("log", "mirror")
	cmd.MarkFlagsMutuallyExclusive("log", "mirror")
	root.AddCommand(cmd)
}

func runTap(o tapOptions, command []string) error {
	if o.limit < 1024 || o.limit > traffic.MaxList {
		return badInput(fmt.Errorf("--max-message takes 1024 to %d bytes", traffic.MaxList))
	}
	options := tap.Options{
		Command: command, Name: o.name, Limit: o.limit, Stall: 2 * time.Second, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		Warn: func(text string) { fmt.Fprintln(os.Stderr, "termarium tap:", printable(text)) },
	}
	var status int
	var err error
	if o.mirror != "" {
		status, err = tap.Mirror(options, o.mirror, func(name string) (io.WriteCloser, error) { return vm.DialRelay(name) })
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
