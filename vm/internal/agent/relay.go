package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"time"

	"golang.org/x/sys/unix"

	"termarium/vm/internal/wire"
)

// A relay hands its standard input and output to the agent and then only waits. With no copy in between, the agent
// knows exactly what the client has written, and what has reached the client's pipe.

// greetingTimeout bounds the wait for the message that a relay sends straight after it connects.
const greetingTimeout = 5 * time.Second

// endedInOrder is the byte that a relay sends last. In its place it may send the number of the signal that ends it.
const endedInOrder = 0

func register(relay wire.Flow, in, out int) (*net.UnixConn, error) {
	control, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: wire.RelaySocket})
	if err != nil {
		noteUnreached(relay.Name)
		return nil, fmt.Errorf("no termarium agent answers here; a relay works only inside a guest: %w", err)
	}
	relay.Parent = os.Getppid()
	greeting, err := json.Marshal(relay)
	if err == nil {
		_, _, err = control.WriteMsgUnix(greeting, unix.UnixRights(in, out), nil)
	}
	if err != nil {
		noteUnreached(relay.Name)
		control.Close()
		return nil, err
	}
	return control, nil
}

// noteUnreached leaves word for the host, which would otherwise take the silence for the client's.
func noteUnreached(name string) {
	if _, err := os.Stat(wire.Binary); err != nil {
		return // this is no guest
	}
	if file, err := os.OpenFile(wire.UnreachedFile, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644); err == nil {
		fmt.Fprintln(file, name)
		file.Close()
	}
}

// Relay joins standard input and output to the host, and returns when the host closes the relay.
func Relay(name string) error {
	signals := make(chan os.Signal, 1)
	for _, s := range []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGTERM} {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	control, err := register(wire.Flow{Name: name}, unix.Stdin, unix.Stdout)
	if err != nil {
		return err
	}
	os.Stdout.Close()
	go reportSignal(control, signals)
	_, err = io.Copy(io.Discard, control)
	_, _ = control.Write([]byte{endedInOrder}) // an agent that has gone needs no word
	return err
}

// reportSignal tells the agent of a signal, and then dies of it. One that follows the end of the input is how MCP has a
// client shut a server down.
func reportSignal(control io.Writer, signals <-chan os.Signal) {
	received := (<-signals).(unix.Signal)
	report := byte(received)
	if hungUp(os.Stdin) {
		report = endedInOrder
	}
	_, _ = control.Write([]byte{report})
	signal.Reset(received)
	_ = unix.Kill(os.Getpid(), received)
}

// Conn is the guest's end of a relay that a program opened for itself.
type Conn struct {
	*net.UnixConn
	name    string
	control *net.UnixConn
}

func (c *Conn) Write(p []byte) (int, error) {
	n, err := c.UnixConn.Write(p)
	if err != nil {
		noteUnreached(c.name)
	}
	return n, err
}

// Close ends the relay.
func (c *Conn) Close() error {
	_, _ = c.control.Write([]byte{endedInOrder}) // an agent that has gone needs no word
	return errors.Join(c.UnixConn.Close(), c.control.Close())
}

// Dial opens a relay.
func Dial(name string) (*Conn, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(pair[1])
	ours := os.NewFile(uintptr(pair[0]), "relay")
	defer ours.Close()
	control, err := register(wire.Flow{Name: name, Dialled: true}, pair[1], pair[1])
	if err != nil {
		return nil, err
	}
	conn, err := net.FileConn(ours)
	if err != nil {
		control.Close()
		return nil, err
	}
	return &Conn{conn.(*net.UnixConn), name, control}, nil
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
		f.status = f.awaitRelay()
		f.control.Close()
		f.closeOut()
		_ = f.in.SetReadDeadline(time.Now())
		close(f.exited)
	}()
	s.offer(f)
}

// awaitRelay waits for the end of a relay's process, and returns 128 + N if signal N cut it off from its client.
func (f *flow) awaitRelay() int {
	report := []byte{byte(unix.SIGKILL)} // unless it lives to say otherwise
	_, _ = io.ReadFull(f.control, report)
	_, _ = io.Copy(io.Discard, f.control)
	f.reading.Lock()
	defer f.reading.Unlock()
	if report[0] == endedInOrder || f.outlivedInput && !f.Dialled {
		return 0
	}
	return 128 + int(report[0])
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
	return wire.Flow{Name: info.Name, Parent: info.Parent, PID: int(peer.Pid), Dialled: info.Dialled}, fds, err
}
