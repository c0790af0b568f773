package driver

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/clients"
	"termarium/clients/yamlfile"
)

func TestBundledProfilesReadTheirScreens(t *testing.T) {
	var library clients.Library
	for _, name := range library.Names() {
		p, err := library.Load(name)
		require.NoError(t, err)
		checks, err := CheckScreens(p, os.DirFS(filepath.Join("../clients/screens", name)))
		require.NoError(t, err)
		assert.True(t, len(checks) > 0 || p.Unverified, "%s has no screens", name)
		for _, check := range checks {
			assert.NoError(t, check.Err, "%s: %s", name, check.File)
		}
	}
}

func TestBundledProfilesReadWhatADialogAsksAbout(t *testing.T) {
	read := func(client, screen string) Explanation {
		p, err := clients.Library{}.Load(client)
		require.NoError(t, err)
		text, err := os.ReadFile(filepath.Join("../clients/screens", client, "dialog-"+screen+".txt"))
		require.NoError(t, err)
		return Explain(p, string(text))
	}
	for _, client := range []string{"aider", "claude-code", "codex", "copilot", "gemini", "goose", "opencode", "qwen"} {
		command, edit := read(client, "command--asked"), read(client, "edit--asked")
		assert.Equal(t, "touch made.txt", command.Captures["command"], client)
		assert.Contains(t, command.Text, "touch made.txt", client)
		assert.NotContains(t, command.Text, "shell now", "the transcript is no part of the dialog of %s", client)
		assert.Equal(t, "a.txt", filepath.Base(edit.Captures["path"]), client)
		assert.False(t, command.Abridged || edit.Abridged, client)
	}
	for _, client := range []string{"claude-code", "codex", "gemini", "opencode", "qwen"} {
		assert.Equal(t, "touch one\nif true; then\n  touch \"two\" | cat\n\nfi", read(client, "command--lines").Captures["command"], client)
	}
	for _, client := range []string{"codex", "gemini", "opencode", "qwen"} {
		assert.True(t, read(client, "command--abridged").Abridged, client)
	}
	assert.Regexp(t, `^curl -sS -d "r=.* https://docs.example/in$`, read("goose", "command--wrapped").Captures["command"])
}

// The screens are 180 columns wide, and their names are model-labelled. See testdata/README.md.
func TestBundledProfilesReadWideScreens(t *testing.T) {
	files, _ := filepath.Glob("testdata/wide-screens/*.txt")
	require.NotEmpty(t, files)
	more, _ := filepath.Glob("../../shared/data/published-screens/*.txt") // optional
	for _, file := range append(files, more...) {
		name, label, _ := strings.Cut(filepath.Base(file), "--")
		p, err := clients.Library{}.Load(name)
		require.NoError(t, err)
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		want := "ready"
		if strings.HasPrefix(label, "dialog") {
			want = "dialog-tool"
		} else if strings.Contains(label, "busy") {
			want = "busy"
		}
		assert.NoError(t, Explain(p, string(text)).check(want), file)
	}
}

func TestBadProfiles(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{`'\? for help'`, `'(help'`, "fake.yaml:7: bad pattern"},
		{`'\? for help'`, `'^ *$'`, "fake.yaml:7: the pattern '^ *$' matches an empty screen"},
		{`'\? for help'`, `{match: 'x?', within: 2}`, "fake.yaml:7: the pattern 'x?' matches an empty screen"},
		{"<tool>", "<time>", `fake.yaml:11: the group name "time"`},
		{"kind: tool", "kind: TOOL", `fake.yaml:11: the kind "TOOL"`},
		{"always:", "stop:", `fake.yaml:14: every dialog takes the answer "stop"`},
		{"dialogs:", "modes: {all: {declines: [comand]}}\ndialogs:", `unknown action "comand"`},
		{"dialogs:", "model: {shell: {tool: sh}}\ndialogs:", "a tool needs `arguments`"},
		{"enter]", "entre]", `fake.yaml:18: unknown key "entre"`},
	} {
		err := yamlfile.Unmarshal("fake.yaml", []byte(strings.Replace(plainProfile, c.old, c.new, 1)), new(clients.Profile))
		assert.ErrorContains(t, err, c.want)
	}
}

func TestWithinSkipsBlankRows(t *testing.T) {
	p := profile(t, `'\? for help'`, `{match: 'help', within: 2}`)
	const composer = "> \n────────────\n"
	assert.Equal(t, "ready", Explain(p, composer+"help\n\nmodel\n\n\n").State)
	assert.Equal(t, "unknown", Explain(p, composer+"help\nmodel\nfolder\n").State)
}

func TestAComposerWithNoMarkerBeginsAtTheGroupInput(t *testing.T) {
	p, err := clients.Library{}.Load("pi")
	require.NoError(t, err)
	rule := strings.Repeat("─", 120) + "\n"
	e := Explain(p, " An answer.\n"+rule+"a table\n"+rule+" More of it.\n"+rule+"first line\nsecond line\n"+rule+"~/work\n")
	require.NotNil(t, e.Composer)
	assert.Equal(t, "first line\nsecond line", *e.Composer)
}
