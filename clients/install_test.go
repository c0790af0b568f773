package clients_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/clients"
)

// fakeNPM puts a script in npm's place, and returns a profile and the file in which the script notes each call.
func fakeNPM(t *testing.T, ending string) (*clients.Profile, string) {
	t.Helper()
	bin := t.TempDir()
	calls := filepath.Join(bin, "calls")
	script := "#!/bin/sh\nPATH=/usr/bin:/bin\necho \"$@\" >>" + calls + `
umask 077; mkdir -p "$3/node_modules/tool/bin" "$3/node_modules/tool/voice"
printf '\177ELF' >"$3/node_modules/tool/bin/tool"
` + ending
	require.NoError(t, os.WriteFile(filepath.Join(bin, "npm"), []byte(script), 0o755))
	t.Setenv("PATH", bin)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	return &clients.Profile{Name: "a", Install: &clients.Package{
		NPM: "@x/tool", Version: "1.0.0", Tested: []string{"1.0.0"},
		Path: []string{"node_modules/*/bin"}, Omit: []string{"node_modules/*/voice"},
	}}, calls
}

func TestInstallHappensOnce(t *testing.T) {
	p, calls := fakeNPM(t, "")
	var wg sync.WaitGroup
	for range 3 {
		wg.Go(func() {
			_, err := clients.Install(t.Context(), p, "", nil)
			assert.NoError(t, err)
		})
	}
	wg.Wait()
	t.Setenv("PATH", "")
	folders, err := clients.Install(t.Context(), p, "", nil)
	require.NoError(t, err, "it needs no npm once it is there")
	require.Len(t, folders, 1)
	assert.Equal(t, []string{"node_modules/tool/bin"}, folders[0].Bin)
	assert.NoDirExists(t, filepath.Join(folders[0].Dir, "node_modules/tool/voice"))
	for _, name := range []string{"node_modules", "node_modules/tool/bin/tool"} {
		info, err := os.Stat(filepath.Join(folders[0].Dir, name))
		require.NoError(t, err)
		assert.Equal(t, os.FileMode(0o755), info.Mode().Perm())
	}
	noted, err := os.ReadFile(calls)
	require.NoError(t, err)
	assert.Equal(t, 1, strings.Count(string(noted), "\n"))
	assert.Regexp(t, `--ignore-scripts .* @x/tool@1\.0\.0\n`, string(noted))
	assert.Equal(t, []string{"1.0.0"}, p.InstalledVersions())
}

func TestFailedInstallLeavesNothing(t *testing.T) {
	p, _ := fakeNPM(t, "echo no such version; exit 1")
	_, err := clients.Install(t.Context(), p, "2.0.0", nil)
	require.ErrorContains(t, err, "no such version")
	assert.Empty(t, p.InstalledVersions())

	_, err = clients.Install(t.Context(), p, "latest", nil)
	require.ErrorContains(t, err, "exact version")
	t.Setenv("PATH", "")
	_, err = clients.Install(t.Context(), p, "", nil)
	assert.ErrorContains(t, err, "npm is not installed")
}

func TestVersions(t *testing.T) {
	p, _ := fakeNPM(t, "")
	assert.Empty(t, p.Warning(""))
	assert.Contains(t, p.Warning("2.0.0"), "a 2.0.0 is not among the tested versions (1.0.0)")
	assert.Equal(t, "0.162.1", clients.ParseVersion("codex-cli 0.162.1\n"))
	assert.Equal(t, "2.1.300", clients.ParseVersion("2.1.300 (Claude Code)"))
}

func TestCacheNamesLast(t *testing.T) {
	p, _ := fakeNPM(t, "")
	p.Install = &clients.Package{NPM: "@anthropic-ai/claude-code-linux-x64", Version: "2.1.300", Path: []string{"node_modules"}}
	folders, err := clients.Install(t.Context(), p, "", nil)
	require.NoError(t, err)
	sum := sha256.Sum256([]byte(`"@anthropic-ai/claude-code-linux-x64" [] ` + runtime.GOARCH))
	assert.Equal(t, fmt.Sprintf("claude-code-linux-x64@2.1.300@%x", sum[:4]), folders[0].ID)
}
