package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"termarium/vm"
)

func init() {
	var config vm.AdoptConfig
	cmd := &cobra.Command{
		Use:     "adopt DOMAIN --snapshot NAME",
		Short:   "Take over an existing libvirt domain and snapshot",
		Example: "  termarium machine adopt research --snapshot ready --connect qemu:///system",
		Long: `Take over an existing libvirt domain and snapshot.

A domain that fails a check of "machine doctor --domain" is refused before anything is changed.
The domain's present state is saved as a new snapshot first. Your own snapshots are never changed or deleted.
Clients run as the user lab, which is made if it is missing: log in to them as that user before you take the snapshot.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			config.Domain = args[0]
			config.URI = domainURI(config.URI)
			config.Progress = func(line string) { fmt.Fprintln(cmd.ErrOrStderr(), printable(line)) }
			saved, err := vm.Adopt(interruptible(cmd), config)
			if err != nil && saved != "" {
				return fmt.Errorf("%w\nThe domain's earlier state is in the snapshot %s", err, saved)
			} else if err != nil {
				return err
			}
			network := "Its network links are down during runs."
			if config.KeepNetwork {
				network = "It keeps its network: a client can reach whatever the domain can, unrecorded."
			}
			fmt.Fprint(cmd.OutOrStdout(), printable(fmt.Sprintf(adopted, config.Domain, config.Snapshot, saved, network)))
			return nil
		},
	}
	cmd.Flags().StringVar(&config.Snapshot, "snapshot", "", "your snapshot, which every run starts from")
	cmd.Flags().StringVar(&config.URI, "connect", "", "libvirt `URI` (default $LIBVIRT_DEFAULT_URI, or qemu:///system)")
	cmd.Flags().BoolVar(&config.KeepNetwork, "keep-network", false, "leave the domain's network links up during runs")
	cmd.Flags().BoolVar(&config.NoGuestAgent, "no-guest-agent", false, "do not use qemu-guest-agent, and print a line to run in the guest's console")
	_ = cmd.MarkFlagRequired("snapshot")
	machineCmd.AddCommand(cmd)
}

// domainURI returns where a domain of the user's is, given the flag --connect.
func domainURI(flag string) string {
	return cmp.Or(flag, os.Getenv("LIBVIRT_DEFAULT_URI"), "qemu:///system")
}

const adopted = `Adopted %[1]s. In a plan, write:

  machine: {domain: %[1]s, snapshot: %[2]s}

Every run discards the domain's memory and all that was written to its disks since the snapshot %[2]s, whoever wrote it.
%[4]s
Its state from before the adoption is in the snapshot %[3]s.
`
