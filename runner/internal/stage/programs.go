package stage

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"termarium/clients"
	"termarium/evidence/chain"
	"termarium/plans"
	"termarium/vm"
)

// Programs are the clients and servers that are installed on the host, for guests to see.
type Programs struct {
	folders       map[string]vm.Program
	installations map[string]installation // by client or by packageKey
}

// installation is what one client or server has of the folders.
type installation struct {
	path     []string // for the guest's PATH
	node     string   // its version, if there is one
	packages string   // a hash of their names and versions
}

// NewPrograms returns an empty set.
func NewPrograms() *Programs {
	return &Programs{folders: map[string]vm.Program{}, installations: map[string]installation{}}
}

// eachProgram visits the clients and servers of a plan. A server's version is in its profile.
func eachProgram(plan *plans.Plan, visit func(key string, profile *clients.Profile, version string) error) error {
	profiles := maps.Clone(plan.Profiles)
	for spec, err := range plan.Specs() {
		if err != nil {
			return err
		}
		for _, server := range spec.Packages() {
			profiles[packageKey(server)] = server
		}
	}
	for _, key := range slices.Sorted(maps.Keys(profiles)) {
		var version string
		if plan.Profiles[key] != nil {
			version = plan.ClientVersion(key)
		}
		if err := visit(key, profiles[key], version); err != nil {
			return err
		}
	}
	return nil
}

// InstallPlan installs all the clients and servers of a plan.
func InstallPlan(ctx context.Context, plan *plans.Plan, installer clients.Installer) (*Programs, error) {
	programs := NewPrograms()
	return programs, eachProgram(plan, func(key string, profile *clients.Profile, version string) error {
		return programs.Install(ctx, installer, key, profile, version)
	})
}

// ProgramNeeds returns, by a name for people, what keeps each client and server of a plan from being installed, or nil.
func ProgramNeeds(ctx context.Context, plan *plans.Plan, sandbox bool) (map[string]error, error) {
	needs := map[string]error{}
	return needs, eachProgram(plan, func(key string, profile *clients.Profile, version string) error {
		name := "the client " + key
		if plan.Profiles[key] == nil {
			name = "the server " + profile.Name
		}
		needs[name] = errors.Join(needs[name], clients.Installer{Sandbox: sandbox}.Check(ctx, profile, version))
		return nil
	})
}

// Install adds a client under a name. Without a version it is the profile's.
func (p *Programs) Install(ctx context.Context, installer clients.Installer, name string, profile *clients.Profile, version string) error {
	folders, err := installer.Install(ctx, profile, version)
	if len(folders) == 0 {
		return err
	}
	var installed installation
	var packages []string
	for _, folder := range folders {
		p.folders[folder.ID] = vm.Program{Name: folder.ID, Dir: folder.Dir, ID: folder.ID}
		packages = append(append(packages, folder.ID), folder.Packages()...)
		for _, bin := range folder.Bin {
			installed.path = append(installed.path, path.Join(vm.ProgramDir(folder.ID), bin))
		}
	}
	if len(folders) > 1 {
		installed.node = folders[1].Version
	}
	installed.packages = chain.Hash([]byte(strings.Join(packages, "\n")))
	p.installations[name] = installed
	return nil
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
	folders := slices.Clone(p.installations[client].path)
	for _, server := range serving.Packages() {
		folders = append(folders, p.installations[packageKey(server)].path...)
	}
	return folders
}

// Node returns the version of a client's Node.js, or "" if it has none.
func (p *Programs) Node(client string) string { return p.installations[client].node }

// Packages returns a hash of every package that was installed for a client and some servers, or "" if none was.
func (p *Programs) Packages(client string, serving plans.Serving) string {
	hashes := p.installations[client].packages
	for _, server := range serving.Packages() {
		hashes += p.installations[packageKey(server)].packages
	}
	if hashes == "" {
		return ""
	}
	return chain.Hash([]byte(hashes))
}
