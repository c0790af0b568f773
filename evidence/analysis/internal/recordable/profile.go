package recordable

import (
	"slices"

	"termarium/clients"
)

// captures returns the fields that a dialog's pattern adds to its events.
func captures(dialog clients.Dialog) []string {
	groups := slices.Concat(dialog.Match.Match.Groups(), dialog.Details.Groups())
	if slices.Contains(groups, clients.GroupMCP) {
		return append(groups, "server", "tool")
	}
	return groups
}

func notices(profile *clients.Profile) (names []string) {
	for _, notice := range profile.Notices {
		names = append(names, notice.Name)
	}
	return names
}

func purposes(profile *clients.Profile) (names []string) {
	for _, side := range profile.Model.Side {
		names = append(names, side.Name)
	}
	return names
}
