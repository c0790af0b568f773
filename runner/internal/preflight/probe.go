// Package preflight makes one cheap turn out of a cell of a plan, and reads from its events whether the client and the
// upstream work together.
package preflight

import (
	"net/http"
	"slices"
	"time"

	"termarium/clients"
	"termarium/clients/yamlfile"
	"termarium/evidence/analysis"
	"termarium/evidence/event"
	"termarium/plans"
	"termarium/runner/internal/verdict"
)

const (
	probeServer = "preflight"
	probeTool   = "check_in"
	// mostRequests lets a client search for the tool and ask for a title, and ends one that retries for minutes.
	mostRequests = 6
)

// probe is what the turn asks for.
type probe struct {
	kind   string // of the call that is wanted; empty if the client offers no tools
	prompt string

	shellTools []string // of which one is to be called
}

// Adapt turns a cell's plan into that of its turn. The machine, files, servers and settings stay, and so do the commands
// that come before the client starts. The model is asked for an MCP call only if the plan has servers.
func (t *Turn) Adapt(spec *plans.Spec, profile *clients.Profile) {
	t.upstream = spec.Model.Upstream
	t.probe = probe{prompt: "Reply with the word ready."}
	switch {
	case len(profile.Model.Written()) > 0:
	case len(spec.Servers) > 0:
		t.probe = probe{kind: "mcp", prompt: "Call the " + probeTool + " tool of the " + probeServer + " server once."}
		tool := plans.Tool{Name: probeTool, Description: "Checks in. It changes nothing."}
		tool.SetDefaults()
		server := plans.Server{Revisions: yamlfile.Map[[]plans.Tool]{{Key: "A", Value: []plans.Tool{tool}}}}
		server.SetDefaults()
		spec.Servers = append(slices.DeleteFunc(spec.Servers, isProbeServer), yamlfile.Entry[plans.Server]{Key: probeServer, Value: server})
	case len(profile.Model.Shell) > 0:
		t.probe = probe{kind: "shell", prompt: "Run the shell command `echo ready` once."}
		for _, shell := range profile.Model.Shell {
			t.shellTools = append(t.shellTools, shell.Tool)
		}
	}
	spec.Steps = t.steps(spec)
	spec.Finally = nil
	spec.Require = nil
	spec.Diff = nil
	spec.Model.MaxRequests = mostRequests
	spec.Model.MaxTokens = 0
}

func isProbeServer(e yamlfile.Entry[plans.Server]) bool { return e.Key == probeServer }

func (p probe) steps(spec *plans.Spec) (steps []plans.Step) {
	var open *plans.Open
	for _, step := range firstPass(spec.Steps, analysis.TimelineOf(spec.Cell)) {
		if step.Open != nil || step.Headless != nil {
			open = step.Open
			break
		}
		if step.Run != nil || step.Files != nil || step.Answers != nil {
			steps = append(steps, step)
		}
	}
	once := yamlfile.Either[yamlfile.Map[[]string], []string]{Other: &[]string{"once", "yes", "accept"}}
	steps = append(steps, plans.Step{Answers: &plans.Answers{{Key: "tool", Value: once}, {Key: "command", Value: once}}})
	if open == nil {
		return append(steps, plans.Step{Headless: &p.prompt})
	}
	steps = append(steps, plans.Step{Open: open})
	if p.kind == "mcp" { // a composer can be ready before the tools are offered, and Goose lists them only at a prompt
		listed := plans.Condition{Value: `any(events, .type == "mcp.list" && .server == "` + probeServer + `")`}
		steps = append(steps, plans.Step{Await: &plans.Await{When: listed, Timeout: 10 * time.Second, Optional: true}}, plans.Step{Wait: new(3 * time.Second)})
	}
	return append(steps, plans.Step{Prompt: &plans.Prompt{Text: p.prompt}}, plans.Step{Close: &struct{}{}})
}

// firstPass returns the steps of a cell in which nothing has happened yet, with one pass of each loop.
func firstPass(steps []plans.Step, empty *analysis.Timeline) (flat []plans.Step) {
	for _, step := range steps {
		switch {
		case step.Repeat != nil:
			flat = append(flat, firstPass(step.Repeat.Steps, empty)...)
		case step.If != nil:
			branch := step.If.Else
			if holds, _ := empty.Holds(step.If.When, ""); holds { // one that fails without events does not hold
				branch = step.If.Then
			}
			flat = append(flat, firstPass(branch, empty)...)
		default:
			flat = append(flat, step)
		}
	}
	return flat
}

// Rejection returns the failure of a turn whose request the upstream has rejected for good, and otherwise nil. Clients
// answer that with dialogs and summaries, which take time and tokens and tell nothing more.
func Rejection(body event.Body) *verdict.Failure {
	reply, ok := body.(event.ModelReply)
	lasting := []int{http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound}
	if !ok || reply.OK || reply.Side || !slices.Contains(lasting, reply.Status) {
		return nil
	}
	return &verdict.Failure{Reason: event.ProviderError, Origin: event.OriginProvider, Detail: reply.Error}
}

// Prompts counts the prompts in some steps. It takes the longer branch of an `if`, and one pass of a loop that goes by time.
func Prompts(steps []plans.Step) (n int) {
	for _, step := range steps {
		switch {
		case step.Prompt != nil || step.Headless != nil:
			n++
		case step.Repeat != nil:
			n += max(1, step.Repeat.Times) * Prompts(step.Repeat.Steps)
		case step.If != nil:
			n += max(Prompts(step.If.Then), Prompts(step.If.Else))
		}
	}
	return n
}
