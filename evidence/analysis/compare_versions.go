package analysis

import (
	"maps"
	"slices"

	"termarium/plans"
)

// alignVersions returns two campaigns in which a client has its plain name, if each has just one version of it. Otherwise
// codex in one and codex@0.177.3 in the other would be cells that have nothing to do with each other.
func alignVersions(a, b *Results) (*Results, *Results) {
	first, second := levelsByProfile(a), levelsByProfile(b)
	names := map[string]string{}
	for profile, levels := range first {
		if others := second[profile]; len(levels) == 1 && len(others) == 1 && levels[0] != others[0] {
			names[levels[0]] = profile
			names[others[0]] = profile
		}
	}
	return a.withClientNames(names), b.withClientNames(names)
}

func levelsByProfile(r *Results) map[string][]string {
	levels := map[string][]string{}
	for _, level := range r.Plan.Clients() {
		profile := plans.ProfileName(level)
		levels[profile] = append(levels[profile], level)
	}
	return levels
}

func (r *Results) withClientNames(names map[string]string) *Results {
	renamed := *r
	renamed.clientNames = names
	renamed.Runs = slices.Clone(r.Runs)
	for i := range renamed.Runs {
		renamed.Runs[i].Factors = renamed.aligned(r.Runs[i].Factors)
	}
	return &renamed
}

// aligned returns a cell's levels, with the client under the name that a comparison gives it.
func (r *Results) aligned(levels map[string]string) map[string]string {
	name, ok := r.clientNames[levels["client"]]
	if !ok {
		return levels
	}
	levels = maps.Clone(levels)
	levels["client"] = name
	return levels
}
