package main

import (
	"github.com/spf13/cobra"

	"termarium/evidence/analysis"
)

func completePlan(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return []string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt
}

func completeFolder(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveFilterDirs
}

// completeRun completes a campaign's folder, and then the ids of its cells and runs.
func completeRun(_ *cobra.Command, args []string, _ string) (ids []string, _ cobra.ShellCompDirective) {
	if len(args) == 0 {
		return nil, cobra.ShellCompDirectiveFilterDirs
	}
	if _, plan, err := analysis.Open(args[0]); err == nil && len(args) == 1 {
		for _, cell := range plan.Cells() {
			ids = append(ids, cell.ID)
		}
		for _, run := range plan.Runs() {
			ids = append(ids, run.ID)
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}
