package stage

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"termarium/clients"
	"termarium/plans"
	"termarium/vm"
)

// Programs are the clients and servers that are installed on the host, for guests to see.
type Programs struct {
	folders map[string]vm.Program
	paths   map[string][]string // for the guest's PATH, by client or by packageKey
}

// NewPrograms returns an empty set.
func NewPrograms() *Programs {
	return &Programs{folders: map[string]vm.Program{}, paths: map[string][]string{}}
}

// InstallPlan installs all the clients and servers of a plan.
func InstallPlan(ctx context.Context, plan *plans.Plan, note func(string)) (*Programs, error) {
	profiles := maps.Clone(plan.Profiles)
	for spec, err := range plan.Specs() {
		if err != nil {
			return nil, err
		}
		for _, server := range spec.Packages() {
			profiles[packageKey(server)] = server
		}
	}
	programs := NewPrograms()
	for _, name := range slices.Sorted(maps.Keys(profiles)) {
		var version string // a server's is in its profile
		if plan.Profiles[name] != nil {
			version = plan.ClientVersion(name)
		}
		if err := programs.Install(ctx, name, profiles[name], version, note); err != nil {
			return nil, err
		}
	}
	return programs, nil
}

// Install adds a client under a name. Without a version it is the profile's.
func (p *Programs) Install(ctx context.Context, name string, profile *clients.Profile, version string, note func(string)) error {
	installed, err := clients.Install(ctx, profile, version, note)
	for _, folder := range installed {
		p.folders[folder.ID] = vm.Program{Name: folder.ID, Dir: folder.Dir, ID: folder.ID}
		for _, bin := range folder.Bin {
			p.paths[name] = append(p.paths[name], path.Join(vm.ProgramDir(folder.ID), bin))
		}
	}
	return err
}

// packageKey differs between any two ways to install a server. It cannot be a level of the client factor, which holds
// no colon.
func packageKey(server *clients.Profile) string { return fmt.Sprintf("server:%#v", *server.Install) }

// List returns the folders that a machine must show its guests.
func (p *Programs) List() []vm.Program {
	var list []vm.Program
	for _, id := range slices.Sorted(maps.Keys(p.folders)) {
		list = append(list, p.folders[id])
	}
	return list
}

// Path returns the folders that a client and some servers need on the guest's PATH.
func (p *Programs) Path(client string, serving plans.Serving) []string {
	folders := slices.Clone(p.paths[client])
	for _, server := range serving.Packages() {
		folders = append(folders, p.paths[packageKey(server)]...)
	}
	return folders
}
