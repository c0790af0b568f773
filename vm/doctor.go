package vm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"termarium/vm/internal/host"
	"termarium/vm/internal/image"
	"termarium/vm/internal/virt"
)

// Need is one thing that a back end needs from the host.
type Need struct {
	Name     string `json:"name"`
	For      string `json:"for"` // "sandbox", "built guest" or "connection"
	OK       bool   `json:"ok"`
	Optional bool   `json:"optional,omitempty"`
	Detail   string `json:"detail,omitempty"` // if it is not met: why, and the command that mends it
}

// Doctor checks what the sandbox and a built guest need or, given a URI, that its daemon answers.
func Doctor(ctx context.Context, uri string) ([]Need, error) {
	var needs []Need
	check := func(purpose, name string, err error) {
		need := Need{Name: name, For: purpose, OK: err == nil}
		if err != nil {
			need.Detail = err.Error()
		}
		needs = append(needs, need)
	}
	if uri != "" {
		h, err := newHost(uri)
		if err != nil {
			return nil, err
		}
		defer h.Close()
		check("connection", h.String(), h.Ping(ctx))
		return needs, ctx.Err()
	}
	_, err := checkBubblewrap(ctx)
	check("sandbox", "bubblewrap", err)
	const guest = "built guest"
	for _, tool := range slices.Concat(virt.Tools, image.Tools) {
		_, err := tool.Find()
		check(guest, tool.Name, err)
	}
	check(guest, "Debian's keys", image.CheckKeyring())
	check(guest, "user ids", image.CheckUserIDs())
	check(guest, "disk space", checkSpace())
	if host.FindAll(virt.Tools) == nil {
		check(guest, "private libvirtd", checkDaemon(ctx))
	}
	check(guest, "KVM", checkKVM())
	needs[len(needs)-1].Optional = true
	return needs, ctx.Err()
}

func checkSpace() error {
	const wantGiB = 4
	cache, err := host.Cache()
	if err != nil {
		return err
	}
	var fs unix.Statfs_t
	if err := unix.Statfs(cache, &fs); err != nil {
		return err
	}
	if free := fs.Bavail * uint64(fs.Bsize) >> 30; free < wantGiB {
		return fmt.Errorf("%s has %d GiB free, and a build takes up to %d. See what can go with: termarium machine list", cache, free, wantGiB)
	}
	return nil
}

func checkDaemon(ctx context.Context) error {
	place, err := newPlace(host.Digest("doctor", os.Getpid()))
	if err != nil {
		return err
	}
	h, err := place.daemon.Start(ctx, true)
	if err != nil {
		return err
	}
	defer h.Close()
	return errors.Join(h.Ping(ctx), place.daemon.Stop())
}

func checkKVM() error {
	const slower = "guests are emulated, which is several times slower"
	if err := virt.OpenKVM(); errors.Is(err, os.ErrPermission) {
		return fmt.Errorf("you may not use /dev/kvm, so %s. Run this and log in again: sudo adduser $USER kvm", slower)
	} else if err != nil {
		return fmt.Errorf("%w, so %s. Turn on virtualization in the firmware, or nesting in the hypervisor", err, slower)
	}
	switch boots, known := virt.RememberedKVM(); {
	case !known:
		return errors.New("/dev/kvm opens, but is not tried yet. Try it with: termarium machine build")
	case !boots:
		return fmt.Errorf("a kernel did not boot under KVM here, so %s. To try again: termarium machine remove kvm-probe", slower)
	}
	return nil
}
