package runner

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"

	"termarium/plans"
	"termarium/runner/internal/model"
	"termarium/runner/internal/stage"
	"termarium/vm"
)

const forPlan = "plan"

// Needs checks all that a campaign of the plan needs from this host. A campaign makes the same checks before its first
// attempt. Nothing is installed or built, and no domain is changed.
func Needs(ctx context.Context, plan *plans.Plan, opts Options) ([]vm.Need, error) {
	needs, err := planNeeds(ctx, plan, opts)
	if err != nil || !opts.sandboxes(plan) || vm.Unmet(needs) != nil {
		return needs, err
	}
	nesting, err := sandboxNesting(ctx, plan)
	return append(needs, nesting), errors.Join(err, ctx.Err())
}

// sandboxNesting probes with the host's own programs. A campaign does so with each client's, once they are installed.
func sandboxNesting(ctx context.Context, plan *plans.Plan) (_ vm.Need, err error) {
	machine, err := vm.OpenSandbox(ctx, vm.SandboxConfig{})
	if err != nil {
		return vm.Need{}, err
	}
	defer func() { err = errors.Join(err, machine.Close()) }()
	g, err := machine.Restore(ctx)
	if err != nil {
		return vm.Need{}, err
	}
	problem, err := g.ProbeNesting(ctx, nil)
	var cannot error
	if problem != "" {
		cannot = errors.New(problem)
	}
	need := vm.NewNeed(backendSandbox, "a client's own sandbox inside it", cannot)
	need.Optional = !slices.ContainsFunc(plan.Clients(), func(client string) bool { return plan.Profiles[client].OwnSandbox })
	return need, err
}

// planNeeds leaves out what only a running machine can show.
func planNeeds(ctx context.Context, plan *plans.Plan, opts Options) ([]vm.Need, error) {
	needs, err := settingNeeds(plan, opts)
	if err != nil {
		return nil, err
	}
	programs, err := stage.ProgramNeeds(ctx, plan, opts.sandboxes(plan))
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(programs)) {
		needs = append(needs, vm.NewNeed(forPlan, name, programs[name]))
	}
	if opts.sandboxes(plan) {
		return append(needs, vm.SandboxNeeds(ctx)...), ctx.Err()
	}
	return append(needs, vm.LibvirtNeeds(ctx, libvirtConfig(plan, opts.Connect))...), ctx.Err()
}

// settingNeeds checks the plan against the options and the environment.
func settingNeeds(plan *plans.Plan, opts Options) (needs []vm.Need, err error) {
	need := func(name string, met bool, refusal error) {
		if met {
			refusal = nil
		}
		needs = append(needs, vm.NewNeed(forPlan, name, refusal))
	}
	if len(plan.Carry) > 0 {
		need("one job", opts.Jobs <= 1 || opts.AutoJobs,
			refuse("the plan carries files from one repetition to the next, so its runs cannot go at once; leave out --jobs"))
	}
	for _, secret := range plan.Secrets {
		if secret.Env != "" {
			need("the secret "+secret.Env, os.Getenv(secret.Env) != "",
				refuse("the plan declares the secret %s, but that environment variable is not set", secret.Env))
		}
	}
	var upstream, telemetry bool
	var keyErr error
	for spec, err := range plan.Specs() {
		if err != nil {
			return nil, err
		}
		upstream = upstream || spec.Model != nil && spec.Model.Upstream != nil
		telemetry = telemetry || spec.Telemetry.On()
		if keyErr == nil {
			keyErr = model.CheckKey(spec.Model)
		}
	}
	if upstream {
		need("the upstreams' keys", keyErr == nil, inputError{keyErr})
	}
	if telemetry {
		need("a kernel of its own", !opts.sandboxes(plan),
			refuse("the plan asks for system telemetry, which needs a libvirt guest: the sandbox shares the host's kernel"))
	}
	return needs, nil
}

// probeNesting finds out for each client whether it could start a sandbox of its own. One that does so is refused where it
// cannot: its commands would fail, and what it asks then would be taken for its behaviour.
func (w *worker) probeNesting(ctx context.Context) error {
	g, err := w.restore(ctx)
	if err != nil {
		return err
	}
	defer g.Close()
	w.nests = map[string]bool{}
	for _, client := range w.plan.Clients() {
		problem, err := g.ProbeNesting(ctx, w.programs.Path(client, plans.Serving{}))
		switch {
		case err != nil:
			return err
		case problem != "" && w.plan.Profiles[client].OwnSandbox:
			return errors.New(client + " runs commands in a sandbox of its own, but " + problem +
				"\nIf your plan turns that sandbox off, say `own_sandbox: false` in a profile that extends this one")
		}
		w.report.warn(problem)
		w.nests[client] = problem == ""
	}
	return nil
}
