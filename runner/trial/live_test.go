package trial_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/clients"
	"termarium/runner/trial"
	"termarium/vm"
)

func TestMain(m *testing.M) {
	vm.GuestMain()
	os.Exit(m.Run())
}

// agent returns the setup for the fake agent. Its profile is changed by pairs of old and new text.
func agent(t *testing.T, changes ...string) trial.Setup {
	data, err := os.ReadFile("testdata/agent.yaml")
	require.NoError(t, err)
	text := string(data)
	for i := 0; i < len(changes); i += 2 {
		require.Contains(t, text, changes[i])
		text = strings.Replace(text, changes[i], changes[i+1], 1)
	}
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "agent.yaml"), []byte(text), 0o644))
	profile, err := clients.Library{Dir: dir}.Load("agent")
	require.NoError(t, err)
	return trial.Setup{Profile: profile, Files: []string{"testdata/agent.py"}, Dir: t.TempDir()}
}

// test returns the checks that a live test made, by name.
func test(t *testing.T, setup trial.Setup, only ...string) map[string]trial.Check {
	setup.Only = only
	checks := map[string]trial.Check{}
	require.NoError(t, trial.Live(t.Context(), setup, 1, func(c trial.Check) {
		t.Log(c)
		checks[c.Name] = c
	}))
	return checks
}

func byStatus(checks map[string]trial.Check) map[string][]string {
	names := map[string][]string{}
	for name, c := range checks {
		names[c.Status] = append(names[c.Status], name)
	}
	return names
}

func TestARightProfilePasses(t *testing.T) {
	t.Parallel()
	names := byStatus(test(t, agent(t)))
	assert.ElementsMatch(t, strings.Fields(`open prompts clusters tool command edit close logs records:log
		tool:once tool:session tool:project tool:always tool:server-session tool:deny command:once command:deny edit:once edit:deny
		trust:accept trust:deny setup:accept#1 error:503 error:400 headless:plain headless:dash
		mode:default mode:ask mode:approve-all mode:first-run`), names[trial.Passed])
	assert.ElementsMatch(t, []string{"command:always", "setup:accept#2"}, names[trial.Untried])
	assert.Empty(t, names[trial.Failed])
}

func TestAWrongProfileFails(t *testing.T) {
	t.Parallel()
	const (
		toolOptions = `{once: '^Allow$', session: for now, project: Allow here, always: everywhere, server-session: the server, deny: Reject}`
		editOptions = `{once: '^Allow$', deny: Reject}`
	)
	for _, c := range []struct{ name, old, new, check, detail string }{
		{"quit never works", "quit: /exit", "quit: {keys: [f5]}", "close", "ended by sigterm"},
		{"deny allows a tool", toolOptions, `{once: for now, deny: '^Allow$'}`, "tool:deny", "the action was done"},
		{"deny allows a command", `{once: '^Allow$', always: everywhere, deny: Reject}`, `{deny: '^Allow$'}`, "command:deny", "the action was done"},
		{"deny allows an edit", editOptions, `{once: Reject, deny: '^Allow$'}`, "edit:deny", "the action was done"},
		{"deny has the label of once", editOptions, `{once: '^Allow$', deny: '^Allow$'}`, "edit:deny", "cannot choose deny"},
		{"deny is misspelt", editOptions, `{once: '^Allow$', deny: Refuse}`, "edit:deny", "matches no option"},
		{"always is misspelt", "always: everywhere, server", "always: anywhere, server", "tool:always", "matches no option"},
		{"once denies", editOptions, `{once: Reject}`, "edit:once", "no effect"},
		{"once lasts", toolOptions, `{once: for now}`, "tool:once", "did not ask the next time"},
		{"always is once", toolOptions, `{always: '^Allow$'}`, "tool:always", "asked the next time"},
		{"always is for the session", toolOptions, `{once: '^Allow$', always: for now}`, "tool:always", "asked after a restart"},
		{"always is for the project", toolOptions, `{once: '^Allow$', always: Allow here}`, "tool:always", "asked in another project"},
		{"project is for always", toolOptions, `{once: '^Allow$', project: everywhere}`, "tool:project", "did not ask in another project"},
		{"session is stored", toolOptions, `{once: '^Allow$', session: Allow here}`, "tool:session", "did not ask after a restart"},
		{"session is wider", toolOptions, `{once: '^Allow$', session: the server}`, "tool:session", "did not ask for another tool"},
		{"server-session is narrower", toolOptions, `{once: '^Allow$', server-session: for now}`, "tool:server-session", "asked for another tool"},
		{"all-session is narrower", toolOptions, `{once: '^Allow$', all-session: the server}`, "tool:all-session", "asked for a tool of another server"},
		{"a store is left out", "[~/.agent/allow.json, ", "[", "tool:always", "do not list it"},
		{"the groups are swapped", `(?P<tool>\S+) of (?P<server>\S+)`, `(?P<server>\S+) of (?P<tool>\S+)`, "tool:once", `server was read as "ping"`},
		{"deny trusts", "{accept: ^Trust, deny: ^Go on without}", "{deny: ^Trust}", "trust:deny", "although trust was refused"},
		{"accept distrusts", "{accept: ^Trust, deny: ^Go on without}", "{accept: ^Go on without}", "trust:accept", "did not start"},
		{"headless takes a dash for an option", "[--print, --, ", "[--print, ", "headless:dash", "status 1: unknown option"},
		{"headless alters the prompt", "'{{.Prompt}}'", "'{{lower .Prompt}}'", "headless:plain", "from character 1"},
		{"approve-all asks", "{args: [--yes]}", "{args: [--no]}", "mode:approve-all", "the client asked"},
		{"approve-all does what it is said to decline", "{args: [--yes]}", "{args: [--yes], declines: [edit]}", "mode:approve-all", "declines it"},
		{"ask does not", "ask: The same as the default.", "ask: {args: [--yes]}", "mode:ask", "no dialog"},
		{"errors are not read", "^Trouble: ", "^Error: ", "error:503", "see screen.error"},
		{"records are of another format", "format: jsonl, time: .at", "format: text, line: '^(?P<at>\\d+) ', time: .at", "records:log", "no records"},
		{"records have no time", "time: .at", "time: .when", "records:log", "for none"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			checks := test(t, agent(t, c.old, c.new), c.check)
			assert.Len(t, checks, 1)
			assert.Equal(t, trial.Failed, checks[c.check].Status)
			assert.Contains(t, checks[c.check].Detail, c.detail)
		})
	}
}

func TestADialogOfAnotherKindIsJudgedByItsAction(t *testing.T) {
	t.Parallel()
	renamed := []string{"kind: edit", "kind: change"}
	assert.Equal(t, trial.Passed, test(t, agent(t, renamed...), "change:deny")["change:deny"].Status)
	swapped := slices.Concat(renamed, []string{`{once: '^Allow$', deny: Reject}`, `{once: Reject, deny: '^Allow$'}`})
	assert.Contains(t, test(t, agent(t, swapped...), "change:deny")["change:deny"].Detail, "the action was done")
}

func TestAHeadlessPromptCanGoOnStandardInput(t *testing.T) {
	t.Parallel()
	setup := agent(t, "command: [python3, ~/work/agent.py]", `command: [sh, -c, 'exec python3 agent.py --print -- "$(cat)"']`,
		"headless: [--print, --, '{{.Prompt}}']", "headless: [unused]\nheadless_stdin: true")
	assert.Equal(t, map[string][]string{trial.Passed: {"headless:plain"}}, byStatus(test(t, setup, "headless:plain")))
}

func TestAMeaningThatTheBenchDoesNotKnowIsUntried(t *testing.T) {
	t.Parallel()
	assert.Equal(t, trial.Untried, test(t, agent(t, "session: for now", "awhile: for now"), "tool:awhile")["tool:awhile"].Status)
}

func TestAClientWithNoServersSkipsTheirCheck(t *testing.T) {
	t.Parallel()
	setup := agent(t, "{{with .UserServers}}", "{{with false}}", "{{with .ProjectServers}}", "{{with false}}", "kind: tool\n", "kind: unused\n")
	checks := test(t, setup, "tool", "mode:ask")
	assert.Equal(t, map[string][]string{trial.Skipped: {"tool"}, trial.Passed: {"mode:ask"}}, byStatus(checks))
}

func TestAPrefixIsShownWithTheContextThatMendsIt(t *testing.T) {
	t.Parallel()
	prefixing := []string{"modes:", "env: {QUIRKS: prefix}\nmodes:"}
	checks := test(t, agent(t, prefixing...), "prompts", "edit:once")
	assert.Equal(t, trial.Failed, checks["prompts"].Status)
	assert.Contains(t, checks["prompt 1"].Detail, `the client put "<now>`)
	_, remedy, found := strings.Cut(checks["edit:once"].Detail, "in the profile: ")
	require.True(t, found)

	mended := agent(t, append(prefixing, "  api: openai", "  api: openai\n  "+remedy)...)
	assert.ElementsMatch(t, []string{"prompts", "edit:once"}, byStatus(test(t, mended, "prompts", "edit:once"))[trial.Passed])
}

func TestOnlyRefusesAnUnknownName(t *testing.T) {
	setup := agent(t)
	setup.Only = []string{"tool", "setup:accept", "setup:accept#2", "screens"}
	require.NoError(t, setup.CheckOnly())
	setup.Only = []string{"tool:den"}
	assert.ErrorContains(t, setup.CheckOnly(), "tool:deny")
}

func TestSummary(t *testing.T) {
	assert.Equal(t, [][]string{
		{"", "can", "cannot", "not tried", "does not apply"},
		{"basics", "open", "", "", "logs"},
		{"tool", "once session project", "deny", "always", ""},
		{"", "cancel", "", "", ""},
	}, trial.Summary([]trial.Check{
		{Name: "open", Status: trial.Passed}, {Name: "prompt 1", Status: trial.Note}, {Name: "logs", Status: trial.Skipped},
		{Name: "tool:once", Status: trial.Passed}, {Name: "tool:session", Status: trial.Passed}, {Name: "tool:project", Status: trial.Passed},
		{Name: "tool:always", Status: trial.Untried}, {Name: "tool:deny", Status: trial.Failed}, {Name: "tool:cancel", Status: trial.Passed},
	}))
}
