//go:build long

package vm

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/vm/internal/host"
	"termarium/vm/internal/image"
)

func command(t *testing.T, args ...string) string {
	t.Helper()
	out, err := exec.Command(args[0], args[1:]...).CombinedOutput()
	require.NoError(t, err, "%s: %s", args, out)
	return strings.TrimSpace(string(out))
}

// usersDomain is a Debian guest as a researcher has one: systemd, qemu-guest-agent, a network card, and no agent of ours.
// The card leads nowhere.
const usersDomain = `<domain type='qemu'><name>mine</name><memory unit='MiB'>512</memory><vcpu>2</vcpu>
<os><type arch='x86_64' machine='pc'>hvm</type><kernel>%s</kernel><initrd>%s</initrd>
<cmdline>root=/dev/vda rw quiet mitigations=off no_timer_check</cmdline></os>
<features><acpi/></features><cpu mode='custom' check='none'><model>Haswell-noTSX</model><feature policy='disable' name='erms'/></cpu><devices>
<disk type='file'><driver type='qcow2'/><source file='%s'/><target dev='vda' bus='virtio'/></disk>
<interface type='udp'><source address='127.0.0.1' port='%d'><local address='127.0.0.1' port='%d'/></source><model type='virtio'/></interface>
<channel type='unix'><target type='virtio' name='org.qemu.guest_agent.0'/></channel>
</devices></domain>`

func freePort(t *testing.T) int {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer l.Close()
	return l.Addr().(*net.TCPAddr).Port
}

// defineWithVirsh starts a daemon that stands for the user's, and defines the domain there with virsh alone.
func defineWithVirsh(t *testing.T) (uri string, virsh func(...string) string) {
	base, err := image.BuildBase(t.Context(), []string{"qemu-guest-agent", "systemd-sysv", "udev"}, func(line string) { t.Log(line) })
	require.NoError(t, err)
	privateCache(t)
	place, err := newPlace(host.Digest(t.Name())[:4])
	require.NoError(t, err)
	h, err := place.daemon.Start(t.Context(), true)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, place.daemon.Stop()) })
	virsh = func(args ...string) string {
		return command(t, append([]string{"virsh", "-q", "-c", h.String()}, args...)...)
	}
	disk, spec := filepath.Join(t.TempDir(), "my disk.qcow2"), filepath.Join(t.TempDir(), "mine.xml")
	command(t, "qemu-img", "create", "-f", "qcow2", "-F", "raw", "-b", base.Root(), disk)
	require.NoError(t, os.WriteFile(spec, fmt.Appendf(nil, usersDomain, base.Kernel(), base.Initrd(), disk, freePort(t), freePort(t)), 0o600))
	virsh("define", spec)
	return h.String(), virsh
}

// throughSSH starts an sshd on loopback, which only the user's SSH configuration knows how to reach.
func throughSSH(t *testing.T, uri string) string {
	dir, port := t.TempDir(), freePort(t)
	ssh, err := exec.LookPath("ssh")
	require.NoError(t, err)
	me, err := user.Current()
	require.NoError(t, err)
	command(t, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", dir+"/key")
	for name, text := range map[string]string{
		"sshd_config": fmt.Sprintf("ListenAddress 127.0.0.1:%d\nHostKey %[2]s/key\nAuthorizedKeysFile %[2]s/key.pub\nStrictModes no\nPidFile none\n", port, dir),
		"config": fmt.Sprintf("Host far\nHostName 127.0.0.1\nPort %d\nUser %s\nIdentityFile %[3]s/key\nIdentitiesOnly yes\nIdentityAgent none\n"+
			"UserKnownHostsFile %[3]s/known\nStrictHostKeyChecking accept-new\n", port, me.Username, dir),
		"ssh": fmt.Sprintf("#!/bin/sh\nexec %s -F %s/config \"$@\"\n", ssh, dir), // OpenSSH ignores $HOME
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o700))
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	if os.Getuid() == 0 {
		require.NoError(t, os.MkdirAll("/run/sshd", 0o755))
	}
	sshd := exec.CommandContext(t.Context(), "/usr/sbin/sshd", "-D", "-f", dir+"/sshd_config")
	require.NoError(t, sshd.Start())
	t.Cleanup(func() { _ = sshd.Wait() })
	require.Eventually(t, func() bool { return exec.Command("ssh", "far", "true").Run() == nil }, time.Minute, 100*time.Millisecond)
	return strings.Replace(uri, "qemu+unix://", "qemu+ssh://far", 1)
}

func TestAdopt(t *testing.T) {
	t.Run("locally, a snapshot without memory", func(t *testing.T) {
		programs := builtConfig(t).Image.Programs
		uri, virsh := defineWithVirsh(t)
		checkAdoption(t, uri, virsh, programs)
	})
	t.Run("through SSH, a snapshot with memory", func(t *testing.T) {
		programs := builtConfig(t).Image.Programs
		uri, virsh := defineWithVirsh(t)
		virsh("start", "mine")
		require.Eventually(t, func() bool { return strings.Contains(virsh("dumpxml", "mine"), "state='connected'") }, 5*time.Minute, time.Second)
		checkAdoption(t, throughSSH(t, uri), virsh, programs)
	})
}

func checkAdoption(t *testing.T, uri string, virsh func(...string) string, programs []Program) {
	virsh("snapshot-create-as", "mine", "ready")
	before := virsh("snapshot-dumpxml", "mine", "ready")
	var said string
	progress := func(line string) {
		said += line
		t.Log(time.Now().Format(time.TimeOnly), line)
	}
	config := LibvirtConfig{URI: uri, Domain: "mine", Snapshot: "ready", Owner: "the first", Image: Image{Programs: programs}, Progress: progress}
	_, err := OpenLibvirt(t.Context(), config)
	require.ErrorContains(t, err, "neither built nor adopted")

	saved, err := Adopt(t.Context(), AdoptConfig{URI: uri, Domain: "mine", Snapshot: "ready", Progress: progress})
	require.NoError(t, err)
	config.URI = "" // the adoption is remembered
	m := openLibvirt(t, config)
	assert.False(t, m.Info().Network)
	assert.Contains(t, said, "with 2 emulated processors")
	_, err = OpenLibvirt(t.Context(), config)
	require.ErrorContains(t, err, "in use by the first")

	config.Worker = 1
	clone := openLibvirt(t, config)
	g := restore(t, m)
	require.NoError(t, g.asRoot(t.Context(), "ip link set $(basename /sys/class/net/e*) up", nil))
	assert.Equal(t, "hello\n0", sh(t, g, "/opt/termarium/greeter/link; cat /sys/class/net/e*/carrier"))
	require.NoError(t, g.StartTelemetry(t.Context(), nil))
	report, err := g.StopTelemetry(t.Context(), 64<<20, func(string, io.Reader) error { return nil }, func(Record) {})
	require.NoError(t, err)
	assert.True(t, report.Complete, "%+v", report)
	for _, name := range []string{"nothing of one repetition is left in the next", "the clock is right and random bytes differ", "Recover finds the files and the label"} {
		t.Run(name, func(t *testing.T) { conformance[name](t, m, restore(t, m)) })
	}
	checkClones(t, m, clone)
	require.NoError(t, clone.Close())
	require.NoError(t, m.Close())
	assert.Equal(t, "mine", virsh("list", "--all", "--name"))
	assert.Equal(t, "shut off", virsh("domstate", "mine"))

	removeItem(t, "mine")
	assert.ElementsMatch(t, []string{"ready", saved}, strings.Fields(virsh("snapshot-list", "mine", "--name")))
	assert.Equal(t, before, virsh("snapshot-dumpxml", "mine", "ready"))
	virsh("snapshot-revert", "mine", "ready", "--force")
	assert.NotContains(t, virsh("dumpxml", "mine"), "org.termarium")
}
