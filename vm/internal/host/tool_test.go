package host

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAdviceSuitsTheDistribution(t *testing.T) {
	packages := []string{"libvirt-daemon", "libvirt-daemon-driver-qemu", "qemu-utils"}
	for release, want := range map[string]string{
		"VERSION_ID=\"24.04\"\nID=ubuntu\nID_LIKE=debian\n": "Install with: sudo apt-get install --no-install-recommends libvirt-daemon libvirt-daemon-driver-qemu qemu-utils",
		"ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"\n":    "Install with: sudo dnf install libvirt-daemon-common libvirt-daemon-driver-qemu qemu-img",
		"ID=arch\n": "Install with: sudo pacman -S libvirt qemu-img",
		"ID=\"opensuse-tumbleweed\"\nID_LIKE=\"opensuse suse\"\n": "Install with: sudo zypper install libvirt-daemon-common libvirt-daemon-driver-qemu qemu-tools",
		"ID=nixos\n": "Install your distribution's equivalent of Debian's libvirt-daemon, libvirt-daemon-driver-qemu, qemu-utils",
	} {
		assert.Equal(t, want, howToInstall(release, packages))
	}
	advice := howToInstall("ID=fedora", []string{"mmdebstrap", "fakeroot"})
	assert.Contains(t, advice, "sudo dnf install fakeroot\n")
	assert.Contains(t, advice, "no package of mmdebstrap")
}
