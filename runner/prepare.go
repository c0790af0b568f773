package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"termarium/clients"
	"termarium/evidence"
	"termarium/runner/internal/attach"
	"termarium/runner/internal/lay"
	"termarium/runner/internal/model"
	"termarium/vm"
)

// prepare readies a restored guest for the first step.
func (a *attempt) prepare(ctx context.Context) error {
	if err := a.guest.SetLabel(ctx, a.label()); err != nil {
		return err
	}
	start, err := a.readClock(ctx)
	if err != nil {
		return err
	}
	a.record.Clock = &evidence.Clock{Skew: a.guest.Skew().Seconds(), Start: start}
	if err := a.attachInstruments(ctx); err != nil {
		return err
	}
	if err := a.layCarried(ctx); err != nil {
		return err
	}
	if err := lay.Files(ctx, a.guest, a.plan, a.spec.Files); err != nil {
		return err
	}
	if err := a.layConfig(ctx); err != nil {
		return err
	}
	return a.startTelemetry(ctx)
}

func (a *attempt) readClock(ctx context.Context) (*evidence.Offset, error) {
	offset, uncertainty, err := a.guest.Clock(ctx)
	if err != nil {
		return nil, err
	}
	return &evidence.Offset{At: time.Now().UTC(), Offset: offset.Seconds(), Uncertainty: uncertainty.Seconds()}, nil
}

// layConfig lays the profile's files, keeping the other keys of any that the guest or the plan provides.
func (a *attempt) layConfig(ctx context.Context) error {
	launch, err := a.profile.Launch(a.setting())
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(launch.Files)) {
		data := launch.Files[name]
		old, err := a.guest.ReadFile(ctx, name)
		if err == nil {
			data, err = clients.MergeConfig(name, old, data)
		}
		if err == nil || errors.Is(err, os.ErrNotExist) {
			err = a.guest.WriteFile(ctx, name, data, 0o600)
		}
		if err != nil {
			return fmt.Errorf("lay %s for %s: %w", name, a.profile.Name, err)
		}
	}
	return nil
}

// setting is what the profile's templates see.
func (a *attempt) setting() clients.Setting {
	s := clients.Setting{Home: vm.Home, Work: vm.Work, ModelName: a.spec.Model.ModelName(), Trusted: a.spec.Trusted, Mode: a.spec.Mode.Value}
	if !a.spec.Model.LoggedIn() {
		s.ModelURL, s.Key = guestURL(modelPort), model.Key
	}
	s.Servers = attach.Servers(a.spec.Serving, guestURL(labPort))
	return s
}

// environment returns the variables of a guest's command: the rig's, then the given ones, then the plan's.
func (a *attempt) environment(own []string) []string {
	folders := slices.Clone(a.paths[a.record.Client.Name])
	for _, p := range a.spec.Packages() {
		folders = append(folders, a.paths[packageKey(p)]...)
	}
	env := []string{"PATH=" + strings.Join(append(folders, vm.Path), ":")}
	if !a.spec.Model.LoggedIn() {
		env = append(env, "TERMARIUM_MODEL_URL="+guestURL(modelPort))
	}
	if a.spec.Network != nil {
		for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
			env = append(env, name+"="+guestURL(proxyPort))
		}
		env = append(env, "NO_PROXY=127.0.0.1,localhost", "no_proxy=127.0.0.1,localhost", "NODE_USE_ENV_PROXY=1")
	}
	env = append(env, own...)
	for _, e := range a.spec.Env {
		env = append(env, e.Key+"="+e.Value)
	}
	return env
}
