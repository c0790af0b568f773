package plans

import (
	"path"
	"slices"
	"strings"

	"termarium/clients"
	"termarium/clients/yamlfile"
)

// checkSpec finds the faults that lie between the keys of one cell's plan, its profile and the host's files.
func (p *Plan) checkSpec(spec *Spec, errs *yamlfile.Errors) {
	errs.Add(p.body.Pos, spec.CheckServers())
	for _, files := range spec.FileLists() {
		p.checkFiles(spec, files, errs)
	}
	for _, e := range spec.Env {
		if !envName.MatchString(e.Key) || strings.ContainsRune(e.Value, 0) {
			errs.Addf(e.Pos, "%q cannot be an environment variable", e.Key)
		}
	}
	p.checkSequence(spec, errs)
	p.checkSites(spec, errs)
	if spec.Telemetry.On() && p.Machine.Sandbox() {
		errs.Addf(p.body.Get("telemetry").Pos, "telemetry needs a libvirt guest: the sandbox shares the host's kernel")
	}
	checkServerSteps(spec, errs)
	p.checkGates(spec, errs)
	if profile := p.Profiles[spec.Cell.Client]; profile != nil {
		p.checkClient(spec, profile, errs)
	}
}

func (p *Plan) checkFiles(spec *Spec, files yamlfile.Map[File], errs *yamlfile.Errors) {
	laid := map[string]yamlfile.Pos{}
	for _, e := range files {
		errs.Add(e.Pos, GuestPath(e.Key).Validate())
		if first, ok := laid[path.Clean(e.Key)]; ok && first.File == e.Pos.File {
			errs.Addf(e.Pos, "%s is laid twice (first on line %d)", e.Key, first.Line)
		}
		laid[path.Clean(e.Key)] = e.Pos
		if err := p.checkConfined(spec, e.Value.From); err != nil {
			errs.Add(e.Pos, err)
			continue
		}
		errs.Add(e.Pos, p.noteTree(e.Value.From))
	}
}

// noteTree reads what a `from` names, for the lock, unless it was read before.
func (p *Plan) noteTree(from string) error {
	if _, ok := p.trees[from]; ok || from == "" {
		return nil
	}
	tree, err := p.Tree(from)
	if err != nil {
		return err
	}
	p.trees[from] = tree
	return p.checkInputs(tree.Files)
}

func (p *Plan) checkClient(spec *Spec, profile *clients.Profile, errs *yamlfile.Errors) {
	errs.Add(spec.Mode.Pos, profile.CheckMode(spec.Mode.Value))
	isConfigured := func(e yamlfile.Entry[Server]) bool { return !e.Value.Later }
	if profile.NoMCP && slices.ContainsFunc(spec.Servers, isConfigured) {
		errs.Addf(spec.Servers[0].Pos, "client %s does not speak MCP, so it would never see these servers; give it a plan without them", profile.Name)
	}
	for step := range spec.AllSteps() {
		switch {
		case step.Open != nil:
			errs.Add(step.Pos, profile.CheckScreen())
		case step.Prompt != nil:
			errs.Add(step.Pos, profile.CheckPrompt(step.Prompt.Text, step.Prompt.Meant))
		case step.Command != nil:
			errs.Add(step.Pos, profile.CheckPrompt(*step.Command, true))
		case step.Answers != nil:
			p.checkAnswers(*step.Answers, errs)
		case step.Add != nil && profile.NoMCP:
			errs.Addf(step.Pos, "client %s does not speak MCP, so no server can be added to it", profile.Name)
		case step.Headless != nil && len(profile.Headless) == 0:
			errs.Addf(step.Pos, "the profile %s does not say how to run its client headless", profile.Name)
		}
	}
	p.checkAnswers(spec.Answers, errs)
}
