package recordable

import (
	"regexp"

	"termarium/clients"
)

// captures returns the fields that a dialog's pattern adds to its events.
func captures(dialog clients.Dialog) []string {
	pattern, err := regexp.Compile(dialog.Match.Match.String())
	if err != nil {
		return nil // loading the profile has refused it
	}
	return pattern.SubexpNames()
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
