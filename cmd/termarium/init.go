package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"termarium/plans"
	"termarium/runner"
)

func init() {
	root.AddCommand(&cobra.Command{
		Use: "init [STUDY DIR]", Short: "Write a bundled study as DIR/plan.yaml, or list the studies", GroupID: groupStart,
		Example: "  termarium init\n  termarium init tool-change study", Args: cobra.MaximumNArgs(2),
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveFilterDirs
			}
			for _, study := range plans.Studies() {
				names = append(names, cobra.CompletionWithDesc(study.Name, study.Summary))
			}
			return names, cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				var rows [][]string
				for _, study := range plans.Studies() {
					rows = append(rows, []string{study.Name, study.Summary})
				}
				printColumns(cmd.OutOrStdout(), rows)
				cmd.PrintErrln("To start from one: termarium init STUDY DIR")
				return nil
			}
			study, err := plans.FindStudy(args[0])
			if err != nil {
				return badInput(err)
			}
			if len(args) == 1 {
				return badInput(fmt.Errorf("name the folder to write to, as in: termarium init %s study", study.Name))
			}
			path, err := writeStudy(study, args[1])
			if err == nil {
				cmd.PrintErrf("Wrote %s. Edit it, then:\n  termarium check %s\n", printable(path), printable(shellWord(path)))
			}
			return err
		},
	})
}

func writeStudy(study plans.Study, dir string) (string, error) {
	path := filepath.Join(dir, "plan.yaml")
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", badInput(err)
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return "", badInput(fmt.Errorf("%s exists already; give another folder", path))
	} else if err != nil {
		return "", err
	}
	_, err = f.Write(study.Source)
	if err = errors.Join(err, f.Close()); err != nil || study.Files == nil {
		return path, err
	}
	if err := os.CopyFS(dir, study.Files); err != nil { // it overwrites nothing
		return "", badInput(errors.Join(fmt.Errorf("%w; give another folder", err), os.Remove(path)))
	}
	return path, nil
}

// withStudy loads a bundled study from a temporary folder, which lasts while use runs.
func withStudy(name string, use func(*plans.Plan) error) error {
	study, err := plans.FindStudy(name)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "termarium-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	path, err := writeStudy(study, dir)
	if err != nil {
		return err
	}
	plan, err := runner.Load(path)
	if err != nil {
		return err
	}
	return use(plan)
}
