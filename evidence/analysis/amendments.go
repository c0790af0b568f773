package analysis

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"termarium/evidence"
	"termarium/plans"
)

// LockName names a campaign's plan as it was after a number of amendments.
func LockName(amendments int) string {
	if amendments == 0 {
		return "the first plan"
	}
	return fmt.Sprintf("amendment %d", amendments)
}

// cellUnder is a cell under the plan as it was after a number of amendments.
type cellUnder struct {
	cell       string
	amendments int
}

// planChange says how a cell reads in the last plan, against an earlier one.
type planChange struct {
	keys        []string // of its setup
	addedPhases []string
}

// editions reads each of a campaign's plans when it is first asked for.
type editions struct {
	campaign *evidence.Campaign
	read     map[int]*edition
}

func newEditions(campaign *evidence.Campaign) editions { return editions{campaign, map[int]*edition{}} }

// after returns the plan after a number of amendments.
func (e editions) after(amendments int) (*edition, error) {
	if e.read[amendments] == nil {
		plan, err := storedPlan(e.campaign, amendments)
		if err != nil {
			return nil, err
		}
		e.read[amendments] = newEdition(plan)
	}
	return e.read[amendments], nil
}

func storedPlan(campaign *evidence.Campaign, amendments int) (*plans.Plan, error) {
	dir, err := campaign.PlanDir(amendments)
	if err != nil {
		return nil, err
	}
	return plans.LoadStored(dir)
}

// readAmendments finds what has changed since each attempt, and since the first valid one.
func (r *Results) readAmendments() error {
	amendments := len(r.Campaign.Locks) - 1
	if amendments == 0 {
		return nil
	}
	stored := newEditions(r.Campaign)
	last, err := stored.after(amendments)
	if err != nil {
		return err
	}
	r.changes = map[cellUnder]planChange{}
	firstData := amendments
	for _, run := range r.Plan.Runs() {
		for _, try := range r.Campaign.Runs[run.ID].Tries {
			if try.Status == evidence.Valid {
				firstData = min(firstData, try.Lock)
			}
			key := cellUnder{run.Cell.ID, try.Lock}
			if _, done := r.changes[key]; done || try.Lock == amendments {
				continue
			}
			then, err := stored.after(try.Lock)
			if err != nil {
				return err
			}
			if r.changes[key], err = changeOf(run.Cell.ID, then, last); err != nil {
				return err
			}
		}
	}
	if firstData == amendments || r.Exploratory {
		return nil
	}
	before, err := stored.after(firstData)
	if err != nil {
		return err
	}
	r.afterData, err = revisionOf(before, last)
	return err
}

func changeOf(cellID string, then, last *edition) (planChange, error) {
	was, err := then.spec(cellID)
	if err != nil || was == nil {
		return planChange{}, err
	}
	is, err := last.spec(cellID)
	if err != nil {
		return planChange{}, err
	}
	oldSetup, err := then.setup(was)
	if err != nil {
		return planChange{}, err
	}
	newSetup, err := last.setup(is)
	return planChange{newSetup.differences(oldSetup), without(is.Phases(), was.Phases())}, err
}

// without returns the items of a list that another lacks.
func without(list, other []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(item string) bool { return slices.Contains(other, item) })
}

// revision says how the analysis of one plan differs from that of an earlier one. Its maps hold "added", "changed" or
// "removed", by name. What only describes or displays is no part of it.
type revision struct {
	measures, hypotheses map[string]string
	requirements         bool
}

func (v revision) describe() []string {
	var edits []string
	for _, name := range slices.Sorted(maps.Keys(v.measures)) {
		edits = append(edits, fmt.Sprintf("the measure %s was %s", name, v.measures[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(v.hypotheses)) {
		edits = append(edits, fmt.Sprintf("the hypothesis %s was %s", name, v.hypotheses[name]))
	}
	if v.requirements {
		edits = append(edits, "`require` was changed, and earlier attempts stay valid or invalid as they were sealed")
	}
	return edits
}

func revisionOf(before, last *edition) (revision, error) {
	v := revision{measures: map[string]string{}}
	for _, cell := range before.Cells() {
		is, err := last.spec(cell.ID)
		if err != nil {
			return v, err
		} else if is == nil {
			continue
		}
		was, err := before.spec(cell.ID)
		if err != nil {
			return v, err
		}
		maps.Copy(v.measures, editsOf(measurePrints(was), measurePrints(is)))
		v.requirements = v.requirements || requirePrint(was) != requirePrint(is)
	}
	was, err := hypothesisPrints(before.Plan)
	if err != nil {
		return v, err
	}
	is, err := hypothesisPrints(last.Plan)
	v.hypotheses = editsOf(was, is)
	return v, err
}

func measurePrints(spec *plans.Spec) map[string]string {
	prints := map[string]string{}
	for _, m := range spec.Measures {
		prints[m.Key] = measurePrint(m.Value) + variablesPrint(spec.Cell, expressions(m.Value))
	}
	return prints
}

func requirePrint(spec *plans.Spec) string {
	var conditions []plans.Condition
	for _, requirement := range spec.Require {
		conditions = append(conditions, requirement.When)
	}
	return fingerprint(spec.Require) + variablesPrint(spec.Cell, conditions)
}

// variablesPrint returns the fingerprint of the cell's variables that some expressions may read from `vars`: to edit a
// case's target is to change the measure that compares with it.
func variablesPrint(cell *plans.Cell, sources []plans.Condition) string {
	read := map[string]string{}
	for _, source := range sources {
		if !strings.Contains(source.Value, "vars") {
			continue
		}
		for factor := range cell.Levels() {
			for _, variable := range cell.Variables(factor) {
				if strings.Contains(source.Value, variable.Key) {
					read[factor+"."+variable.Key] = variable.Value
				}
			}
		}
	}
	return fingerprint(fmt.Sprintf("%q", read))
}

func measurePrint(m plans.Measure) string {
	return fingerprint(plans.Measure{Phase: m.Phase, Outcomes: m.Outcomes, Value: m.Value, Number: m.Number})
}

// hypothesisPrints covers what else decides a hypothesis's test too: the plan's unit, the baseline, and the rest of its family.
func hypothesisPrints(plan *plans.Plan) (map[string]string, error) {
	hypotheses, err := plan.Hypotheses()
	prints, families := map[string]string{}, map[string][]string{}
	for _, h := range hypotheses {
		h.Value.Description = ""
		levels := contrastLevels(plan, h.Value)
		prints[h.Key] = fingerprint(h.Value) + fingerprint(plan.Unit) + fingerprint(levels[:min(1, len(levels))])
		if family := h.Value.Family.Value; family != "" {
			families[family] = append(families[family], prints[h.Key])
		}
	}
	for _, h := range hypotheses {
		prints[h.Key] += fingerprint(slices.Sorted(slices.Values(families[h.Value.Family.Value])))
	}
	return prints, err
}

// editsOf says what became of each name whose fingerprint is not the same in the two.
func editsOf(was, is map[string]string) map[string]string {
	edited := map[string]string{}
	for name := range was {
		if is[name] == "" {
			edited[name] = "removed"
		}
	}
	for name := range is {
		if was[name] == "" {
			edited[name] = "added"
		} else if was[name] != is[name] {
			edited[name] = "changed"
		}
	}
	return edited
}
