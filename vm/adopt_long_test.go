//go:build long

package vm

import (
	"context"
	"fmt"
	"io"
	"io/fs"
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

// usersDaemon stands for a daemon of the user's, on which only virsh has acted.
type usersDaemon struct {
	*testing.T
	uri    string
	home   string // of the daemon
	images string
	newer  bool // it has libvirt 10.10 or later
}

func (u usersDaemon) virsh(args ...string) string {
	return command(u.T, append([]string{"virsh", "-q", "-c", u.uri}, args...)...)
}

// redefine changes the domain's XML by pairs of old and new text.
func (u usersDaemon) redefine(replacements ...string) {
	u.define(strings.NewReplacer(replacements...).Replace(u.virsh("dumpxml", "--inactive", "mine")))
}

func (u usersDaemon) define(spec string) { u.virsh("define", u.file(spec)) }

func (u usersDaemon) file(text string) string {
	file := filepath.Join(u.TempDir(), "mine.xml")
	require.NoError(u, os.WriteFile(file, []byte(text), 0o600))
	return file
}

func (u usersDaemon) boot() {
	u.virsh("start", "mine")
	require.Eventually(u, func() bool { return strings.Contains(u.virsh("dumpxml", "mine"), "state='connected'") }, 5*time.Minute, time.Second)
}

// useUEFI gives the domain firmware whose variables are in a file of this format.
func (u usersDaemon) useUEFI(format string) {
	variables := filepath.Join(u.images, "VARS."+format)
	command(u.T, "qemu-img", "convert", "-O", format, "/usr/share/OVMF/OVMF_VARS_4M.fd", variables)
	u.redefine("</os>", fmt.Sprintf("<loader readonly='yes' type='pflash'>/usr/share/OVMF/OVMF_CODE_4M.fd</loader><nvram format='%s'>%s</nvram></os>", format, variables))
}

func defineWithVirsh(t *testing.T) usersDaemon {
	base, err := image.BuildBase(t.Context(), []string{"qemu-guest-agent", "systemd-sysv", "udev"}, func(line string) { t.Log(line) })
	require.NoError(t, err)
	privateCache(t)
	place, err := newPlace(host.Digest(t.Name())[:4])
	require.NoError(t, err)
	h, err := place.daemon.Start(t.Context(), true)
	require.NoError(t, err)
	defer h.Close()
	t.Cleanup(func() { require.NoError(t, place.daemon.Stop()) })
	version, err := h.Version(t.Context())
	require.NoError(t, err)
	u := usersDaemon{T: t, uri: h.String(), home: string(place.daemon), images: t.TempDir(), newer: version >= snapshotsUEFI}
	disk := filepath.Join(u.images, "my disk.qcow2")
	command(t, "qemu-img", "create", "-f", "qcow2", "-F", "raw", "-b", base.Root(), disk)
	u.define(fmt.Sprintf(usersDomain, base.Kernel(), base.Initrd(), disk, freePort(t), freePort(t)))
	return u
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
	t.Run("locally, without memory, with UEFI where libvirt allows", func(t *testing.T) {
		programs := builtConfig(t).Image.Programs
		u := defineWithVirsh(t)
		if u.newer {
			u.useUEFI("qcow2")
		}
		checkAdoption(u, programs, u.uri)
	})
	t.Run("through SSH, with memory", func(t *testing.T) {
		programs := builtConfig(t).Image.Programs
		u := defineWithVirsh(t)
		u.boot()
		checkAdoption(u, programs, throughSSH(t, u.uri))
	})
}

func checkAdoption(u usersDaemon, programs []Program, uri string) {
	t, virsh := u.T, u.virsh
	files := names(t, u.images)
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
	assert.Len(t, names(t, u.images), 2*len(files), "a clone shares no writable file")
	g := restore(t, m)
	require.NoError(t, g.asRoot(t.Context(), "ip link set $(basename /sys/class/net/e*) up", nil))
	assert.Equal(t, "hello\n0", sh(t, g, "/opt/termarium/greeter/link; cat /sys/class/net/e*/carrier"))
	require.NoError(t, g.StartTelemetry(t.Context(), nil))
	report, err := g.StopTelemetry(t.Context(), 64<<20, func(string, io.Reader) error { return nil }, func(Record) {})
	require.NoError(t, err)
	assert.True(t, report.Complete, "%+v", report)
	Conform(t, m)
	checkClones(t, m, clone)
	require.NoError(t, clone.Close())
	require.NoError(t, m.Close())
	assert.Equal(t, "mine", virsh("list", "--all", "--name"))
	assert.Equal(t, "shut off", virsh("domstate", "mine"))
	assert.Equal(t, files, names(t, u.images))

	config.Worker = 0
	virsh("start", "mine", "--paused")
	virsh("managedsave", "mine")
	_, err = OpenLibvirt(t.Context(), config)
	require.ErrorContains(t, err, "memory is saved for its next start")
	virsh("managedsave-remove", "mine")

	removeItem(t, "mine")
	assert.ElementsMatch(t, []string{"ready", saved}, strings.Fields(virsh("snapshot-list", "mine", "--name")))
	assert.Equal(t, before, virsh("snapshot-dumpxml", "mine", "ready"))
	virsh("snapshot-revert", "mine", "ready", "--force")
	assert.NotContains(t, virsh("dumpxml", "mine"), "org.termarium")
}

func names(t *testing.T, dir string) []string {
	found, err := fs.Glob(os.DirFS(dir), "*")
	require.NoError(t, err)
	return found
}

func TestAdoptShowsWhyTheGuestAgentRefuses(t *testing.T) {
	u := defineWithVirsh(t)
	u.boot()
	// This turns guest-exec off, as RHEL 10 has it.
	u.virsh("qemu-agent-command", "mine", `{"execute": "guest-exec", "arguments": {"path": "/bin/sh", "arg": ["-c",
		"mkdir -p /etc/qemu; printf '[general]\\nblock-rpcs=guest-exec\\n' >/etc/qemu/qemu-ga.conf; systemctl restart --no-block qemu-guest-agent"]}}`)
	require.Eventually(t, func() bool {
		out, _ := exec.Command("virsh", "-c", u.uri, "qemu-agent-command", "mine", `{"execute": "guest-exec", "arguments": {"path": "/bin/true"}}`).CombinedOutput()
		return strings.Contains(string(out), "disabled")
	}, 2*time.Minute, time.Second)
	u.virsh("snapshot-create-as", "mine", "ready")
	config := AdoptConfig{URI: u.uri, Domain: "mine", Snapshot: "ready", Progress: func(string) {}}
	_, err := Adopt(t.Context(), config)
	require.ErrorContains(t, err, "guest-exec has been disabled")
	require.ErrorContains(t, err, "--no-guest-agent")

	ctx, stop := context.WithCancel(t.Context())
	config.NoGuestAgent = true
	config.Progress = func(line string) {
		if strings.HasPrefix(line, "Open the domain's console") {
			stop()
		}
	}
	_, err = Adopt(ctx, config)
	require.ErrorIs(t, err, context.Canceled)
}
