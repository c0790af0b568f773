package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"termarium/driver"
	"termarium/runner/trial"
)

func init() {
	var setup trial.Setup
	cmd := &cobra.Command{
		Use:   "record [NAME] [-- COMMAND...]",
		Short: "Use a program in the sandbox, and save its screens",
		Long: "Open a profile's client, or any command, in the sandbox for you to use, and save the recording and each distinct\n" +
			"screen. With both, the command runs where the client is installed and configured. Ctrl-] ends it.\n" + trial.Words,
		Example:           "  termarium client record -- python3 -i\n  termarium client record codex --mode ask --untrusted",
		ValidArgsFunction: completeClient,
		RunE: func(cmd *cobra.Command, args []string) error {
			names, command := args, []string(nil)
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				names, command = args[:dash], args[dash:]
			}
			if len(args) == 0 || len(names) > 1 {
				return badInput(errors.New("give a profile's name, or a command after --"))
			}
			if err := prepareTrial(cmd, &setup, names); err != nil {
				return err
			}
			if setup.Dir == "" {
				setup.Dir = newRecordingDir()
			}
			return recordClient(cmd, setup, command)
		},
	}
	trialFlags(cmd, &setup)
	cmd.Flags().StringVar(&setup.Dir, "out", "", "the `folder` to save in (default: a new one here)")
	clientCmd.AddCommand(cmd)
}

func trialFlags(cmd *cobra.Command, setup *trial.Setup) {
	cmd.Flags().StringVar(&setup.Version, "version", "", "use this version of the client, not the pinned one")
	cmd.Flags().StringVar(&setup.Mode, "mode", "", "one of the profile's modes")
	cmd.Flags().BoolVar(&setup.Untrusted, "untrusted", false, "do not mark the working folder as trusted")
	cmd.Flags().StringArrayVar(&setup.Files, "file", nil, "copy this `file` into the working folder; may be repeated")
}

// prepareTrial loads the profile, if one is named, and checks the flags against it.
func prepareTrial(cmd *cobra.Command, setup *trial.Setup, names []string) (err error) {
	setup.Progress = noteTo(cmd)
	for _, file := range setup.Files {
		if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
			return badInput(fmt.Errorf("--file %s: there is no such file", file))
		}
	}
	if len(names) == 0 {
		if setup.Version != "" || setup.Mode != "" || setup.Untrusted {
			return badInput(errors.New("--version, --mode and --untrusted need a profile's name"))
		}
		return nil
	}
	if setup.Profile, err = findProfileAt(names[0], setup.Version); err != nil {
		return err
	}
	warnOfVersion(cmd, setup.Profile, setup.Version)
	return badInput(setup.Profile.CheckMode(setup.Mode))
}

func newRecordingDir() string { return time.Now().Format("recording-20060102-150405") }

// makeEmptyDir makes a folder, and refuses one that holds something.
func makeEmptyDir(dir string) error {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return badInput(fmt.Errorf("%s is not empty; name another folder with --out", dir))
	}
	return badInput(os.MkdirAll(dir, 0o755))
}

// makeRecording lets the person use the client, with a guide to what they may type.
func makeRecording(cmd *cobra.Command, setup trial.Setup, command []string, guide string) ([]trial.Screen, error) {
	if err := makeEmptyDir(setup.Dir); err != nil {
		return nil, err
	}
	setup.Progress(guide)
	screens, err := trial.Record(interruptible(cmd), setup, command, ownConsole(guide, setup.Progress))
	if _, missing := os.Stat(filepath.Join(setup.Dir, trial.CastName)); err != nil && missing != nil {
		os.RemoveAll(setup.Dir) // it was empty, and nothing was recorded
	}
	return screens, err
}

func recordClient(cmd *cobra.Command, setup trial.Setup, command []string) error {
	screens, err := makeRecording(cmd, setup, command, trial.Words+"\nCtrl-] ends the recording.")
	if err != nil {
		return err
	}
	rows := [][]string{{"SCREEN", "SECOND", "READS AS"}}
	for _, s := range screens {
		reading := "-"
		if setup.Profile != nil {
			e := driver.Explain(setup.Profile, s.Text)
			reading = strings.TrimSpace(e.State + " " + e.Kind)
		}
		rows = append(rows, []string{s.File, fmt.Sprintf("%.1f", s.Time), reading})
	}
	fmt.Fprintln(cmd.OutOrStdout())
	printColumns(cmd.OutOrStdout(), rows)
	if len(screens) == trial.MaxScreens {
		setup.Progress("No more screens are saved than these; `termarium screen --at` prints any other.")
	}
	setup.Progress("The recording is " + filepath.Join(setup.Dir, trial.CastName))
	return nil
}
