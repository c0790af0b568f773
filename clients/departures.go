package clients

import "strings"

// Departure is one way in which a client under Termarium differs from one that a user has just installed.
type Departure struct {
	Settings []string // the variables, flags or settings that cause it, or that would undo it
	Effect   string
}

// departures fills in the profile's list. One that comes out blank does not apply to this launch.
func (l *launcher) departures(p *Profile) {
	for _, d := range p.Departures {
		if effect := strings.TrimSpace(l.text(d.Value)); effect != "" {
			l.Departures = append(l.Departures, Departure{Settings: strings.Fields(strings.ReplaceAll(d.Key, ",", " ")), Effect: effect})
		}
	}
}
