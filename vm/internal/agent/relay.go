package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"termarium/vm/internal/wire"
)

// A relay hands its standard input and output to the agent and then only waits. With no copy in between, the agent
// knows exactly what the client has written, and what has reached the client's pipe.

// greetingTimeout bounds the wait for the message that a relay sends straight after it connects.
const greetingTimeout = 5 * time.Second

func register(name string, in, out int) (*net.UnixConn, error) {
	control, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: wire.RelaySocket})
	if err != nil {
		return nil, fmt.Errorf("no termarium agent answers here; a relay works only inside a guest: %w", err)
	}
	greeting, err := json.Marshal(wire.Flow{Name: name, Parent: os.Getppid()})
	if err == nil {
		_, _, err = control.WriteMsgUnix(greeting, unix.UnixRights(in, out), nil)
	}
	if err != nil {
		control.Close()
		return nil, err
	}
	return control, nil
}

// Relay joins standard input and output to the host, and returns when the host closes the relay.
func Relay(name string) error {
	control, err := register(name, unix.Stdin, unix.Stdout)
	if err != nil {
		return err
	}
	os.Stdin.Close()
	os.Stdout.Close()
	_, err = io.Copy(io.Discard, control)
	return err
}

// Conn is the guest's end of a relay that a program opened for itself.
type Conn struct {
	*net.UnixConn
	control *net.UnixConn
}

// Close ends the relay.
func (c *Conn) Close() error { return errors.Join(c.UnixConn.Close(), c.control.Close()) }

// Dial opens a relay.
func Dial(name string) (*Conn, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(pair[1])
	ours := os.NewFile(uintptr(pair[0]), "relay")
	defer ours.Close()
	control, err := register(name, pair[1], pair[1])
	if err != nil {
		return nil, err
	}
	conn, err := net.FileConn(ours)
	if err != nil {
		control.Close()
		return nil, err
	}
	return &Conn{conn.(*net.UnixConn), control}, nil
}

func (s *session) admitRelay(fd int) {
	info, fds, err := readGreeting(fd)
	if err != nil || len(fds) != 2 {
		for _, fd := range append(fds, fd) {
			unix.Close(fd)
		}
		return
	}
	f := newFlow(info, pollable(fds[0]), pollable(fds[1]))
	f.control = pollable(fd)
	go func() {
		_, _ = io.Copy(io.Discard, f.control)
		f.control.Close()
		f.closeOut()
		_ = f.in.SetReadDeadline(time.Now())
		close(f.exited)
	}()
	s.offer(f)
}

func readGreeting(fd int) (info wire.Flow, fds []int, err error) {
	peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return info, nil, err
	}
	timeout := unix.NsecToTimeval(greetingTimeout.Nanoseconds())
	if err := unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &timeout); err != nil {
		return info, nil, err
	}
	buf, oob := make([]byte, 4096), make([]byte, unix.CmsgSpace(8))
	n, oobn, _, _, err := unix.Recvmsg(fd, buf, oob, unix.MSG_CMSG_CLOEXEC)
	for errors.Is(err, unix.EINTR) {
		n, oobn, _, _, err = unix.Recvmsg(fd, buf, oob, unix.MSG_CMSG_CLOEXEC)
	}
	if err != nil {
		return info, nil, err
	}
	if messages, _ := unix.ParseSocketControlMessage(oob[:oobn]); len(messages) == 1 {
		fds, _ = unix.ParseUnixRights(&messages[0])
	}
	err = json.Unmarshal(buf[:n], &info)
	return wire.Flow{Name: info.Name, Parent: info.Parent, PID: int(peer.Pid)}, fds, err
}
