package vm

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/vm/internal/host"
	"termarium/vm/internal/image"
	"termarium/vm/internal/virt"
)

var testSetup = []string{"id -un >/etc/set-up-by"}

// builtConfig describes the guest that all tests share. It is built in the user's cache, where the root file system
// stays for the next run.
func builtConfig(t testing.TB) LibvirtConfig {
	if testing.Short() {
		t.Skip("needs a real guest")
	}
	needs(t, host.FindAll(slices.Concat(virt.Tools(), image.DiskTools, []host.Tool{image.Mmdebstrap})))
	return LibvirtConfig{
		Image: Image{Programs: testPrograms(t), Setup: testSetup},
		Owner: t.Name(), Progress: func(line string) { t.Log(line) },
	}
}

func openLibvirt(t testing.TB, config LibvirtConfig) Machine {
	t.Helper()
	m, err := OpenLibvirt(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, m.Close()) })
	return m
}

func builtOf(m Machine) *built { return m.(*libvirtMachine).source.(*built) }

func TestBuiltGuest(t *testing.T) {
	config := builtConfig(t)
	m := openLibvirt(t, config)
	_, err := m.Recover(t.Context())
	require.ErrorIs(t, err, ErrNoGuest)
	conform(t, m)

	g := restore(t, m)
	assert.Equal(t, "root", sh(t, g, "cat /etc/set-up-by"))
	assert.Equal(t, map[string]string{"kvm": "2", "emulation": "1"}[m.Info().Accelerator], sh(t, g, "nproc"))
	assert.Negative(t, g.Skew(), "the snapshot's clock is behind")
	_, err = OpenLibvirt(t.Context(), config)
	require.ErrorContains(t, err, "in use by "+t.Name())

	require.NoError(t, g.asRoot(t.Context(), "echo 0 >/proc/sys/user/max_user_namespaces", nil))
	problem, err := g.ProbeNesting(t.Context(), nil)
	require.NoError(t, err)
	assert.Contains(t, problem, "unshare failed")

	other := config
	other.Worker = 1
	other.Accelerator = map[string]string{"kvm": "emulation", "emulation": "kvm"}[m.Info().Accelerator]
	_, err = OpenLibvirt(t.Context(), other)
	require.ErrorContains(t, err, "earlier attempts ran under "+other.Accelerator)

	b := builtOf(m)
	require.NotEmpty(t, b.daemon.Processes())
	require.NoError(t, m.Close())
	assert.Empty(t, b.daemon.Processes())
	assert.NoFileExists(t, b.disk)
	_, err = os.Stat(filepath.Dir(b.channel()))
	assert.ErrorIs(t, err, os.ErrNotExist)
}
