package plans

import (
	"fmt"
	"slices"
	"strings"

	"termarium/clients/yamlfile"
)

const versionMark = "@"

// ProfileName returns the profile that a level of the client factor names, as NAME or as NAME@VERSION.
func ProfileName(level string) string {
	name, _, _ := strings.Cut(level, versionMark)
	return name
}

// ClientVersion returns the version to install for a level of the client factor, or nothing if its profile installs none.
func (p *Plan) ClientVersion(name string) string {
	if _, version, ok := strings.Cut(name, versionMark); ok {
		return version
	}
	if version, ok := p.Versions.Get(name); ok {
		return version
	}
	if install := p.Profiles[name].Install; install != nil {
		return install.Version
	}
	return ""
}

// checkVersions refuses the versions that cannot be installed.
func (p *Plan) checkVersions(errs *yamlfile.Errors) {
	levels, _ := p.Factors.Get(clientFactor)
	for _, level := range levels.all {
		if strings.Contains(level.Name, versionMark) {
			errs.Add(level.pos, p.checkVersion(level.Name))
		}
	}
	for _, e := range p.Versions {
		switch i := slices.Index(*errs, yamlfile.Error{Pos: e.Pos, Message: errSameForAll.Error()}); {
		case i >= 0:
			(*errs)[i].Message += fmt.Sprintf("; to compare versions, make each a level of client, as in [%s, %[1]s@1.2.3]", ProfileName(e.Key))
		case strings.Contains(e.Key, versionMark):
			errs.Addf(e.Pos, "%s names its version itself", e.Key)
		default:
			errs.Add(e.Pos, p.checkVersion(e.Key))
		}
	}
}

func (p *Plan) checkVersion(client string) error {
	profile := p.Profiles[client]
	switch {
	case profile == nil:
		return nil // that has an error of its own
	case profile.Install == nil:
		return fmt.Errorf("the profile %s has no `install`, so Termarium cannot choose its version", profile.Name)
	}
	return profile.Install.CheckVersion(p.ClientVersion(client))
}

// sameVersions names each level NAME@VERSION that installs what the level NAME does.
func (p *Plan) sameVersions() (notes []string) {
	for _, level := range p.Clients() {
		if name := ProfileName(level); name != level && p.Profiles[name] != nil && p.ClientVersion(name) == p.ClientVersion(level) {
			notes = append(notes, fmt.Sprintf("The levels %s and %s are the same version of the same client.", name, level))
		}
	}
	return notes
}
