package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"termarium/runner/trial"
)

var profileName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*$`)

type initOptions struct {
	setup    trial.Setup
	source   trial.Source
	from     string
	noRecord bool
}

func init() {
	var o initOptions
	cmd := &cobra.Command{
		Use:   "init NAME [--npm PKG | --pypi PKG] [-- COMMAND...]",
		Short: "Draft the profile of a new client, from a recording of it",
		Long: "Install a client, write a draft of its profile to clients/NAME.yaml, and open the client in the sandbox for you to use.\n" +
			"From that recording, propose how to read its screen and serve its tools. You send every key, and you name what\n" +
			"each option of a dialog means. Run it again after an edit: it records anew, and keeps every line that you changed.",
		Example: "  termarium client init my-agent --npm @example/agent\n  termarium client init python -- python3 -q -i\n" +
			"  termarium client init my-agent --from seen",
		RunE: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				args, o.source.Command = args[:dash], args[dash:]
			}
			if err := o.check(args); err != nil {
				return badInput(err)
			}
			return o.run(cmd, args[0])
		},
	}
	cmd.Flags().StringVar(&o.source.NPM, "npm", "", "install this `package` from npm; without @VERSION, the newest")
	cmd.Flags().StringVar(&o.source.PyPI, "pypi", "", "install this `package` from PyPI; without @VERSION, the newest")
	cmd.Flags().StringVar(&o.from, "from", "", "propose from the recording in this `folder`, and make no new one")
	cmd.Flags().BoolVar(&o.noRecord, "no-record", false, "only install the client and write the draft")
	cmd.Flags().StringVar(&o.setup.Dir, "out", "", "the `folder` to record in (default: a new one here)")
	trialFlags(cmd, &o.setup)
	clientCmd.AddCommand(cmd)
}

func (o *initOptions) check(names []string) error {
	switch {
	case len(names) != 1:
		return errors.New("give one name for the client; a command goes after --")
	case !profileName.MatchString(names[0]) || filepath.Ext(names[0]) == ".yaml" || filepath.Ext(names[0]) == ".yml":
		return fmt.Errorf("%q cannot name a client; use letters, digits, - and _", names[0])
	case o.source.NPM != "" && o.source.PyPI != "":
		return errors.New("give --npm or --pypi, not both")
	case o.from != "" && (o.noRecord || o.setup.Dir != ""):
		return errors.New("--from makes no recording, so it takes neither --no-record nor --out")
	}
	if _, err := os.Stat(filepath.Join(o.from, trial.CastName)); o.from != "" && err != nil {
		return fmt.Errorf("--from %s: it holds no %s; name a folder that `termarium client record` made", o.from, trial.CastName)
	}
	return o.source.Check()
}

func (o *initOptions) run(cmd *cobra.Command, name string) error {
	file := filepath.Join(ownProfiles.Dir, name+".yaml")
	if err := o.ensureDraft(cmd, file); err != nil {
		return err
	}
	if err := prepareTrial(cmd, &o.setup, []string{file}); err != nil {
		return err
	}
	if !o.source.Gave(o.setup.Profile) {
		return badInput(fmt.Errorf("%s has another package, version or command, and is never overwritten; edit it, or choose another name", file))
	}
	if o.from == "" && (o.noRecord || !hasTerminal()) {
		fmt.Fprintf(cmd.OutOrStdout(), "Next, on a terminal: termarium client init %s\n", name)
		return nil
	}
	if o.from == "" {
		if err := o.record(cmd); err != nil {
			return err
		}
	}
	proposal, err := trial.Propose(file, o.from)
	if err != nil {
		return badInput(err)
	}
	printProposal(cmd.OutOrStdout(), name, file, proposal)
	return nil
}

func (o *initOptions) ensureDraft(cmd *cobra.Command, file string) error {
	if _, err := os.Lstat(file); err == nil {
		return nil
	}
	if o.source.IsZero() {
		return badInput(fmt.Errorf("there is no %s yet; say where the client comes from with --npm, --pypi or -- COMMAND", file))
	}
	if err := trial.WriteDraft(interruptible(cmd), file, o.source, noteTo(cmd)); err != nil {
		return err
	}
	fmt.Fprintln(cmd.OutOrStdout(), "Wrote", file)
	return nil
}

func (o *initOptions) record(cmd *cobra.Command) error {
	if o.setup.Dir == "" {
		o.setup.Dir = newRecordingDir()
	}
	if o.setup.Mode == "" && o.setup.Profile.CheckMode("ask") == nil {
		o.setup.Mode = "ask"
	}
	o.from = o.setup.Dir
	_, err := makeRecording(cmd, o.setup, nil, trial.Guide)
	return err
}

func printProposal(w io.Writer, name, file string, p trial.Proposal) {
	if len(p.Written) > 0 {
		fmt.Fprintf(w, "Proposed in %s: %s\n", file, strings.Join(p.Written, ", "))
	}
	if len(p.Kept) > 0 {
		fmt.Fprintf(w, "Left as they were: %s. What this recording suggests is in %s\n", strings.Join(p.Kept, ", "), printable(p.File))
	}
	for _, gap := range p.Gaps {
		fmt.Fprintln(w, "Not inferred:", printable(gap))
	}
	if len(p.Screens) == 0 {
		fmt.Fprintf(w, "No screen could be checked. Edit %s, then record again: termarium client init %s\n", file, name)
		return
	}
	right := 0
	for _, s := range p.Screens {
		if s.Status == trial.Passed {
			right++
		} else {
			fmt.Fprintln(w, printable(fmt.Sprintf("Misread: %s: %s", s.Name, s.Detail)))
		}
	}
	fmt.Fprintf(w, "%d of %d screens read as expected; they are in %s\n", right, len(p.Screens), printable(filepath.Dir(p.Screens[0].Name)))
	fmt.Fprintf(w, "Next: termarium client test %s --live\n", name)
}
