package vm

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"termarium/vm/internal/host"
	"termarium/vm/internal/stamp"
	"termarium/vm/internal/wire"
)

// SandboxConfig describes a bubblewrap sandbox.
type SandboxConfig struct {
	Programs []Program
	// Key names the sandbox's files, so that Recover finds them after a kill. It is the same each time for one campaign
	// and worker. Without it there is nothing to recover.
	Key string
	// Owner is what List says that the sandbox belongs to. The default is Key.
	Owner string
}

var bubblewrap = host.Tool{Name: "bwrap", Package: "bubblewrap"}

// The sandbox's own /etc, and the parts of the host's that programs in /usr need.
var (
	sandboxEtc = map[string]string{
		"passwd":        "root:x:0:0:root:/root:/bin/sh\nlab:x:1000:1000:lab:/home/lab:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n",
		"group":         "root:x:0:\nlab:x:1000:\nnogroup:x:65534:\n",
		"hosts":         "127.0.0.1 localhost lab\n::1 localhost\n",
		"hostname":      "lab\n",
		"nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
	}
	hostFiles = []string{
		"/etc/alternatives", "/etc/ld.so.cache", "/etc/os-release", "/etc/protocols", "/etc/services", "/etc/terminfo",
		// Certificates, and where Fedora, Arch and openSUSE link them to. The folders above these hold private keys too.
		"/etc/ssl/certs", "/etc/ssl/openssl.cnf", "/etc/ssl/cert.pem", "/etc/ssl/ca-bundle.pem", "/etc/crypto-policies",
		"/etc/pki/ca-trust/extracted", "/etc/pki/tls/certs", "/etc/pki/tls/cert.pem", "/etc/pki/tls/openssl.cnf",
		"/etc/ca-certificates/extracted", "/var/lib/ca-certificates",
	}
	// sandboxWritable are the folders that the subject can write.
	sandboxWritable = []string{Home, "/tmp", "/var/tmp"}
)

type sandbox struct {
	bwrap    string
	programs []Program
	dir      string
	lock     *flock.Flock
	stop     func() // ends the running guest
	used     bool
	trees    workingCopies
}

// OpenSandbox prepares a sandbox: fresh namespaces, a fresh home, loopback only, and the host's /usr read-only.
func OpenSandbox(ctx context.Context, config SandboxConfig) (Machine, error) {
	s := &sandbox{stop: func() {}}
	var err error
	if s.programs, err = checkPrograms(config.Programs); err != nil {
		return nil, err
	}
	if s.bwrap, err = checkBubblewrap(ctx); err != nil {
		return nil, err
	}
	cache, err := host.Cache("sandboxes")
	if err != nil {
		return nil, err
	}
	if config.Key == "" {
		config.Key = rand.Text()
	}
	s.dir = filepath.Join(cache, host.Digest(config.Key))
	s.trees = workingCopies{dir: s.path("trees"), root: s.path("root")}
	if s.lock, err = host.Lock(s.dir+".lock", cmp.Or(config.Owner, config.Key)); err != nil {
		return nil, refusal("the sandbox", err)
	}
	if err := s.prepare(); err != nil {
		return nil, errors.Join(fmt.Errorf("preparing the sandbox: %w", err), s.Close())
	}
	return s, nil
}

// refusal reports a lock that could not be taken.
func refusal(what string, err error) error {
	if _, busy := errors.AsType[*host.BusyError](err); busy {
		return inputErrorf("cannot use %s: %w", what, err)
	}
	return fmt.Errorf("cannot lock %s: %w", what, err)
}

var isolation = []string{"--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000", "--cap-drop", "ALL"}

// checkBubblewrap returns the path of a bwrap that may make namespaces.
func checkBubblewrap(ctx context.Context) (string, error) {
	bwrap, err := bubblewrap.Find()
	if err != nil {
		return "", err
	}
	args := append(append(systemMounts(), isolation...), "--proc", "/proc", "/usr/bin/true")
	if err = host.Run(ctx, exec.Command(bwrap, args...)); err == nil || ctx.Err() != nil {
		return bwrap, err
	}
	return "", fmt.Errorf("the sandbox cannot start: %w\n%s", err, hostAppArmor().advice())
}

func (s *sandbox) path(elem ...string) string {
	return filepath.Join(append([]string{s.dir}, elem...)...)
}

func (s *sandbox) prepare() error {
	if err := os.MkdirAll(s.path("etc"), 0o700); err != nil {
		return err
	}
	for name, text := range sandboxEtc {
		if err := os.WriteFile(s.path("etc", name), []byte(text), 0o644); err != nil {
			return err
		}
	}
	return host.CopySelf(s.path("termarium"))
}

func systemMounts() []string {
	args := []string{"--ro-bind", "/usr", "/usr"}
	for _, dir := range []string{"/bin", "/sbin", "/lib", "/lib32", "/lib64"} {
		if target, err := os.Readlink(dir); err == nil {
			args = append(args, "--symlink", target, dir)
		} else {
			args = append(args, "--ro-bind-try", dir, dir)
		}
	}
	return args
}

// showHostFile returns the arguments that show one of hostFiles. A link into another of them stays a link, since the
// relative links in a folder start from where it really is.
func showHostFile(name string) []string {
	target, err := filepath.EvalSymlinks(name)
	if err != nil {
		return nil
	}
	if target != name && slices.ContainsFunc(hostFiles, func(other string) bool { return target == other || strings.HasPrefix(target, other+"/") }) {
		return []string{"--symlink", target, name}
	}
	return []string{"--ro-bind", name, name}
}

func (s *sandbox) args() []string {
	args := append(systemMounts(), isolation...)
	args = append(args, "--as-pid-1", "--hostname", "lab", "--proc", "/proc", "--dev", "/dev", "--dir", "/run")
	for name := range sandboxEtc {
		args = append(args, "--ro-bind", s.path("etc", name), "/etc/"+name)
	}
	for _, name := range hostFiles {
		args = append(args, showHostFile(name)...)
	}
	for _, dir := range sandboxWritable {
		args = append(args, "--bind", s.path("root", dir), dir)
	}
	for _, p := range s.programs {
		args = append(args, "--ro-bind", p.Dir, ProgramDir(p.Name))
	}
	return append(args, "--ro-bind", s.path("termarium"), Binary, "--remount-ro", "/", "--chdir", "/", Binary, "agent", sandboxFlag)
}

func (s *sandbox) Info() Info { return Info{Backend: "sandbox", TimeScale: 1} }

// wipe removes the label first: files that are half gone belong to no attempt.
func (s *sandbox) wipe() error {
	s.stop()
	s.used = true
	if err := os.RemoveAll(s.path("label")); err != nil {
		return err
	}
	if err := s.trees.takeBack(); err != nil {
		return err
	}
	return host.RemoveAll(s.path("root"))
}

func (s *sandbox) Restore(ctx context.Context) (*Guest, error) {
	if err := s.wipe(); err != nil {
		return nil, fmt.Errorf("wiping the sandbox: %w", err)
	}
	for _, dir := range append([]string{Work}, sandboxWritable...) {
		if err := os.MkdirAll(s.path("root", dir), 0o755); err != nil {
			return nil, err
		}
	}
	g, err := s.start(ctx)
	if err != nil {
		return nil, err
	}
	g.aliases = map[stamp.Stamp]stamp.Stamp{}
	g.layKept = func(ctx context.Context, at string, t Tree) error {
		g.laying.Lock()
		defer g.laying.Unlock()
		return s.trees.lay(ctx, at, t, g.aliases)
	}
	return g, nil
}

func (s *sandbox) Recover(ctx context.Context) (*Guest, error) {
	s.stop()
	s.used = true
	for _, dir := range sandboxWritable {
		if _, err := os.Lstat(s.path("root", dir)); errors.Is(err, fs.ErrNotExist) {
			return nil, ErrNoGuest
		}
	}
	return s.start(ctx)
}

// start runs the agent as process 1 of the sandbox. It exits when its socket closes, however this process ends, and the
// kernel then ends all the rest.
func (s *sandbox) start(ctx context.Context) (*Guest, error) {
	conn, theirs, err := host.SocketPair()
	if err != nil {
		return nil, err
	}
	var stderr host.Tail
	cmd := exec.Command(s.bwrap, s.args()...)
	cmd.Env, cmd.Stdin, cmd.Stderr = []string{}, theirs, &stderr
	cmd.SysProcAttr = &unix.SysProcAttr{Setsid: true} // out of reach of Ctrl-C, which must leave time to collect
	err = cmd.Start()
	theirs.Close()
	if err != nil {
		conn.Close()
		return nil, err
	}
	s.stop = func() {
		const grace = 2 * time.Second
		conn.Close()
		timer := time.AfterFunc(grace, func() { _ = unix.Kill(-cmd.Process.Pid, unix.SIGKILL) })
		_ = cmd.Wait()
		if !timer.Stop() { // processes may outlive a killed bwrap for a moment, and still write
			s.trees.copies = nil
		}
		s.stop = func() {}
	}
	greeting, cancel := context.WithTimeout(ctx, wire.Silence)
	defer cancel()
	g, err := connect(greeting, conn)
	if err != nil {
		s.stop()
		return nil, fmt.Errorf("the sandbox did not start: %w\n%s", err, &stderr)
	}
	g.labelFile = s.path("label")
	g.folder = s.dir
	return g, nil
}

func (s *sandbox) Leave() error {
	s.stop()
	return s.lock.Close()
}

func (s *sandbox) Close() error {
	if !s.lock.Locked() {
		return nil
	}
	if _, err := os.Stat(s.path("label")); err == nil && !s.used {
		return s.Leave()
	}
	return errors.Join(s.wipe(), host.RemoveAll(s.dir), os.Remove(s.lock.Path()), s.lock.Close())
}
