// Package host holds what the back ends need from the host: its programs, the cache folder and locks.
package host

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"
)

// Cache returns a folder in the user's cache, made if need be.
func Cache(elem ...string) (string, error) {
	base, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(append([]string{base, "termarium"}, elem...)...)
	return dir, os.MkdirAll(dir, 0o700)
}

// Digest returns a short name that changes with any of the values.
func Digest(values ...any) string {
	h := sha256.New()
	_ = json.NewEncoder(h).Encode(values)
	return hex.EncodeToString(h.Sum(nil))[:12]
}

// BusyError is a lock that another holds.
type BusyError struct{ Owner string }

func (e *BusyError) Error() string { return "it is in use by " + e.Owner }

// Lock takes a lock that ends with this process, and writes the owner's name in it.
func Lock(path, owner string) (*flock.Flock, error) {
	for {
		lock := flock.New(path)
		if ok, err := lock.TryLock(); err != nil {
			return nil, err
		} else if !ok {
			other, _ := os.ReadFile(path)
			return nil, &BusyError{string(other)}
		}
		// The last holder may have removed the file between its opening and its locking here.
		held, _ := lock.Stat()
		if named, err := os.Stat(path); err == nil && os.SameFile(held, named) {
			_ = os.WriteFile(path, fmt.Appendf(nil, "%s (process %d)", owner, os.Getpid()), 0o600) // the lock holds on a full disk too
			return lock, nil
		}
		lock.Close()
	}
}

// Holder names the holder of a lock, if it has one.
func Holder(path string) (owner string, held bool) {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryLock()
	name, _ := os.ReadFile(path)
	return string(name), err == nil && !free
}

// RemoveAll removes a tree, also where its folders deny their owner access.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	root, err := os.OpenRoot(filepath.Dir(dir))
	if err != nil {
		return err
	}
	defer root.Close()
	unlock(root, filepath.Base(dir))
	return os.RemoveAll(dir)
}

func unlock(parent *os.Root, name string) {
	_ = parent.Chmod(name, 0o700)
	root, err := parent.OpenRoot(name)
	if err != nil {
		return
	}
	defer root.Close()
	entries, _ := fs.ReadDir(root.FS(), ".")
	for _, e := range entries {
		if e.IsDir() {
			unlock(root, e.Name())
		}
	}
}

// Self is the running program, even after its file has been replaced.
const Self = "/proc/self/exe"

// CopySelf puts the running program at a path.
func CopySelf(path string) error {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if unix.Linkat(unix.AT_FDCWD, Self, unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW) == nil {
		return nil
	}
	// A descriptor open for writing here could leak into a fork, and make the copy too busy to run.
	return Run(context.Background(), exec.Command("install", "-m755", fmt.Sprintf("/proc/%d/exe", os.Getpid()), path))
}

// Tail keeps the end of what is written to it.
type Tail struct {
	mu   sync.Mutex
	data []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	const keep = 2000
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	t.data = t.data[max(0, len(t.data)-keep):]
	return len(p), nil
}

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(bytes.TrimSpace(t.data))
}

// LastLine returns the last line that is not blank.
func (t *Tail) LastLine() string {
	text := t.String()
	return text[strings.LastIndexByte(text, '\n')+1:]
}

// Run runs a command in a process group of its own, which ends with the context. Its error holds the last output.
func Run(ctx context.Context, cmd *exec.Cmd) error {
	var tail Tail
	if cmd.Stderr == nil {
		cmd.Stderr = &tail
	} else {
		cmd.Stderr = io.MultiWriter(cmd.Stderr, &tail)
	}
	slog.Debug("running a program", "name", filepath.Base(cmd.Path)) // its arguments can hold a mirror's password
	defer func(began time.Time) {
		slog.Debug("the program ended", "name", filepath.Base(cmd.Path), "state", cmd.ProcessState, "took", time.Since(began))
	}(time.Now())
	if cmd.Stdout == nil {
		cmd.Stdout = &tail
	}
	cmd.SysProcAttr = &unix.SysProcAttr{Setpgid: true, Pdeathsig: unix.SIGTERM}
	if err := cmd.Start(); err != nil {
		return err
	}
	// SIGTERM lets mmdebstrap undo its mounts.
	defer context.AfterFunc(ctx, func() { _ = unix.Kill(-cmd.Process.Pid, unix.SIGTERM) })()
	if err := cmd.Wait(); ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		return fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, &tail)
	}
	return nil
}

// SocketPair returns a connection, and its other end for a child.
func SocketPair() (net.Conn, *os.File, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "host"), os.NewFile(uintptr(pair[1]), "guest")
	defer ours.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		theirs.Close()
	}
	return conn, theirs, err
}

// FileTail returns the end of a log, for an error message.
func FileTail(path string) string {
	var tail Tail
	if file, err := os.Open(path); err == nil {
		_, _ = io.Copy(&tail, file)
		file.Close()
	}
	return tail.String()
}
