// Termarium runs controlled experiments on terminal AI agents. This package holds flags, progress and printing, one
// file per command; the logic lives in the packages that it imports.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// Help groups. Every command names one.
const (
	groupStart    = "start"
	groupCampaign = "campaign"
	groupResults  = "results"
	groupRig      = "rig"
	groupGuest    = "guest"
)

// root is the top command. Each command's file adds to it.
var root = &cobra.Command{
	Use:           "termarium",
	Short:         "Controlled experiments on terminal AI agents",
	SilenceErrors: true,
	SilenceUsage:  true,
}

func main() {
	root.AddGroup(
		&cobra.Group{ID: groupStart, Title: "Write a plan:"},
		&cobra.Group{ID: groupCampaign, Title: "Run a campaign:"},
		&cobra.Group{ID: groupResults, Title: "Read the evidence:"},
		&cobra.Group{ID: groupRig, Title: "Clients and machines:"},
		&cobra.Group{ID: groupGuest, Title: "Inside a guest:"},
	)
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := cmd.ValidateRequiredFlags(); err != nil {
			return err
		}
		if err := cmd.ValidateFlagGroups(); err != nil {
			return err
		}
		started = true
		startDebugLog(cmd.ErrOrStderr(), hideKeys)
		return nil
	}
	cmd, err := root.ExecuteC()
	if err != nil && !started {
		err = badInput(fmt.Errorf("%w\nRun `%s --help` for usage", err, cmd.CommandPath()))
	}
	os.Exit(finish(os.Stderr, err))
}

// interruptible returns a context that the first Ctrl-C or termination signal cancels, so that the command can clean up.
// A second one ends the process immediately.
func interruptible(cmd *cobra.Command) context.Context {
	ctx, cancel := context.WithCancel(cmd.Context())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		<-signals
		fmt.Fprintln(os.Stderr, "Stopping. Press Ctrl-C again to stop immediately.")
		cancel()
		<-signals
		os.Exit(exitPaused)
	}()
	return ctx
}

// parent returns a command that only groups others, and refuses a subcommand that it does not have.
func parent(use, short string) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, GroupID: groupRig, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
}

var (
	clientCmd  = parent("client", "List, install, record and test client profiles")
	machineCmd = parent("machine", "Build, adopt and check libvirt guests")
)

func init() { root.AddCommand(clientCmd, machineCmd) }
