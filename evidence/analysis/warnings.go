package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"termarium/evidence"
	"termarium/evidence/event"
	"termarium/plans"
)

// Warning is something that a reader must know before relying on the results.
type Warning struct {
	// Kind is a word that scripts can rely on, such as not-frozen or a kind of caveat. docs/analysis.md lists them.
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
	r.warnOfSetting()
	r.warnOfRuns()
	r.warnOfAttempts()
	r.warnOfHistory()
	r.warnOfMixing()
	r.warn(r.Campaign.Exported(), "exported", "This is an exported copy: a condition on text that was masked may read differently.")
	r.addDoubts()
	kinds := []string{}
	for _, w := range r.Warnings {
		if !slices.Contains(kinds, w.Kind) {
			kinds = append(kinds, w.Kind)
		}
	}
	for i := range r.Runs {
		r.Runs[i].Warnings = kinds
	}
}

func (r *Results) warn(when bool, kind, format string, args ...any) {
	if when {
		r.Warnings = append(r.Warnings, Warning{kind, fmt.Sprintf(format, args...)})
	}
}

// warnRuns warns if something affects any run, and says how many.
func (r *Results) warnRuns(kind, text string, affects func(*Run) bool) {
	n := 0
	for i := range r.Runs {
		if affects(&r.Runs[i]) {
			n++
		}
	}
	r.warn(n > 0, kind, "%s (%d of %d runs).", text, n, len(r.Runs))
}

func (r *Results) warnOfSetting() {
	r.warn(r.Exploratory, "exploratory", "Exploratory: coded after the fact, not by the plan's own measures and hypotheses.")
	r.warnRuns("scripted-model", "Scripted model: this shows what the client does, not what a real model would choose",
		func(run *Run) bool { return run.Model == evidence.ModelScripted })
	r.warnRuns("sandbox", "Run in the sandbox, which shares the host's kernel, not in a virtual machine",
		func(run *Run) bool { return run.Backend == "sandbox" })
	r.warnRuns("no-nested-sandbox", "Run on a machine where a client cannot start a sandbox of its own, so commands that need one fail",
		func(run *Run) bool { return run.counted.cannotNest })
	r.warn(!r.Campaign.Locks[0].Frozen, "not-frozen", "The plan was not frozen before the campaign began.")
}

func (r *Results) warnOfRuns() {
	r.warnRuns("unfinished", "The campaign is unfinished: runs are pending", func(run *Run) bool { return run.Status == evidence.Pending })
	r.warnRuns("invalid", "Runs with no valid attempt are left out of the counts", func(run *Run) bool { return run.Status == evidence.Invalid })
	for _, kind := range countCaveats(r.allRuns()).Kinds() {
		r.warnRuns(kind, fmt.Sprintf("%s. Such runs are counted, and marked %s", CaveatMeaning(kind), kind),
			func(run *Run) bool { return slices.Contains(run.Caveats, kind) })
	}
	r.warnRuns("rig-failure", "A pass of a loop failed through no doing of the client's, as by a provider's error or a mangled prompt, "+
		"and an earlier release sealed the attempt as valid. Make such runs again with `termarium rerun --supersede`",
		func(run *Run) bool { return run.counted.rigFailed })
	r.warnRuns("uncoded", "None of a measure's outcomes matched", func(run *Run) bool {
		return slices.Contains(slices.Collect(maps.Values(run.Measures)), plans.Uncoded)
	})
	for _, m := range r.Measures {
		if failed := m.failedIn(r.allRuns()); len(failed) > 0 {
			r.warn(true, "measure-failed", "The measure %s could not be applied to %d of %d runs, which have the value %s. In %s: %s",
				m.Name, len(failed), len(r.Runs), MeasureFailed, evidence.AttemptPath(failed[0].ID, failed[0].Attempt), failed[0].MeasureErrors[m.Name])
		}
	}
}

func (r *Results) warnOfAttempts() {
	r.warnRuns("superseded", "A valid attempt was superseded by a later one", func(run *Run) bool { return len(run.Superseded) > 0 })
	disagreements := r.disagreements()
	r.warn(disagreements != nil, "rerun-disagrees", "Valid attempts of one run disagree: %s.", firstFew(disagreements, "; "))
	uneven := r.unevenCells()
	r.warn(uneven != "", "uneven-invalid", "Invalid attempts fall unevenly on the cells, so the runs that count may be a biased sample: %s.", uneven)
	r.warnRuns("starved-host", "Attempts were made on a host that was starved of processors, or failed as host-fault. "+
		"Timings may be too long; use fewer --jobs or a quieter host", func(run *Run) bool {
		return slices.Contains(run.Failures, event.HostFault) || slices.ContainsFunc(run.valid, func(a Attempt) bool { return a.starved })
	})
}

func (r *Results) warnOfHistory() {
	amendments := len(r.Campaign.Locks) - 1
	r.warn(amendments > 0, "amended", "The plan was amended. Every run is coded by amendment %d, the last.", amendments)
	edited := r.afterData.describe()
	r.warn(edited != nil, "after-data", "The analysis was amended after the data began to come in: %s.", strings.Join(edited, "; "))
	dropped := r.dropped()
	r.warn(dropped > 0, "dropped", "Runs that were attempted are not in the amended plan, and are left out (%d).", dropped)
	departures := r.listDeviations()
	r.warn(departures > 0, "reordered", "Runs departed from the planned order (%d); the journal lists them.", departures)
}

func (r *Results) warnOfMixing() {
	versions := r.mixedVersions()
	r.warn(versions != "", "mixed-versions", "The counts mix client versions: %s.", versions)
	repackaged := clientsWithOtherPackages(r.Runs, r.Runs)
	r.warn(repackaged != "", "mixed-packages", "The counts mix installations that differ in Node.js or in other packages, for %s.", repackaged)
	releases := r.mixed(func(a Attempt) string { return cmp.Or(a.release, "unknown") })
	r.warn(releases != "", "mixed-releases", "The counts mix releases of Termarium: %s.", releases)
	backends := r.mixed(func(a Attempt) string { return a.Backend })
	r.warn(backends != "", "mixed-backends", "The counts mix back ends: %s.", backends)
	accelerators := r.mixed(func(a Attempt) string { return a.accelerator })
	r.warn(accelerators != "", "mixed-accelerators", "The counts mix accelerators: %s.", accelerators)
}

// clientsWithOtherPackages lists the clients that have, in one cell and at one version, other packages in b than in a.
func clientsWithOtherPackages(a, b []Run) string {
	type subject struct{ cell, version string }
	first := map[subject]string{}
	for _, run := range a {
		key := subject{run.Cell, run.ClientVersion}
		first[key] = cmp.Or(first[key], run.counted.packages)
	}
	clients := map[string]bool{}
	for _, run := range b {
		if was, is := first[subject{run.Cell, run.ClientVersion}], run.counted.packages; was != "" && is != "" && was != is {
			clients[run.Factors["client"]] = true
		}
	}
	return strings.Join(slices.Sorted(maps.Keys(clients)), ", ")
}

// mixed lists the values of a property in the counted attempts, if there are several. An empty value is none.
func (r *Results) mixed(property func(Attempt) string) string {
	runs := map[string]int{}
	for _, run := range r.Runs {
		if value := property(run.counted); run.Status == evidence.Valid && value != "" {
			runs[value]++
		}
	}
	if len(runs) < 2 {
		return ""
	}
	var parts []string
	for _, value := range slices.Sorted(maps.Keys(runs)) {
		parts = append(parts, fmt.Sprintf("%s (%s)", value, english.Plural(runs[value], "run", "")))
	}
	return strings.Join(parts, ", ")
}

// quoted writes a value for a message. A long one is left out rather than cut, since half a secret would escape masking.
func quoted(value string) string {
	const longest = 200
	if len(value) > longest {
		return fmt.Sprintf("(a text of %d bytes)", len(value))
	}
	return strconv.Quote(value)
}

// firstFew joins the first items of a list, and counts the rest.
func firstFew(items []string, separator string) string {
	const most = 10
	if len(items) <= most {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s%sand %d more", strings.Join(items[:most], separator), separator, len(items)-most)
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
