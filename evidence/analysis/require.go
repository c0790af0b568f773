package analysis

import (
	"fmt"

	"termarium/plans"
)

// Unmet describes the first requirement that the timeline does not meet, or returns "" if it meets all. It skips those on
// a phase that a failure after the treatment cut off: that failure is a result, and trying again would bias the study.
// It serves programs that judge a timeline of their own; the runner's verdict also weighs where the failure came.
func Unmet(spec *plans.Spec, t *Timeline) (string, error) {
	t.mu.Lock()
	cut := t.cut
	t.mu.Unlock()
	for _, r := range spec.Require {
		vars, reached := t.view(r.Phase.Value)
		if !reached && cut {
			continue
		} else if !reached {
			return fmt.Sprintf("%s: the phase %q was not reached", r.Phase.Pos, r.Phase.Value), nil
		}
		if met, err := holds(r.When, vars); err != nil {
			return "", err
		} else if !met {
			return fmt.Sprintf("%s: not met: %s", r.When.Pos, r.When.Value), nil
		}
	}
	return "", nil
}
