package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"
)

type listedClient struct {
	Name       string   `json:"name"`
	Source     string   `json:"source"`
	Unverified bool     `json:"unverified"`
	Pinned     string   `json:"pinned"`
	Tested     []string `json:"tested"`
	Installed  []string `json:"installed"`
	Modes      []string `json:"modes"`
}

func init() {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the profiles, with the versions tested and installed",
		Long:    "List the profiles in ./clients and the bundled ones, with the versions tested and installed.",
		Example: "  termarium client list\n  termarium client list --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			list, faults := listClients()
			if asJSON {
				return errors.Join(printJSON(cmd.OutOrStdout(), list), faults)
			}
			rows := [][]string{{"NAME", "SOURCE", "PINNED", "TESTED", "INSTALLED", "MODES"}}
			for _, c := range list {
				if c.Unverified {
					c.Tested = []string{"unverified"}
				}
				rows = append(rows, []string{c.Name, c.Source, orDash(c.Pinned), orDash(c.Tested...), orDash(c.Installed...), orDash(c.Modes...)})
			}
			printColumns(cmd.OutOrStdout(), rows)
			return faults
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	clientCmd.AddCommand(cmd)
}

// listClients returns the profiles that load, and the faults of those that do not.
func listClients() (list []listedClient, faults error) {
	for _, name := range ownProfiles.Names() {
		p, err := ownProfiles.Load(name)
		if err != nil {
			faults = errors.Join(faults, err)
			continue
		}
		c := listedClient{
			Name: name, Source: "bundled", Unverified: p.Unverified, Tested: []string{},
			Installed: append([]string{}, p.InstalledVersions()...), Modes: p.Modes.Keys(),
		}
		if !p.Sources[0].Bundled {
			c.Source = p.Pos.File
		}
		if p.Install != nil {
			c.Pinned, c.Tested = p.Install.Version, append(c.Tested, p.Install.Tested...)
		}
		list = append(list, c)
	}
	return list, faults
}

func orDash(words ...string) string {
	if text := strings.Join(words, ", "); text != "" {
		return text
	}
	return "-"
}
