package vm

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"termarium/vm/internal/agent"
	"termarium/vm/internal/host"
	"termarium/vm/internal/image"
	"termarium/vm/internal/virt"
)

// What a need is for.
const (
	forSandbox    = "sandbox"
	forBuilt      = "built guest"
	forConnection = "connection"
	forDomain     = "domain"
)

// Need is one thing that a back end, or a plan, needs from the host.
type Need struct {
	Name     string `json:"name"`
	For      string `json:"for"` // "sandbox", "built guest", "connection", "domain" or "plan"
	OK       bool   `json:"ok"`
	Optional bool   `json:"optional,omitempty"`
	Detail   string `json:"detail,omitempty"` // if it is not met: why, and the command that mends it

	err error
}

// NewNeed returns a need that is met unless there is an error.
func NewNeed(purpose, name string, err error) Need {
	slog.Debug("checked a need", "for", purpose, "name", name, "met", err == nil)
	need := Need{Name: name, For: purpose, OK: err == nil, err: err}
	if err != nil {
		need.Detail = err.Error()
	}
	return need
}

func optional(need Need) Need {
	need.Optional = true
	return need
}

// Unmet returns the errors of all the needs that are neither met nor optional.
func Unmet(needs []Need) error {
	var errs []error
	for _, need := range needs {
		if !need.OK && !need.Optional {
			errs = append(errs, need.err)
		}
	}
	return errors.Join(errs...)
}

// Doctor checks what the sandbox and a built guest need or, given a URI, that its daemon answers.
func Doctor(ctx context.Context, uri string) ([]Need, error) {
	if uri == "" {
		return append(SandboxNeeds(ctx), builtNeeds(ctx, LibvirtConfig{})...), ctx.Err()
	}
	h, err := newHost(uri)
	if err != nil {
		return nil, err
	}
	defer h.Close()
	return []Need{NewNeed(forConnection, h.String(), h.Ping(ctx))}, ctx.Err()
}

// SandboxNeeds checks what OpenSandbox needs.
func SandboxNeeds(ctx context.Context) []Need {
	_, err := checkBubblewrap(ctx)
	return []Need{NewNeed(forSandbox, "bubblewrap", err), NewNeed(forSandbox, "Linux 5.6", checkKernel())}
}

// LibvirtNeeds checks what OpenLibvirt needs. It builds nothing, and changes no domain.
func LibvirtNeeds(ctx context.Context, config LibvirtConfig) []Need {
	if config.Domain == "" {
		return builtNeeds(ctx, config)
	}
	isAdopted, err := resolve(&config)
	if err != nil {
		return []Need{NewNeed(forDomain, "built or adopted", err)}
	} else if !isAdopted {
		return builtNeeds(ctx, config)
	}
	return adoptedNeeds(ctx, config)
}

func adoptedNeeds(ctx context.Context, config LibvirtConfig) []Need {
	h, err := newHost(config.URI)
	if err != nil {
		return []Need{NewNeed(forConnection, "URI", err)}
	}
	defer h.Close()
	c, err := examine(ctx, virt.Domain{Host: h, Name: config.Domain}, config.adoption())
	connection := NewNeed(forConnection, h.String(), err)
	if err != nil {
		return []Need{connection}
	}
	return append([]Need{connection, NewNeed(forDomain, "built or adopted", c.checkAdopted())}, c.campaignNeeds()...)
}

func builtNeeds(ctx context.Context, config LibvirtConfig) (needs []Need) {
	check := func(name string, err error) { needs = append(needs, NewNeed(forBuilt, name, err)) }
	if check("an x86-64 host", checkArchitecture()); !needs[0].OK {
		return needs
	}
	check("a termarium that starts in it", image.CheckSelf())
	for _, tool := range append(virt.Tools(), image.DiskTools...) {
		_, err := tool.Find()
		check(tool.Name, err)
	}
	building := len(needs)
	_, err := image.Mmdebstrap.Find()
	check(image.Mmdebstrap.Name, err)
	check("Debian's keys", image.CheckKeyring())
	check("user ids", image.CheckUserIDs())
	check("disk space", checkSpace())
	if image.HasBase(config.Image.Packages) {
		for i := building; i < len(needs); i++ {
			needs[i].Optional = true
		}
	}
	if host.FindAll(virt.Tools()) == nil {
		check("private libvirtd", withPrivateDaemon(ctx, func(h *virt.Host) error { return h.Ping(ctx) }))
	}
	if config.URI != "" {
		check("the daemon of --connect", checkSharedDaemon(ctx, config.URI))
	}
	return append(needs, optional(NewNeed(forBuilt, "KVM", checkKVM())))
}

func checkKernel() error {
	if err := agent.Check(); err != nil {
		return fmt.Errorf("collecting files needs Linux 5.6 or later, and a container that allows its calls (%w). A built guest has a kernel of its own: use --vm", err)
	}
	return nil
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

// withPrivateDaemon runs a daemon for as long as it is used.
func withPrivateDaemon(ctx context.Context, use func(*virt.Host) error) error {
	place, err := newPlace(host.Digest("doctor", os.Getpid()))
	if err != nil {
		return err
	}
	h, err := place.daemon.Start(ctx, true)
	if err != nil {
		return err
	}
	defer h.Close()
	return errors.Join(use(h), place.daemon.Stop())
}

// checkSharedDaemon refuses a daemon of the user's that cannot run a built guest.
func checkSharedDaemon(ctx context.Context, uri string) error {
	h, err := newHost(uri)
	if err != nil {
		return err
	}
	defer h.Close()
	if h.Remote() {
		return inputErrorf("a built guest runs on this host only. Run termarium on %s, or adopt a domain there", h)
	}
	users, err := h.Users(ctx)
	if err == nil && !users.SharesFiles() {
		return inputErrorf("%s runs QEMU as another user, who may not read the built guest in your cache. "+
			"Leave out --connect, or give qemu:///session", h)
	}
	return err
}

// checkKVM says why guests would be emulated.
func checkKVM() error {
	const slower = "guests are emulated, which is several times slower"
	if err := virt.OpenKVM(); errors.Is(err, os.ErrPermission) {
		return fmt.Errorf("you may not use /dev/kvm, so %s. A login at the desktop often may, and one over SSH not. "+
			"Run this and log in again: sudo usermod -aG kvm $USER", slower)
	} else if err != nil {
		return fmt.Errorf("%w, so %s. Turn on virtualization in the firmware, or nesting in the hypervisor", err, slower)
	}
	switch probe, known := virt.RememberedKVM(); {
	case !known:
		return errors.New("/dev/kvm opens, but is not tried yet. Try it with: termarium machine build")
	case !probe.Boots:
		return errors.New(strings.TrimSpace(fmt.Sprintf("a kernel did not boot under KVM here, so %s. To try again: termarium machine remove kvm-probe\n%s",
			slower, probe.Failure)))
	}
	return nil
}
