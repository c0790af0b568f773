package recordable

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"termarium/clients"
	"termarium/clients/yamlfile"
	"termarium/evidence/analysis/internal/shape"
	"termarium/evidence/event"
	"termarium/plans"
)

// Vocabulary holds the names that exist for a plan, although some of its cells may never record them.
type Vocabulary struct {
	names    map[string]map[string]bool // by set
	captures []string
	possible cache[shape.Union]
	produced cache[map[string]shape.Union]
}

// bundledProfiles are known to every plan, so that taking a client off a study does not break its conditions.
var bundledProfiles = sync.OnceValue(func() (profiles []*clients.Profile) {
	for _, name := range (clients.Library{}).Names() {
		if profile, err := (clients.Library{}).Load(name); err == nil {
			profiles = append(profiles, profile)
		}
	}
	return profiles
})

// NewVocabulary returns the names of a plan's profiles, and of the bundled ones.
func NewVocabulary(plan *plans.Plan) *Vocabulary {
	v := &Vocabulary{names: map[string]map[string]bool{}}
	for _, set := range []string{setPhase, setServer, setRevision, setDialog, setAnswer, setNotice, setPurpose, setAnnouncement, setRun, setSite} {
		v.names[set] = map[string]bool{}
	}
	signal, _ := reflect.TypeFor[plans.Change]().FieldByName("Signal")
	v.add(setAnnouncement, strings.Split(signal.Tag.Get("enum"), ",")...)
	for _, profile := range slices.AppendSeq(slices.Clone(bundledProfiles()), maps.Values(plan.Profiles)) {
		v.add(setNotice, notices(profile)...)
		v.add(setPurpose, purposes(profile)...)
		for _, dialog := range profile.Dialogs {
			v.add(setDialog, dialog.Kind)
			v.add(setAnswer, profile.Meanings(dialog.Kind)...)
			v.captures = append(v.captures, captures(dialog)...)
		}
	}
	return v.WithCanariesOf(plan)
}

// WithCanariesOf returns the same names, but for the canaries, which are those of the given plan.
func (v *Vocabulary) WithCanariesOf(plan *plans.Plan) *Vocabulary {
	other := &Vocabulary{names: maps.Clone(v.names), captures: v.captures, possible: cache[shape.Union]{}, produced: cache[map[string]shape.Union]{}}
	other.names[setCanary] = map[string]bool{}
	for _, canary := range plan.Canaries {
		other.add(setCanary, canary.Value)
	}
	return other
}

// Learn adds the names of one reading of the plan. Every reading must be learnt before any events are asked for.
func (v *Vocabulary) Learn(spec *plans.Spec) {
	v.add(setPhase, spec.Phases()...)
	v.add(setRun, runNames(spec)...)
	v.add(setSite, spec.Sites.Keys()...)
	v.add(setServer, spec.Servers.Keys()...)
	for _, server := range spec.Servers {
		v.add(setRevision, server.Value.Revisions.Keys()...)
	}
	for _, meanings := range plannedAnswers(spec) {
		v.add(setAnswer, meanings...)
	}
}

func (v *Vocabulary) add(set string, names ...string) {
	for _, name := range names {
		v.names[set][name] = true
	}
}

// Moment says when a condition is tested.
type Moment int

// The moments.
const (
	Afterwards  Moment = iota // on a finished attempt
	DuringSteps               // by await or if
)

// Events returns every event that can exist for the plan. Those whose instrument is off in a cell are marked so.
func (v *Vocabulary) Events(spec *plans.Spec, when Moment) shape.Union {
	off := make([]string, len(types))
	for i, eventType := range types {
		off[i] = v.whyOff(eventType, spec, when)
	}
	blind := blindPlaces(spec)
	return v.possible.get([]any{off, blind}, func() shape.Union { return v.events(off, blind) })
}

// cache holds values by what they were built from, since the cells of a large plan are mostly alike.
type cache[V any] map[string]V

// maxCached bounds the memory for a plan whose cells all differ, as when each case names its own tool.
const maxCached = 64

func (c cache[V]) get(input any, build func() V) V {
	key := fmt.Sprintf("%#v", input)
	value, ok := c[key]
	if !ok {
		if len(c) >= maxCached {
			clear(c)
		}
		value = build()
		c[key] = value
	}
	return value
}

func (v *Vocabulary) events(off []string, blind map[string]string) (events shape.Union) {
	known := sets{}
	for set, names := range v.names {
		known[set] = shape.OneOf(slices.Sorted(maps.Keys(names))...)
	}
	for i, eventType := range types {
		if eventType == (event.Canary{}).Type() {
			events = append(events, canaryForms(off[i], blind, known)...)
			continue
		}
		s := form(eventType, off[i], known)
		if eventType == (event.Dialog{}).Type() {
			addCaptures(s, v.captures, nil)
		}
		events = append(events, s)
	}
	return events
}

// whyOff says why a condition would not see an event of this type even if the thing happened, or is empty if it would.
func (v *Vocabulary) whyOff(eventType string, spec *plans.Spec, when Moment) string {
	telemetry := cmp.Or(spec.Telemetry, &plans.Telemetry{})
	needs := func(on bool, key string) string {
		switch {
		case when == DuringSteps:
			return "system.* events are written when the attempt ends, so await and if never see them"
		case !on:
			return eventType + " is not recorded without `telemetry: {" + key + "}`"
		}
		return ""
	}
	switch eventType {
	case event.StepsEnd{}.Type(), event.SystemSummary{}.Type():
		return "no condition sees " + eventType + ", which is written once the steps are over"
	case event.SystemExec{}.Type():
		return needs(telemetry.Processes, "processes: true")
	case event.SystemFile{}.Type():
		return needs(len(telemetry.Watch) > 0, "watch: [PATH]")
	case event.SystemConnect{}.Type():
		return needs(telemetry.Connections, "connections: true")
	case event.SystemJournal{}.Type():
		return needs(telemetry.Journal, "journal: true")
	}
	switch {
	case instrument(eventType) == "model" && spec.Model.LoggedIn():
		return "model.* events are not recorded for a client that is logged in"
	case instrument(eventType) == "network" && spec.Network == nil && len(spec.Sites) == 0:
		return eventType + " is not recorded without `network`; `network: {allow: []}` records every request and allows none"
	case instrument(eventType) == "site" && len(spec.Sites) == 0:
		return eventType + " is not recorded without `sites`"
	case eventType == event.Canary{}.Type() && len(v.names[setCanary]) == 0:
		return eventType + " is not recorded without `canaries`"
	case eventType == event.Gate{}.Type() && !slices.ContainsFunc(spec.Servers, hasGates):
		return eventType + " is not recorded without a server's `gates`"
	case eventType == event.FileChange{}.Type() && len(spec.Diff) == 0:
		return eventType + " is not recorded without `diff`"
	}
	return ""
}

func hasGates(server yamlfile.Entry[plans.Server]) bool { return server.Value.Gates != nil }
