package vm

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func openSandbox(t testing.TB, key string) Machine {
	_, err := bubblewrap.Find()
	needs(t, err)
	m, err := OpenSandbox(t.Context(), SandboxConfig{Programs: testPrograms(t), Key: key})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, m.Close()) })
	return m
}

func privateCache(t testing.TB) string {
	dir := filepath.Join(t.TempDir(), "a cache, with spaces")
	t.Setenv("XDG_CACHE_HOME", dir)
	return dir
}

func TestSandbox(t *testing.T) {
	privateCache(t)
	conform(t, openSandbox(t, ""))
}
