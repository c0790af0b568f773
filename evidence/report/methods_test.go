package report

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence"
	"termarium/evidence/analysis"
	"termarium/evidence/analysis/analysistest"
	"termarium/evidence/event"
	"termarium/evidence/mask"
)

const methodsHead = "version: 1\nname: m\nseed: 1\nrepetitions: 1\nmachine: sandbox\nsteps: [open]\n"

func methodsOf(t *testing.T, c *analysistest.Campaign) string {
	t.Helper()
	results, err := analysis.Load(c.Dir)
	require.NoError(t, err)
	p, err := newPage(results, new(mask.Masker))
	require.NoError(t, err)
	return p.Methods
}

func TestMethodsStateTheSetUp(t *testing.T) {
	const (
		claude     = "factors: {client: [claude-code]}\n"
		codex      = "factors: {client: [codex]}\n"
		toolSearch = "tool search is off"
	)
	conditional := analysistest.Profile("two") + "model: {shell: {tool: sh, system: read-only, arguments: '{cmd: {{quote .Command}}, outside: true}'}}\n"
	for name, c := range map[string]struct{ plan, holds, lacks string }{
		"what the endpoint causes":     {claude, "sent outright (ENABLE_TOOL_SEARCH)", "in some cells"},
		"a logged-in client":           {claude + "model: {login: true}\nnetwork: {allow: [a.example]}", "no telemetry", toolSearch},
		"a departure that is undone":   {claude + "env: {ENABLE_TOOL_SEARCH: 'true'}", "the plan set ENABLE_TOOL_SEARCH", toolSearch},
		"a mode that is a factor":      {"factors: {client: [codex], m: [default, ask]}\nmode: ${{ m }}", "in some cells, its own sandbox is read-only", "in some cells, it looks"},
		"a chosen decision":            {claude + "model: {decisions: {classifier: block}}", "classifier requests with “block”", "shell"},
		"a command that escalates":     {codex + "model: {script: [{do: [{shell: a, escalate: true}, {shell: b}]}]}", "1 of the script's 2 shell commands asked to run outside", "system prompt"},
		"a command that does not":      {codex + "model: {script: [{shell: a}]}", "0 of the script's 1 shell command asked", "system prompt"},
		"a profile that lists none":    {"factors: {client: [one]}", "The profile of one does not say how it departs", "in these ways"},
		"a profile that chooses alone": {"factors: {client: [two]}\nmodel: {script: [{shell: a}]}", `“read-only”, a shell command was called as sh {"cmd":"COMMAND","outside":true}`, "asked to run"},
	} {
		t.Run(name, func(t *testing.T) {
			methods := methodsOf(t, analysistest.New(t, methodsHead+c.plan, map[string]string{"clients/two.yaml": conditional}))
			assert.Contains(t, methods, c.holds)
			assert.NotContains(t, methods, c.lacks)
		})
	}
}

func TestMethodsCountReasonsAndCaveats(t *testing.T) {
	c := analysistest.New(t, methodsHead+"factors: {client: [one]}", nil)
	c.Seal("one__r1", analysistest.Attempt{Attempt: evidence.Attempt{Reason: event.HostFault}, Retry: true})
	c.Seal("one__r1", analysistest.Attempt{Attempt: evidence.Attempt{Caveats: []evidence.Caveat{{Kind: evidence.CaveatRigAnswered}}}})
	methods := methodsOf(t, c)
	assert.Contains(t, methods, "Of 2 attempts made, 1 counted; the rest: 1 invalid (1 as host-fault).")
	assert.Contains(t, methods, "such as a safety check (caveat rig-answered, in 1 counted run).")
}

func TestMethodsAccountForEveryAttempt(t *testing.T) {
	const plan = methodsHead + "factors: {client: [one, two]}\nmodel: {upstream: {api: anthropic, url: 'http://127.0.0.1:9', name: fake-1}}\n"
	upstream := analysistest.Attempt{Attempt: evidence.Attempt{Backend: "sandbox", Model: evidence.ModelUpstream}}
	c := analysistest.New(t, plan, nil)
	c.Seal("one__r1", upstream)
	c.Amend(plan+"attempts: 3\n", nil, "more tries")
	require.NoError(t, c.Append(evidence.Entry{Type: evidence.EntryRerun, Runs: []string{"one__r1"}, Reason: "a second look"}))
	c.Seal("one__r1", upstream)
	require.NoError(t, c.Append(evidence.Entry{Type: evidence.EntryStart, Run: "two__r1", Attempt: 1}))
	methods := methodsOf(t, c)
	for _, sentence := range []string{
		"Of 2 runs planned, 1 had a valid attempt and 1 had yet to finish.",
		"Of 3 attempts made, 1 counted; the rest: 1 valid but not counted, since another attempt of the same run was; 1 not sealed.",
		"A rerun of 1 run was asked for, for the reason “a second look”.",
		"Amendment 1, made for the reason “more tries”",
		"answered by the endpoint http://127.0.0.1:9 (the anthropic API, asked for the model fake-1).",
	} {
		assert.Contains(t, methods, sentence)
	}
	assert.NotContains(t, methods, "real model")
}
