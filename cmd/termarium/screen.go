package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"termarium/driver/screen"
)

func init() {
	cmd := &cobra.Command{
		Use:     "screen CAST",
		Short:   "Print the screen that a recording shows",
		Long:    "Print the screen after all of a recording's output up to a time, one row a line.\nA synchronized update that is still open then is left out.",
		Example: "  termarium screen out/runs/codex__r1/1/terminal-1.cast --at 12.5",
		GroupID: groupResults,
		Args:    cobra.ExactArgs(1),
	}
	at := atFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		second, err := at()
		if err != nil {
			return err
		}
		cast, err := os.Open(args[0])
		if err != nil {
			return badInput(err)
		}
		defer cast.Close()
		frame, err := screen.Replay(args[0], cast, second)
		if err != nil {
			return badInput(err)
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), printable(strings.Join(frame.Lines(), "\n")))
		return err
	}
	root.AddCommand(cmd)
}

// atFlag adds --at, and returns a function that gives its value: infinity, for the end, if it is absent.
func atFlag(cmd *cobra.Command) func() (float64, error) {
	at := cmd.Flags().Float64("at", 0, "the moment in the recording, in `SECONDS` (default: its end)")
	return func() (float64, error) {
		if !cmd.Flags().Changed("at") {
			return math.Inf(1), nil
		}
		if *at < 0 || math.IsNaN(*at) {
			return 0, badInput(errors.New("--at takes a number of seconds, 0 or more"))
		}
		return *at, nil
	}
}
