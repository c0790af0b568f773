package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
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
		Use:   "test NAME[@VERSION]",
		Short: "Check a profile against its saved screens, or its real client",
		Long: "Check that a profile reads each screen in screens/NAME, beside it, as the screen's name says.\n" +
			"With --live, also install the client and take it, in the sandbox, through opening, awkward prompts, quitting, its logs,\n" +
			"every meaning of every dialog, provider errors, a headless run and each mode. Each answer is judged by its effect.\n" +
			"What the bench cannot provoke is reported as untried.",
		Example:           "  termarium client test codex\n  termarium client test codex@0.177.3 --live\n  termarium client test codex --live --only tool:deny --only close",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeClient,
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, flag := range []string{"version", "mode", "untrusted", "file", "prompts", "only", "out"} {
				if cmd.Flags().Changed(flag) && !live {
					return badInput(fmt.Errorf("--%s needs --live", flag))
				}
			}
			if _, _, named := cutVersion(args[0]); named && !live {
				return badInput(fmt.Errorf("%s names a version, which needs --live", args[0]))
			}
			if prompts < 0 {
				return badInput(errors.New("--prompts cannot be negative"))
			}
			if err := prepareTrial(cmd, &setup, args); err != nil {
				return err
			}
			return testClient(cmd, setup, live, prompts)
		},
	}
	cmd.Flags().BoolVar(&live, "live", false, "run the real client")
	cmd.Flags().IntVar(&prompts, "prompts", trial.DefaultPrompts, "how many prompts to send")
	cmd.Flags().StringArrayVar(&setup.Only, "only", nil, "make only this `check`, such as tool or tool:deny; may be repeated")
	cmd.Flags().StringVar(&setup.Dir, "out", "", "keep the recordings in this `folder` (default: a temporary one, kept on failure)")
	trialFlags(cmd, &setup)
	clientCmd.AddCommand(cmd)
}

func testClient(cmd *cobra.Command, setup trial.Setup, live bool, prompts int) error {
	if err := setup.Profile.CheckScreen(); err != nil {
		return err
	}
	if err := setup.CheckOnly(); err != nil {
		return badInput(err)
	}
	list := &checkList{w: cmd.OutOrStdout()}
	if setup.Selects(trial.ScreensCheck) {
		if err := list.screens(setup.Profile, live); err != nil {
			return err
		}
	}
	if live {
		if err := list.live(cmd, setup, prompts); err != nil {
			return err
		}
		fmt.Fprintln(list.w)
		printColumns(list.w, trial.Summary(list.checks))
	}
	if list.has(trial.Failed) {
		return &exitError{status: exitFailed}
	}
	return nil
}

// checkList prints checks as they end.
type checkList struct {
	w      io.Writer
	checks []trial.Check
}

func (l *checkList) has(status string) bool {
	return slices.ContainsFunc(l.checks, func(c trial.Check) bool { return c.Status == status })
}

func (l *checkList) add(name, status, detail string) {
	l.checks = append(l.checks, trial.Check{Name: name, Status: status, Detail: detail})
	fmt.Fprintf(l.w, "%-8s %-10s %s\n", status, name, strings.ReplaceAll(printable(detail), "\n", "\n"+strings.Repeat(" ", 20)))
}

func (l *checkList) screens(p *clients.Profile, optional bool) error {
	folder, name := p.Screens()
	checks, err := driver.CheckScreens(p, folder)
	switch {
	case err != nil:
		return badInput(err)
	case len(checks) == 0 && optional:
		l.add(trial.ScreensCheck, trial.Skipped, "there are none in "+name)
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
	l.add(trial.ScreensCheck, status, fmt.Sprintf("%d of %d in %s read as named", right, len(checks), name))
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
	if temporary && !l.has(trial.Failed) && !l.has(trial.Note) {
		return errors.Join(err, os.RemoveAll(setup.Dir))
	}
	setup.Progress("The recordings and the model's log are in " + setup.Dir)
	return err
}
