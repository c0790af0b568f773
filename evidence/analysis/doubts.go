package analysis

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"termarium/evidence"
	"termarium/plans"
)

// The kinds of warning that come from checking the stored plan.
const (
	warnUntrusted    = "untrusted"    // `check` would refuse a condition
	warnUnrecordable = "unrecordable" // a condition looks for something that some cells cannot produce
)

// addDoubts adds a warning for each condition that `check` would refuse, and for each that looks for something in vain.
func (r *Results) addDoubts() {
	review := reviewPlan(r.Plan)
	shown := func(m *remark) bool { return m.measure == "" || r.Measure(m.measure) != nil }
	r.untrusted = map[string]string{}
	addDistrust := func(fault *remark, why string) {
		text := distrust(fault.place) + ": " + why
		r.Warnings = append(r.Warnings, Warning{warnUntrusted, text})
		r.untrusted[fault.measure] = cmp.Or(r.untrusted[fault.measure], text)
	}
	for _, fault := range review.faults {
		if shown(fault) {
			addDistrust(fault, fmt.Sprintf("%s:%d, in %s: %s.", filepath.Base(fault.pos.File), fault.pos.Line, fault.role, review.reason(fault)))
		}
	}
	for _, fault := range r.blindRuns(review) {
		if fault.measure != "" && shown(fault) {
			addDistrust(fault, fmt.Sprintf("runs in %s were made before an amendment turned its instrument on (%s). Make them again with `termarium rerun --supersede`.",
				nameCells(r.Plan, fault.cells), fault.text))
		}
	}
	for _, gap := range review.gaps {
		if gap.measure != "" && shown(gap) {
			r.Warnings = append(r.Warnings, Warning{warnUnrecordable, "T" + strings.TrimPrefix(review.inVain(gap), "t") + "."})
		}
	}
}

// blindRuns returns the further faults that the conditions have with the instruments of the plans that counted runs were
// made under.
func (r *Results) blindRuns(current *review) (faults []*remark) {
	last := len(r.Campaign.Locks) - 1
	for amendments := range last {
		counted := map[string]bool{}
		for _, run := range r.Runs {
			if run.Status == evidence.Valid && run.Amendments == amendments {
				counted[run.Cell] = true
			}
		}
		plan, err := storedPlan(r.Campaign, amendments)
		if err != nil {
			continue // reading the amendments has reported it
		}
		earlier := newEdition(plan)
		again := newReview(r.Plan, current.vocabulary.WithCanariesOf(plan))
		for _, cell := range r.Plan.Cells() {
			if counted[cell.ID] {
				again.withInstrumentsOf(earlier, cell)
			}
		}
		faults = append(faults, again.faults...)
	}
	return slices.DeleteFunc(faults, func(fault *remark) bool { return current.remarks[fault.remarkKey] != nil })
}

// withInstrumentsOf reviews a cell again, with the instruments that an earlier edition of the plan gave it.
func (r *review) withInstrumentsOf(earlier *edition, cell *plans.Cell) {
	then, thenErr := earlier.spec(cell.ID)
	spec, err := r.plan.Spec(cell)
	if then == nil || thenErr != nil || err != nil {
		return
	}
	spec.Telemetry = then.Telemetry
	spec.Network = then.Network
	spec.Model = then.Model
	spec.Sites = then.Sites
	spec.Diff = then.Diff
	r.reading(spec, []*plans.Cell{cell})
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
