package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"termarium/clients"
)

// ownProfiles is where the client commands look before the bundled profiles, as a plan in the current folder does.
var ownProfiles = clients.Library{Dir: "clients"}

// findProfile is findProfileAt for a command that reads screens.
func findProfile(name string) (*clients.Profile, error) {
	p, err := findProfileAt(name, "")
	if err != nil {
		return nil, err
	}
	return p, p.CheckScreen()
}

// findProfileAt loads a profile by its name or path. A version, given as NAME@VERSION or by --version, becomes the
// profile's pinned one.
func findProfileAt(arg, flagged string) (*clients.Profile, error) {
	name, version, named := cutVersion(arg)
	if named && flagged != "" && flagged != version {
		return nil, badInput(fmt.Errorf("%s and --version %s name different versions; give one", arg, flagged))
	}
	p, err := loadProfile(name)
	if err != nil || !named && flagged == "" {
		return p, err
	}
	version = cmp.Or(version, flagged)
	if p.Install == nil {
		return nil, badInput(fmt.Errorf("a version does not apply: the profile %s has no `install` key", p.Name))
	}
	if err := p.Install.CheckVersion(version); err != nil {
		return nil, badInput(fmt.Errorf("%s@%s: %w", name, version, err))
	}
	p.Install.Version = version
	return p, nil
}

// cutVersion splits NAME@VERSION. The folders of a path, and the name of a profile's file, may hold an @ too.
func cutVersion(arg string) (name, version string, found bool) {
	at := strings.LastIndex(arg, "@")
	if at < 0 || isProfilePath(arg[at:]) {
		return arg, "", false
	}
	return arg[:at], arg[at+1:], true
}

func isProfilePath(name string) bool {
	ext := filepath.Ext(name)
	return ext == ".yaml" || ext == ".yml" || strings.Contains(name, "/")
}

func loadProfile(name string) (*clients.Profile, error) {
	if isProfilePath(name) {
		return clients.LoadFile(name)
	}
	p, err := ownProfiles.Load(name)
	return p, badInput(err)
}
