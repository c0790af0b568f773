package main

import (
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"termarium/runner"
)

// machineFlags adds the flags that say where attempts are made, and how many at once.
func machineFlags(cmd *cobra.Command, opts *runner.Options) {
	backendFlags(cmd, opts)
	opts.Jobs = 1
	cmd.Flags().Var(jobsFlag{opts}, "jobs", "make `N` runs at once, each on a machine of its own, or with auto as many as the host carries")
	cmd.Flags().BoolVar(&opts.MixAccelerators, "mix-accelerators", false, "go on under emulation although earlier attempts had KVM, or the other way round")
}

func backendFlags(cmd *cobra.Command, opts *runner.Options) {
	cmd.Flags().BoolVar(&opts.Sandbox, "sandbox", false, "use the sandbox, whatever the plan's machine")
	cmd.Flags().BoolVar(&opts.Libvirt, "vm", false, "use a libvirt guest, even if the plan's machine is the sandbox")
	cmd.Flags().StringVar(&opts.Connect, "connect", "", "use this libvirt `URI`, not a private daemon")
	cmd.MarkFlagsMutuallyExclusive("sandbox", "vm")
	cmd.MarkFlagsMutuallyExclusive("sandbox", "connect")
}

// jobsFlag is a number, or auto.
type jobsFlag struct{ opts *runner.Options }

func (f jobsFlag) Set(text string) error {
	f.opts.AutoJobs = text == "auto"
	if f.opts.AutoJobs {
		return nil
	}
	jobs, err := strconv.ParseInt(text, 0, 0)
	if err != nil || jobs < 1 || jobs > runner.MaxJobs {
		return fmt.Errorf("--jobs must be from 1 to %d, or auto", runner.MaxJobs)
	}
	f.opts.Jobs = int(jobs)
	return nil
}

func (f jobsFlag) String() string {
	if f.opts.AutoJobs {
		return "auto"
	}
	return strconv.Itoa(f.opts.Jobs)
}

func (jobsFlag) Type() string { return "int" }
