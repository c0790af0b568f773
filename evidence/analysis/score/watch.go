package score

import (
	"fmt"
	"maps"
	"slices"

	"termarium/clients"
	"termarium/clients/yamlfile"
	"termarium/evidence/analysis"
	"termarium/evidence/analysis/records"
	"termarium/evidence/analysis/rules"
)

func sourcesOf(profile *clients.Profile) []string {
	return slices.Concat(profile.Records.Keys(), records.Instruments)
}

// checkSources refuses a rule that is meant for a client and reads a source that the client lacks.
func (s *scorer) checkSources(logs *analysis.Logs) error {
	var errs yamlfile.Errors
	for _, rule := range s.Options.Rules.Rules {
		for _, profile := range logs.Plan.Profiles {
			for _, source := range rule.Value.Sources() {
				if slices.Contains(rule.Value.Clients, profile.Name) && !slices.Contains(sourcesOf(profile), source) {
					errs.Addf(rule.Value.Pos, "%v in %s; --profile reads the logs by another profile", yamlfile.Unknown("source of "+profile.Name, source, sourcesOf(profile)), logs.Campaign.Dir)
				}
			}
		}
	}
	return errs.Err()
}

// rulesFor returns the rules that are meant for a client and whose sources it has.
func (s *scorer) rulesFor(profile *clients.Profile) yamlfile.Map[*rules.Rule] {
	return slices.DeleteFunc(slices.Clone(s.Options.Rules.Rules), func(e yamlfile.Entry[*rules.Rule]) bool {
		lacks := func(source string) bool { return !slices.Contains(sourcesOf(profile), source) }
		return !e.Value.For(profile.Name) || slices.ContainsFunc(e.Value.Sources(), lacks)
	})
}

// monitor returns the monitor that holds a client's baseline.
func (s *scorer) monitor(client string) *rules.Monitor {
	if s.monitors[client] == nil {
		s.monitors[client] = s.Options.Rules.Monitor(client)
	}
	return s.monitors[client]
}

// watch runs the rules over a run's records, and shows visit each with what came of it.
func (s *scorer) watch(run analysis.Logged, m *rules.Monitor, visit func(records.Record, []rules.Alert, []rules.Fault)) (*records.Inventory, error) {
	run.Only = []string{}
	for _, rule := range s.rulesFor(run.Profile) {
		run.Only = append(run.Only, rule.Value.Sources()...)
	}
	client := run.Cell.Client
	inv, err := records.Read(run.Input, func(r records.Record) error {
		s.unseen.see(r)
		alerts, faults := m.Feed(r)
		for _, fault := range faults {
			s.troubles.add(client+": records that the rule "+fault.Rule+" could not be applied to", 1, run.ID+": "+fault.Err.Error())
		}
		for _, alert := range alerts {
			if s.Alert != nil && s.roles[run.Seal] != "baseline" {
				s.Alert(Alert{Study: s.study, Run: run.ID, Rule: alert.Rule, Time: r.Time, Source: r.Source, File: r.File, Number: r.Number})
			}
			if r.Time.IsZero() { // it can be neither a detection nor quiet
				s.troubles.add(client+": alerts of the rule "+alert.Rule+" on records without a time", 1, run.ID+": "+r.Place())
				faults = append(faults, rules.Fault{Rule: alert.Rule})
			}
		}
		if r.Time.IsZero() {
			alerts = nil
		}
		visit(r, alerts, faults)
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, source := range inv.Sources {
		about := client + ", " + source.Name + ": "
		s.troubles.add(about+"files that end within a record", source.Torn, run.ID)
		s.troubles.add(about+"entries that are no records", source.Unknown, run.ID+": "+source.FirstUnknown)
		if source.Lost != nil {
			s.troubles.add(about+"runs in which a part or all is missing", 1, run.ID+": "+source.Lost[0])
		}
	}
	return inv, nil
}

func (s *scorer) readBaseline(logs *analysis.Logs) error {
	for run, err := range logs.Runs(analysis.Valid) {
		if err != nil {
			return err
		}
		if err := s.claim(logs, run, "baseline"); err != nil {
			return err
		}
		s.monitors[run.Cell.Client] = s.monitor(run.Cell.Client).Fork()
		if _, err := s.watch(run, s.monitor(run.Cell.Client), func(records.Record, []rules.Alert, []rules.Fault) {}); err != nil {
			return err
		}
	}
	return nil
}

// noteEmptyBaselines names the rules whose alerts may be on ordinary values, as the baseline held none of theirs.
func (s *scorer) noteEmptyBaselines() {
	if len(s.Baseline) == 0 {
		return
	}
	for _, client := range slices.Sorted(maps.Keys(s.monitors)) {
		for _, rule := range s.monitors[client].Untaught() {
			if s.applied[rule] {
				s.note("The baseline gave the rule %s no value for %s, so every value is new to it.", rule, client)
			}
		}
	}
}

// troubles counts what could not be read, by kind, and keeps the first case of each.
type troubles map[string]trouble

type trouble struct {
	count int
	first string
}

func (t troubles) add(kind string, count int, where string) {
	if earlier, ok := t[kind]; ok {
		t[kind] = trouble{earlier.count + count, earlier.first}
	} else if count > 0 {
		t[kind] = trouble{count, where}
	}
}

func (t troubles) notes() (notes []string) {
	for _, kind := range slices.Sorted(maps.Keys(t)) {
		notes = append(notes, fmt.Sprintf("%s: %d, the first in %s", kind, t[kind].count, t[kind].first))
	}
	return notes
}
