package analysis

import (
	"fmt"
	"path/filepath"
	"strings"
)

// The kinds of warning that come from checking the stored plan.
const (
	warnUntrusted    = "untrusted"    // `check` would refuse a condition
	warnUnrecordable = "unrecordable" // a condition looks for something that some cells cannot produce
)

// doubts returns a warning for each condition that `check` would refuse, and for each that looks for something in vain.
func (r *Results) doubts() (warnings []Warning) {
	review := reviewPlan(r.Plan)
	shown := func(m *remark) bool { return m.measure == "" || r.Measure(m.measure) != nil }
	for _, fault := range review.faults {
		if shown(fault) {
			text := fmt.Sprintf("%s: %s:%d, in %s: %s.", distrust(fault.place), filepath.Base(fault.pos.File), fault.pos.Line, fault.role, review.reason(fault))
			warnings = append(warnings, Warning{warnUntrusted, text})
		}
	}
	for _, gap := range review.gaps {
		if gap.measure != "" && shown(gap) {
			warnings = append(warnings, Warning{warnUnrecordable, "T" + strings.TrimPrefix(review.inVain(gap), "t") + "."})
		}
	}
	return warnings
}

// distrust begins the warning on a fault.
func distrust(at place) string {
	switch {
	case at.isHypothesis:
		return fmt.Sprintf("The hypotheses on the measure %q cannot be trusted", at.measure)
	case at.measure != "":
		return fmt.Sprintf("The measure %q cannot be trusted", at.measure)
	}
	return "A condition of the plan cannot be trusted"
}

// untrusted says why no hypothesis on a measure can be judged, or is empty if one can. It reads the warnings.
func (r *Results) untrusted(measure string) string {
	own, hypotheses := distrust(place{measure: measure}), distrust(place{measure: measure, isHypothesis: true})
	for _, w := range r.Warnings {
		if strings.HasPrefix(w.Text, own) || strings.HasPrefix(w.Text, hypotheses) {
			return w.Text
		}
	}
	return ""
}
