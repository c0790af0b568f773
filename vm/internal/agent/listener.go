package agent

import (
	"errors"
	"fmt"
	"net"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"termarium/vm/internal/wire"
)

// listener accepts under a lock, so that catchUp leaves no connection between the kernel and the session.
type listener struct {
	file  *os.File
	mu    sync.Mutex
	admit func(fd int)
}

func listen(network, address string) (*listener, error) {
	l, err := net.Listen(network, address)
	if err != nil {
		return nil, err
	}
	defer l.Close()
	file, err := l.(interface{ File() (*os.File, error) }).File()
	if err != nil {
		return nil, err
	}
	return &listener{file: file}, nil
}

// handle sets the function that takes connections. With nil they are refused.
func (l *listener) handle(admit func(fd int)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.admit = admit
}

// serve accepts until the file is closed.
func (l *listener) serve() {
	if raw, err := l.file.SyscallConn(); err == nil {
		_ = raw.Read(func(uintptr) bool {
			l.catchUp()
			return false
		})
	}
}

// catchUp admits every connection that is waiting.
func (l *listener) catchUp() {
	l.mu.Lock()
	defer l.mu.Unlock()
	withFD(l.file, func(listening int) {
		for {
			fd, _, err := unix.Accept4(listening, unix.SOCK_CLOEXEC)
			switch {
			case errors.Is(err, unix.EINTR), errors.Is(err, unix.ECONNABORTED):
			case err != nil:
				return
			case l.admit == nil:
				unix.Close(fd)
			default:
				l.admit(fd)
			}
		}
	})
}

func (s *session) forward(port int) error {
	l, err := listen("tcp4", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return err
	}
	l.handle(func(fd int) {
		_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1)
		in := pollable(fd)
		out, err := duplicate(in)
		if err != nil {
			in.Close()
			return
		}
		s.offer(newFlow(wire.Flow{Port: port}, in, out))
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return l.file.Close()
	}
	s.ports[port] = l
	go l.serve()
	return nil
}

// duplicate lets the two directions of one descriptor close apart.
func duplicate(f *os.File) (*os.File, error) {
	dup, err := -1, os.ErrClosed
	withFD(f, func(fd int) { dup, err = unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 3) })
	if err != nil {
		return nil, err
	}
	return pollable(dup), nil
}
