package agent

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/creack/pty"
	"github.com/hashicorp/yamux"
	"golang.org/x/sys/unix"

	"termarium/vm/internal/wire"
)

func (s *session) start(cmd wire.Command, stream *yamux.Stream) (any, func(), error) {
	if cmd.Dir == wire.Work {
		cmd.Dir = s.workOrEmpty()
	}
	if info, err := os.Stat(cmd.Dir); err != nil || !info.IsDir() {
		return nil, nil, fmt.Errorf("the folder %s does not exist in the guest", cmd.Dir)
	}
	path, err := lookPath(cmd)
	if err != nil {
		return nil, nil, err
	}
	f, stdin, stdout, err := s.plumb(cmd)
	if err != nil {
		return nil, nil, err
	}
	defer stdin.Close()
	defer stdout.Close()
	attr := &syscall.ProcAttr{
		Dir: cmd.Dir, Env: cmd.Env, Files: []uintptr{stdin.Fd(), stdout.Fd(), stdout.Fd()},
		Sys: &syscall.SysProcAttr{Setsid: true, Setctty: cmd.Rows > 0},
	}
	if !cmd.Root {
		attr.Sys.Credential = s.lab
	}
	f.PID, f.tag, err = s.children.start(path, cmd.Args, attr, func(status int) {
		f.status = status
		close(f.exited)
	})
	if err != nil {
		f.close()
		if errors.Is(err, unix.ENOENT) {
			return nil, nil, fmt.Errorf("%s needs an interpreter or a loader that the guest lacks: %w", path, err)
		}
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	s.add(f)
	return f.Flow, func() { f.pump(stream) }, nil
}

// workOrEmpty returns the work folder. If the subject has removed or locked that, it returns an empty folder instead: a
// command must still start, and must find the work folder as the subject left it.
func (a *agent) workOrEmpty() string {
	dir := "/"
	_ = a.asUser(func() error { // a failure leaves the root folder
		if _, err := os.Stat(wire.Work + "/."); err == nil {
			dir = wire.Work
		} else if empty, err := os.MkdirTemp("/tmp", "no-work-"); err == nil {
			dir = empty
		}
		return nil
	})
	return dir
}

// notFound is a missing program. It matches fs.ErrNotExist.
type notFound string

func (e notFound) Error() string { return string(e) }
func (notFound) Unwrap() error   { return os.ErrNotExist }

func lookPath(cmd wire.Command) (string, error) {
	name, search := cmd.Args[0], ""
	absolute := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(cmd.Dir, path)
	}
	if strings.Contains(name, "/") {
		if _, err := os.Stat(absolute(name)); errors.Is(err, os.ErrNotExist) {
			return "", notFound("the guest has no file " + absolute(name))
		}
		return absolute(name), nil
	}
	for _, pair := range cmd.Env {
		if value, ok := strings.CutPrefix(pair, "PATH="); ok {
			search = value
		}
	}
	for _, dir := range filepath.SplitList(search) {
		path := absolute(filepath.Join(dir, name))
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return path, nil
		}
	}
	return "", notFound(fmt.Sprintf("the guest has no program %q in PATH (%s)", name, search))
}

// plumb makes a terminal or pipes, and returns the flow and the child's ends.
func (s *session) plumb(cmd wire.Command) (f *flow, stdin, stdout *os.File, err error) {
	if cmd.Rows > 0 {
		return s.terminal(cmd)
	}
	in, stdout, err := os.Pipe()
	if err != nil {
		return nil, nil, nil, err
	}
	var out *os.File
	switch {
	case cmd.Input:
		stdin, out, err = os.Pipe()
	case len(cmd.InputText) > 0:
		stdin, err = fileOf(cmd.InputText)
	default:
		stdin, err = os.Open(os.DevNull)
	}
	// Opening /dev/stdout checks the owner of the pipe.
	if err = errors.Join(err, stdout.Chown(int(s.uid), -1)); err != nil {
		in.Close()
		stdout.Close()
		return nil, nil, nil, err
	}
	return newFlow(wire.Flow{}, in, out), stdin, stdout, nil
}

// fileOf returns a file with no name that reads as some text.
func fileOf(text []byte) (*os.File, error) {
	fd, err := unix.MemfdCreate("input", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "input")
	if _, err := file.WriteAt(text, 0); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (s *session) terminal(cmd wire.Command) (f *flow, stdin, stdout *os.File, err error) {
	master, tty, err := pty.Open()
	if err != nil {
		return nil, nil, nil, err
	}
	defer master.Close()
	err = errors.Join(pty.Setsize(master, &pty.Winsize{Rows: cmd.Rows, Cols: cmd.Cols}), tty.Chown(int(s.uid), -1))
	in, inErr := duplicate(master)
	out, outErr := duplicate(master)
	f = newFlow(wire.Flow{}, in, out)
	if err = errors.Join(err, inErr, outErr); err != nil {
		f.close()
		tty.Close()
		return nil, nil, nil, err
	}
	return f, tty, tty, nil
}

func (s *session) signal(arg wire.Signal) error {
	f, err := s.flow(arg.ID)
	if err != nil {
		return err
	}
	return s.children.signal(f.PID, unix.Signal(arg.Number))
}

func (s *session) kill(id int) error {
	f, err := s.flow(id)
	if err != nil {
		return err
	}
	if err := s.children.signal(f.PID, unix.SIGKILL); err != nil {
		return err
	}
	return untilNone(killLimit, func() int { return signalAll("limits", tagRow, f.tag, unix.SIGKILL) })
}
