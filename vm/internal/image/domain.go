package image

import (
	"fmt"
	"os"
	"strings"

	"libvirt.org/go/libvirtxml"

	"termarium/vm/internal/virt"
)

// Disk is the disk of a program.
type Disk struct{ Name, Path string }

// Guest is all that makes a built domain.
type Guest struct {
	Base      Base
	Disks     []Disk
	KVM       bool
	CPUs      uint
	MemoryMiB uint
}

// Stamp changes when a disk is built again. A snapshot fits only the very disks that it was taken with.
func (g Guest) Stamp() (times []int64) {
	for _, d := range append([]Disk{{Path: g.Base.Root()}}, g.Disks...) {
		if info, err := os.Stat(d.Path); err == nil {
			times = append(times, info.ModTime().UnixNano())
		}
	}
	return times
}

// MaxDisks is how many programs fit on the guest's one PCI bus.
const MaxDisks = 24

// Spec returns a domain with no network interface that boots the kernel directly. A panic or a reboot stops it.
func (g Guest) Spec(name, overlay, channel, console string) *libvirtxml.Domain {
	disks := []libvirtxml.DomainDisk{disk(0, overlay, "qcow2")}
	disks[0].Driver.Cache = "unsafe" // every write is discarded at the next restore
	var names []string
	for i, d := range g.Disks {
		program := disk(i+1, d.Path, "raw")
		program.ReadOnly, program.Serial = &libvirtxml.DomainDiskReadOnly{}, fmt.Sprint(i)
		disks, names = append(disks, program), append(names, d.Name)
	}
	spec := &libvirtxml.Domain{
		Type: "kvm", Name: name, OnReboot: "destroy",
		Memory: &libvirtxml.DomainMemory{Value: g.MemoryMiB, Unit: "MiB"},
		VCPU:   &libvirtxml.DomainVCPU{Value: g.CPUs},
		CPU:    &libvirtxml.DomainCPU{Mode: "host-passthrough"},
		OS: &libvirtxml.DomainOS{
			Type:   &libvirtxml.DomainOSType{Type: "hvm", Arch: "x86_64", Machine: "pc"},
			Kernel: g.Base.Kernel(), Initrd: g.Base.Initrd(),
			Cmdline: "root=/dev/vda rw rootfstype=ext4 console=ttyS0 quiet panic=-1 init=" + Init +
				" termarium_programs=" + strings.Join(names, ","),
		},
		Features: &libvirtxml.DomainFeatureList{ACPI: &libvirtxml.DomainFeature{}, APIC: &libvirtxml.DomainFeatureAPIC{}},
		Devices: &libvirtxml.DomainDeviceList{
			Disks:       disks,
			Controllers: []libvirtxml.DomainController{{Type: "usb", Model: "none"}},
			Channels:    []libvirtxml.DomainChannel{virt.ChannelSpec(channel)},
			Serials: []libvirtxml.DomainSerial{
				{Source: &libvirtxml.DomainChardevSource{File: &libvirtxml.DomainChardevSourceFile{Path: console}}},
			},
			MemBalloon: &libvirtxml.DomainMemBalloon{Model: "none"},
		},
	}
	if !g.KVM {
		// Real clients need AVX2, which the default model lacks. The emulator has no use for the kernel's defences
		// against speculation, nor the kernel for its self-tests, and both are slow there.
		spec.Type = "qemu"
		spec.CPU = &libvirtxml.DomainCPU{Mode: "custom", Check: "none", Model: &libvirtxml.DomainCPUModel{Value: "Haswell-noTSX"}}
		// Told that string instructions are fast, the guest copies and clears memory with them, emulated byte by byte.
		spec.CPU.Features = []libvirtxml.DomainCPUFeature{{Policy: "disable", Name: "erms"}}
		spec.OS.Cmdline += " mitigations=off cryptomgr.notests no_timer_check"
	}
	return spec
}

func disk(index int, path, format string) libvirtxml.DomainDisk {
	return libvirtxml.DomainDisk{
		Device: "disk",
		Driver: &libvirtxml.DomainDiskDriver{Name: "qemu", Type: format},
		Source: &libvirtxml.DomainDiskSource{File: &libvirtxml.DomainDiskSourceFile{File: path}},
		Target: &libvirtxml.DomainDiskTarget{Dev: fmt.Sprintf("vd%c", 'a'+index), Bus: "virtio"},
	}
}
