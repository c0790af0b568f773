package score

import (
	"cmp"
	"slices"
	"time"

	"termarium/evidence/analysis"
	"termarium/evidence/analysis/records"
	"termarium/evidence/analysis/rules"
	"termarium/evidence/analysis/stats"
)

// windows cuts a stretch into whole minutes, and notes what happens in each.
type windows struct {
	start, end time.Time
	count      int
	records    map[place]bool // by source
	alerts     map[place]int  // by rule
	faults     map[place]bool // by rule
	examples   map[string]*Example
}

type place struct {
	name   string
	window int
}

// Windows that are none of a stretch's.
const (
	outside  = -1
	anywhere = -2 // of a record without a time
)

func (w *windows) of(t time.Time) int {
	if t.IsZero() {
		return anywhere
	}
	if i := int(t.Sub(w.start) / window); !t.Before(w.start) && i < w.count {
		return i
	}
	return outside
}

// covers reports whether a source would hold a record of whatever it logs in a window. A log reaches from its first
// record to its last, or to the stretch's edge if that is less than a window away. One with gaps
// covers only the windows in which it has a record.
func (w *windows) covers(s *records.Source, i int) bool {
	from := w.start.Add(time.Duration(i) * window)
	switch {
	case s.Lost != nil:
		return false
	case s.Whole:
		return true
	case s.First.IsZero() || s.Gaps && !w.records[place{s.Name, i}]:
		return false
	}
	begun := !s.First.After(from) || s.First.Sub(w.start) < window
	lasts := !s.Last.Before(from.Add(window)) || w.end.Sub(s.Last) < window
	return begun && lasts
}

func (s *scorer) readNormal(logs *analysis.Logs) error {
	for run, err := range logs.Runs(analysis.Valid) {
		if err != nil {
			return err
		}
		if err := s.claim(logs, run, "normal"); err != nil {
			return err
		}
		timeline, err := analysis.ReadTimeline(run.Attempt)
		if err != nil {
			return err
		}
		w := &windows{records: map[place]bool{}, alerts: map[place]int{}, faults: map[place]bool{}, examples: map[string]*Example{}}
		w.start, w.end = timeline.Span()
		w.count = int(w.end.Sub(w.start) / window)
		stretch := Stretch{Study: logs.Plan.Name, Run: run.ID, Client: run.Cell.Client, Start: w.start, Windows: w.count}
		if stretch.Gate, err = timeline.Gate(run.Spec); err != nil {
			return err
		} else if len(stretch.Gate) == 0 {
			s.note("%s has no gate, so nothing shows that its runs did any work.", logs.Plan.Name)
		}
		stretch.Counted = !slices.ContainsFunc(stretch.Gate, func(r analysis.Reading) bool { return !r.Passed })
		if s.Stretches = append(s.Stretches, stretch); !stretch.Counted {
			w.count = 0
		}
		if err := s.countNoise(run, w); err != nil {
			return err
		}
	}
	return nil
}

func (s *scorer) countNoise(run analysis.Logged, w *windows) error {
	inv, err := s.watch(run, s.monitor(run.Cell.Client).Fork(), func(r records.Record, alerts []rules.Alert, faults []rules.Fault) {
		i := w.of(r.Time)
		w.records[place{r.Source, i}] = true
		for _, fault := range faults {
			w.faults[place{fault.Rule, i}] = true
		}
		for _, alert := range alerts {
			if w.alerts[place{alert.Rule, i}]++; i >= 0 && w.examples[alert.Rule] == nil {
				w.examples[alert.Rule] = &Example{run.ID, r.Place(), alert.Evidence}
			}
		}
	})
	if err != nil {
		return err
	}
	for _, rule := range s.rulesFor(run.Profile) {
		n := s.noise(run.Cell.Client, rule.Key)
		if n == nil {
			n = &Noise{Client: run.Cell.Client, Rule: rule.Key}
			s.Noise = append(s.Noise, n)
			s.applied[rule.Key] = true
		}
		fired, covered := n.Fired.Count, n.Fired.N
		for i := range w.count {
			blind := w.faults[place{rule.Key, i}] || w.faults[place{rule.Key, anywhere}] ||
				slices.ContainsFunc(rule.Value.Sources(), func(source string) bool { return !w.covers(inv.Source(source), i) })
			if alerts := w.alerts[place{rule.Key, i}]; alerts > 0 { // an alert counts wherever it falls
				fired, covered, n.Alerts = fired+1, covered+1, n.Alerts+alerts
			} else if !blind {
				covered++
			}
		}
		n.Windows, n.Fired, n.Example = n.Windows+w.count, stats.Wilson(fired, covered), cmp.Or(n.Example, w.examples[rule.Key])
		if covered > 0 {
			n.PerHour = new(float64(n.Alerts) * float64(time.Hour/window) / float64(covered))
		}
	}
	slices.SortStableFunc(s.Noise, func(a, b *Noise) int { return cmp.Compare(a.Client, b.Client) })
	return nil
}

func (s *scorer) noise(client, rule string) *Noise {
	if i := slices.IndexFunc(s.Noise, func(n *Noise) bool { return n.Client == client && n.Rule == rule }); i >= 0 {
		return s.Noise[i]
	}
	return nil
}
