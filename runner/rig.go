package runner

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"termarium/clients"
	"termarium/evidence/secrets"
	"termarium/plans"
	"termarium/runner/internal/lay"
	"termarium/runner/internal/stage"
	"termarium/vm"
)

const (
	backendSandbox = "sandbox"
	backendLibvirt = "libvirt"
)

// prepareHost checks what the plan needs of the host, and installs its programs.
func (c *campaign) prepareHost(ctx context.Context) error {
	// Only from where the user keeps the plan does the path of a client's folder or archive lead to it.
	given := cmp.Or(c.given, c.plan)
	needs, err := planNeeds(ctx, given, c.Options)
	if err := cmp.Or(err, vm.Unmet(needs)); err != nil {
		return err
	}
	c.secrets = map[string]string{}
	for _, secret := range c.plan.Secrets {
		if secret.Env != "" {
			c.secrets[secret.Env] = os.Getenv(secret.Env)
		}
	}
	for name, profile := range c.plan.Profiles {
		c.report.warn(profile.Warning(c.plan.ClientVersion(name)))
	}
	if err := secrets.Record(c.store, c.plan); err != nil {
		return err
	}
	installer := clients.Installer{Sandbox: c.sandboxed(), Progress: c.report.note}
	if c.given != nil {
		if _, err := stage.InstallPlan(ctx, c.given, installer); err != nil {
			return err
		}
	}
	if c.programs, err = stage.InstallPlan(ctx, c.plan, installer); err != nil {
		return err
	}
	c.warnOfOtherPackages()
	c.accelerator = c.earlierAccelerator()
	return nil
}

// libvirtConfig describes a plan's guest, without its programs and folders.
func libvirtConfig(plan *plans.Plan, uri string) vm.LibvirtConfig {
	machine := plan.Machine
	return vm.LibvirtConfig{
		URI: uri, Domain: machine.Domain, Snapshot: machine.Snapshot,
		Image: vm.Image{Packages: machine.Packages, Setup: machine.Setup, CPUs: machine.CPUs, MemoryMiB: int(machine.Memory >> 20)},
	}
}

func openGuest(ctx context.Context, config vm.LibvirtConfig, plan *plans.Plan, programs *stage.Programs) (_ vm.Machine, err error) {
	config.Image.Programs = programs.List()
	if config.Image.Trees, err = lay.Shared(plan); err != nil {
		return nil, err
	}
	return vm.OpenLibvirt(ctx, config)
}

// sandboxes reports whether the plan's attempts are made in the sandbox.
func (o Options) sandboxes(plan *plans.Plan) bool {
	return o.Sandbox || plan.Machine.Sandbox() && !o.Libvirt && o.Connect == ""
}

func (c *campaign) sandboxed() bool { return c.sandboxes(c.plan) }

func (c *campaign) openMachine(ctx context.Context, sandbox bool, key string, worker int) (vm.Machine, error) {
	if sandbox {
		return vm.OpenSandbox(ctx, vm.SandboxConfig{Programs: c.programs.List(), Key: fmt.Sprintf("%s\n%d", key, worker), Owner: c.dir})
	}
	config := libvirtConfig(c.plan, c.Connect)
	config.Progress = c.report.note
	config.Accelerator = c.accelerator
	config.Worker = worker
	config.Owner = c.dir
	config.Key = key
	return openGuest(ctx, config, c.plan, c.programs)
}

// Build makes the guest that a plan runs in and its clean snapshot, unless they are there. The name may be empty.
func Build(ctx context.Context, plan *plans.Plan, uri, name string, note func(string)) (vm.Info, error) {
	if plan.Machine.Domain != "" {
		return vm.Info{}, refuse("%s names the domain %q, so there is nothing to build; `termarium machine adopt` prepares a domain", plan.Path, plan.Machine.Domain)
	}
	if err := vm.Unmet(vm.LibvirtNeeds(ctx, libvirtConfig(plan, uri))); err != nil {
		return vm.Info{}, err
	}
	programs, err := stage.InstallPlan(ctx, plan, clients.Installer{Progress: note})
	if err != nil {
		return vm.Info{}, err
	}
	config := libvirtConfig(plan, uri)
	config.Progress = note
	config.Name = name
	config.Owner = "termarium machine build"
	machine, err := openGuest(ctx, config, plan, programs)
	if err != nil {
		return vm.Info{}, err
	}
	return machine.Info(), machine.Leave() // it may hold the files of a campaign that was killed
}
