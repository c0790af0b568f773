package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestClientInit plays a person in a small window, and then runs the draft against its client.
func TestClientInit(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/init")))
	cmd := exec.CommandContext(t.Context(), "termarium", "client", "init", "agent", "--file", "agent.py", "--out", "seen", "--", "python3", "agent.py")
	cmd.Dir = dir
	keyboard, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 10, Cols: 60})
	require.NoError(t, err)
	defer keyboard.Close()
	shown := &transcript{}
	go io.Copy(shown, keyboard) //nolint:errcheck // a terminal ends with an error

	shown.await(t, "50x120 on rgb:0000/0000/0000")
	for _, step := range []struct{ keys, effect string }{
		{"hello", "> hello"}, {"\r", "(hello)"},
		{"shell", "> shell"}, {"\r", "❯ Yes"}, {"\x1b[B", "❯ No"}, {"\x1b[A", "❯ Yes"}, {"\r", "(shell)"},
		{"/bye", "> /bye"}, {"\r", "Next: termarium client test agent --live"},
	} {
		fmt.Fprint(keyboard, step.keys)
		shown.await(t, step.effect)
	}
	require.NoError(t, cmd.Wait())
	assert.NotContains(t, shown.String(), "\x1b]11", "the window gets no query to answer")
	assert.Contains(t, shown.String(), "This window has 10 rows and 60 columns")
	assert.Contains(t, shown.String(), "5 of 5 screens read as expected")

	file := filepath.Join(dir, "clients", "agent.yaml")
	draft, err := os.ReadFile(file)
	require.NoError(t, err)
	named := strings.NewReplacer("# MEANING: '^Yes", "once: '^Yes", "# MEANING: '^No", "deny: '^No").Replace(string(draft))
	require.NoError(t, os.WriteFile(file, []byte(named), 0o644))
	assert.Contains(t, shell(t, dir, "termarium client init agent --from seen"), "Left as they were: dialogs")
	after, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Equal(t, named, string(after))

	out := shell(t, dir, "termarium client test agent --live --file agent.py --prompts 2 --only prompts --only command:once --only close")
	assert.Regexp(t, `(?m)^ok +prompts +2 exact`, out)
	assert.Regexp(t, `(?m)^ok +command:once`, out)
	assert.Regexp(t, `(?m)^ok +close`, out)
}
