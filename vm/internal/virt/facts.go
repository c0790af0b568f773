package virt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"termarium/vm/internal/host"
)

// Version is one of libvirt or QEMU, as libvirt packs it: a million for each major release, and a thousand for each minor.
type Version uint64

func (v Version) String() string { return fmt.Sprintf("%d.%d.%d", v/1e6, v/1e3%1e3, v%1e3) }

// Version returns the daemon's.
func (h *Host) Version(ctx context.Context) (Version, error) {
	return h.version(ctx, (*libvirt.Libvirt).ConnectGetLibVersion)
}

// QEMUVersion returns that of the daemon's QEMU.
func (h *Host) QEMUVersion(ctx context.Context) (Version, error) {
	return h.version(ctx, (*libvirt.Libvirt).ConnectGetVersion)
}

func (h *Host) version(ctx context.Context, ask func(*libvirt.Libvirt) (uint64, error)) (Version, error) {
	var version uint64
	err := h.do(ctx, callTimeout, func(l *libvirt.Libvirt) (err error) {
		version, err = ask(l)
		return err
	})
	return Version(version), err
}

// Users says who runs QEMU on the daemon's host, and who this program is there. Ids are decimal.
type Users struct {
	QEMU, QEMUGroup string // empty under a session daemon, whose QEMU runs as its user
	QEMUGroupName   string
	Login           string
	LoginGroups     []string
}

// SharesFiles reports whether QEMU can use files that only the login may.
func (u Users) SharesFiles() bool { return u.QEMU == "" || u.QEMU == u.Login }

// ReachesSockets reports whether the login may connect to QEMU's sockets, which are open to its user and its group.
func (u Users) ReachesSockets() bool {
	return u.SharesFiles() || u.Login == "0" || slices.Contains(u.LoginGroups, u.QEMUGroup)
}

// Users asks the daemon and its host.
func (h *Host) Users(ctx context.Context) (Users, error) {
	var caps libvirtxml.Caps
	err := h.do(ctx, callTimeout, func(l *libvirt.Libvirt) error {
		text, err := l.ConnectGetCapabilities()
		if err != nil {
			return err
		}
		return caps.Unmarshal(text)
	})
	var u Users
	for _, model := range caps.Host.SecModel {
		if model.Name == "dac" && len(model.Labels) > 0 {
			u.QEMU, u.QEMUGroup, _ = strings.Cut(strings.ReplaceAll(model.Labels[0].Value, "+", ""), ":")
		}
	}
	if err != nil || u.QEMU == "" {
		return u, err
	}
	login, loginErr := h.output(ctx, "id", "-u")
	groups, groupsErr := h.output(ctx, "id", "-G")
	entry, _ := h.output(ctx, "getent", "group", u.QEMUGroup) // a group may have no name
	u.Login = login
	u.LoginGroups = strings.Fields(groups)
	u.QEMUGroupName, _, _ = strings.Cut(entry, ":")
	return u, errors.Join(loginErr, groupsErr)
}

// output returns the last line that a command prints on the daemon's host. A login's own files may print others.
func (h *Host) output(ctx context.Context, words ...string) (string, error) {
	cmd, err := h.Command(ctx, words...)
	if err != nil {
		return "", err
	}
	var out host.Tail
	cmd.Stdout = &out
	err = host.Run(ctx, cmd)
	return out.LastLine(), err
}

// Keeping says what libvirt keeps of a domain while it is stopped.
type Keeping struct {
	Definition  bool // without it, the domain and its list of snapshots vanish when it stops
	ManagedSave bool // memory that its next start resumes
}

// Keeping asks the daemon.
func (d Domain) Keeping(ctx context.Context) (k Keeping, err error) {
	err = d.do(ctx, "reading", callTimeout, func(l *libvirt.Libvirt, dom libvirt.Domain) error {
		persistent, persistentErr := l.DomainIsPersistent(dom)
		saved, savedErr := l.DomainHasManagedSaveImage(dom, 0)
		k = Keeping{Definition: persistent != 0, ManagedSave: saved != 0}
		return errors.Join(persistentErr, savedErr)
	})
	return k, err
}
