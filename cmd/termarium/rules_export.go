package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"termarium/evidence/analysis/calls"
	"termarium/evidence/analysis/rules"
	"termarium/evidence/analysis/sheet"
)

func exportRulesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "export --sigma RULES", Short: "Print the rules that Sigma can say, and why it cannot say the others", Args: cobra.ExactArgs(1),
		Long: "RULES is a file, or the name of a bundled set. The Sigma rules match the records that `logs --json` prints. The reason\n" +
			"for each rule that is left out goes to standard error, and into a comment.",
		Example: "  termarium rules export --sigma client-logs > client-logs.yml",
		RunE: func(cmd *cobra.Command, args []string) error {
			return exportRules(cmd.OutOrStdout(), cmd.ErrOrStderr(), args[0])
		},
	}
	cmd.Flags().Bool("sigma", false, "write Sigma, which is the only format")
	_ = cmd.MarkFlagRequired("sigma") // the flag exists
	return cmd
}

func exportRules(out, notes io.Writer, file string) error {
	set, err := rules.Load(file)
	if err != nil {
		return err
	}
	if err := calls.CheckRules(set); err != nil {
		return err
	}
	documents, omitted, err := set.Sigma()
	if err != nil {
		return err
	}
	for _, o := range omitted {
		text := sheet.OneLine(fmt.Sprintf("%s is left out: %s.", o.Rule, o.Reason))
		fmt.Fprintln(notes, text)
		documents += "# " + text + "\n"
	}
	fmt.Fprintf(notes, "Rules exported: %d of %d.\n", len(set.Rules)-len(omitted), len(set.Rules))
	_, err = io.WriteString(out, documents)
	return err
}
