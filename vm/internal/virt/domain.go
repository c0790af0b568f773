package virt

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"time"

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"termarium/vm/internal/wire"
)

// Domain is a domain by name.
type Domain struct {
	Host *Host
	Name string
}

func (d Domain) do(ctx context.Context, what string, timeout time.Duration, calls func(*libvirt.Libvirt, libvirt.Domain) error) error {
	if timeout > callTimeout { // the short calls come several times a second
		slog.Debug("waiting for libvirt", "call", what, "domain", d.Name, "limit", timeout)
	}
	err := d.Host.do(ctx, timeout, func(l *libvirt.Libvirt) error {
		dom, err := l.DomainLookupByName(d.Name)
		if err != nil {
			return err
		}
		return calls(l, dom)
	})
	if err != nil {
		slog.Debug("libvirt refused", "call", what, "domain", d.Name, "error", err)
		return fmt.Errorf("%s the domain %s: %w", what, d.Name, err)
	}
	return nil
}

// Define makes a stopped domain.
func (h *Host) Define(ctx context.Context, spec *libvirtxml.Domain) (Domain, error) {
	text, err := spec.Marshal()
	if err == nil {
		err = h.do(ctx, callTimeout, func(l *libvirt.Libvirt) error {
			_, err := l.DomainDefineXML(text)
			return err
		})
	}
	if err != nil {
		return Domain{}, fmt.Errorf("defining the domain %s: %w", spec.Name, err)
	}
	return Domain{h, spec.Name}, nil
}

// Undefine stops and forgets the domain, if it exists. Its disks and its UEFI variables stay.
func (d Domain) Undefine(ctx context.Context) error {
	err := d.Stop(ctx)
	if err == nil {
		err = d.do(ctx, "removing", callTimeout, func(l *libvirt.Libvirt, dom libvirt.Domain) error {
			return l.DomainUndefineFlags(dom, libvirt.DomainUndefineSnapshotsMetadata|libvirt.DomainUndefineKeepNvram)
		})
	}
	if NotFound(err) {
		return nil
	}
	return err
}

// Spec returns the domain's present configuration. Its ID is nil unless it is running or paused.
func (d Domain) Spec(ctx context.Context) (*libvirtxml.Domain, error) {
	spec := new(libvirtxml.Domain)
	err := d.do(ctx, "reading", callTimeout, func(l *libvirt.Libvirt, dom libvirt.Domain) error {
		text, err := l.DomainGetXMLDesc(dom, 0)
		if err != nil {
			return err
		}
		return spec.Unmarshal(text)
	})
	return spec, err
}

// Start boots the domain, or resumes it if it is paused.
func (d Domain) Start(ctx context.Context) error {
	return d.do(ctx, "starting", moveTimeout, func(l *libvirt.Libvirt, dom libvirt.Domain) error {
		switch state, _, err := l.DomainGetState(dom, 0); {
		case err != nil, state == int32(libvirt.DomainRunning):
			return err
		case state == int32(libvirt.DomainPaused):
			return l.DomainResume(dom)
		}
		return l.DomainCreate(dom)
	})
}

// Pause stops the domain's processors and flushes its disks.
func (d Domain) Pause(ctx context.Context) error {
	return d.do(ctx, "pausing", callTimeout, (*libvirt.Libvirt).DomainSuspend)
}

// Stop pulls the plug, if the domain is running. libvirt gives a frozen QEMU some seconds before it kills it.
func (d Domain) Stop(ctx context.Context) error {
	err := d.do(ctx, "stopping", 2*callTimeout, (*libvirt.Libvirt).DomainDestroy)
	if hasCode(err, libvirt.ErrOperationInvalid) {
		return nil
	}
	return err
}

// ProcessorTime returns how long the domain's processors have run, and how long they have waited for one of the host's.
// libvirt reports the second from 7.2 on, where the host's kernel keeps it.
func (d Domain) ProcessorTime(ctx context.Context) (ran, waited time.Duration, known bool) {
	err := d.do(ctx, "measuring", callTimeout, func(l *libvirt.Libvirt, dom libvirt.Domain) error {
		records, err := l.ConnectGetAllDomainStats([]libvirt.Domain{dom}, uint32(libvirt.DomainStatsVCPU), uint32(libvirt.ConnectGetAllDomainsStatsNowait))
		for _, record := range records {
			for _, param := range record.Params {
				nanoseconds, _ := param.Value.I.(uint64)
				if strings.HasSuffix(param.Field, libvirt.DomainStatsVCPUSuffixTime) {
					ran += time.Duration(nanoseconds)
				} else if strings.HasSuffix(param.Field, libvirt.DomainStatsVCPUSuffixDelay) {
					waited += time.Duration(nanoseconds)
				}
			}
		}
		return err
	})
	return ran, waited, err == nil && waited > 0
}

// ChannelSpec is the agent's channel. With an empty path, libvirt picks one.
func ChannelSpec(path string) libvirtxml.DomainChannel {
	return libvirtxml.DomainChannel{
		Source: &libvirtxml.DomainChardevSource{UNIX: &libvirtxml.DomainChardevSourceUNIX{Mode: "bind", Path: path}},
		Target: &libvirtxml.DomainChannelTarget{VirtIO: &libvirtxml.DomainChannelTargetVirtIO{Name: wire.Channel}},
	}
}

// FindChannel returns the socket of a virtio channel, or nil.
func FindChannel(spec *libvirtxml.Domain, name string) *libvirtxml.DomainChardevSourceUNIX {
	for _, c := range spec.Devices.Channels {
		if c.Target != nil && c.Target.VirtIO != nil && c.Target.VirtIO.Name == name && c.Source != nil {
			return c.Source.UNIX
		}
	}
	return nil
}

// ErrNoChannel means that the domain is not running, or has no channel for the agent.
var ErrNoChannel = errors.New("the domain is not running with the agent's channel")

// Dial connects to the agent's channel.
func (d Domain) Dial(ctx context.Context) (net.Conn, error) {
	spec, err := d.Spec(ctx)
	if err != nil {
		return nil, err
	}
	channel := FindChannel(spec, wire.Channel)
	if spec.ID == nil || channel == nil {
		return nil, ErrNoChannel
	}
	return d.Host.DialUnix(ctx, channel.Path)
}

// AddChannel plugs in the agent's channel.
func (d Domain) AddChannel(ctx context.Context) error {
	channel := ChannelSpec("")
	return d.do(ctx, "adding a channel to", callTimeout, func(l *libvirt.Libvirt, dom libvirt.Domain) error {
		text, err := channel.Marshal()
		if err != nil {
			return err
		}
		return l.DomainAttachDeviceFlags(dom, text, uint32(libvirt.DomainAffectCurrent))
	})
}

// Unplug sets the link of each network interface down, which the guest cannot undo.
func (d Domain) Unplug(ctx context.Context) error {
	spec, err := d.Spec(ctx)
	if err != nil {
		return err
	}
	return d.do(ctx, "unplugging the network of", callTimeout, func(l *libvirt.Libvirt, dom libvirt.Domain) error {
		for _, nic := range spec.Devices.Interfaces {
			nic.Link = &libvirtxml.DomainInterfaceLink{State: "down"}
			text, err := nic.Marshal()
			if err == nil {
				err = l.DomainUpdateDeviceFlags(dom, text, libvirt.DomainDeviceModifyCurrent)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
