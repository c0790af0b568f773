package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"termarium/evidence/analysis"
	"termarium/evidence/analysis/calls"
	"termarium/evidence/analysis/rules"
)

func init() {
	cmd := parent("rules", "List, show, freeze and export detection rules")
	cmd.GroupID = groupResults
	var training []string
	freeze := &cobra.Command{
		Use: "freeze FILE", Short: "Write the lock of a file of rules, and print its SHA-256", Args: cobra.ExactArgs(1),
		Example: "  termarium rules freeze rules.yaml --training training",
		RunE: func(cmd *cobra.Command, args []string) error {
			return freezeRules(cmd.OutOrStdout(), args[0], training)
		},
	}
	freeze.Flags().StringArrayVar(&training, "training", nil, "a `campaign` that the rules were written on; may be repeated")
	cmd.AddCommand(freeze, exportRulesCommand(), &cobra.Command{
		Use: "list", Short: "List the bundled sets of rules", Args: cobra.NoArgs, Example: "  termarium rules list",
		RunE: func(cmd *cobra.Command, _ []string) error { return listRules(cmd.OutOrStdout()) },
	}, &cobra.Command{
		Use: "show NAME", Short: "Print a bundled set of rules, to edit", Args: cobra.ExactArgs(1), ValidArgs: rules.Bundled(),
		Example: "  termarium rules show drift > rules.yaml",
		RunE: func(cmd *cobra.Command, args []string) error {
			set, err := rules.Load(args[0])
			if err == nil {
				_, err = io.WriteString(cmd.OutOrStdout(), printable(string(set.Source)))
			}
			return err
		},
	})
	root.AddCommand(cmd)
}

func listRules(w io.Writer) error {
	rows := [][]string{{"name", "rules", "description"}}
	for _, name := range rules.Bundled() {
		set, err := rules.Load(name)
		if err != nil {
			return err
		}
		rows = append(rows, []string{name, fmt.Sprint(len(set.Rules)), strings.Join(strings.Fields(set.Description), " ")})
	}
	printColumns(w, rows)
	return nil
}

func freezeRules(w io.Writer, file string, dirs []string) error {
	set, err := rules.Load(file)
	if err != nil {
		return err
	}
	if err := calls.CheckRules(set); err != nil {
		return err
	}
	var training []rules.Training
	for _, dir := range dirs {
		campaign, plan, err := analysis.Open(dir)
		if err != nil {
			return err
		}
		if err := set.CheckGeneral(plan); err != nil {
			return err
		}
		runs, err := rules.TrainingIn(campaign)
		if err != nil {
			return err
		}
		training = append(training, runs...)
	}
	if err := set.Freeze(training); err != nil {
		return err
	}
	_, err = fmt.Fprintln(w, set.SHA256)
	return err
}
