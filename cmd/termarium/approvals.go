package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"termarium/clients"
	"termarium/clients/approvals"
	"termarium/evidence/analysis/sheet"
)

type approvalsOptions struct {
	home, project, profiles string
	json                    bool
}

func init() {
	var o approvalsOptions
	cmd := &cobra.Command{
		Use:   "approvals [--home DIR] [--project [DIR]]",
		Short: "List the lasting approvals and approve-all modes of the clients in a home folder",
		Long: "Reads the stores that the client profiles declare, and changes nothing. If one cannot be read or understood,\n" +
			"the output says INCOMPLETE and the exit status is 1.",
		Example: "  termarium approvals\n  termarium approvals --home /home/ann --project /home/ann/site --json",
		GroupID: groupRig,
		Args: func(cmd *cobra.Command, args []string) error {
			if o.project == "." && len(args) == 1 { // `--project DIR`, which the flag's default value leaves as an argument
				o.project = args[0]
				return nil
			}
			return cobra.NoArgs(cmd, args)
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return runApprovals(cmd.OutOrStdout(), o) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.home, "home", "", "the home folder `DIR` (default: your own)")
	flags.StringVar(&o.project, "project", "", "also read the project in `DIR`, or without one, in this folder")
	flags.Lookup("project").NoOptDefVal = "."
	flags.StringVar(&o.profiles, "clients", "", "also use the profiles in `DIR`")
	flags.BoolVar(&o.json, "json", false, "print JSON")
	root.AddCommand(cmd)
}

func runApprovals(w io.Writer, o approvalsOptions) (err error) {
	if o.home == "" {
		if o.home, err = os.UserHomeDir(); err != nil {
			return badInput(err)
		}
	}
	var folders [3]approvals.Folder
	for i, dir := range []string{o.home, o.project, o.profiles} {
		if folders[i], err = approvalsFolder(dir); err != nil {
			return badInput(err)
		}
	}
	library := clients.Library{Dir: o.profiles}
	var profiles []*clients.Profile
	for _, name := range library.Names() {
		profile, err := library.Load(name)
		if err != nil {
			return badInput(err)
		}
		profiles = append(profiles, profile)
	}
	report := approvals.Read(profiles, folders[0], folders[1])
	if o.json {
		err = printJSON(w, report)
	} else {
		err = printApprovals(w, report)
	}
	if err == nil && !report.Complete {
		return &exitError{status: exitFailed}
	}
	return err
}

func approvalsFolder(dir string) (approvals.Folder, error) {
	if dir == "" {
		return approvals.Folder{}, nil
	}
	if info, err := os.Stat(dir); err != nil {
		return approvals.Folder{}, err
	} else if !info.IsDir() {
		return approvals.Folder{}, fmt.Errorf("%s is not a folder", dir)
	}
	name, err := filepath.Abs(dir)
	return approvals.Folder{Files: os.DirFS(dir), Name: name}, err
}

func printApprovals(w io.Writer, report *approvals.Report) error {
	rows := [][]string{{"client", "kind", "server", "tool", "tied to", "file", "entry"}}
	for _, a := range report.Approvals {
		rows = append(rows, []string{a.Client, a.Kind, cmp.Or(a.Server, "-"), cmp.Or(a.Tool, "-"), a.TiedTo, a.File, a.Key + ": " + a.Value})
	}
	if len(rows) > 1 {
		printColumns(w, rows)
	}
	for _, note := range report.Notes {
		fmt.Fprintln(w, sheet.OneLine(fmt.Sprintf("Note: %s: %s", note.File, note.Text)))
	}
	for _, problem := range report.Problems {
		fmt.Fprintln(w, sheet.OneLine(fmt.Sprintf("INCOMPLETE: %s: %s", problem.File, problem.Text)))
	}
	_, err := fmt.Fprintf(w, "Lasting approvals found: %d. Stores found: %d.\n", len(report.Approvals), len(report.Files))
	return err
}
