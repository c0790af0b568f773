package vm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"path/filepath"
	"time"

	"termarium/vm/internal/virt"
	"termarium/vm/internal/wire"
)

// LibvirtConfig describes a libvirt guest.
type LibvirtConfig struct {
	// URI names the daemon. Without it, an adopted domain is reached where it was adopted, and a built guest runs under a
	// private libvirtd.
	URI string
	// Domain and Snapshot name an adopted domain, or a guest that was built under a name. Without them the guest is built
	// from Image, or reused.
	Domain, Snapshot string
	Image            Image
	// Name, without Domain, records Image's recipe so that it can be named as a Domain, with the snapshot "clean".
	Name string
	// Worker tells the machines of one campaign apart. Open them one by one from 0, before any is restored.
	Worker int
	// Owner names the campaign, the same way at each run of it: Recover finds a guest by it, and a second campaign that
	// wants the domain is told it.
	Owner string
	// Key, if set, is what Recover finds a built guest by, in place of Owner.
	Key string
	// Accelerator, if set, is the one that earlier runs had. A guest that would have another is refused.
	Accelerator string
	Progress    func(line string) // may be nil
}

func (c LibvirtConfig) adoption() AdoptConfig {
	return AdoptConfig{URI: c.URI, Domain: c.Domain, Snapshot: c.Snapshot}
}

// checkAccelerator refuses a change, since emulation alters every timing and how often a client fails.
func (c LibvirtConfig) checkAccelerator(kvm bool) error {
	now := libvirtInfo(kvm).Accelerator
	if c.Accelerator == "" || c.Accelerator == now {
		return nil
	}
	refusal := inputErrorf("the campaign's earlier attempts ran under %s, and further ones would run under %s. To mix them, give --mix-accelerators", c.Accelerator, now)
	if kvm {
		return refusal
	}
	return errors.Join(refusal, checkKVM())
}

// Image is what goes into a guest. An adopted domain takes only Programs.
type Image struct {
	Programs  []Program `json:"-"`
	Trees     []Tree    `json:"-"`                    // to keep ready for Lay, the most used first; small ones are left out
	Packages  []string  `json:"packages,omitempty"`   // from Debian
	Setup     []string  `json:"setup,omitempty"`      // shell commands that root runs before the snapshot, with no network
	CPUs      int       `json:"cpus,omitempty"`       // if zero, 2 under KVM and 1 under emulation
	MemoryMiB int       `json:"memory_mib,omitempty"` // 2048 if zero
}

// emulationScale is how many times longer things may take without KVM.
const emulationScale = 5

func libvirtInfo(kvm bool) Info {
	if kvm {
		return Info{Backend: "libvirt", Accelerator: "kvm", TimeScale: 1}
	}
	return Info{Backend: "libvirt", Accelerator: "emulation", TimeScale: emulationScale}
}

// warnOfEmulatedCPUs names a fault of QEMU's that would pass for a client's: with several emulated processors, a program
// that rewrites its own code from another thread, as Node.js does, crashes now and then.
func warnOfEmulatedCPUs(kvm bool, cpus uint, progress func(string)) {
	if !kvm && cpus > 1 {
		progress(fmt.Sprintf("Warning: with %d emulated processors, clients that run on Node.js crash at random. Give the guest one, or use KVM.", cpus))
	}
}

// source is where a machine's domain comes from.
type source interface {
	// prepare returns the domain and its clean snapshot, ready to revert, whatever state it was left in.
	prepare(ctx context.Context) (virt.Domain, string, error)
	// dial connects to the running guest's channel, or fails with ErrNoGuest.
	dial(ctx context.Context) (net.Conn, error)
	// discard stops the guest, unless it is one that was never prepared or dialled.
	discard(ctx context.Context) error
	// Close lets go of the domain.
	io.Closer
}

type libvirtMachine struct {
	source   source
	info     Info
	domain   virt.Domain
	snapshot string // empty until the domain is prepared
	guest    *Guest
	closed   bool
}

// OpenLibvirt prepares a libvirt guest, building what is missing. It leaves alone a guest that a killed run left.
func OpenLibvirt(ctx context.Context, config LibvirtConfig) (Machine, error) {
	if config.Progress == nil {
		config.Progress = func(string) {}
	}
	var err error
	if config.Image.Programs, err = checkPrograms(config.Image.Programs); err != nil {
		return nil, err
	}
	open := openBuilt
	if config.Domain != "" {
		isAdopted, err := resolve(&config)
		if err != nil {
			return nil, err
		} else if isAdopted {
			open = openAdopted
		}
	}
	src, info, err := open(ctx, config)
	if err != nil {
		return nil, err
	}
	return &libvirtMachine{source: src, info: info}, nil
}

func newHost(uri string) (*virt.Host, error) {
	address, err := virt.Parse(uri)
	if err != nil {
		return nil, inputError{err}
	}
	return &virt.Host{Address: address}, nil
}

func (m *libvirtMachine) Info() Info { return m.info }

func (m *libvirtMachine) closeGuest() {
	if m.guest == nil {
		return
	}
	if m.guest.Close(); !m.guest.orderly.Load() {
		m.snapshot = ""
	}
	m.guest = nil
}

func (m *libvirtMachine) Restore(ctx context.Context) (*Guest, error) {
	m.closeGuest()
	for {
		var err error
		mended := m.snapshot == ""
		if mended {
			m.domain, m.snapshot, err = m.source.prepare(ctx)
		}
		if err == nil {
			if m.guest, err = m.revert(ctx); err == nil {
				go watch(m.guest, m.domain.Host)
				return m.guest, nil
			}
		}
		if m.snapshot = ""; ctx.Err() != nil {
			return nil, ctx.Err()
		} else if mended {
			return nil, fmt.Errorf("%w: %w", ErrLost, err)
		}
	}
}

func (m *libvirtMachine) revert(ctx context.Context) (*Guest, error) {
	if err := m.domain.Revert(ctx, m.snapshot); err != nil {
		return nil, err
	}
	g, err := greet(ctx, m.source.dial, wire.Silence)
	if err != nil {
		return nil, err
	}
	if err := g.reset(ctx); err != nil {
		g.Close()
		return nil, err
	}
	g.domain = new(m.domain)
	if b, ok := m.source.(*built); ok {
		g.folder = filepath.Dir(b.disk)
		g.layKept = g.layStored
	}
	return g, nil
}

// Pauses of the greeting. An agent that missed its last host's leaving can take a greeting for that host's data; it
// starts afresh once it sees the channel closed.
const (
	greetingRound = 10 * time.Second
	hangUpGap     = 300 * time.Millisecond
)

// greet connects to the agent of a running domain.
func greet(ctx context.Context, dial func(context.Context) (net.Conn, error), limit time.Duration) (*Guest, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("the guest's agent did not answer within %s", limit))
	defer cancel()
	for ; ; time.Sleep(hangUpGap) {
		slog.Debug("waiting for the guest's agent", "limit", limit)
		conn, err := dial(ctx)
		if err != nil {
			return nil, err
		}
		round, cancel := context.WithTimeout(ctx, greetingRound)
		g, err := connect(round, conn)
		cancel()
		if err == nil {
			return g, nil
		} else if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
	}
}

// watch counts a guest as lost when its daemon is.
func watch(g *Guest, h *virt.Host) {
	const interval = time.Second
	for {
		select {
		case <-g.Lost():
			return
		case <-time.After(interval):
		}
		if h.Ping(context.Background()) != nil {
			g.mux.Close()
		}
	}
}

func (m *libvirtMachine) Recover(ctx context.Context) (*Guest, error) {
	m.closeGuest()
	g, err := greet(ctx, m.source.dial, wire.Silence)
	if err != nil && !errors.Is(err, ErrNoGuest) && ctx.Err() == nil {
		err = fmt.Errorf("%w: %w", ErrLost, err)
	}
	m.guest = g
	return g, err
}

func (m *libvirtMachine) Leave() error {
	if m.closed {
		return nil
	}
	m.closeGuest()
	m.closed = true
	return m.source.Close()
}

func (m *libvirtMachine) Close() error {
	if m.closed {
		return nil
	}
	m.closeGuest()
	return errors.Join(m.source.discard(context.Background()), m.Leave())
}
