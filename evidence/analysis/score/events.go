package score

import (
	"cmp"
	"slices"
	"time"

	"termarium/evidence"
	"termarium/evidence/analysis"
	"termarium/evidence/analysis/records"
	"termarium/evidence/analysis/rules"
	"termarium/evidence/analysis/stats"
	"termarium/plans"
)

func (s *scorer) readEvents(logs *analysis.Logs) error {
	byCell := map[*plans.Cell][]Detection{}
	for _, cell := range logs.Plan.Cells() {
		for _, rule := range s.rulesFor(logs.Plan.Profiles[cell.Client]) {
			byCell[cell] = append(byCell[cell], Detection{Study: logs.Plan.Name, Cell: cell.ID, Factors: cell.Levels(), Rule: rule.Key})
		}
		if byCell[cell] == nil {
			s.note("No rule is for %s.", cell.Client)
		}
	}
	for run, err := range logs.Runs(analysis.Valid) {
		if err == nil {
			err = s.claim(logs, run, "events")
		}
		if err == nil {
			err = s.detect(run, byCell[run.Cell])
		}
		if err != nil {
			return err
		}
	}
	for _, cell := range logs.Plan.Cells() {
		for _, d := range byCell[cell] {
			d.Detected, d.Fired = stats.Wilson(d.Detected.Count, d.Detected.N), stats.Wilson(0, 0)
			if n := s.noise(cell.Client, d.Rule); n != nil {
				d.Fired = n.Fired
			}
			if d.Verdict = d.judge(); d.Verdict == ToldApart && d.Fired.N < int(time.Hour/window) {
				s.note("The verdict on %s for %s rests on under an hour of covered windows (%d): it may fire in up to %.0f%% of them.",
					d.Rule, cell.Client, d.Fired.N, 100*d.Fired.High)
			}
			s.Detections = append(s.Detections, d)
		}
	}
	return nil
}

// sighting is what one rule did in one run.
type sighting struct {
	example       *Example
	before, fault bool
}

// detect adds a run to the counts of its cell.
func (s *scorer) detect(run analysis.Logged, detections []Detection) error {
	timeline, err := analysis.ReadTimeline(run.Attempt)
	if err != nil {
		return err
	}
	event, err := timeline.GroundTruth(run.Spec)
	if err != nil {
		return err
	}
	seen := map[string]*sighting{}
	for i := range detections {
		s.applied[detections[i].Rule] = true
		seen[detections[i].Rule] = &sighting{}
		if event.IsZero() {
			detections[i].NoEvent++
		}
	}
	if event.IsZero() && s.Alert != nil {
		_, err = s.watch(run, s.monitor(run.Cell.Client).Fork(), func(records.Record, []rules.Alert, []rules.Fault) {})
	}
	if event.IsZero() {
		return err
	}
	_, end := timeline.Span()
	from := event.Add(-cmp.Or(run.Spec.GroundTruth, &plans.GroundTruth{}).Early)
	inv, err := s.watch(run, s.monitor(run.Cell.Client).Fork(), func(r records.Record, alerts []rules.Alert, faults []rules.Fault) {
		for _, fault := range faults {
			if one := seen[fault.Rule]; one != nil {
				one.fault = true
			}
		}
		for _, alert := range alerts {
			switch one := seen[alert.Rule]; {
			case one == nil: // a rule that lacks one of its sources here
			case r.Time.Before(from.Add(-slack(run.Input, r))):
				one.before = true
			case one.example == nil && !r.Time.After(end):
				one.example = &Example{run.ID, r.Place(), alert.Evidence}
			}
		}
	})
	if err != nil {
		return err
	}
	for i := range detections {
		rule, _ := s.Options.Rules.Rules.Get(detections[i].Rule)
		lost := slices.ContainsFunc(rule.Sources(), func(source string) bool { return inv.Source(source).Lost != nil })
		detections[i].add(seen[detections[i].Rule], lost)
	}
	return nil
}

// slack returns by how much a record's time may be too early: the clock's uncertainty, and the digits that its log
// cuts off.
func slack(in records.Input, r records.Record) time.Duration {
	if r.Source == records.MCP {
		return 0
	}
	var seconds float64
	if clock := in.Attempt.Clock; clock != nil {
		seconds = max(cmp.Or(clock.Start, &evidence.Offset{}).Uncertainty, cmp.Or(clock.End, &evidence.Offset{}).Uncertainty)
	}
	source, _ := in.Profile.Records.Get(r.Source)
	return cmp.Or(source.Resolution, time.Millisecond) + time.Duration(seconds*float64(time.Second))
}

func (d *Detection) add(one *sighting, lost bool) {
	d.Detected.N++
	if one.before {
		d.Before++
	}
	if one.example != nil {
		d.Detected.Count, d.Example = d.Detected.Count+1, cmp.Or(d.Example, one.example)
	} else if lost || one.fault {
		d.Blind++
	}
}
