package main

import (
	"github.com/spf13/cobra"

	"termarium/plans"
)

// printPlanNotes says where a plan follows its lock rather than this release.
func printPlanNotes(cmd *cobra.Command, plan *plans.Plan) {
	for _, note := range plan.Notes() {
		cmd.PrintErrln("note:", printable(note))
	}
}
