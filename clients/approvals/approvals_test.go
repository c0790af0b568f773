package approvals

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/clients"
)

func bundled(t *testing.T) (profiles []*clients.Profile) {
	t.Helper()
	library := clients.Library{}
	for _, name := range library.Names() {
		profile, err := library.Load(name)
		require.NoError(t, err)
		profiles = append(profiles, profile)
	}
	return profiles
}

// readOne reads a home, or for a name without ~/ a project, that holds one file.
func readOne(profiles []*clients.Profile, name, content string) *Report {
	below, inHome := strings.CutPrefix(name, "~/")
	folder := Folder{Files: fstest.MapFS{below: {Data: []byte(content)}}}
	if inHome {
		return Read(profiles, folder, Folder{})
	}
	return Read(profiles, Folder{}, folder)
}

func TestEachClientsFormat(t *testing.T) {
	profiles := bundled(t)
	for _, c := range []struct {
		file, content string
		want          []string // kind|server|tool|only|within
	}{
		{
			"~/.claude/settings.json",
			"\ufeff" + `{"permissions":{"allow":["mcp__my_lab__keep_note","mcp__lab","mcp__lab__*","Bash(git diff:*)","Read"],"deny":["Edit"],"defaultMode":"bypassPermissions"}}`,
			[]string{"tool|my_lab|keep_note", "server|lab", "server|lab", "tool||Bash|git diff:*", "tool||Read", "approve-all"},
		},
		{
			"~/.copilot/permissions-config.json",
			`{"locations":{"/work":{"tool_approvals":[{"kind":"mcp","serverName":"lab","toolName":"ping"},{"kind":"mcp","serverName":"lab","toolName":null},
				{"kind":"commands","commandIdentifiers":["touch","git status"]},{"kind":"write"}]}}}`,
			[]string{"tool|lab|ping||/work", "server|lab|||/work", "tool||commands|touch|/work", "tool||commands|git status|/work", "tool||write||/work"},
		},
		{"~/.copilot/settings.json", `{"allowedUrls":["https://docs.example"],"defaultPermissionMode":"allow-all"}`, []string{"tool|||https://docs.example", "approve-all"}},
		{"~/.pi/agent/settings.json", `{"defaultProjectTrust":"always"}`, []string{"start"}},
		{".aider.conf.yml", "yes-always: true\nauto-accept-architect: false\n", []string{"approve-all"}},
		{"opencode.json", `{"permission":"allow"}`, []string{"approve-all"}},
		{
			"~/.config/opencode/opencode.jsonc",
			`{"permission":{"*":"allow","bash":{"git *":"allow","rm *":"deny"},"edit":"ask"},"agent":{"plan":{"permission":{"lab_*":"allow"}}}}`,
			[]string{"approve-all||*", "tool||bash|git *", "tool||lab_*||plan"},
		},
		{".claude/settings.local.json", `{"permissions":{"defaultMode":"acceptEdits"},"enableAllProjectMcpServers":true}`, []string{"mode", "start"}},
		{"~/.claude/settings.json", `{"sandbox":{"enabled":true,"autoAllowBashIfSandboxed":true}}`, []string{"mode"}},
		{"~/.claude/settings.json", `{"sandbox":{"enabled":true}}`, []string{"mode"}},
		{".claude/settings.json", `{"sandbox":{"autoAllowBashIfSandboxed":true}}`, []string{"mode"}},
		{"~/.claude/settings.json", `{"sandbox":{"enabled":true,"autoAllowBashIfSandboxed":false}}`, nil},
		{"~/.claude/settings.json", `{"sandbox":{"enabled":false,"autoAllowBashIfSandboxed":true}}`, nil},
		{
			"~/.claude/settings.json",
			`{"permissions":{"additionalDirectories":["/srv"]},"sandbox":{"network":{"allowedDomains":["a.example"]}},"autoMode":{"allow":["$defaults","Pushes"]}}`,
			[]string{"mode|||/srv", "mode|||a.example", "mode|||Pushes"},
		},
		{"~/.claude.json", `{"projects":{"/a.b":{"allowedTools":["mcp__lab__note"],"hasTrustDialogAccepted":true},"/c":{"allowedTools":[]}}}`, []string{"tool|lab|note||/a.b"}},
		{
			"~/.codex/config.toml",
			"approval_policy = 'on-request'\n# approval_mode = \"approve\"\nprofiles.ci.approval_policy = 'never'\n[mcp_servers.\"a.b\"]\ndefault_tools_approval_mode = 'approve'\n" +
				"tools = {ask = {approval_mode = 'prompt'}}\n[mcp_servers.lab.tools.note]\r\napproval_mode = \"approve\"\n",
			[]string{"tool|lab|note", "server|a.b", "approve-all||||ci"},
		},
		{".codex/config.toml", "approval_policy = {granular = {rules = true}}\nsandbox_mode = 'danger-full-access'", []string{"mode"}},
		{"~/.codex/config.toml", "default_permissions = ':danger-full-access'\nprofiles.ci.default_permissions = ':workspace'", []string{"mode"}},
		{"~/.codex/config.toml", "sandbox_workspace_write = {network_access = true, writable_roots = ['/srv']}", []string{"mode", "mode|||/srv"}},
		{
			"~/.codex/rules/default.rules", "prefix_rule(pattern=[\"git\", \"push\"], decision=\"allow\")\nprefix_rule(\n pattern=['rm'],\n decision='forbidden',\n)\n",
			[]string{`tool|||["git","push"]`},
		},
		{
			"~/.gemini/policies/auto-saved.toml",
			`rule = [{mcpName="lab", toolName="note", decision="allow"}, {mcpName="lab", decision="allow"}, {toolName="*", decision="allow"},
			 {toolName=["mcp_lab_keep_note", "mcp_lab_*"], decision="allow"}, {toolName="x", decision="deny"},
			 {toolName="run_shell_command", commandPrefix=["git", "ls"], decision="allow"}, {toolName="*", argsPattern="a", decision="allow"}]`,
			[]string{
				"tool|lab|note", "server|lab", "approve-all", "tool|lab|keep_note", "server|lab",
				"tool||run_shell_command|git", "tool||run_shell_command|ls", "tool||*|a",
			},
		},
		{
			"~/.gemini/settings.json", `{/* "a" */ "mcpServers":{"a":{"url":"http://x/*","trust":true},"b":{"trust":false}}, // c` + "\n" + `"tools":{"allowed":["run_shell_command(git)"]}}`,
			[]string{"server|a", "tool||run_shell_command|git"},
		},
		{".gemini/settings.json", `{"tools":{"core":["run_shell_command(ls)"]}}`, []string{"tool||run_shell_command|ls"}},
		{"~/.qwen/settings.json", `{"permissions":{"autoMode":{"hints":{"allow":["Pushes"]}}}}`, []string{"mode|||Pushes"}},
		{".qwen/settings.json", `{"permissions":{"allow":["mcp__lab__note"]},"tools":{"approvalMode":"yolo"}}`, []string{"tool|lab|note", "approve-all"}},
		{"~/.config/goose/permission.yaml", "user:\n  always_allow: [lab__note]\n  never_allow:\n  - lab__drop\n", []string{"tool|lab|note||user"}},
		{"~/.config/goose/config.yaml", "1: one\nGOOSE_MODE: auto\n", []string{"approve-all"}},
		{"~/.config/goose/config.yaml", "GOOSE_MODE: approve\n", nil},
		{
			"~/.cursor/cli-config.json", `{"permissions":{"allow":["Mcp(lab:note)","Mcp(lab, *)","Shell(ls)"]},"approvalMode":"unrestricted"}`,
			[]string{"tool|lab|note", "server|lab", "tool||Shell|ls", "approve-all"},
		},
		{".cursor/cli.json", " \n", nil},
	} {
		report := readOne(profiles, c.file, c.content)
		assert.Empty(t, report.Problems, c.file)
		assert.Len(t, report.Files, 1, c.file)
		var got []string
		for _, a := range report.Approvals {
			got = append(got, strings.TrimRight(strings.Join([]string{a.Kind, a.Server, a.Tool, a.Only, a.Within}, "|"), "|"))
			assert.Equal(t, a.Kind != "mode" && a.Kind != "approve-all", a.TiedTo == "name")
		}
		assert.Equal(t, c.want, got, c.file)
	}
}

func TestWhatIsNotUnderstoodIsIncomplete(t *testing.T) {
	profiles := bundled(t)
	for _, c := range []struct{ file, content, want string }{
		{"~/.claude.json", "{\n\"a\":1,\n}", "line 3"},
		{"~/.claude.json", `[]`, "expected keys and values"},
		{"~/.claude.json", strings.Repeat("[", 1<<20), "max depth"},
		{"~/.claude/settings.json", `{"permissions":{"allow":"Bash"}}`, "permissions.allow: expected a list"},
		{"~/.claude/settings.json", `{"permissions":{"allow":[{"tool":"Bash"}]}}`, "not understood"},
		{"~/.claude/settings.json", `{"permissions":{"defaultMode":"novel"}}`, `"novel" is not understood`},
		{"~/.codex/config.toml", "a = 1\n[b", "line 2"},
		{"~/.codex/config.toml", "a = " + strings.Repeat("[", maxOther-4), "line 1"},
		{"~/.codex/config.toml", strings.Repeat("#", maxOther+1), "larger than 1 MiB"},
		{"~/.codex/rules/a.rules", "prefix_rule(pattern=[name])", "line 1: not a call"},
		{"~/.codex/rules/a.rules", strings.Repeat("[", maxOther), "line"},
		{"~/.gemini/policies/a.toml", "[[rule]]\ntoolName='a'", "not understood"},
		{"~/.gemini/settings.json", `{"policyPaths":["/etc/rules"]}`, `policyPaths: the value "/etc/rules" is not understood`},
		{"~/.claude/settings.json", `{"sandbox":{"enabled":"yes"}}`, "not understood"},
		{"~/.config/goose/permission.yaml", "user: [a", "line 1"},
		{"~/.config/goose/config.yaml", "a: 1\n---\nGOOSE_MODE: auto", "more than one"},
	} {
		report := readOne(profiles, c.file, c.content)
		assert.Equal(t, "INCOMPLETE", report.Status)
		if assert.Len(t, report.Problems, 1, c.want) {
			assert.Contains(t, report.Problems[0].Text, c.want)
		}
	}
}

func TestStoreThatCannotBeOpened(t *testing.T) {
	profiles := bundled(t)
	for name, lay := range map[string]func(path string) error{
		".claude.json":          func(path string) error { return syscall.Mkfifo(path, 0o600) },
		".codex/config.toml":    func(path string) error { return os.Mkdir(path, fs.ModePerm) },
		".claude/settings.json": func(path string) error { return os.Symlink("gone", path) },
		".qwen/settings.json":   func(path string) error { return os.Symlink("settings.json", path) },
		".config/goose":         func(path string) error { return os.Symlink("gone", path) },
	} {
		home := t.TempDir()
		assert.True(t, Read(profiles, Folder{Files: os.DirFS(home)}, Folder{}).Complete)
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(home, name)), fs.ModePerm))
		require.NoError(t, lay(filepath.Join(home, name)))
		assert.False(t, Read(profiles, Folder{Files: os.DirFS(home)}, Folder{}).Complete, name)
	}
}

func TestUnsetModeIsANoteAndNoApproval(t *testing.T) {
	report := readOne(bundled(t), "~/.config/goose/config.yaml", "GOOSE_MODEL: a\n")
	assert.Empty(t, report.Approvals)
	assert.Len(t, report.Notes, 1)
}
