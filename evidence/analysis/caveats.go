package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"termarium/evidence"
	"termarium/evidence/analysis/internal/formula"
	"termarium/evidence/event"
)

// caveatMeanings holds each kind of caveat in the order in which they are listed, with the note that explains it.
var caveatMeanings = []Warning{
	{evidence.CaveatCutShort, "A failure, such as the client's exit, a time-out or an unanswered dialog, cut steps short, so an outcome may only mean that a step was never done"},
	{evidence.CaveatNoStimulus, "The scripted model did none of its script's actions, or was not offered a tool that it was to call"},
	{evidence.CaveatRigAnswered, "The scripted model answered a decision of the client's, such as a safety check"},
	{evidence.CaveatKilled, "A signal that Termarium did not send ended the client or a server"},
	{evidence.CaveatNoServer, "One of the plan's servers never connected: the client did not start it, or it died immediately"},
	{evidence.CaveatIdleGate, "A gate names a tool that its server did not list, so it may be misspelt"},
	{evidence.CaveatIncomplete, "A cap cut off files or output"},
	{evidence.CaveatContextCut, "The upstream counted too few tokens for a request, so it seems to have cut the prompt to fit its context, and events may show text that the model never saw"},
	{evidence.CaveatCodeMode, "The model could reach tools from code, so the model's events show that code, and neither the calls inside it nor every tool's definition"},
	{evidence.CaveatEarlierPlan, "Runs were made under an earlier plan, with other steps, files, model, answers or settings than their cell has in the last"},
}

// CaveatMeaning explains a kind of caveat, in a sentence without its full stop.
func CaveatMeaning(kind string) string {
	if i := caveatRank(kind); i < len(caveatMeanings) {
		return caveatMeanings[i].Text
	}
	return "A later release of Termarium recorded a caveat that this one does not know"
}

func caveatRank(kind string) int {
	if i := slices.IndexFunc(caveatMeanings, func(w Warning) bool { return w.Kind == kind }); i >= 0 {
		return i
	}
	return len(caveatMeanings)
}

// sortedCaveats returns each of the kinds once, in order. The list is never nil.
func sortedCaveats(kinds []string) []string {
	sorted := append([]string{}, kinds...)
	slices.SortFunc(sorted, func(a, b string) int { return cmp.Or(caveatRank(a)-caveatRank(b), cmp.Compare(a, b)) })
	return slices.Compact(sorted)
}

// CaveatCounts holds the number of runs that have each kind of caveat.
type CaveatCounts map[string]int

// Kinds returns the kinds that occur, in order.
func (c CaveatCounts) Kinds() []string {
	var kinds []string
	for kind := range c {
		kinds = append(kinds, kind)
	}
	return sortedCaveats(kinds)
}

// String gives the counts in a line, as in "cut-short 2, killed 1".
func (c CaveatCounts) String() string {
	var parts []string
	for _, kind := range c.Kinds() {
		parts = append(parts, fmt.Sprintf("%s %d", kind, c[kind]))
	}
	return strings.Join(parts, ", ")
}

func countCaveats(runs []*Run) CaveatCounts {
	counts := CaveatCounts{}
	for _, run := range runs {
		for _, kind := range run.Caveats {
			counts[kind]++
		}
	}
	return counts
}

// lacksCaveats reports whether a valid attempt was sealed by a release that recorded neither caveats nor the host's health.
func lacksCaveats(record *evidence.Attempt) bool {
	return record.Status == evidence.Valid && record.Health == nil && record.Caveats == nil
}

func (a *Attempt) addCaveats(record *evidence.Attempt, timeline *Timeline, change planChange) {
	a.CaveatDetails = slices.Clone(record.Caveats)
	if lacksCaveats(record) {
		a.deriveCaveats(record, timeline.Events())
	}
	if len(change.keys) > 0 {
		a.caveat(evidence.CaveatEarlierPlan, "amended since this attempt: %s", strings.Join(change.keys, ", "))
	}
	for _, caveat := range a.CaveatDetails {
		a.Caveats = append(a.Caveats, caveat.Kind)
	}
	a.Caveats = sortedCaveats(a.Caveats)
}

// caveat adds a caveat, unless the attempt has one of that kind.
func (a *Attempt) caveat(kind, format string, args ...any) {
	if !slices.ContainsFunc(a.CaveatDetails, func(c evidence.Caveat) bool { return c.Kind == kind }) {
		a.CaveatDetails = append(a.CaveatDetails, evidence.Caveat{Kind: kind, Detail: fmt.Sprintf(format, args...)})
	}
}

// What evidence without caveats of its own can be read by.
const (
	signalStatus = 128    // a process that a signal ended has this status plus the signal's number
	lastSignal   = 64     // on Linux
	mostFiles    = 50_000 // a collection ended here, and left no mark
)

// deriveCaveats finds the caveats that an attempt's record and events show.
func (a *Attempt) deriveCaveats(record *evidence.Attempt, events []formula.Object) {
	if record.Detail != "" {
		a.caveat(evidence.CaveatCutShort, "%s", record.Detail)
	}
	for _, e := range events {
		switch {
		case is[event.Failure](e):
			reason, _ := e["reason"].(string)
			a.caveat(evidence.CaveatCutShort, "%s: %v", reason, e["detail"])
			if !slices.Contains([]string{event.Timeout, event.ClientExited, event.UnansweredDialog}, reason) {
				a.rigFailed = true
			}
		case is[event.ClientExit](e) && e["expected"] != true:
			if status, _ := e["status"].(int); status > signalStatus && status <= signalStatus+lastSignal {
				a.caveat(evidence.CaveatKilled, "the client ended with status %d, which stands for signal %d", status, status-signalStatus)
			}
		}
	}
	for _, source := range record.Collected {
		if source.State == "truncated" {
			a.caveat(evidence.CaveatIncomplete, "%s was cut off at a cap", cmp.Or(source.Path, source.Pattern))
		}
	}
	if len(record.Collected) >= mostFiles {
		a.caveat(evidence.CaveatIncomplete, "the collection reached the cap of %d files", mostFiles)
	}
}
