package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"termarium/evidence"
	"termarium/evidence/analysis/internal/formula"
	"termarium/evidence/internal/input"
	"termarium/plans"
)

// CheckAmendment refuses a plan that would recode a finished run only because the run's steps had other names: one whose
// measure looks for a phase, server, revision, tool, dialog, notice, command or prompt by a name that the run never knew.
func CheckAmendment(campaign *evidence.Campaign, plan *plans.Plan) error {
	earlier, amended := newEditions(campaign), newEdition(plan)
	suspects := map[cellUnder][]suspect{}
	for _, run := range plan.Runs() {
		state := campaign.Runs[run.ID]
		if state.Counted == 0 {
			continue
		}
		key := cellUnder{run.Cell.ID, state.Shown().Lock}
		if _, done := suspects[key]; !done {
			found, err := findSuspects(key, earlier, amended)
			if err != nil {
				return err
			}
			suspects[key] = found
		}
		if err := checkRecoding(campaign, run.ID, suspects[key]); err != nil {
			return err
		}
	}
	return nil
}

// suspect is a measure of an amended plan that uses a name which a finished run's own plan did not have in that place.
type suspect struct {
	name     string
	measure  plans.Measure
	previous *plans.Measure // the one of that name that codes the run so far, if any
	uses     string         // such as: the phase "first"
}

func findSuspects(key cellUnder, earlier editions, amended *edition) ([]suspect, error) {
	own, err := earlier.after(key.amendments)
	if err != nil {
		return nil, err
	}
	last, err := earlier.after(len(earlier.campaign.Locks) - 1)
	if err != nil {
		return nil, err
	}
	var specs [3]*plans.Spec
	for i, e := range []*edition{own, last, amended} {
		if specs[i], err = e.spec(key.cell); err != nil || specs[i] == nil {
			return nil, err
		}
	}
	ownSpec, lastSpec, amendedSpec := specs[0], specs[1], specs[2]
	was, is := own.vocabularies(ownSpec), amended.vocabularies(amendedSpec)
	var suspects []suspect
	for _, m := range amendedSpec.Measures {
		s := suspect{name: m.Key, measure: m.Value}
		if previous, ok := lastSpec.Measures.Get(m.Key); ok {
			s.previous = &previous
		}
		if s.uses = s.unknownName(was, is); s.uses != "" {
			suspects = append(suspects, s)
		}
	}
	return suspects, nil
}

// vocabulary holds the names of one kind that a plan puts into a cell's events.
type vocabulary struct {
	kind  string
	names []string
}

func (e *edition) vocabularies(spec *plans.Spec) []vocabulary {
	var revisions, tools, notices, commands, prompts []string
	for _, server := range spec.Servers {
		for _, revision := range server.Value.Revisions {
			revisions = append(revisions, revision.Key)
			for _, tool := range revision.Value {
				tools = append(tools, tool.Name)
			}
		}
	}
	profile := e.Profiles[spec.Cell.Client]
	for _, notice := range profile.Notices {
		notices = append(notices, notice.Name)
	}
	for step := range spec.AllSteps() {
		switch {
		case step.Run != nil:
			commands = append(commands, step.Run.Command)
		case step.Command != nil:
			commands = append(commands, *step.Command)
		case step.Prompt != nil:
			prompts = append(prompts, step.Prompt.Text)
		case step.Headless != nil:
			prompts = append(prompts, *step.Headless)
		}
	}
	return []vocabulary{
		{"phase", spec.Phases()}, {"server", spec.Servers.Keys()}, {"revision", revisions}, {"tool", tools},
		{"dialog", profile.DialogKinds()}, {"notice", notices}, {"command", commands}, {"prompt", prompts},
	}
}

// unknownName describes the first name that the measure uses and that is new, or has traded places with another.
func (s suspect) unknownName(was, is []vocabulary) string {
	used := namesIn(s.measure)
	for i, now := range is {
		added, gone := without(now.names, was[i].names), without(was[i].names, now.names)
		// A new measure has no outcome to change. It is at fault only if it overlooks a name that was replaced.
		if s.previous == nil && (len(gone) == 0 || len(without(gone, used)) < len(gone)) {
			continue
		}
		reordered := len(added) == 0 && len(now.names) == len(was[i].names)
		for place, name := range now.names {
			isNew := slices.Contains(added, name)
			moved := reordered && was[i].names[place] != name
			if slices.Contains(used, name) && (isNew || moved) || isNew && s.followsInPart(gone, name) {
				return fmt.Sprintf("the %s %s", now.kind, quoted(name))
			}
		}
	}
	return ""
}

// followsInPart reports whether the measure gave up a text that resembles a name which is gone, for one that resembles the
// new name. That finds the renames behind patterns and `contains`.
func (s suspect) followsInPart(gone []string, name string) bool {
	if s.previous == nil {
		return false
	}
	was, is := namesIn(*s.previous), namesIn(s.measure)
	return anyResembles(without(is, was), name) &&
		slices.ContainsFunc(gone, func(old string) bool { return anyResembles(without(was, is), old) })
}

// anyResembles reports whether one of the texts is part of the name, or has it as a part.
func anyResembles(texts []string, name string) bool {
	return slices.ContainsFunc(texts, func(text string) bool {
		return text != "" && (strings.Contains(name, text) || strings.Contains(text, name))
	})
}

// namesIn returns a measure's phase, and each piece of text in its expressions.
func namesIn(m plans.Measure) []string {
	names := []string{m.Phase.Value}
	for _, source := range expressions(m) {
		if f, err := compile(source, formula.Anything); err == nil {
			names = append(names, f.Texts()...)
		}
	}
	return names
}

func expressions(m plans.Measure) []plans.Condition {
	if source := cmp.Or(m.Value, m.Number); source != nil {
		return []plans.Condition{*source}
	}
	var sources []plans.Condition
	for _, outcome := range slices.Concat(m.Outcomes...) {
		sources = append(sources, outcome.Value)
	}
	return sources
}

func checkRecoding(campaign *evidence.Campaign, runID string, suspects []suspect) error {
	if len(suspects) == 0 {
		return nil
	}
	attempt, err := campaign.Attempt(runID, campaign.Runs[runID].Counted)
	if err != nil {
		return err
	}
	timeline, err := ReadTimeline(attempt)
	if err != nil {
		return err
	}
	outcome := func(m plans.Measure) string {
		decision, err := timeline.decide(m)
		if err != nil {
			return MeasureFailed
		}
		return decision.Outcome
	}
	for _, s := range suspects {
		after := outcome(s.measure)
		effect := fmt.Sprintf("would code %s as %s", runID, quoted(after))
		if s.previous != nil {
			before := outcome(*s.previous)
			if before == after {
				continue
			}
			effect += " instead of " + quoted(before)
		}
		return input.Errorf("%s: the measure %q %s: it looks for %s, which the plan of that run did not have, or had in another place.\n"+
			"Keep the old name, let the measure's conditions accept both names, or begin a new campaign",
			expressions(s.measure)[0].Pos, s.name, effect, s.uses)
	}
	return nil
}
