//go:build long

package vm

import (
	"crypto/sha256"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// state hashes every file of the domain: its disks and UEFI variables, and what libvirt keeps of its definition, its
// snapshots and its saved memory.
func (u usersDaemon) state() map[string][32]byte {
	hashes := map[string][32]byte{"the running domain": sha256.Sum256([]byte(u.virsh("dumpxml", "mine") + u.virsh("domstate", "mine")))}
	for _, dir := range []string{u.images, filepath.Join(u.home, "libvirt", "qemu")} {
		require.NoError(u, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			data, err := os.ReadFile(path)
			hashes[path] = sha256.Sum256(data)
			return err
		}))
	}
	return hashes
}

func TestRefusedAdoptionChangesNothing(t *testing.T) {
	ready := func(u usersDaemon, flags ...string) {
		u.virsh(append([]string{"snapshot-create-as", "mine", "ready"}, flags...)...)
	}
	withDevice := func(device string) func(usersDaemon) {
		return func(u usersDaemon) {
			u.redefine("</devices>", device+"</devices>", "<os>", "<memoryBacking><access mode='shared'/><source type='memfd'/></memoryBacking><os>")
			ready(u)
		}
	}
	for name, c := range map[string]struct {
		prepare func(usersDaemon)
		check   string
	}{
		"no snapshot":          {func(usersDaemon) {}, "a snapshot of yours"},
		"an external snapshot": {func(u usersDaemon) { ready(u, "--disk-only") }, "no external snapshot"},
		"external with memory": {func(u usersDaemon) {
			u.virsh("start", "mine", "--paused")
			ready(u, "--memspec", filepath.Join(u.images, "memory"))
		}, "no external snapshot"},
		"only the current one is external": {func(u usersDaemon) {
			ready(u)
			u.virsh("snapshot-create-as", "mine", "later", "--disk-only")
		}, "no external snapshot"},
		"an overlay that libvirt has forgotten": {func(u usersDaemon) {
			ready(u)
			u.virsh("snapshot-create-as", "mine", "later", "--disk-only", "--no-metadata")
		}, "the snapshot's disks are attached"},
		"a managed save": {func(u usersDaemon) {
			ready(u)
			u.virsh("start", "mine", "--paused")
			u.virsh("managedsave", "mine")
		}, "no managed save"},
		"a transient domain": {func(u usersDaemon) {
			u.virsh("start", "mine", "--paused")
			u.virsh("undefine", "mine")
			ready(u)
		}, "a persistent domain"},
		"UEFI with raw variables": {func(u usersDaemon) {
			ready(u)
			u.useUEFI("raw")
		}, "firmware"},
		"virtiofs": {withDevice("<filesystem type='mount'><driver type='virtiofs'/><source socket='/none'/><target dir='a'/></filesystem>"), "shared folders"},
		"vsock":    {withDevice("<vsock model='virtio'><cid auto='yes'/></vsock>"), "no vsock"},
		"memory with no controller": {func(u usersDaemon) {
			u.virsh("detach-device", "mine", "--config", u.file("<channel type='unix'><target type='virtio' name='org.qemu.guest_agent.0'/></channel>"))
			u.virsh("detach-device", "mine", "--config", u.file("<controller type='virtio-serial' index='0'/>"))
			u.virsh("start", "mine", "--paused")
			ready(u)
		}, "room for the agent's channel"},
	} {
		t.Run(name, func(t *testing.T) {
			u := defineWithVirsh(t)
			c.prepare(u)
			before := u.state()
			config := AdoptConfig{URI: u.uri, Domain: "mine", Snapshot: "ready", Progress: func(line string) { t.Error(line) }}
			needs, err := AdoptionNeeds(t.Context(), config)
			require.NoError(t, err)
			assert.Contains(t, unmetNames(needs), c.check)
			saved, err := Adopt(t.Context(), config)
			require.ErrorAs(t, err, new(inputError))
			t.Log(err)
			assert.Empty(t, saved)
			assert.Equal(t, before, u.state())
		})
	}
}
