package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"termarium/runner"
	"termarium/vm"
)

// doctor holds the flags of `machine doctor`.
type doctor struct {
	opts     runner.Options
	adopt    vm.AdoptConfig
	selftest bool
	asJSON   bool
}

func init() {
	var d doctor
	cmd := &cobra.Command{
		Use:   "doctor [PLAN]",
		Short: "Check what a plan, a domain or the machines need, and say how to mend what is missing",
		Long: "Doctor checks what the sandbox and a built guest need or, with --connect, that a daemon answers. With a plan it checks\n" +
			"all that the plan needs, as `run` does. With --domain it makes the checks that come before an adoption. None of these\n" +
			"changes anything.\n\n" +
			"With --selftest it runs the sandbox and a built guest, or an adopted domain, through the checks that every machine must\n" +
			"pass. The result can be pasted into a bug report.",
		Example: "  termarium machine doctor study/plan.yaml\n  termarium machine doctor --domain research --snapshot ready\n" +
			"  termarium machine doctor --selftest --vm",
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: completePlan, RunE: d.run,
	}
	backendFlags(cmd, &d.opts)
	cmd.Flags().StringVar(&d.adopt.Domain, "domain", "", "check whether the domain of this `name` can be adopted")
	cmd.Flags().StringVar(&d.adopt.Snapshot, "snapshot", "", "with --domain: the `name` of the snapshot that runs are to start from")
	cmd.Flags().BoolVar(&d.adopt.KeepNetwork, "keep-network", false, "with --domain: it is to keep its network")
	cmd.Flags().BoolVar(&d.selftest, "selftest", false, "run the machines, and check that they do all that a campaign relies on")
	cmd.Flags().BoolVar(&d.asJSON, "json", false, "print JSON")
	cmd.MarkFlagsMutuallyExclusive("sandbox", "domain")
	machineCmd.AddCommand(cmd)
}

func (d *doctor) run(cmd *cobra.Command, args []string) error {
	hasDomain := d.adopt.Domain != ""
	switch {
	case len(args) > 0 && (hasDomain || d.selftest):
		return badInput(errors.New("give a plan, or --domain and --selftest, and not both"))
	case !hasDomain && d.adopt.Snapshot != "", hasDomain && d.selftest && d.adopt.Snapshot == "":
		return badInput(errors.New("give --domain and --snapshot together"))
	case hasDomain:
		d.opts.Connect = domainURI(d.opts.Connect)
	}
	ctx := interruptible(cmd)
	if d.selftest {
		return d.runSelftest(ctx, cmd)
	}
	needs, err := d.needs(ctx, args)
	if err != nil {
		return err
	}
	if d.asJSON {
		err = printJSON(cmd.OutOrStdout(), needs)
	} else {
		printNeeds(cmd.OutOrStdout(), needs)
	}
	if err == nil && vm.Unmet(needs) != nil {
		return &exitError{status: exitFailed}
	}
	return err
}

func (d *doctor) needs(ctx context.Context, args []string) ([]vm.Need, error) {
	switch {
	case len(args) > 0:
		plan, err := runner.LoadToRun(args[0], "")
		if err != nil {
			return nil, err
		}
		return runner.Needs(ctx, plan, d.opts)
	case d.adopt.Domain != "":
		d.adopt.URI = d.opts.Connect
		return vm.AdoptionNeeds(ctx, d.adopt)
	case d.opts.Sandbox:
		return vm.SandboxNeeds(ctx), nil
	case d.opts.Libvirt:
		return vm.LibvirtNeeds(ctx, vm.LibvirtConfig{URI: d.opts.Connect}), nil
	}
	return vm.Doctor(ctx, d.opts.Connect)
}

func printNeeds(w io.Writer, needs []vm.Need) {
	for i, need := range needs {
		if i == 0 || needs[i-1].For != need.For {
			fmt.Fprintf(w, "For a %s:\n", need.For)
		}
		state := "MISSING"
		if need.OK {
			state = "ok"
		} else if need.Optional {
			state = "without"
		}
		printCheck(w, state, need.Name, need.Detail)
	}
}

func printCheck(w io.Writer, state, name, detail string) {
	fmt.Fprintf(w, "  %-8s %s\n", state, printable(name))
	for line := range strings.Lines(detail) {
		fmt.Fprintf(w, "           %s\n", printable(strings.TrimSpace(line)))
	}
}
