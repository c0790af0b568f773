package vm

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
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

// privateCache gives a test a cache whose path is too long for a socket.
func privateCache(t testing.TB) string {
	dir := filepath.Join(t.TempDir(), "a cache, with spaces", strings.Repeat("long", 30))
	t.Setenv("XDG_CACHE_HOME", dir)
	return dir
}

func TestSandbox(t *testing.T) {
	cache := privateCache(t)
	m := openSandbox(t, "")
	conform(t, m)
	require.NoError(t, m.Close())
	left, err := os.ReadDir(filepath.Join(cache, "termarium", "sandboxes"))
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestSandboxOutlivesItsSpare(t *testing.T) {
	privateCache(t)
	m := openSandbox(t, "")
	sh(t, restore(t, m), "touch left")
	require.NoError(t, m.(*sandbox).launchSpare())
	require.NoError(t, m.(*sandbox).spare.conn.Close())
	assert.Empty(t, sh(t, restore(t, m), "ls"))
}

func TestSandboxHidesTheHost(t *testing.T) {
	privateCache(t)
	t.Setenv("HOST_SECRET", "1")
	marker := filepath.Join(t.TempDir(), "marker")
	require.NoError(t, os.WriteFile(marker, nil, 0o644))
	g := restore(t, openSandbox(t, ""))
	assert.Equal(t, "lab", sh(t, g, "ls /home; ls -d /root /sys "+marker+" 2>/dev/null; env | grep HOST_SECRET; true"))
	assert.Equal(t, "0000000000000000", sh(t, g, "sed -n 's/^CapEff:.//p' /proc/self/status"))
	require.ErrorContains(t, g.StartTelemetry(t.Context(), nil), "needs a libvirt guest")
}

func TestSandboxDiesWithItsRunnerButKeepsItsFiles(t *testing.T) {
	privateCache(t)
	key := t.TempDir()
	require.NoError(t, openSandbox(t, key).Close())
	killRunner(t, "sandbox", key, testPrograms(t)[0].Dir)
	assert.Eventually(t, func() bool {
		environments, _ := filepath.Glob("/proc/[0-9]*/environ")
		for _, file := range environments {
			if env, _ := os.ReadFile(file); bytes.Contains(env, []byte("OWNER="+key)) {
				return false
			}
		}
		return true
	}, time.Minute, 20*time.Millisecond)
	checkRecovered(t, openSandbox(t, key))
}

func TestLeaveKeepsWhatCloseDiscards(t *testing.T) {
	privateCache(t)
	m := openSandbox(t, "campaign")
	_, err := OpenSandbox(t.Context(), SandboxConfig{Key: "campaign"})
	require.ErrorContains(t, err, "in use by campaign")
	g := restore(t, m)
	sh(t, g, "echo kept >log")
	require.NoError(t, g.SetLabel(t.Context(), "run 1"))
	items, err := List()
	require.NoError(t, err)
	require.Len(t, items, 1)
	require.ErrorContains(t, Remove(t.Context(), items[0]), "in use by campaign")
	require.NoError(t, m.Leave())
	require.NoError(t, m.Close())
	require.NoError(t, openSandbox(t, "campaign").Close(), "opened, but never asked for its guest")

	m = openSandbox(t, "campaign")
	checkRecovered(t, m)
	require.NoError(t, m.Leave())
	removeItem(t, items[0].Name)
	_, err = openSandbox(t, "campaign").Recover(t.Context())
	require.ErrorIs(t, err, ErrNoGuest)
}

func TestBadInput(t *testing.T) {
	privateCache(t)
	for want, config := range map[string]LibvirtConfig{
		"neither built nor adopted":  {Domain: "lab", Snapshot: "clean"},
		"is not a URI like":          {URI: "xen:///system"},
		"runs on this host only":     {URI: "qemu+ssh://far/system"},
		"put SSH options in":         {URI: "qemu+ssh://far/system?no_verify=1"},
		"not the name of a Debian":   {Image: Image{Packages: []string{"jq; true"}}},
		"cannot name a program":      {Image: Image{Programs: []Program{{Name: "../etc"}}}},
		"cannot name a guest":        {Name: "a/b"},
		"at least 256 MiB of memory": {Image: Image{MemoryMiB: 2}},
	} {
		_, err := OpenLibvirt(t.Context(), config)
		require.ErrorContains(t, err, want)
		require.ErrorAs(t, err, new(inputError))
	}
}

func TestMissingProgramsAreNamed(t *testing.T) {
	privateCache(t)
	t.Setenv("PATH", t.TempDir())
	_, err := OpenSandbox(t.Context(), SandboxConfig{})
	require.ErrorContains(t, err, "sudo apt-get install --no-install-recommends bubblewrap")
	_, err = OpenLibvirt(t.Context(), LibvirtConfig{})
	require.ErrorContains(t, err, "qemu-system-x86 qemu-utils")
	missing := Unmet(LibvirtNeeds(t.Context(), LibvirtConfig{}))
	require.ErrorContains(t, missing, "qemu-img is not installed")
	require.ErrorContains(t, missing, "mmdebstrap is not installed")
}
