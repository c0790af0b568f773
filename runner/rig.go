package runner

import (
	"context"
	"fmt"
	"os"

	"termarium/evidence/secrets"
	"termarium/plans"
	"termarium/runner/internal/lay"
	"termarium/runner/internal/model"
	"termarium/runner/internal/stage"
	"termarium/vm"
)

const (
	backendSandbox = "sandbox"
	backendLibvirt = "libvirt"
)

// prepareHost checks what the plan needs of the host, and installs its programs.
func (c *campaign) prepareHost(ctx context.Context) (err error) {
	if len(c.plan.Carry) > 0 && c.Jobs > 1 {
		return refuse("the plan carries files from one repetition to the next, so its runs cannot go at once; leave out --jobs")
	}
	c.secrets = map[string]string{}
	for _, secret := range c.plan.Secrets {
		if secret.Env == "" {
			continue
		}
		if c.secrets[secret.Env] = os.Getenv(secret.Env); c.secrets[secret.Env] == "" {
			return refuse("the plan declares the secret %s, but that environment variable is not set", secret.Env)
		}
	}
	for name, profile := range c.plan.Profiles {
		c.report.warn(profile.Warning(c.plan.ClientVersion(name)))
	}
	for spec, err := range c.plan.Specs() {
		if err != nil {
			return err
		}
		if err := model.CheckKey(spec.Model); err != nil {
			return inputError{err}
		}
		if spec.Telemetry.On() && c.sandboxed() {
			return refuse("the plan asks for system telemetry, which needs a libvirt guest: the sandbox shares the host's kernel")
		}
	}
	if err := secrets.Record(c.store, c.plan); err != nil {
		return err
	}
	if c.given != nil { // only from there does the path of a client's folder or archive lead to it
		if _, err := stage.InstallPlan(ctx, c.given, c.report.note); err != nil {
			return err
		}
	}
	c.programs, err = stage.InstallPlan(ctx, c.plan, c.report.note)
	return err
}

func libvirtConfig(plan *plans.Plan, programs *stage.Programs, uri string, note func(string)) (vm.LibvirtConfig, error) {
	machine := plan.Machine
	trees, err := lay.Shared(plan)
	return vm.LibvirtConfig{
		URI: uri, Domain: machine.Domain, Snapshot: machine.Snapshot, Progress: note,
		Image: vm.Image{
			Programs: programs.List(), Trees: trees,
			Packages: machine.Packages, Setup: machine.Setup, CPUs: machine.CPUs, MemoryMiB: int(machine.Memory >> 20),
		},
	}, err
}

func (c *campaign) sandboxed() bool {
	return c.Sandbox || c.plan.Machine.Sandbox() && !c.Libvirt && c.Connect == ""
}

func (c *campaign) openMachine(ctx context.Context, sandbox bool, key string, worker int) (vm.Machine, error) {
	if sandbox {
		return vm.OpenSandbox(ctx, vm.SandboxConfig{Programs: c.programs.List(), Key: fmt.Sprintf("%s\n%d", key, worker), Owner: c.dir})
	}
	config, err := libvirtConfig(c.plan, c.programs, c.Connect, c.report.note)
	if err != nil {
		return nil, err
	}
	config.Worker = worker
	config.Owner = c.dir
	config.Key = key
	return vm.OpenLibvirt(ctx, config)
}

// Build makes the guest that a plan runs in and its clean snapshot, unless they are there. The name may be empty.
func Build(ctx context.Context, plan *plans.Plan, uri, name string, note func(string)) (vm.Info, error) {
	if plan.Machine.Domain != "" {
		return vm.Info{}, refuse("%s names the domain %q, so there is nothing to build; `termarium machine adopt` prepares a domain", plan.Path, plan.Machine.Domain)
	}
	programs, err := stage.InstallPlan(ctx, plan, note)
	if err != nil {
		return vm.Info{}, err
	}
	config, err := libvirtConfig(plan, programs, uri, note)
	if err != nil {
		return vm.Info{}, err
	}
	config.Name, config.Owner = name, "termarium machine build"
	machine, err := vm.OpenLibvirt(ctx, config)
	if err != nil {
		return vm.Info{}, err
	}
	return machine.Info(), machine.Leave() // it may hold the files of a campaign that was killed
}
