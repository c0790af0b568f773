package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// This file is laid over cmd/termarium under a name that sorts last, so this runs once every command has been added. The
// program then prints its commands and flags, one fact on each line, and exits.
func init() {
	printFacts(root)
	os.Exit(0)
}

func printFacts(cmd *cobra.Command) {
	name := cmd.CommandPath()
	fmt.Println(name)
	for _, alias := range cmd.Aliases {
		fmt.Printf("%s has the alias %s\n", name, alias)
	}
	var required []string
	printFlag := func(f *pflag.Flag) {
		fmt.Printf("%s --%s has the type %s, and alone means %q\n", name, f.Name, f.Value.Type(), f.NoOptDefVal)
		fmt.Printf("%s --%s has the default %q\n", name, f.Name, f.DefValue)
		if f.Shorthand != "" {
			fmt.Printf("%s --%s has the shorthand -%s\n", name, f.Name, f.Shorthand)
		}
		if f.Annotations[cobra.BashCompOneRequiredFlag] != nil {
			required = append(required, f.Name)
		}
	}
	cmd.LocalFlags().VisitAll(printFlag)
	cmd.InheritedFlags().VisitAll(printFlag)
	fmt.Printf("%s requires the flags %v\n", name, required)
	for _, sub := range cmd.Commands() {
		printFacts(sub)
	}
}
