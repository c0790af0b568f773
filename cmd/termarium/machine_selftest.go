package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"termarium/vm"
	"termarium/vm/selftest"
)

const selftestOwner = "termarium machine doctor --selftest"

// selftestReport is the JSON of --selftest.
type selftestReport struct {
	Termarium string          `json:"termarium"`
	Host      []string        `json:"host"`
	Machines  []testedMachine `json:"machines"`
}

type testedMachine struct {
	Machine string            `json:"machine"`
	Error   string            `json:"error,omitempty"` // that kept the checks from being made
	Checks  []selftest.Result `json:"checks"`
}

// runSelftest makes the checks on each kind of machine that the flags leave, and prints them as they end.
func (d *doctor) runSelftest(ctx context.Context, cmd *cobra.Command) error {
	text := cmd.OutOrStdout()
	if d.asJSON {
		text = io.Discard
	}
	report := selftestReport{Termarium: productVersion(), Host: selftest.DescribeHost(ctx, d.opts.Connect)}
	fmt.Fprintf(text, "termarium %s\n%s\n", report.Termarium, printable(strings.Join(report.Host, "\n")))
	guest := vm.LibvirtConfig{URI: d.opts.Connect, Domain: d.adopt.Domain, Snapshot: d.adopt.Snapshot, Owner: selftestOwner, Progress: noteTo(cmd)}
	if !d.opts.Libvirt && guest.URI == "" {
		report.Machines = append(report.Machines, testMachine(ctx, text, "sandbox", func() (vm.Machine, error) {
			return vm.OpenSandbox(ctx, vm.SandboxConfig{Owner: selftestOwner})
		}))
	}
	if !d.opts.Sandbox {
		report.Machines = append(report.Machines, testMachine(ctx, text, "libvirt", func() (vm.Machine, error) {
			if err := vm.Unmet(vm.LibvirtNeeds(ctx, guest)); err != nil {
				return nil, err
			}
			return vm.OpenLibvirt(ctx, guest)
		}))
	}
	if d.asJSON {
		if err := printJSON(cmd.OutOrStdout(), report); err != nil {
			return err
		}
	}
	for _, m := range report.Machines {
		if !m.passed() {
			return &exitError{status: exitFailed}
		}
	}
	fmt.Fprintln(text, "\nAll checks passed.")
	return nil
}

func testMachine(ctx context.Context, w io.Writer, kind string, open func() (vm.Machine, error)) testedMachine {
	tested := testedMachine{Machine: kind, Checks: []selftest.Result{}}
	m, err := open()
	if err == nil {
		if accelerator := m.Info().Accelerator; accelerator != "" {
			tested.Machine += ", " + accelerator
		}
		fmt.Fprintf(w, "\n%s:\n", tested.Machine)
		err = selftest.Run(ctx, m, func(r selftest.Result) {
			tested.Checks = append(tested.Checks, r)
			printCheck(w, map[bool]string{true: "ok", false: "FAILED"}[r.OK], fmt.Sprintf("%s (%.1f s)", r.Name, r.Seconds), r.Detail)
		})
		err = errors.Join(err, m.Close())
	}
	if err != nil {
		tested.Error = err.Error()
		fmt.Fprintln(w)
		printCheck(w, "FAILED", tested.Machine, tested.Error)
	}
	return tested
}

func (m testedMachine) passed() bool {
	for _, check := range m.Checks {
		if !check.OK {
			return false
		}
	}
	return m.Error == ""
}
