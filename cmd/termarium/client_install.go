package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"termarium/clients"
)

func init() {
	var version string
	cmd := &cobra.Command{
		Use:   "install [NAME[@VERSION]...]",
		Short: "Put clients in the user's cache",
		Long: "Put the pinned version of each client in the user's cache, and print its folder. Without a name, every client\n" +
			"that can be installed is. No install script is run, and neither is the client.",
		Example:           "  termarium client install codex claude-code\n  termarium client install gemini@0.72.0",
		ValidArgsFunction: completeClient,
		RunE: func(cmd *cobra.Command, names []string) error {
			profiles, err := profilesToInstall(names, version)
			if err != nil {
				return badInput(err)
			}
			ctx := interruptible(cmd)
			for _, p := range profiles {
				warnOfVersion(cmd, p, version)
				folders, err := clients.Installer{Sandbox: true, Progress: noteTo(cmd)}.Install(ctx, p, version)
				if err != nil {
					return err
				}
				fmt.Fprintln(cmd.OutOrStdout(), p.Name, folders[0].Version, printable(folders[0].Dir))
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&version, "version", "", "install this version, not the pinned one")
	clientCmd.AddCommand(cmd)
}

func profilesToInstall(names []string, version string) ([]*clients.Profile, error) {
	if version != "" && len(names) != 1 {
		return nil, errors.New("--version needs the name of one client")
	}
	all := len(names) == 0
	if all {
		names = ownProfiles.Names()
	}
	var profiles []*clients.Profile
	for _, name := range names {
		p, err := findProfileAt(name, version)
		switch {
		case err != nil:
			return nil, err
		case p.Install != nil:
			profiles = append(profiles, p)
		case !all:
			return nil, fmt.Errorf("the profile %s has no `install` key; install the client in a guest, then see `termarium machine adopt`", p.Name)
		}
	}
	return profiles, nil
}

func warnOfVersion(cmd *cobra.Command, p *clients.Profile, version string) {
	if warning := p.Warning(version); warning != "" {
		noteTo(cmd)("Warning: " + warning)
	}
}

// noteTo returns a function that prints a line of progress.
func noteTo(cmd *cobra.Command) func(string) {
	return func(line string) { fmt.Fprintln(cmd.ErrOrStderr(), printable(line)) }
}

func completeClient(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return ownProfiles.Names(), cobra.ShellCompDirectiveNoFileComp
}
