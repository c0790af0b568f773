package vm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"libvirt.org/go/libvirtxml"

	"termarium/vm/internal/virt"
	"termarium/vm/internal/wire"
)

// adoptionChecks is all that must hold before adoption changes a domain. None of them touches it.
var adoptionChecks = []struct {
	name  string
	check func(*candidate) error
	// everyCampaign marks what can stop holding after the adoption, and so is checked again before each campaign.
	everyCampaign bool
}{
	{"a snapshot of yours", (*candidate).checkSnapshot, false},
	{"no external snapshot", (*candidate).checkInternal, true},
	{"no managed save", (*candidate).checkManagedSave, true},
	{"a persistent domain", (*candidate).checkPersistent, true},
	{"the snapshot's disks are attached", (*candidate).checkSameDisks, true},
	{"qcow2 disks", inEachDefinition((*candidate).checkDisks), false},
	{"firmware", inEachDefinition((*candidate).checkFirmware), false},
	{"processor", inEachDefinition((*candidate).checkProcessor), false},
	{"shared folders", inEachDefinition((*candidate).checkShares), false},
	{"no 3D graphics", inEachDefinition((*candidate).checkGraphics), false},
	{"no device of the host's", inEachDefinition((*candidate).checkHostDevices), false},
	{"no vsock", inEachDefinition((*candidate).checkVsock), false},
	{"room for the agent's channel", (*candidate).checkController, false},
	{"access to the agent's channel", (*candidate).checkAccess, true},
}

// candidate is what the checks know of a domain.
type candidate struct {
	AdoptConfig
	present   *libvirtxml.Domain
	snapshots map[string]*virt.Snapshot
	keeping   virt.Keeping
	libvirt   virt.Version
	users     virt.Users
}

func examine(ctx context.Context, d virt.Domain, config AdoptConfig) (_ *candidate, err error) {
	c := &candidate{AdoptConfig: config}
	if c.present, err = findDomain(ctx, d); err != nil {
		return nil, err
	}
	if c.snapshots, err = d.Snapshots(ctx); err != nil {
		return nil, err
	}
	if c.keeping, err = d.Keeping(ctx); err != nil {
		return nil, err
	}
	if c.libvirt, err = d.Host.Version(ctx); err != nil {
		return nil, err
	}
	c.users, err = d.Host.Users(ctx)
	return c, err
}

// AdoptionNeeds makes the checks that Adopt begins with, and changes nothing. Without a snapshot it checks the domain as it is.
func AdoptionNeeds(ctx context.Context, config AdoptConfig) ([]Need, error) {
	h, err := newHost(config.URI)
	if err != nil {
		return nil, err
	}
	defer h.Close()
	c, err := examine(ctx, virt.Domain{Host: h, Name: config.Domain}, config)
	if err != nil {
		return nil, err
	}
	return c.adoptionNeeds(), nil
}

func (c *candidate) adoptionNeeds() (needs []Need) {
	for _, item := range adoptionChecks {
		needs = append(needs, NewNeed(forDomain, item.name, item.check(c)))
	}
	return needs
}

func (c *candidate) campaignNeeds() (needs []Need) {
	for _, item := range adoptionChecks {
		if item.everyCampaign {
			needs = append(needs, NewNeed(forDomain, item.name, item.check(c)))
		}
	}
	return needs
}

// refuse returns the error for a domain that does not meet some needs, or nil.
func (c *candidate) refuse(needs []Need) error {
	if err := Unmet(needs); err != nil {
		return inputErrorf("the domain %s cannot be used, and is left as it was:\n%w", c.Domain, err)
	}
	return nil
}

// virsh returns a command on the domain, for the user to run.
func (c *candidate) virsh(command string, args ...string) string {
	return shellescape.QuoteCommand(append([]string{"virsh", "-c", c.URI, command, c.Domain}, args...))
}

// chosen returns the snapshot that runs are to start from, or nil.
func (c *candidate) chosen() *virt.Snapshot {
	if s := c.snapshots[c.Snapshot]; s != nil && s.Domain != nil && !strings.HasPrefix(s.Name, ownPrefix) {
		return s
	}
	return nil
}

func (c *candidate) checkSnapshot() error {
	if c.chosen() != nil || c.Snapshot == "" && len(c.snapshots) > 0 {
		return nil
	}
	name := cmp.Or(c.Snapshot, "ready")
	return fmt.Errorf("the domain %s has no snapshot %q of yours. Take one with: %s", c.Domain, name, c.virsh("snapshot-create-as", name))
}

func (c *candidate) checkInternal() error {
	external := slices.DeleteFunc(slices.Sorted(maps.Keys(c.snapshots)), func(name string) bool { return !virt.IsExternal(c.snapshots[name]) })
	if len(external) == 0 {
		return nil
	}
	return fmt.Errorf("these snapshots are external, as virt-manager 5 makes them: %s. Termarium's are internal, and libvirt loses data "+
		"where the two kinds meet.\nTo keep them, adopt a copy: %s\nOr give each up, which keeps the present state: %s\n"+
		"Then take an internal one, as `virsh snapshot-create-as` does", strings.Join(external, ", "),
		shellescape.QuoteCommand([]string{"virt-clone", "--connect", c.URI, "--original", c.Domain, "--auto-clone"}), c.virsh("snapshot-delete", external[0]))
}

func (c *candidate) checkManagedSave() error {
	if !c.keeping.ManagedSave {
		return nil
	}
	return fmt.Errorf("the domain's memory is saved for its next start, and would resume over another disk.\nResume it first: %s\nOr give that memory up: %s",
		c.virsh("start"), c.virsh("managedsave-remove"))
}

func (c *candidate) checkPersistent() error {
	if c.keeping.Definition {
		return nil
	}
	return fmt.Errorf("the domain is transient, so stopping it would make libvirt forget it. Define it: %s | %s",
		c.virsh("dumpxml"), shellescape.QuoteCommand([]string{"virsh", "-c", c.URI, "define", "/dev/stdin"}))
}

// checkSameDisks refuses a file that a revert would write, and that a snapshot of the present state would not save.
func (c *candidate) checkSameDisks() error {
	if c.chosen() == nil {
		return nil
	}
	attached := virt.WritableFiles(c.present)
	for _, file := range virt.WritableFiles(c.chosen().Domain) {
		if !slices.ContainsFunc(attached, func(other *string) bool { return *other == *file }) {
			return fmt.Errorf("the snapshot holds %s, which the domain no longer writes, so a revert would overwrite it unsaved. "+
				"Adopt a new snapshot: %s", *file, c.virsh("snapshot-create-as", "NEW-NAME"))
		}
	}
	return nil
}

// inEachDefinition checks the domain as it is, which adoption saves, and as the snapshot has it.
func inEachDefinition(check func(*candidate, *libvirtxml.Domain) error) func(*candidate) error {
	return func(c *candidate) error {
		if err := check(c, c.present); err != nil {
			return fmt.Errorf("%w.\nShut the domain down, change it with `%s`, and take a new snapshot", err, c.virsh("edit"))
		}
		if c.chosen() == nil {
			return nil
		}
		if err := check(c, c.chosen().Domain); err != nil {
			return fmt.Errorf("in the snapshot, %w.\nThe domain itself is in order, so adopt a new snapshot: %s", err, c.virsh("snapshot-create-as", "NEW-NAME"))
		}
		return nil
	}
}

func (*candidate) checkDisks(d *libvirtxml.Domain) error {
	for _, disk := range d.Devices.Disks {
		covered := disk.Driver != nil && disk.Driver.Type == "qcow2" && disk.Snapshot != "no" && disk.Snapshot != "external"
		if disk.ReadOnly == nil && disk.Source != nil && !covered {
			return fmt.Errorf("the disk %s is writable but not a qcow2 disk that internal snapshots cover, so a restore would not clean it. "+
				"`qemu-img convert -O qcow2` converts one", disk.Target.Dev)
		}
	}
	return nil
}

// snapshotsUEFI is the first libvirt that takes internal snapshots of a UEFI guest.
const snapshotsUEFI virt.Version = 10_010_000

func (c *candidate) checkFirmware(d *libvirtxml.Domain) error {
	loader, nvram := d.OS.Loader, d.OS.NVRam
	inFlash := loader != nil && loader.Type == "pflash"
	inROM := loader != nil && loader.Type == "rom"
	switch uefi := inFlash || d.OS.Firmware == "efi" && !inROM; {
	case !uefi:
		return nil
	case c.libvirt < snapshotsUEFI:
		return fmt.Errorf("snapshots of a UEFI guest need libvirt %s, and this is %s. Upgrade it, or use a guest that boots by BIOS", snapshotsUEFI, c.libvirt)
	case nvram != nil && nvram.Format != "qcow2":
		return errors.New("the UEFI variables are a raw file, which holds no snapshots. " +
			"Convert it with `qemu-img convert -O qcow2`, and name the result in <nvram format='qcow2'>")
	}
	return nil
}

func (*candidate) checkProcessor(d *libvirtxml.Domain) error {
	ours := map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH]
	if d.OS.Type != nil && d.OS.Type.Arch != ours {
		return fmt.Errorf("the guest is %s, and this Termarium, which runs in it as its agent, is for %s", d.OS.Type.Arch, ours)
	}
	return nil
}

func (*candidate) checkShares(d *libvirtxml.Domain) error {
	for _, share := range d.Devices.Filesystems {
		if share.Driver != nil && share.Driver.Type == "virtiofs" {
			return errors.New("a virtiofs folder blocks snapshots of the memory. Remove that <filesystem>")
		} else if share.ReadOnly == nil {
			return errors.New("a restore would not clean the writable folder that is shared with the host. Remove that <filesystem>")
		}
	}
	return nil
}

func (*candidate) checkGraphics(d *libvirtxml.Domain) error {
	if slices.ContainsFunc(d.Devices.Videos, func(v libvirtxml.DomainVideo) bool { return v.Model.Accel != nil && v.Model.Accel.Accel3D == "yes" }) {
		return errors.New("3D acceleration (virgl) blocks snapshots of the memory. Remove accel3d from <video>, and <gl> from <graphics>")
	}
	return nil
}

func (*candidate) checkHostDevices(d *libvirtxml.Domain) error {
	passed := slices.ContainsFunc(d.Devices.Hostdevs, func(h libvirtxml.DomainHostdev) bool { return h.SubsysUSB == nil })
	if passed || len(d.Devices.Shmems) > 0 {
		return errors.New("a device or memory of the host's blocks snapshots of the memory. Remove each <hostdev> and <shmem>")
	}
	return nil
}

func (c *candidate) checkVsock(d *libvirtxml.Domain) error {
	if d.Devices.VSock != nil && !c.KeepNetwork {
		return errors.New("vsock would reach the host with all network links down. Remove <vsock>, or accept a network with --keep-network")
	}
	return nil
}

func (c *candidate) checkController() error {
	s := c.chosen()
	if s == nil || s.Memory == nil || s.Memory.Snapshot == "no" || virt.FindChannel(s.Domain, wire.Channel) != nil {
		return nil
	}
	if slices.ContainsFunc(s.Domain.Devices.Controllers, func(c libvirtxml.DomainController) bool { return c.Type == "virtio-serial" }) {
		return nil
	}
	return fmt.Errorf("the snapshot is of a running guest with no virtio-serial controller. Shut the domain down, and adopt a new snapshot: %s",
		c.virsh("snapshot-create-as", "NEW-NAME"))
}

func (c *candidate) checkAccess() error {
	ownUser := slices.ContainsFunc(c.present.SecLabel, func(l libvirtxml.DomainSecLabel) bool { return l.Model == "dac" && l.Type == "static" })
	if ownUser || c.users.ReachesSockets() {
		return nil
	}
	group := cmp.Or(c.users.QEMUGroupName, c.users.QEMUGroup)
	return fmt.Errorf("the guest's sockets belong to the group %s, which you are not in. "+
		"Run this on the daemon's host, and log in again: sudo usermod -aG %s $USER", group, shellescape.Quote(group))
}
