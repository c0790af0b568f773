// Package virt talks to libvirt, on this host or through SSH, with a deadline on every call. It also runs the private
// libvirtd.
package virt

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os/exec"
	"sync"
	"time"

	"github.com/digitalocean/go-libvirt"
	"github.com/digitalocean/go-libvirt/socket/dialers"
	"golang.org/x/sys/unix"

	"termarium/vm/internal/host"
)

// Deadlines. A revert or a snapshot moves the guest's whole memory.
const (
	callTimeout = 30 * time.Second
	moveTimeout = 5 * time.Minute
)

// Address is a parsed libvirt URI.
type Address struct {
	url *url.URL
}

// Parse accepts the URIs of a local daemon and of one behind SSH.
func Parse(uri string) (Address, error) {
	u, err := url.Parse(uri)
	if err != nil {
		return Address{}, err
	}
	local := (u.Scheme == "qemu" || u.Scheme == "qemu+unix") && u.Host == ""
	remote := u.Scheme == "qemu+ssh" && u.Hostname() != ""
	if !local && !remote || u.Path != "/system" && u.Path != "/session" {
		return Address{}, fmt.Errorf("%q is not a URI like qemu:///system, qemu:///session or qemu+ssh://USER@HOST/system", uri)
	}
	for key := range u.Query() {
		if key != "socket" && key != "keyfile" {
			return Address{}, fmt.Errorf("%s: only the parameters socket and keyfile are known, not %q; put SSH options in ~/.ssh/config", uri, key)
		}
	}
	return Address{u}, nil
}

func (a Address) String() string { return a.url.Redacted() }

// Remote reports whether the daemon is behind SSH.
func (a Address) Remote() bool { return a.url.Scheme == "qemu+ssh" }

// Host is a libvirt daemon and the machine that it runs on. It connects when needed, and again after a failure.
type Host struct {
	Address
	mu     sync.Mutex
	conn   net.Conn
	client *libvirt.Libvirt
	tunnel tunnel
}

// helper finds, and if need be starts, the daemon for a URI, and joins it to standard input and output.
var helper = host.Tool{Name: "virt-ssh-helper", Package: "libvirt-daemon"}

func (h *Host) dial(ctx context.Context) (net.Conn, error) {
	if socket := h.url.Query().Get("socket"); socket != "" {
		return h.DialUnix(ctx, socket)
	}
	if !h.Remote() {
		if _, err := helper.Find(); err != nil {
			return nil, err
		}
	}
	cmd, err := h.Command(ctx, helper.Name, string(libvirt.RemoteURI(h.url)))
	if err != nil {
		return nil, err
	}
	return startPipe(cmd)
}

// pipe is a connection to a command's standard input and output.
type pipe struct {
	net.Conn
	stderr host.Tail
	close  func() error
}

func (p *pipe) Close() error { return p.close() }

func startPipe(cmd *exec.Cmd) (*pipe, error) {
	conn, theirs, err := host.SocketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	p := &pipe{Conn: conn}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirs, theirs, &p.stderr
	cmd.SysProcAttr = &unix.SysProcAttr{Setsid: true} // out of reach of Ctrl-C, which must leave time to collect
	cmd.WaitDelay = time.Second
	if err := cmd.Start(); err != nil {
		conn.Close()
		return nil, err
	}
	p.close = sync.OnceValue(func() error {
		err := conn.Close()
		defer time.AfterFunc(time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait()
		return err
	})
	return p, nil
}

// do runs calls under a deadline. No call of go-libvirt takes a context, but all return once the socket is closed.
func (h *Host) do(ctx context.Context, timeout time.Duration, calls func(*libvirt.Libvirt) error) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer within %s", timeout))
	defer cancel()
	fresh := h.client == nil || !h.client.IsConnected()
	if fresh {
		h.disconnect()
		slog.Debug("connecting to libvirt", "uri", h.String())
		conn, err := h.dial(ctx)
		if err != nil {
			return fmt.Errorf("cannot reach libvirt at %s: %w", h.Address, err)
		}
		h.conn, h.client = conn, libvirt.NewWithDialer(dialers.NewAlreadyConnected(conn))
	}
	conn := h.conn
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	var err error
	if fresh {
		if err = h.client.ConnectToURI(libvirt.RemoteURI(h.url)); err != nil {
			h.disconnect()
			if p, ok := conn.(*pipe); ok {
				err = fmt.Errorf("%w\n%s", err, &p.stderr)
			}
			err = fmt.Errorf("cannot reach libvirt at %s: %w", h.Address, err)
		}
	}
	if err == nil {
		err = calls(h.client)
	}
	if !stop() {
		h.disconnect()
		return fmt.Errorf("libvirt at %s: %w", h.Address, context.Cause(ctx))
	}
	return err
}

func (h *Host) disconnect() {
	if h.conn != nil {
		h.conn.Close()
	}
	h.conn, h.client = nil, nil
}

// Ping checks that the daemon answers.
func (h *Host) Ping(ctx context.Context) error {
	_, err := h.Version(ctx)
	return err
}

// Domains returns every domain.
func (h *Host) Domains(ctx context.Context) (domains []Domain, err error) {
	err = h.do(ctx, callTimeout, func(l *libvirt.Libvirt) error {
		all, _, err := l.ConnectListAllDomains(1, 0)
		for _, d := range all {
			domains = append(domains, Domain{h, d.Name})
		}
		return err
	})
	return domains, err
}

// Close ends the connection and the tunnel.
func (h *Host) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.disconnect()
	h.tunnel.close()
}

func hasCode(err error, code libvirt.ErrorNumber) bool {
	e, ok := errors.AsType[libvirt.Error](err)
	return ok && e.Code == uint32(code)
}

// NotFound reports whether err is about a domain or a snapshot that does not exist.
func NotFound(err error) bool {
	return hasCode(err, libvirt.ErrNoDomain) || hasCode(err, libvirt.ErrNoDomainSnapshot)
}
