package virt

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"termarium/vm/internal/host"
)

var openSSH = host.Tool{Name: "ssh", Package: "openssh-client"}

// tunnel is one OpenSSH connection that all commands and forwarded sockets share. It ends with this process, when its
// standard input closes.
type tunnel struct {
	mu     sync.Mutex
	dir    string
	master *pipe
	ended  chan struct{}
}

func (t *tunnel) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stop()
}

func (t *tunnel) stop() {
	if t.master != nil {
		t.master.Close()
		os.RemoveAll(t.dir)
		t.master = nil
	}
}

// ssh returns a command that runs words on the remote host. The user's own configuration decides all the rest.
func (h *Host) ssh(control string, options []string, words ...string) *exec.Cmd {
	args := append([]string{"-T", "-o", "BatchMode=yes", "-o", "RemoteCommand=none", "-o", "ForwardAgent=no", "-S", control}, options...)
	for flag, value := range map[string]string{"-l": h.url.User.Username(), "-p": h.url.Port(), "-i": h.url.Query().Get("keyfile")} {
		if value != "" {
			args = append(args, flag, value)
		}
	}
	args = append(args, "--", h.url.Hostname())
	for _, word := range words {
		args = append(args, "'"+strings.ReplaceAll(word, "'", `'\''`)+"'")
	}
	return exec.Command(openSSH.Name, args...)
}

// control returns the tunnel's socket, and opens the tunnel if it is down.
func (h *Host) control(ctx context.Context) (string, error) {
	t := &h.tunnel
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.master != nil {
		select {
		case <-t.ended:
			t.stop()
		default:
			return filepath.Join(t.dir, "control"), nil
		}
	}
	if _, err := openSSH.Find(); err != nil {
		return "", err
	}
	runtime, err := host.Runtime()
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(runtime, "ssh")
	if err != nil {
		return "", err
	}
	control := filepath.Join(dir, "control")
	options := []string{"-M", "-o", "ControlPersist=no", "-o", "ServerAliveInterval=10"}
	master, _, err := hold(ctx, h.ssh(control, options, "sh", "-c", "echo "+held+"; exec cat"))
	if err != nil {
		os.RemoveAll(dir)
		return "", fmt.Errorf("%w\n`ssh %s` must log in without asking anything: use a key or an agent", err, h.url.Hostname())
	}
	ended := make(chan struct{})
	t.dir, t.master, t.ended = dir, master, ended
	go func() {
		_, _ = io.Copy(io.Discard, master)
		close(ended)
	}()
	return control, nil
}

const held = "termarium-held"

// hold starts a command and waits until it prints held. If it ends first, hold returns its last line of output.
func hold(ctx context.Context, cmd *exec.Cmd) (p *pipe, last string, err error) {
	if p, err = startPipe(cmd); err != nil {
		return nil, "", err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { p.Close() })()
	for lines := bufio.NewScanner(p); lines.Scan(); last = lines.Text() {
		if lines.Text() == held {
			return p, "", nil
		}
	}
	p.Close()
	return nil, last, errors.Join(fmt.Errorf("%s: %s", cmd.Args[0], &p.stderr), ctx.Err())
}

// Command returns a command that runs on the daemon's host.
func (h *Host) Command(ctx context.Context, words ...string) (*exec.Cmd, error) {
	if !h.Remote() {
		return exec.Command(words[0], words[1:]...), nil
	}
	control, err := h.control(ctx)
	return h.ssh(control, []string{"-o", "ControlMaster=no"}, words...), err
}

// Run runs a command on the daemon's host.
func (h *Host) Run(ctx context.Context, words ...string) error {
	cmd, err := h.Command(ctx, words...)
	if err != nil {
		return err
	}
	return host.Run(ctx, cmd)
}

// DialUnix connects to a socket on the daemon's host.
func (h *Host) DialUnix(ctx context.Context, path string) (net.Conn, error) {
	var dialer net.Dialer
	if !h.Remote() {
		conn, err := dialer.DialContext(ctx, "unix", path)
		if errors.Is(err, fs.ErrPermission) {
			err = fmt.Errorf("%w\nJoin the group that owns this socket (libvirt for the daemon's; libvirt-qemu, kvm or qemu for a guest's), and log in again", err)
		}
		return conn, err
	}
	control, err := h.control(ctx)
	if err != nil {
		return nil, err
	}
	local := filepath.Join(filepath.Dir(control), host.Digest(path))
	if _, err := os.Stat(local); err != nil {
		if err := host.Run(ctx, h.ssh(control, []string{"-O", "forward", "-L", local + ":" + path})); err != nil {
			return nil, err
		}
	}
	return dialer.DialContext(ctx, "unix", local)
}

// lockScript locks a file in /tmp that every user can lock, for as long as its standard input is open.
const lockScript = `f=/tmp/termarium-$1.lock; umask 0; [ -e "$f" ] || : >"$f"; [ ! -L "$f" ] && exec 3<"$f" || exit
	if flock -n 3; then echo "$2" | dd of="$f" conv=nocreat oflag=nofollow status=none; echo ` + held + `; exec cat; fi
	echo "busy $(head -n 1 "$f")"`

// Lock takes a lock on the daemon's host, so that it holds against campaigns run from anywhere.
func (h *Host) Lock(ctx context.Context, name, owner string) (io.Closer, error) {
	here, _ := os.Hostname()
	cmd, err := h.Command(ctx, "sh", "-c", lockScript, "sh", name, fmt.Sprintf("%s (process %d on %s)", owner, os.Getpid(), here))
	if err != nil {
		return nil, err
	}
	lock, last, err := hold(ctx, cmd)
	if other, busy := strings.CutPrefix(last, "busy "); busy {
		return nil, &host.BusyError{Owner: other}
	} else if err != nil {
		return nil, err
	}
	return lock, nil
}
