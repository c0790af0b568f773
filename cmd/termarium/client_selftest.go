package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"termarium/clients"
	"termarium/driver"
	"termarium/runner/trial"
)

func init() {
	var setup trial.Setup
	var live bool
	var prompts int
	cmd := &cobra.Command{
		Use:   "test NAME",
		Short: "Check a profile against its saved screens, or its real client",
		Long: "Check that a profile reads each screen in screens/NAME, beside it, as the screen's name says.\n" +
			"With --live, also install the client and take it, in the sandbox, through opening, awkward prompts, tool calls with\n" +
			"their dialogs, and closing. Every prompt must reach the model as written; one in 50 may be refused before Enter.",
		Example:           "  termarium client test codex\n  termarium client test codex --live --version 0.177.3 --prompts 50",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeClient,
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, flag := range []string{"version", "mode", "untrusted", "file", "prompts", "out"} {
				if cmd.Flags().Changed(flag) && !live {
					return badInput(fmt.Errorf("--%s needs --live", flag))
				}
			}
			if prompts < 0 {
				return badInput(errors.New("--prompts cannot be negative"))
			}
			if err := prepareTrial(cmd, &setup, args); err != nil {
				return err
			}
			list := &checkList{w: cmd.OutOrStdout()}
			err := list.screens(setup.Profile, live)
			if err == nil && live {
				err = list.live(cmd, setup, prompts)
			}
			if err == nil && list.failed {
				err = &exitError{status: exitFailed}
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&live, "live", false, "run the real client")
	cmd.Flags().IntVar(&prompts, "prompts", trial.DefaultPrompts, "how many prompts to send")
	cmd.Flags().StringVar(&setup.Dir, "out", "", "keep the recordings in this `folder` (default: a temporary one, kept on failure)")
	trialFlags(cmd, &setup)
	clientCmd.AddCommand(cmd)
}

// checkList prints checks as they end.
type checkList struct {
	w             io.Writer
	failed, noted bool
}

func (l *checkList) add(name, status, detail string) {
	l.failed, l.noted = l.failed || status == trial.Failed, l.noted || status == trial.Note
	fmt.Fprintf(l.w, "%-8s %-10s %s\n", status, name, strings.ReplaceAll(printable(detail), "\n", "\n"+strings.Repeat(" ", 20)))
}

func (l *checkList) screens(p *clients.Profile, optional bool) error {
	folder, name := p.Screens()
	checks, err := driver.CheckScreens(p, folder)
	switch {
	case err != nil:
		return badInput(err)
	case len(checks) == 0 && optional:
		l.add("screens", trial.Skipped, "there are none in "+name)
		return nil
	case len(checks) == 0:
		return badInput(fmt.Errorf("there are no screens in %s; save some with `termarium client record`, or use --live", name))
	}
	status, right := trial.Passed, 0
	for _, check := range checks {
		if check.Err == nil {
			right++
		} else {
			status = trial.Failed
			l.add("screen", trial.Note, check.File+": "+check.Err.Error())
		}
	}
	l.add("screens", status, fmt.Sprintf("%d of %d in %s read as named", right, len(checks), name))
	return nil
}

func (l *checkList) live(cmd *cobra.Command, setup trial.Setup, prompts int) (err error) {
	temporary := setup.Dir == ""
	if temporary {
		setup.Dir, err = os.MkdirTemp("", "termarium-test-")
	} else {
		err = makeEmptyDir(setup.Dir)
	}
	if err != nil {
		return err
	}
	err = trial.Live(interruptible(cmd), setup, prompts, func(c trial.Check) { l.add(c.Name, c.Status, c.Detail) })
	if temporary && !l.failed && !l.noted {
		return errors.Join(err, os.RemoveAll(setup.Dir))
	}
	setup.Progress("The recordings and the model's log are in " + setup.Dir)
	return err
}
