package recordable

import (
	"maps"
	"slices"

	"termarium/clients"
	"termarium/evidence/analysis/internal/shape"
	"termarium/evidence/event"
	"termarium/plans"
)

// setup holds all that decides which events a cell can produce.
type setup struct {
	profile              *clients.Profile
	steps                map[string]bool     // by name
	answers              map[string][]string // by the kind of dialog
	common               sets
	servers              []sets
	finalRuns, otherRuns []string // the names of the run steps in `finally`, and in `steps`
	hasFinally           bool
	phase                string // empty for the whole attempt
	likely               sets   // the servers and tools that a dialog or a model is likely to name
}

// InCell returns the events that a cell can produce, by phase; the empty name has all. There is a form for each server and
// for each dialog of the profile. A type of event that the cell cannot produce is marked as off.
func (v *Vocabulary) InCell(spec *plans.Spec, profile *clients.Profile) map[string]shape.Union {
	s := setup{profile: profile, steps: map[string]bool{}, answers: plannedAnswers(spec), hasFinally: spec.HasFinally()}
	for step := range spec.AllSteps() {
		s.steps[step.Name()] = true
	}
	s.servers, s.likely = serverSets(spec)
	s.common = sets{
		setPhase: shape.OneOf(spec.Phases()...), setNotice: shape.OneOf(notices(profile)...), setPurpose: shape.OneOf(purposes(profile)...),
		setAnnouncement: shape.OneOf(announcements(spec)...), setServer: shape.OneOf(), setRevision: shape.OneOf(),
		setRun: shape.OneOf(runNames(spec)...), setSite: shape.OneOf(spec.Sites.Keys()...),
	}
	s.finalRuns = runNames(&plans.Spec{Steps: spec.Finally})
	s.otherRuns = runNames(&plans.Spec{Steps: spec.Steps})
	return v.produced.get(s, func() map[string]shape.Union {
		byPhase := map[string]shape.Union{"": s.events()}
		for _, phase := range spec.Phases() {
			byPhase[phase] = inPhase(s.during(phase).events(), phase)
		}
		return byPhase
	})
}

// during returns the setup of one phase. The steps of `finally` come in that phase alone, and when the client has gone.
func (s setup) during(phase string) setup {
	if !s.hasFinally {
		return s
	}
	s.phase = phase
	s.common = maps.Clone(s.common)
	s.common[setRun] = shape.OneOf(s.otherRuns...)
	if phase == plans.FinalPhase {
		s.common[setRun] = shape.OneOf(s.finalRuns...)
		s.steps = map[string]bool{"phase": true, "run": len(s.finalRuns) > 0, "repeat": s.steps["repeat"]}
	}
	return s
}

func inPhase(events shape.Union, phase string) (own shape.Union) {
	for _, e := range events {
		one, field := *e, *e.Fields["phase"]
		field.Set = shape.OneOf(phase)
		one.Fields = maps.Clone(e.Fields)
		one.Fields["phase"] = &field
		own = append(own, &one)
	}
	return own
}

func (s setup) events() (events shape.Union) {
	for _, eventType := range types {
		off := ""
		if !s.produces(eventType) {
			off = "nothing in the cell produces it"
		}
		switch {
		case eventType == event.Dialog{}.Type() && off == "":
			for _, dialog := range s.profile.Dialogs {
				own := sets{setDialog: shape.OneOf(dialog.Kind), setAnswer: shape.OneOf(answers(s.answers[dialog.Kind], dialog)...)}
				one := form(eventType, off, s.common, own)
				addCaptures(one, captures(dialog), s.likely)
				events = append(events, one)
			}
		case instrument(eventType) == MCP && len(s.servers) > 0:
			events = append(events, forEach(eventType, off, s.common, s.servers)...)
		case instrument(eventType) == "model":
			ownTools := sets{setTool: {Values: s.likely[setTool].Values}}
			events = append(events, forEach(eventType, off, s.common, append(slices.Clip(s.servers), ownTools))...)
		default:
			events = append(events, form(eventType, off, s.common))
		}
	}
	return events
}

func forEach(eventType, off string, common sets, servers []sets) (events shape.Union) {
	for _, server := range servers {
		events = append(events, form(eventType, off, common, server))
	}
	return events
}

// produces reports whether a cell has what it takes for an event of this type.
func (s setup) produces(eventType string) bool {
	has := func(steps ...string) bool {
		return slices.ContainsFunc(steps, func(name string) bool { return s.steps[name] })
	}
	switch eventType {
	case event.Dialog{}.Type():
		return has("open") && len(s.profile.Dialogs) > 0
	case event.Notice{}.Type():
		return has("open") && len(s.profile.Notices) > 0
	case event.ClientOpen{}.Type(), event.ClientExit{}.Type():
		return has("open", "headless")
	case event.Prompt{}.Type():
		return has("prompt", "headless")
	case event.TurnEnd{}.Type():
		return has("prompt", "headless", "command", "keys", "ready")
	case event.MCPChange{}.Type():
		return has("change")
	case event.Loop{}.Type():
		return has("repeat")
	case event.FileChange{}.Type():
		return s.phase == "" || s.phase == plans.FinalPhase
	case event.SiteRequest{}.Type():
		return len(s.common[setSite].Values) > 0
	case event.Phase{}.Type():
		return has("phase") || s.hasFinally
	case event.Command{}.Type(), event.Keys{}.Type(), event.Run{}.Type(), event.Treatment{}.Type(), event.ServerAdded{}.Type():
		return has(eventType) // named after their steps
	}
	return instrument(eventType) != MCP || len(s.servers) > 0
}

// serverSets returns the name, tools and revisions of each server, and the names and tools of all.
func serverSets(spec *plans.Spec) (each []sets, all sets) {
	var allTools []string
	for _, server := range spec.Servers {
		tools := shape.Set{Closed: len(server.Value.Command) == 0} // a user's own server lists its tools only once it runs
		var served []string
		for i, revision := range server.Value.Revisions {
			if i > 0 && !changesTo(spec, server.Key, revision.Key) {
				continue
			}
			served = append(served, revision.Key)
			for _, tool := range revision.Value {
				tools.Values = append(tools.Values, tool.Name)
			}
		}
		each = append(each, sets{setServer: shape.OneOf(server.Key), setTool: tools, setRevision: shape.OneOf(served...)})
		allTools = append(allTools, tools.Values...)
	}
	return each, sets{setServer: shape.OneOf(spec.Servers.Keys()...), setTool: shape.OneOf(allTools...)}
}

func changesTo(spec *plans.Spec, server, revision string) bool {
	for step := range spec.AllSteps() {
		if change := step.Change; change != nil && change.To == revision && (change.Server == "" || change.Server == server) {
			return true
		}
	}
	return false
}

func runNames(spec *plans.Spec) (names []string) {
	for step := range spec.AllSteps() {
		if step.Run != nil {
			names = append(names, step.Run.Name)
		}
	}
	return names
}

func announcements(spec *plans.Spec) (signals []string) {
	for step := range spec.AllSteps() {
		if step.Change != nil {
			signals = append(signals, step.Change.Signal)
		}
	}
	return signals
}

// plannedAnswers returns every meaning that the plan gives, by the kind of dialog.
func plannedAnswers(spec *plans.Spec) map[string][]string {
	all := slices.Clone(spec.Answers)
	for step := range spec.AllSteps() {
		if step.Answers != nil {
			all = append(all, *step.Answers...)
		}
	}
	meanings := map[string][]string{}
	for _, kind := range all {
		if kind.Value.Other != nil {
			meanings[kind.Key] = append(meanings[kind.Key], *kind.Value.Other...)
		} else if kind.Value.Mapping != nil {
			for _, tool := range *kind.Value.Mapping {
				meanings[kind.Key] = append(meanings[kind.Key], tool.Value...)
			}
		}
	}
	return meanings
}

// answers returns the meanings with which a dialog can be answered, given those that the plan has for its kind.
func answers(planned []string, dialog clients.Dialog) (given []string) {
	offered := dialog.Options.Keys()
	for _, meaning := range append(slices.Clip(planned), dialog.Default) {
		switch {
		case meaning == clients.AnswerPreselected: // it is recorded as the meaning of the highlighted option, if that has one
			given = slices.Concat(given, offered, []string{meaning})
		case meaning == clients.AnswerStop || slices.Contains(offered, meaning):
			given = append(given, meaning)
		}
	}
	return given
}
