package recordable

import (
	"cmp"
	"slices"

	"termarium/evidence/analysis/internal/shape"
	"termarium/evidence/event"
	"termarium/plans"
)

// blindPlaces says, by the `where` of a canary event, why a cell does not look for canaries there.
func blindPlaces(spec *plans.Spec) map[string]string {
	blind := map[string]string{}
	if spec.Model.LoggedIn() {
		blind["model"] = "no canary is seen on its way to the model of a client that is logged in"
	}
	if len(spec.Servers) == 0 {
		blind["mcp"] = "no canary is seen in an MCP message without `servers`"
	}
	if len(spec.Sites) == 0 {
		blind["site"] = "no canary is seen in a request to a site without `sites`"
	}
	return blind
}

// canaryForms returns a form of the canary event for each place where one can be found.
func canaryForms(off string, blind map[string]string, layers ...sets) (events shape.Union) {
	eventType := event.Canary{}.Type()
	places := form(eventType, "").Fields["where"].Values
	for _, place := range places {
		one := form(eventType, cmp.Or(off, blind[place]), layers...)
		one.Fields["where"].Set = shape.Set{Values: []string{place}, Closed: true, Elsewhere: slices.Clone(places)}
		events = append(events, one)
	}
	return events
}
