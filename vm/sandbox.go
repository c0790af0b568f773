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

	"termarium/vm/internal/host"
	"termarium/vm/internal/stamp"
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
	copiedEtc = []string{"ld.so.cache", "os-release", "protocols", "services"}
	hostFiles = []string{
		"/etc/alternatives", "/etc/terminfo",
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
	mounts   []string // bwrap's arguments for the host's files
	dir      string
	lock     *flock.Flock
	running  *sandboxProcess // nil if there is no guest
	// spare is the next guest, which starts in empty folders of its own while this one works. It is mostly nil.
	spare    *sandboxProcess
	restored time.Time // last
	brief    int       // guests in a row that lived for less than a second
	used     bool
	trees    workingCopies
}

// OpenSandbox prepares a sandbox: fresh namespaces, a fresh home, loopback only, and the host's /usr read-only.
func OpenSandbox(ctx context.Context, config SandboxConfig) (Machine, error) {
	s := &sandbox{}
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

// prepare makes all that is the same at each start. Since each mount costs time, /etc is one folder.
func (s *sandbox) prepare() error {
	err := errors.Join(host.RemoveAll(s.path("system")), os.MkdirAll(s.path("system", "etc"), 0o755))
	for name, text := range sandboxEtc {
		err = errors.Join(err, os.WriteFile(s.path("system", "etc", name), []byte(text), 0o644))
	}
	for _, name := range copiedEtc {
		if data, readErr := os.ReadFile("/etc/" + name); readErr == nil {
			err = errors.Join(err, os.WriteFile(s.path("system", "etc", name), data, 0o644))
		}
	}
	s.mounts = append(systemMounts(), "--ro-bind", s.path("system", "etc"), "/etc")
	for _, name := range hostFiles {
		err = errors.Join(err, s.showHostFile(name))
	}
	return errors.Join(err, host.CopySelf(s.path("termarium")))
}

// showHostFile makes a place for one of hostFiles, if the host has it. A link into another of them stays a link, since the
// relative links in a folder start from where it really is.
func (s *sandbox) showHostFile(name string) error {
	target, linkErr := filepath.EvalSymlinks(name)
	info, statErr := os.Stat(name)
	if linkErr != nil || statErr != nil {
		return nil //nolint:nilerr // no host has them all
	}
	place := s.path("system", name)
	if err := os.MkdirAll(filepath.Dir(place), 0o755); err != nil {
		return err
	}
	if target != name && slices.ContainsFunc(hostFiles, func(other string) bool { return target == other || strings.HasPrefix(target, other+"/") }) {
		return os.Symlink(target, place)
	}
	s.mounts = append(s.mounts, "--ro-bind-try", name, name)
	if info.IsDir() {
		return os.Mkdir(place, 0o755)
	}
	return os.WriteFile(place, nil, 0o644)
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

// args returns those for a sandbox whose writable folders lie under root.
func (s *sandbox) args(root string) []string {
	args := slices.Concat(s.mounts, isolation, []string{"--as-pid-1", "--hostname", "lab", "--proc", "/proc", "--dev", "/dev", "--dir", "/run"})
	for _, dir := range sandboxWritable {
		args = append(args, "--bind", s.path(root, dir), dir)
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
	g, err := s.takeSpare(ctx)
	if err != nil && ctx.Err() == nil { // a spare may have been killed while it waited
		g, err = s.takeSpare(ctx)
	}
	if err != nil {
		return nil, err
	}
	s.anticipate()
	g.aliases = map[stamp.Stamp]stamp.Stamp{}
	g.layKept = func(ctx context.Context, at string, t Tree) error {
		g.laying.Lock()
		defer g.laying.Unlock()
		return s.trees.lay(ctx, at, t, g.aliases)
	}
	return g, nil
}

// anticipate starts the next guest now, if the last few were so brief that starting one is much of a run.
func (s *sandbox) anticipate() {
	const few = 3
	s.brief++
	if time.Since(s.restored) >= time.Second {
		s.brief = 0
	}
	s.restored = time.Now()
	if s.brief >= few {
		_ = s.launchSpare() // the next restore tries again
	}
}

func (s *sandbox) launchSpare() (err error) {
	if err := host.RemoveAll(s.path("spare")); err != nil {
		return err
	}
	for _, dir := range append([]string{Work}, sandboxWritable...) {
		if err := os.MkdirAll(s.path("spare", dir), 0o755); err != nil {
			return err
		}
	}
	s.spare, err = launchSandbox(s.bwrap, s.args("spare"))
	return err
}

// takeSpare makes the spare the running guest, and starts one first if need be. Its mounts follow its folders to their new name.
func (s *sandbox) takeSpare(ctx context.Context) (*Guest, error) {
	if s.spare == nil {
		if err := s.launchSpare(); err != nil {
			return nil, err
		}
	}
	p := s.spare
	s.spare = nil
	g, err := s.run(ctx, p)
	if err != nil {
		return nil, err
	}
	if err := os.Rename(s.path("spare"), s.path("root")); err != nil {
		s.stop()
		return nil, err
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
	p, err := launchSandbox(s.bwrap, s.args("root"))
	if err != nil {
		return nil, err
	}
	return s.run(ctx, p)
}

// run makes a process the running guest.
func (s *sandbox) run(ctx context.Context, p *sandboxProcess) (*Guest, error) {
	g, err := p.greet(ctx)
	if err != nil {
		return nil, err
	}
	s.running = p
	g.labelFile = s.path("label")
	g.folder = s.dir
	return g, nil
}

func (s *sandbox) stop() {
	if s.running == nil {
		return
	}
	if killed := s.running.stop(); killed { // processes may outlive a killed bwrap for a moment, and still write
		s.trees.copies = nil
	}
	s.running = nil
}

func (s *sandbox) stopSpare() {
	if s.spare != nil {
		s.spare.stop()
		s.spare = nil
	}
}

func (s *sandbox) Leave() error {
	s.stop()
	s.stopSpare()
	return s.lock.Close()
}

func (s *sandbox) Close() error {
	if !s.lock.Locked() {
		return nil
	}
	if _, err := os.Stat(s.path("label")); err == nil && !s.used {
		return s.Leave()
	}
	s.stopSpare()
	return errors.Join(s.wipe(), host.RemoveAll(s.dir), os.Remove(s.lock.Path()), s.lock.Close())
}
