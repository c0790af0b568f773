package agent

import (
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"
	"golang.org/x/sys/unix"

	"termarium/vm/internal/wire"
)

// flow joins descriptors in the guest to a stream.
type flow struct {
	wire.Flow
	in, out *os.File // what the guest writes, and what it reads; out may be nil
	control *os.File // a relay's connection, which ends when the relay does
	tag     uint64   // of a started process and all its descendants

	exited   chan struct{}
	status   int
	released atomic.Bool

	reading       sync.Mutex
	taken         int64
	eof           bool
	outlivedInput bool // the relay still ran when its client closed the pipe

	writing *sync.Cond
	written int64
	outErr  error // why nothing more is written
}

func newFlow(info wire.Flow, in, out *os.File) *flow {
	return &flow{Flow: info, in: in, out: out, exited: make(chan struct{}), writing: sync.NewCond(new(sync.Mutex))}
}

// pollable wraps a descriptor so that closing it, or a deadline, ends a read or write in progress.
func pollable(fd int) *os.File {
	_ = unix.SetNonblock(fd, true)
	return os.NewFile(uintptr(fd), "stream")
}

// withFD calls use with the descriptor, unless the file is closed.
func withFD(f *os.File, use func(fd int)) {
	if raw, err := f.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { use(int(fd)) })
	}
}

// ready returns the poll events that hold now. A closed file has hung up.
func ready(f *os.File) int16 {
	fds := []unix.PollFd{{Events: unix.POLLRDHUP, Revents: unix.POLLHUP}}
	withFD(f, func(fd int) {
		fds[0].Fd = int32(fd)
		for {
			if _, err := unix.Poll(fds, 0); !errors.Is(err, unix.EINTR) {
				return
			}
		}
	})
	return fds[0].Revents
}

func hungUp(f *os.File) bool { return ready(f)&(unix.POLLHUP|unix.POLLRDHUP) != 0 }

// pump copies both ways until both have ended.
func (f *flow) pump(stream *yamux.Stream) {
	var wg sync.WaitGroup
	wg.Go(func() { f.toGuest(stream) })
	f.toHost(stream)
	wg.Wait()
}

func (f *flow) toHost(stream *yamux.Stream) {
	defer stream.Close()
	buf := make([]byte, 32<<10)
	for wait := true; ; {
		n, err := f.take(buf, wait)
		if errors.Is(err, os.ErrDeadlineExceeded) { // the relay has exited: take what is there, and wait for no more
			wait = false
			_ = f.in.SetReadDeadline(time.Time{})
			continue
		}
		if n <= 0 {
			f.in.Close()
			return
		}
		if _, err := stream.Write(buf[:n]); err != nil {
			return
		}
	}
}

// take reads and counts in one step, so that mark never misses bytes between the kernel and the count.
func (f *flow) take(buf []byte, wait bool) (n int, err error) {
	raw, err := f.in.SyscallConn()
	if err != nil {
		return 0, err
	}
	err = raw.Read(func(fd uintptr) bool {
		f.reading.Lock()
		defer f.reading.Unlock()
		var err error
		for n, err = unix.Read(int(fd), buf); errors.Is(err, unix.EINTR); {
			n, err = unix.Read(int(fd), buf)
		}
		if errors.Is(err, unix.EAGAIN) && wait {
			return false
		}
		f.taken += int64(max(n, 0))
		f.eof = n <= 0
		f.outlivedInput = f.eof && f.control != nil && !hungUp(f.control)
		return true
	})
	return n, err
}

func (f *flow) mark() wire.Mark {
	f.reading.Lock()
	defer f.reading.Unlock()
	m := wire.Mark{ID: f.ID, Bytes: f.taken, Exited: f.control != nil && hungUp(f.control)}
	m.EOF = f.eof || m.Exited || hungUp(f.in)
	withFD(f.in, func(fd int) {
		if waiting, err := unix.IoctlGetUint32(fd, unix.TIOCINQ); err == nil && !f.eof {
			m.Bytes += int64(waiting)
		}
	})
	return m
}

func (f *flow) toGuest(stream *yamux.Stream) {
	err := io.ErrClosedPipe
	if f.out != nil {
		if _, copyErr := io.Copy(f, stream); copyErr != nil {
			err = copyErr
		}
		f.closeOut()
	}
	f.writing.L.Lock()
	f.outErr = err
	f.writing.L.Unlock()
	f.writing.Broadcast()
	_, _ = io.Copy(io.Discard, stream)
}

func (f *flow) Write(p []byte) (int, error) {
	n, err := f.out.Write(p)
	f.writing.L.Lock()
	f.written += int64(n)
	f.writing.L.Unlock()
	f.writing.Broadcast()
	return n, err
}

// awaitWritten waits until that many bytes have been written to the guest, or no more will be.
func (f *flow) awaitWritten(bytes int64) error {
	f.writing.L.Lock()
	defer f.writing.L.Unlock()
	for f.written < bytes && f.outErr == nil {
		f.writing.Wait()
	}
	if f.written < bytes {
		return f.outErr
	}
	return nil
}

func (f *flow) closeOut() {
	withFD(f.out, func(fd int) { _ = unix.Shutdown(fd, unix.SHUT_WR) }) // for a pipe, closing is enough
	f.out.Close()
}

func (f *flow) close() {
	f.released.Store(true)
	f.in.Close()
	f.out.Close()
	withFD(f.control, func(fd int) { _ = unix.Shutdown(fd, unix.SHUT_WR) }) // tells the relay to exit
}

func (s *session) flush(m wire.Mark) error {
	f, err := s.flow(m.ID)
	if err != nil {
		return err
	}
	return f.awaitWritten(m.Bytes)
}

// release closes a flow that the host is done with, once the host's last bytes are written.
func (s *session) release(m wire.Mark) error {
	f, err := s.flow(m.ID)
	if err != nil {
		return err
	}
	_ = f.awaitWritten(m.Bytes)
	f.close()
	return nil
}

func (s *session) wait(id int) (int, error) {
	f, err := s.flow(id)
	if err != nil {
		return 0, err
	}
	select {
	case <-f.exited:
		return f.status, nil
	case <-s.mux.CloseChan():
		return 0, yamux.ErrSessionShutdown
	}
}

// offer opens a stream to the host for a connection or a relay.
func (s *session) offer(f *flow) {
	s.add(f)
	go func() {
		stream, err := s.mux.OpenStream()
		if err != nil || wire.Send(stream, f.Flow) != nil {
			f.close()
			return
		}
		f.pump(stream)
	}()
}
