//go:build long

package vm

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func signalDaemon(t *testing.T, m Machine, program string, sig syscall.Signal) {
	for _, pid := range builtOf(m).daemon.Processes() {
		if name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid)); strings.HasPrefix(string(name), program) {
			require.NoError(t, syscall.Kill(pid, sig))
			return
		}
	}
	require.Fail(t, "no such process", program)
}

func TestFaults(t *testing.T) {
	m := openLibvirt(t, builtConfig(t))
	for _, fault := range []struct {
		program string
		signal  syscall.Signal
	}{{"qemu", syscall.SIGKILL}, {"libvirtd", syscall.SIGKILL}, {"qemu", syscall.SIGSTOP}, {"libvirtd", syscall.SIGSTOP}} {
		t.Run(fmt.Sprint(fault.program, " ", fault.signal), func(t *testing.T) {
			g := restore(t, m)
			sh(t, g, "echo kept >log")
			p := start(t, g, 24, "sleep 1000")
			signalDaemon(t, m, fault.program, fault.signal)
			began := time.Now()
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
			defer cancel()
			_, err := p.Wait(ctx)
			require.ErrorIs(t, err, ErrLost)
			t.Log("lost after", time.Since(began))
			_, err = io.ReadAll(p)
			require.ErrorIs(t, err, ErrLost)
			if fault.program == "libvirtd" {
				g, err = m.Recover(t.Context())
				require.NoError(t, err)
				assert.Equal(t, "kept", sh(t, g, "cat log"))
			}
			began = time.Now()
			assert.Empty(t, sh(t, restore(t, m), "ls"))
			t.Log("mended in", time.Since(began))
			assert.Len(t, builtOf(m).daemon.Processes(), 3, "one keeper, one libvirtd and one QEMU")
		})
	}
}

func TestBuiltGuestOutlivesItsRunner(t *testing.T) {
	config := builtConfig(t)
	killRunner(t, "libvirt", config.Owner, config.Image.Programs[0].Dir)
	checkRecovered(t, openLibvirt(t, config))
}

func TestBuiltClones(t *testing.T) {
	config := builtConfig(t)
	first := openLibvirt(t, config)
	config.Worker = 1
	checkClones(t, first, openLibvirt(t, config))
}

// checkClones checks that two machines run at once, apart, and that each comes back clean.
func checkClones(t *testing.T, first, second Machine) {
	a, b := restore(t, first), restore(t, second)
	assert.Equal(t, "a", sh(t, a, "touch a; sync; ls"))
	assert.Equal(t, "b", sh(t, b, "touch b; sync; ls"))
	assert.Empty(t, sh(t, restore(t, second), "ls"))
	assert.Equal(t, "a", sh(t, a, "ls"))
	assert.Empty(t, sh(t, restore(t, first), "ls"))
}

func TestNamedGuest(t *testing.T) {
	config := builtConfig(t)
	config.Name = "termarium-test"
	require.NoError(t, openLibvirt(t, config).Close())
	t.Cleanup(func() { removeItem(t, config.Name) })
	named := LibvirtConfig{Domain: config.Name, Snapshot: "clean", Owner: "the first", Image: Image{Programs: config.Image.Programs}}
	assert.Equal(t, "root", sh(t, restore(t, openLibvirt(t, named)), "cat /etc/set-up-by"))
	named.Owner = "the second"
	_, err := OpenLibvirt(t.Context(), named)
	require.ErrorContains(t, err, "in use by the first")
}

func TestFailedSetup(t *testing.T) {
	config := builtConfig(t)
	config.Image.Setup = []string{"echo the reason; false"}
	_, err := OpenLibvirt(t.Context(), config)
	require.ErrorContains(t, err, "exit status 1\nthe reason")
}

func TestExtraPackage(t *testing.T) {
	config := builtConfig(t)
	config.Image.Packages = []string{"jq"}
	assert.Equal(t, "3", sh(t, restore(t, openLibvirt(t, config)), "jq -n 1+2"))
}
