package virt

import (
	"context"
	"slices"
	"strings"

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"termarium/vm/internal/wire"
)

// Snapshot is a snapshot's description, with the domain as it was then.
type Snapshot = libvirtxml.DomainSnapshot

// TakeSnapshot saves the disks and, if the domain is running, its memory.
func (d Domain) TakeSnapshot(ctx context.Context, name, description string) error {
	return d.createSnapshot(ctx, &Snapshot{Name: name, Description: description}, libvirt.DomainSnapshotCreateAtomic)
}

func (d Domain) createSnapshot(ctx context.Context, snap *Snapshot, flags libvirt.DomainSnapshotCreateFlags) error {
	return d.do(ctx, "taking a snapshot of", moveTimeout, func(l *libvirt.Libvirt, dom libvirt.Domain) error {
		text, err := snap.Marshal()
		if err == nil {
			_, err = l.DomainSnapshotCreateXML(dom, text, uint32(flags))
		}
		return err
	})
}

// Snapshots returns the domain's snapshots by name.
func (d Domain) Snapshots(ctx context.Context) (map[string]*Snapshot, error) {
	snapshots := map[string]*Snapshot{}
	err := d.do(ctx, "listing the snapshots of", callTimeout, func(l *libvirt.Libvirt, dom libvirt.Domain) error {
		all, _, err := l.DomainListAllSnapshots(dom, 1, 0)
		for _, s := range all {
			text, err := l.DomainSnapshotGetXMLDesc(s, uint32(libvirt.DomainSnapshotXMLSecure))
			if err != nil {
				return err
			}
			snapshots[s.Name] = new(Snapshot)
			if err := snapshots[s.Name].Unmarshal(text); err != nil {
				return err
			}
		}
		return err
	})
	return snapshots, err
}

// Revert puts the domain in a snapshot's state, running or not.
func (d Domain) Revert(ctx context.Context, name string) error {
	return d.do(ctx, "reverting", moveTimeout, func(l *libvirt.Libvirt, dom libvirt.Domain) error {
		return l.DomainRevertToSnapshot(libvirt.DomainSnapshot{Name: name, Dom: dom}, uint32(libvirt.DomainSnapshotRevertForce))
	})
}

// DeleteSnapshot deletes one snapshot, and none of its children.
func (d Domain) DeleteSnapshot(ctx context.Context, name string) error {
	return d.do(ctx, "deleting a snapshot of", moveTimeout, func(l *libvirt.Libvirt, dom libvirt.Domain) error {
		return l.DomainSnapshotDelete(libvirt.DomainSnapshot{Name: name, Dom: dom}, 0)
	})
}

// IsExternal reports whether a snapshot keeps the memory, or a disk's later writes, in a file of its own.
func IsExternal(s *Snapshot) bool {
	isExternal := func(disk libvirtxml.DomainSnapshotDisk) bool { return disk.Snapshot == "external" }
	return s.Memory != nil && s.Memory.Snapshot == "external" || s.Disks != nil && slices.ContainsFunc(s.Disks.Disks, isExternal)
}

// WritableFiles returns the places in spec that name a file which a snapshot covers: a disk, or the UEFI variables.
func WritableFiles(spec *libvirtxml.Domain) (files []*string) {
	for _, disk := range spec.Devices.Disks {
		if disk.ReadOnly == nil && disk.Source != nil && disk.Source.File != nil {
			files = append(files, &disk.Source.File.File)
		}
	}
	switch nvram := spec.OS.NVRam; {
	case nvram == nil:
	case nvram.Source != nil && nvram.Source.File != nil:
		files = append(files, &nvram.Source.File.File)
	case strings.TrimSpace(nvram.NVRam) != "":
		files = append(files, &nvram.NVRam)
	}
	return files
}

// Clone says how a copy of a domain differs from it.
type Clone struct {
	Name    string
	File    func(path string) string // where the copy of a writable file lies
	Channel string                   // the agent's socket; if empty, libvirt picks one
	Console string                   // the file for serial output that went to a file
}

// DefineClone defines a domain, with this snapshot alone, over copies of the snapshot's disks. It changes snap.
func (h *Host) DefineClone(ctx context.Context, snap *Snapshot, c Clone) (Domain, error) {
	spec := snap.Domain
	spec.Name, spec.UUID, spec.ID, spec.SecLabel = c.Name, "", nil, nil
	for _, file := range WritableFiles(spec) {
		*file = c.File(*file)
	}
	for _, channel := range spec.Devices.Channels {
		if channel.Source != nil && channel.Source.UNIX != nil {
			channel.Source.UNIX.Path = ""
		}
	}
	FindChannel(spec, wire.Channel).Path = c.Channel
	redirect := func(source *libvirtxml.DomainChardevSource) {
		if source != nil && source.File != nil {
			source.File.Path = c.Console
		}
	}
	for _, serial := range spec.Devices.Serials {
		redirect(serial.Source)
	}
	for _, console := range spec.Devices.Consoles {
		redirect(console.Source)
	}
	d, err := h.Define(ctx, spec)
	if err != nil {
		return d, err
	}
	defined, err := d.Spec(ctx)
	if err != nil {
		return d, err
	}
	spec.UUID, snap.Parent, snap.InactiveDomain = defined.UUID, nil, nil
	return d, d.createSnapshot(ctx, snap, libvirt.DomainSnapshotCreateRedefine)
}
