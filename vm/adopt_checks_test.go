package vm

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"libvirt.org/go/libvirtxml"

	"termarium/vm/internal/virt"
)

func unmetNames(needs []Need) (names []string) {
	for _, need := range needs {
		if !need.OK {
			names = append(names, need.Name)
		}
	}
	return names
}

func TestAdoptionChecks(t *testing.T) {
	const plain = `<domain type='kvm'><os><type arch='ARCH'>hvm</type></os><devices>
		<disk type='file' device='disk'><driver type='qcow2'/><source file='/a.qcow2'/><target dev='vda'/></disk></devices></domain>`
	parse := func(replacements ...string) *libvirtxml.Domain {
		d := new(libvirtxml.Domain)
		arch := strings.NewReplacer("amd64", "x86_64", "arm64", "aarch64").Replace(runtime.GOARCH)
		require.NoError(t, d.Unmarshal(strings.Replace(strings.NewReplacer(replacements...).Replace(plain), "ARCH", arch, 1)))
		return d
	}
	change := func(replacements ...string) func(*candidate) {
		return func(c *candidate) {
			c.present = parse(replacements...)
			c.chosen().Domain = c.present
		}
	}
	device := func(text string) func(*candidate) { return change("</devices>", text+"</devices>") }
	uefi := func(version virt.Version, format string) func(*candidate) {
		return func(c *candidate) {
			change("</os>", "<loader type='pflash'>/code</loader><nvram format='"+format+"'>/vars</nvram></os>")(c)
			c.libvirt = version
		}
	}
	system := func(groups ...string) func(*candidate) {
		return func(c *candidate) {
			c.users = virt.Users{QEMU: "107", QEMUGroup: "107", QEMUGroupName: "qemu", Login: "1000", LoginGroups: groups}
		}
	}
	const vsock = "<vsock model='virtio'/>"
	for _, tc := range []struct {
		prepare     func(*candidate)
		unmet, says string
	}{
		{change(), "", ""},
		{func(c *candidate) { c.Snapshot = "other" }, "a snapshot of yours", "snapshot-create-as 'my lab' other"},
		{func(c *candidate) {
			c.snapshots["later"] = &virt.Snapshot{Disks: &libvirtxml.DomainSnapshotDisks{Disks: []libvirtxml.DomainSnapshotDisk{{Snapshot: "external"}}}}
		}, "no external snapshot", "snapshot-delete 'my lab' later"},
		{func(c *candidate) { c.keeping.ManagedSave = true }, "no managed save", "managedsave-remove"},
		{func(c *candidate) { c.keeping.Definition = false }, "a persistent domain", "define"},
		{func(c *candidate) { c.present = parse("/a.qcow2", "/b.qcow2") }, "the snapshot's disks are attached", "/a.qcow2"},
		{change("type='qcow2'", "type='raw'"), "qcow2 disks", "vda"},
		{change("device='disk'", "snapshot='external'"), "qcow2 disks", "vda"},
		{uefi(10_000_000, "qcow2"), "firmware", "need libvirt 10.10.0, and this is 10.0.0"},
		{uefi(11_003_000, "raw"), "firmware", "raw file"},
		{uefi(11_003_000, "qcow2"), "", ""},
		{change("<os>", "<os firmware='efi'>"), "firmware", "UEFI"},
		{change("ARCH", "s390x"), "processor", "s390x"},
		{device("<filesystem><driver type='virtiofs'/><readonly/></filesystem>"), "shared folders", "virtiofs"},
		{device("<filesystem/>"), "shared folders", "writable"},
		{device("<filesystem><readonly/></filesystem>"), "", ""},
		{device("<video><model type='virtio'><acceleration accel3d='yes'/></model></video>"), "no 3D graphics", "virgl"},
		{device("<hostdev mode='subsystem' type='pci'/>"), "no device of the host's", "<hostdev>"},
		{device(vsock), "no vsock", "edit 'my lab'"},
		{func(c *candidate) { c.chosen().Domain = parse("</devices>", vsock+"</devices>") }, "no vsock", "The domain itself is in order"},
		{func(c *candidate) {
			device(vsock)(c)
			c.KeepNetwork = true
		}, "", ""},
		{func(c *candidate) { c.chosen().Memory = &libvirtxml.DomainSnapshotMemory{Snapshot: "internal"} }, "room for the agent's channel", "virtio-serial"},
		{system("1000"), "access to the agent's channel", "usermod -aG qemu"},
		{system("1000", "107"), "", ""},
	} {
		c := &candidate{
			AdoptConfig: AdoptConfig{URI: "qemu:///system", Domain: "my lab", Snapshot: "ready"}, present: parse(),
			snapshots: map[string]*virt.Snapshot{"ready": {Name: "ready", Domain: parse()}}, keeping: virt.Keeping{Definition: true},
		}
		tc.prepare(c)
		needs := c.adoptionNeeds()
		assert.Equal(t, tc.unmet, strings.Join(unmetNames(needs), "; "))
		if tc.unmet != "" {
			assert.ErrorContains(t, c.refuse(needs), tc.says)
		}
	}
}

func TestTheLoaderIsNotStartedUnderSELinux(t *testing.T) {
	for _, c := range []struct{ label, enforce, want string }{
		{"system_u:system_r:virt_qemu_ga_t:s0", "1", "SELinux confines what it runs\n"},
		{"system_u:system_r:virt_qemu_ga_t:s0", "0", "started\n"},
		{"unconfined", "1", "started\n"},
	} {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(dir+"/label", []byte(c.label), 0o600))
		require.NoError(t, os.WriteFile(dir+"/enforce", []byte(c.enforce), 0o600))
		cmd := exec.Command("sh", "-c", strings.NewReplacer("/proc/self/attr/current", "label", "/sys/fs/selinux/enforce", "enforce").Replace(unlessConfined)+"echo started")
		cmd.Dir = dir
		out, _ := cmd.CombinedOutput()
		assert.Equal(t, c.want, string(out))
	}
}
