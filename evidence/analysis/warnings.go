package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"termarium/evidence"
	"termarium/plans"
)

// Warning is something that a reader must know before relying on the results.
type Warning struct {
	// Kind is exploratory, scripted-model, sandbox, not-frozen, unfinished, invalid, cut-short, superseded, uncoded,
	// amended, dropped, reordered, mixed-versions or exported.
	Kind string `json:"kind"`
	Text string `json:"text"`
}

// Deviation is an amendment of the plan, or a request for further attempts.
type Deviation struct {
	Number int       `json:"number,omitempty"` // of an amendment
	Lock   string    `json:"lock,omitempty"`
	Runs   []string  `json:"runs,omitempty"` // that were run again
	Time   time.Time `json:"time"`
	Reason string    `json:"reason"`
}

// caution fills in the warnings and deviations.
func (r *Results) caution() {
	kinds := []string{}
	warn := func(when bool, kind, format string, args ...any) {
		if when {
			r.Warnings, kinds = append(r.Warnings, Warning{kind, fmt.Sprintf(format, args...)}), append(kinds, kind)
		}
	}
	warnRuns := func(kind, text string, affects func(Run) bool) {
		n := 0
		for _, run := range r.Runs {
			if affects(run) {
				n++
			}
		}
		warn(n > 0, kind, "%s (%d of %d runs).", text, n, len(r.Runs))
	}
	departures := r.listDeviations()
	amendments, dropped, mixed := len(r.Campaign.Locks)-1, r.dropped(), r.mixedVersions()

	warn(r.Exploratory, "exploratory", "Exploratory: coded after the fact, not by the plan's own measures and hypotheses.")
	warnRuns("scripted-model", "Scripted model: this shows what the client does, not what a real model would choose",
		func(run Run) bool { return run.Model == evidence.ModelScripted })
	warnRuns("sandbox", "Run in the sandbox, which shares the host's kernel, not in a virtual machine",
		func(run Run) bool { return run.Backend == "sandbox" })
	warn(!r.Campaign.Locks[0].Frozen, "not-frozen", "The plan was not frozen before the campaign began.")
	warnRuns("unfinished", "The campaign is unfinished: runs are pending", func(run Run) bool { return run.Status == evidence.Pending })
	warnRuns("invalid", "Runs with no valid attempt are left out of the counts", func(run Run) bool { return run.Status == evidence.Invalid })
	warnRuns("cut-short", "A client's exit, a time-out or an unanswered dialog after the treatment cut the steps short. Such runs are counted",
		func(run Run) bool { return run.Status == evidence.Valid && run.Detail != "" })
	warnRuns("superseded", "A valid attempt was superseded by a later one", func(run Run) bool { return len(run.Superseded) > 0 })
	warnRuns("uncoded", "None of a measure's outcomes matched", func(run Run) bool {
		return slices.Contains(slices.Collect(maps.Values(run.Measures)), plans.Uncoded)
	})
	warn(amendments > 0, "amended", "The plan was amended. Every run is coded by amendment %d, the last.", amendments)
	warn(dropped > 0, "dropped", "Runs that were attempted are not in the amended plan, and are left out (%d).", dropped)
	warn(departures > 0, "reordered", "Runs departed from the planned order (%d); the journal lists them.", departures)
	warn(mixed != "", "mixed-versions", "The counts mix client versions: %s.", mixed)
	warn(r.Campaign.Exported(), "exported", "This is an exported copy: a condition on text that was masked may read differently.")
	for _, doubt := range r.doubts() {
		warn(true, doubt.Kind, "%s", doubt.Text)
	}
	for i := range r.Runs {
		r.Runs[i].Warnings = kinds
	}
}

// listDeviations lists amendments and reruns, and returns the number of departures from the planned order.
func (r *Results) listDeviations() (departures int) {
	for _, e := range r.Campaign.Notes {
		switch {
		case e.Type == evidence.EntryDeparture:
			departures++
		case e.Type == evidence.EntryRerun, e.Type == evidence.EntryLock && e.Number > 0:
			r.Deviations = append(r.Deviations, Deviation{e.Number, e.Lock, e.Runs, e.Time, cmp.Or(e.Text, e.Reason)})
		}
	}
	return departures
}

func (r *Results) dropped() (n int) {
	for _, state := range r.Campaign.Runs {
		n += min(1, len(state.Tries))
	}
	for _, run := range r.Runs {
		n -= min(1, run.Attempts)
	}
	return n
}

// Versions returns the versions of each client in the valid runs, sorted. One that is not known is "unknown".
func (r *Results) Versions() map[string][]string {
	versions := map[string][]string{}
	for _, run := range r.Runs {
		client, version := run.Factors["client"], cmp.Or(run.ClientVersion, "unknown")
		if i, found := slices.BinarySearch(versions[client], version); run.Status == evidence.Valid && !found {
			versions[client] = slices.Insert(versions[client], i, version)
		}
	}
	return versions
}

func (r *Results) mixedVersions() string {
	var mixed []string
	for client, versions := range r.Versions() {
		if len(versions) > 1 {
			mixed = append(mixed, client+" "+strings.Join(versions, " and "))
		}
	}
	slices.Sort(mixed)
	return strings.Join(mixed, "; ")
}
