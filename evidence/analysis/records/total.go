package records

import "time"

// Total sums one source over several attempts.
type Total struct {
	Source
	Runs    int     `json:"runs"`
	Seconds float64 `json:"seconds"`         // that the attempts took
	Covered float64 `json:"covered_seconds"` // of those, from each one's first record to its last
}

// Add adds a source of a run whose attempt lasted from start to end.
func (t *Total) Add(run string, s *Source, start, end time.Time) {
	if t.Runs++; t.Runs == 1 {
		t.Source = Source{Name: s.Name, Format: s.Format, Gaps: s.Gaps, Whole: s.Whole, Names: map[string]int{}}
	}
	t.Files, t.Bytes, t.Records = t.Files+s.Files, t.Bytes+s.Bytes, t.Records+s.Records
	t.Untimed, t.Torn, t.Unknown = t.Untimed+s.Untimed, t.Torn+s.Torn, t.Unknown+s.Unknown
	if t.FirstUnknown == "" && s.FirstUnknown != "" {
		t.FirstUnknown = run + ": " + s.FirstUnknown
	}
	for _, why := range s.Lost {
		t.Lost = append(t.Lost, run+": "+why)
	}
	for topic, n := range s.Names {
		t.Names[topic] += n
	}
	if !s.First.IsZero() && (t.First.IsZero() || s.First.Before(t.First)) {
		t.First = s.First
	}
	if s.Last.After(t.Last) {
		t.Last = s.Last
	}
	length := end.Sub(start)
	covered := min(s.Last.Sub(start), length) - max(s.First.Sub(start), 0)
	if s.Whole && s.Lost == nil {
		covered = length
	} else if s.First.IsZero() {
		covered = 0
	}
	t.Seconds, t.Covered = t.Seconds+length.Seconds(), t.Covered+max(covered, 0).Seconds()
}
