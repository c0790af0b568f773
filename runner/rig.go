package runner

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"

	"termarium/clients"
	"termarium/evidence/secrets"
	"termarium/plans"
	"termarium/runner/internal/model"
	"termarium/vm"
)

const (
	backendSandbox = "sandbox"
	backendLibvirt = "libvirt"
)

// rig is what the host provides for a plan.
type rig struct {
	host     string
	secrets  map[string]string
	programs map[string]vm.Program
	paths    map[string][]string // folders for the guest's PATH, by client or by server package
}

// equip checks what the plan needs of the host, and installs its programs.
func (c *campaign) equip(ctx context.Context) error {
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
	return c.install(ctx, c.plan, c.report.note)
}

func (r *rig) install(ctx context.Context, plan *plans.Plan, note func(string)) error {
	r.programs, r.paths = map[string]vm.Program{}, map[string][]string{}
	profiles := maps.Clone(plan.Profiles)
	for spec, err := range plan.Specs() {
		if err != nil {
			return err
		}
		for _, p := range spec.Packages() {
			profiles[packageKey(p)] = p
		}
	}
	for _, key := range slices.Sorted(maps.Keys(profiles)) {
		version, _ := plan.Versions.Get(key)
		installed, err := clients.Install(ctx, profiles[key], version, note)
		if err != nil {
			return err
		}
		for _, one := range installed {
			r.programs[one.ID] = vm.Program{Name: one.ID, Dir: one.Dir, ID: one.ID}
			for _, bin := range one.Bin {
				r.paths[key] = append(r.paths[key], path.Join(vm.ProgramDir(one.ID), bin))
			}
		}
	}
	return nil
}

// packageKey cannot be a client's name, which holds no @.
func packageKey(p *clients.Profile) string { return p.Install.NPM + "@" + p.Install.Version }

func (r *rig) programList() []vm.Program {
	var list []vm.Program
	for _, id := range slices.Sorted(maps.Keys(r.programs)) {
		list = append(list, r.programs[id])
	}
	return list
}

func (r *rig) libvirtConfig(machine plans.Machine, uri string, note func(string)) vm.LibvirtConfig {
	return vm.LibvirtConfig{
		URI: uri, Domain: machine.Domain, Snapshot: machine.Snapshot, Progress: note,
		Image: vm.Image{Programs: r.programList(), Packages: machine.Packages, Setup: machine.Setup, CPUs: machine.CPUs, MemoryMiB: int(machine.Memory >> 20)},
	}
}

func (c *campaign) sandboxed() bool {
	return c.Sandbox || c.plan.Machine.Sandbox() && !c.Libvirt && c.Connect == ""
}

func (c *campaign) openMachine(ctx context.Context, worker int) (vm.Machine, error) {
	if c.sandboxed() {
		return vm.OpenSandbox(ctx, vm.SandboxConfig{Programs: c.programList(), Key: fmt.Sprintf("%s\n%d", c.dir, worker)})
	}
	config := c.libvirtConfig(c.plan.Machine, c.Connect, c.report.note)
	config.Worker, config.Owner = worker, c.dir
	return vm.OpenLibvirt(ctx, config)
}

// Build makes the guest that a plan runs in and its clean snapshot, unless they are there. The name may be empty.
func Build(ctx context.Context, plan *plans.Plan, uri, name string, note func(string)) (vm.Info, error) {
	if plan.Machine.Domain != "" {
		return vm.Info{}, refuse("%s names the domain %q, so there is nothing to build; `termarium machine adopt` prepares a domain", plan.Path, plan.Machine.Domain)
	}
	var r rig
	if err := r.install(ctx, plan, note); err != nil {
		return vm.Info{}, err
	}
	config := r.libvirtConfig(plan.Machine, uri, note)
	config.Name, config.Owner = name, "termarium machine build"
	machine, err := vm.OpenLibvirt(ctx, config)
	if err != nil {
		return vm.Info{}, err
	}
	return machine.Info(), machine.Leave() // it may hold the files of a campaign that was killed
}
