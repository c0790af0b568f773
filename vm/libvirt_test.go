package vm

import (
	"os"
	"path/filepath"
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
	needs(t, host.FindAll(append(virt.Tools, image.Tools...)))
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

	b := builtOf(m)
	require.NotEmpty(t, b.daemon.Processes())
	require.NoError(t, m.Close())
	assert.Empty(t, b.daemon.Processes())
	assert.NoFileExists(t, b.disk)
	_, err = os.Stat(filepath.Dir(b.channel()))
	assert.ErrorIs(t, err, os.ErrNotExist)
}
