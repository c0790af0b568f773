package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"termarium/clients"
	"termarium/plans"
)

// setup collects what is true of one client in the plan's cells.
type setup struct {
	readings   int // of the plan, for this client
	departures statements
	others     statements
}

// statements are texts in the order of their first use, each with the number of readings of which it is true.
type statements struct {
	texts  []string
	counts map[string]int
}

func (s *statements) add(texts []string) {
	if s.counts == nil {
		s.counts = map[string]int{}
	}
	for _, text := range texts {
		if s.counts[text] == 0 {
			s.texts = append(s.texts, text)
		}
		s.counts[text]++
	}
}

func (s *statements) qualified(readings int) (texts []string) {
	for _, text := range s.texts {
		texts = append(texts, choose(s.counts[text] < readings, "in some cells, ", "")+text)
	}
	return texts
}

// describeSetups returns a paragraph for each client, on how its profile and the plan made it differ from its defaults.
func describeSetups(plan *plans.Plan) ([]string, error) {
	setups := map[string]*setup{}
	for spec, err := range plan.Specs() {
		if err != nil {
			return nil, err
		}
		name := spec.Cell.Client
		profile := plan.Profiles[name]
		if profile == nil {
			continue
		}
		departures, err := describeDepartures(spec, profile)
		if err != nil {
			return nil, err
		}
		shell, err := describeShell(spec, &profile.Model)
		if err != nil {
			return nil, err
		}
		s := cmp.Or(setups[name], &setup{})
		setups[name] = s
		s.readings++
		s.departures.add(departures)
		s.others.add(slices.Concat(describeChoices(spec), shell))
	}
	var paragraphs []string
	for _, name := range slices.Sorted(maps.Keys(setups)) {
		paragraphs = append(paragraphs, setups[name].paragraph(name))
	}
	return paragraphs, nil
}

func (s *setup) paragraph(client string) string {
	departures := fmt.Sprintf("The profile of %s does not say how it departs from the client's defaults.", client)
	if len(s.departures.texts) > 0 {
		departures = fmt.Sprintf("The profile of %s departs from the client's defaults in these ways: %s.",
			client, strings.Join(s.departures.qualified(s.readings), "; "))
	}
	return fmt.Sprintf("%s In addition, %s.", departures, strings.Join(s.others.qualified(s.readings), "; "))
}

// describeDepartures leaves out those whose variables the plan sets for itself.
func describeDepartures(spec *plans.Spec, profile *clients.Profile) (texts []string, err error) {
	setting := clients.Setting{ModelName: spec.Model.ModelName(), Trusted: spec.Trusted, Mode: spec.Mode.Value}
	if !spec.Model.LoggedIn() {
		setting.ModelURL = "http://127.0.0.1"
	}
	for step := range spec.AllSteps() {
		setting.Headless = setting.Headless || step.Headless != nil
	}
	launch, err := profile.Launch(setting)
	for _, d := range launch.Departures {
		leftToProfile := func(name string) bool { return !slices.Contains(spec.Env.Keys(), name) }
		if slices.ContainsFunc(d.Settings, leftToProfile) {
			texts = append(texts, fmt.Sprintf("%s (%s)", d.Effect, strings.Join(d.Settings, ", ")))
		}
	}
	return texts, err
}

// describeChoices names no variable's value, which may be a secret.
func describeChoices(spec *plans.Spec) []string {
	texts := []string{choose(spec.Network == nil, "the client had no network", "the client could reach only the hosts that the plan allows")}
	if len(spec.Sites) > 0 {
		texts = append(texts, "the host served it the sites "+list(spec.Sites.Keys())+" through a proxy")
	}
	if mode := spec.Mode.Value; mode != "" && mode != clients.DefaultMode {
		texts = append(texts, "it ran in the profile's mode "+mode)
	}
	if len(spec.Env) > 0 {
		texts = append(texts, "the plan set "+list(spec.Env.Keys()))
	}
	if spec.Model != nil {
		for _, d := range spec.Model.Decisions {
			texts = append(texts, fmt.Sprintf("the scripted model was to answer its %s requests with “%s”", d.Key, cmp.Or(d.Value.Answer, d.Value.Say)))
		}
	}
	return texts
}

// describeShell says how the script's commands were called, where the profile has several ways that a client can tell apart.
func describeShell(spec *plans.Spec, wiring *clients.Wiring) (texts []string, err error) {
	var commands, escalated int
	for _, action := range scriptActions(spec.Model) {
		if action.Shell != "" {
			commands++
		}
		if action.Escalate {
			escalated++
		}
	}
	if commands == 0 {
		return nil, nil
	}
	if slices.ContainsFunc(wiring.Shell, func(t clients.OwnTool) bool { return t.Escalates }) {
		texts = append(texts, fmt.Sprintf("%d of the script's %s asked to run outside the client's own sandbox", escalated, count(commands, "shell command")))
	}
	for _, tool := range wiring.ShellTools(escalated > 0) {
		if tool.System == nil {
			continue
		}
		arguments, err := tool.Fill(clients.Use{Command: "COMMAND"})
		if err != nil {
			return nil, err
		}
		texts = append(texts, fmt.Sprintf("where the system prompt matched “%s”, a shell command was called as %s %s", tool.System, tool.Tool, arguments))
	}
	return texts, nil
}

func scriptActions(model *plans.Model) (actions []plans.Action) {
	if model == nil {
		return nil
	}
	for _, rule := range model.Script {
		actions = append(actions, rule.Actions()...)
	}
	return actions
}
