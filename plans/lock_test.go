package plans

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func lockOf(t *testing.T, path string) *Lock {
	t.Helper()
	p, err := Load(path, nil)
	require.NoError(t, err)
	lock, err := p.Lock()
	require.NoError(t, err)
	return lock
}

func TestLockCoversEveryInputAndNoPath(t *testing.T) {
	first := lockOf(t, folder(t, clean))
	assert.Empty(t, first.Diff(lockOf(t, folder(t, clean))))
	for name, want := range map[string]string{
		"plan.yaml":        "+# more",
		"clients/two.yaml": "--- locked/clients/two.yaml",
		"tool.py":          "tool.py: changed",
	} {
		path := folder(t, clean)
		f, err := os.OpenFile(filepath.Join(filepath.Dir(path), name), os.O_APPEND|os.O_WRONLY, 0)
		require.NoError(t, err)
		_, err = f.WriteString("# more\n")
		require.NoError(t, err)
		require.NoError(t, f.Close())
		assert.Contains(t, first.Diff(lockOf(t, path)), want)
	}
	assert.Contains(t, first.Diff(lockOf(t, folder(t, edit("seed: 7", "seed: 8")))), "the order of the runs differs")
}

func TestStoredPlanNeedsNothingOutsideItsFolder(t *testing.T) {
	path := folder(t, edit("from: tool.py", "from: ../far.py", "[one, two]", "[codex, one]"))
	dir := filepath.Dir(path)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "../far.py"), []byte("far"), 0o777))
	override := "version: 1\nname: codex\nextends: codex\ndescription: mine\n"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "clients/codex.yaml"), []byte(override), 0o666))
	stored := t.TempDir()
	for _, file := range lockOf(t, path).Files {
		r, err := file.Open()
		require.NoError(t, err)
		data, err := io.ReadAll(r)
		require.NoError(t, err)
		require.NoError(t, r.Close())
		require.True(t, filepath.IsLocal(file.Path))
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(stored, file.Path)), 0o777))
		require.NoError(t, os.WriteFile(filepath.Join(stored, file.Path), data, 0o666))
	}
	require.NoError(t, os.RemoveAll(filepath.Dir(dir)))

	p, err := LoadStored(stored)
	require.NoError(t, err)
	assert.Equal(t, "mine", p.Profiles["codex"].Description)
	assert.NotNil(t, p.Profiles["codex"].Install)
	inputs, err := p.Inputs("../far.py")
	require.NoError(t, err)
	data, err := os.ReadFile(inputs[0].Path)
	require.NoError(t, err)
	assert.Equal(t, "far", string(data))
}

func TestANameThatALockCannotHoldIsRefused(t *testing.T) {
	for name, target := range map[string]string{"\xff": "target", "link": "\xff"} {
		path := folder(t, edit("from: tool.py", "from: tree"))
		tree := filepath.Join(filepath.Dir(path), "tree")
		require.NoError(t, os.Mkdir(tree, 0o777))
		require.NoError(t, os.Symlink(target, filepath.Join(tree, name)))
		_, err := Load(path, nil)
		require.ErrorContains(t, err, "is not UTF-8")
	}
}
