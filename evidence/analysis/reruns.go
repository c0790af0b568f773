package analysis

import (
	"fmt"
	"strconv"

	"termarium/evidence"
)

// Rerun holds a run's result before some new attempts, and the last of those.
type Rerun struct {
	Old, New Attempt
}

// Reruns pairs each run that has gained a sealed attempt with what it showed in an earlier reading of the campaign.
func (r *Results) Reruns(earlier *evidence.Campaign) ([]Rerun, error) {
	var reruns []Rerun
	for _, run := range r.Runs {
		was, tries := earlier.Runs[run.ID], r.Campaign.Runs[run.ID].Tries
		if len(was.Tries) == 0 || len(tries) <= len(was.Tries) || tries[len(tries)-1].Status == "" {
			continue
		}
		old, err := r.Attempt(run, was.Shown().Number)
		if err != nil {
			return nil, err
		}
		latest, err := r.Attempt(run, len(tries))
		if err != nil {
			return nil, err
		}
		reruns = append(reruns, Rerun{old, latest})
	}
	return reruns, nil
}

// Disagrees reports whether two values of the measure tell of different behaviour. Two numbers do only if both are
// whole: a latency never repeats exactly.
func (m *Measure) Disagrees(a, b string) bool {
	if m.outcome(a) != Measured || m.outcome(b) != Measured || !m.Numeric {
		return a != b
	}
	x, _ := strconv.ParseFloat(a, 64)
	y, _ := strconv.ParseFloat(b, 64)
	return x != y && whole(x, y)
}

// disagreements describes each valid attempt that has another outcome than the one that counts.
func (r *Results) disagreements() []string {
	var found []string
	for _, run := range r.Runs {
		for _, other := range run.valid {
			for _, m := range r.Measures {
				if counted, its := run.Measures[m.Name], other.Measures[m.Name]; m.Disagrees(counted, its) {
					found = append(found, fmt.Sprintf("in %s, %s is %s in attempt %d, which counts, and %s in attempt %d",
						run.ID, m.Name, quoted(counted), run.Attempt, quoted(its), other.Number))
				}
			}
		}
	}
	return found
}
