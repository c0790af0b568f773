package virt

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"termarium/vm/internal/host"
)

// The programs behind a private daemon.
var (
	libvirtd  = host.Tool{Name: "libvirtd", Package: "libvirt-daemon libvirt-daemon-driver-qemu"}
	virtqemud = host.Tool{Name: "virtqemud"}
	QEMU      = host.Tool{Name: "qemu-system-x86_64", Package: "qemu-system-x86"}
	QEMUImg   = host.Tool{Name: "qemu-img", Package: "qemu-utils"}
)

// Tools returns the programs that a private daemon needs on this host.
func Tools() []host.Tool {
	program, _ := daemon()
	return []host.Tool{program, QEMU, QEMUImg}
}

// daemon returns the daemon for QEMU alone if the host has it, and else the one for all drivers, with its socket's name.
func daemon() (program host.Tool, socket string) {
	if _, err := virtqemud.Find(); err == nil {
		return virtqemud, "virtqemud-sock"
	}
	return libvirtd, "libvirt-sock"
}

// Private is the folder of an unprivileged libvirtd that shares nothing with the user's or the system's. Its path must
// be short, since sockets lie deep inside it.
type Private string

// KeeperFlag follows "agent" to make this program run Keep with the arguments that follow.
const KeeperFlag = "--keep-libvirtd"

const poll = 10 * time.Millisecond

func (p Private) path(elem ...string) string {
	return filepath.Join(append([]string{string(p)}, elem...)...)
}

func (p Private) socket() string {
	_, socket := daemon()
	return p.path("libvirt", socket)
}

// Address is the daemon's URI.
func (p Private) Address() Address {
	return Address{&url.URL{Scheme: "qemu+unix", Path: "/session", RawQuery: "socket=" + p.socket()}}
}

func (p Private) configure() error {
	// Asking QEMU what it can do takes seconds, so all private daemons share the answer.
	capabilities, err := host.Cache("qemu-capabilities")
	if err != nil {
		return err
	}
	return errors.Join(
		os.MkdirAll(p.path("libvirt"), 0o700),
		os.MkdirAll(p.path("cache/libvirt/qemu/cache"), 0o700),
		os.Symlink(capabilities, p.path("cache/libvirt/qemu/cache/capabilities")),
		os.WriteFile(p.path("libvirt", "qemu.conf"), []byte("stdio_handler = \"file\"\nsecurity_driver = \"none\"\nmax_core = 0\ndump_guest_core = 0\n"), 0o600),
	)
}

// Start starts a fresh daemon, in place of any that ran here. Unless it is tied to this process, the daemon and its
// guests live until Stop.
func (p Private) Start(ctx context.Context, tied bool) (*Host, error) {
	program, _ := daemon()
	path, err := program.Find()
	if err == nil {
		err = errors.Join(p.Stop(), p.configure())
	}
	if err != nil {
		return nil, err
	}
	log, err := os.Create(p.path("libvirtd.log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(host.Self, "agent", KeeperFlag, path, strconv.FormatBool(tied))
	cmd.Args[0], cmd.Dir, cmd.Stderr = "termarium", "/", log
	cmd.Env = []string{
		"HOME=" + p.path(), "XDG_CONFIG_HOME=" + p.path(), "XDG_RUNTIME_DIR=" + p.path(), "XDG_CACHE_HOME=" + p.path("cache"),
		"PATH=" + os.Getenv("PATH") + ":/usr/sbin",
	}
	cmd.SysProcAttr = &unix.SysProcAttr{Setsid: true}
	if os.Getuid() == 0 { // libvirtd is the system daemon whenever it sees itself as root
		const nobody = 65534
		cmd.SysProcAttr.Cloneflags = unix.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: nobody, HostID: 0, Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: nobody, HostID: os.Getgid(), Size: 1}}
	}
	if _, err := cmd.StdinPipe(); err != nil {
		return nil, err
	}
	slog.Debug("starting a private daemon", "program", path, "folder", string(p))
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting a private libvirtd: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, 2*callTimeout)
	defer cancel()
	go func() {
		_ = cmd.Wait()
		cancel()
	}()
	for ; ctx.Err() == nil; time.Sleep(poll) {
		if conn, err := net.Dial("unix", p.socket()); err == nil {
			conn.Close()
			return &Host{Address: p.Address()}, nil
		}
	}
	return nil, errors.Join(fmt.Errorf("the private libvirtd did not start: %w\n%s", ctx.Err(), host.FileTail(log.Name())), p.Stop())
}

// Processes returns the ids of the daemon, its keeper and its guests. They are known by their home folder, which
// holds even if some of them were killed.
func (p Private) Processes() (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, e := range entries {
		if pid, err := strconv.Atoi(e.Name()); err == nil {
			env, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
			if bytes.Contains(append([]byte{0}, env...), []byte("\x00HOME="+p.path()+"\x00")) {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

// Stop ends the daemon and its guests, frozen or not, and removes the folder.
func (p Private) Stop() error {
	for deadline := time.Now().Add(callTimeout); ; time.Sleep(poll) {
		pids := p.Processes()
		running := 0
		for _, pid := range pids {
			if pid == os.Getpid() {
				continue
			}
			running++
			// The keeper reaps the others, and then exits by itself.
			if args, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); !bytes.Contains(args, []byte(KeeperFlag)) {
				_ = unix.Kill(pid, unix.SIGKILL)
			}
		}
		if running == 0 {
			return os.RemoveAll(p.path())
		} else if time.Now().After(deadline) {
			return fmt.Errorf("the processes %v of the private libvirtd do not end", pids)
		}
	}
}

// Keep runs libvirtd, and reaps the QEMU processes that it orphans until none is left. libvirt waits for each to be
// reaped, so a revert is seconds slower where process 1 is slow to do it.
func Keep(args []string) error {
	home := os.Getenv("HOME")
	if len(args) != 2 || os.Getenv("XDG_RUNTIME_DIR") != home {
		return errors.New(KeeperFlag + " is for termarium's own use")
	}
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return err
	}
	cmd := exec.Command(args[0])
	cmd.Stderr = os.Stderr
	if err := cmd.Start(); err != nil {
		return err
	}
	if args[1] == "true" {
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin)
			_ = Private(home).Stop()
		}()
	}
	for {
		if _, err := unix.Wait4(-1, nil, 0, nil); errors.Is(err, unix.ECHILD) {
			return nil
		}
	}
}
