// Package agent is the part that runs in a guest: it starts processes, moves files and joins the guest's ports and
// relays to the host, all over one byte stream.
package agent

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"os/user"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"termarium/vm/internal/wire"
)

// agent holds what outlives a session.
type agent struct {
	uid      uint32
	lab      *syscall.Credential // nil in a sandbox, where the agent is that user already
	children *children
	relays   *listener
	waits    waits
}

// Run serves the host. In a sandbox it speaks on standard input, which is a socket, and ends with that one session. In
// a virtual machine it speaks on the virtio port and waits for the next host when one goes away.
func Run(sandbox bool) error {
	// Catching signals, unlike ignoring them, is not inherited. SIGKILL does not reach process 1 from inside.
	caught := []os.Signal{unix.SIGHUP, unix.SIGPIPE}
	if os.Getpid() == 1 {
		caught = append(caught, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGABRT, unix.SIGILL, unix.SIGTRAP,
			unix.SIGBUS, unix.SIGFPE, unix.SIGSEGV, unix.SIGSYS, unix.Signal(16))
	}
	signal.Notify(make(chan os.Signal, 1), caught...)
	a, err := newAgent(sandbox)
	if err != nil {
		return err
	}
	if sandbox {
		return a.serve(pollable(unix.Stdin))
	}
	return a.servePort()
}

// Check reports whether the kernel has what the agent needs.
func Check() error {
	root, err := open("/", unix.O_PATH)
	if err != nil {
		return fmt.Errorf("openat2: %w", err)
	}
	return root.Close()
}

func newAgent(sandbox bool) (*agent, error) {
	a := &agent{uid: uint32(os.Getuid())}
	var err error
	if sandbox {
		if os.Getpid() != 1 {
			return nil, errors.New("the agent runs only in a guest, where termarium starts it")
		}
		// The subject has the same user id; this keeps it out of the agent's memory and descriptors.
		err = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
	} else if _, err = findPort(); err == nil {
		if a.lab, err = credential(); err == nil {
			a.uid = a.lab.Uid
		}
	}
	if err != nil {
		return nil, err
	}
	unix.Umask(0o022)
	a.children = reapChildren()
	if a.relays, err = listen("unix", wire.RelaySocket); err != nil {
		return nil, err
	}
	go a.relays.serve()
	return a, nil
}

func credential() (*syscall.Credential, error) {
	u, err := user.Lookup(wire.User)
	if err != nil {
		return nil, err
	}
	groups, err := u.GroupIds()
	if err != nil {
		return nil, err
	}
	var ids []uint32
	for _, text := range append([]string{u.Uid, u.Gid}, groups...) {
		id, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			return nil, err
		}
		ids = append(ids, uint32(id))
	}
	return &syscall.Credential{Uid: ids[0], Gid: ids[1], Groups: ids[2:]}, nil
}

// serve runs one session to its end.
func (a *agent) serve(conn io.ReadWriteCloser) error {
	mux, err := wire.Accept(conn)
	if err != nil {
		return fmt.Errorf("waiting for the host: %w", err)
	}
	s := &session{agent: a, mux: mux, flows: map[int]*flow{}, ports: map[int]*listener{}}
	s.run()
	return nil
}
