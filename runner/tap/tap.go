// Package tap runs a stdio MCP server behind a proxy that changes no byte and logs every message.
package tap

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"termarium/evidence/traffic"
)

// Options says what to run and where its records go.
type Options struct {
	Command []string
	Name    string        // of the server in the log; if empty, the one that it gives itself
	Limit   int           // the most bytes of a message that are logged
	Log     io.Writer     // takes one whole record in each write
	Stall   time.Duration // how long traffic waits for a log that takes nothing, before it goes on unlogged
	// LogFirst holds each message back until Log has its record, so that nothing can act on a message that the log lacks.
	LogFirst bool
	// Input also logs every byte that the server is sent, as records of the kind input, so that none is lost to Limit.
	Input   bool
	Earlier *traffic.Catalog // definitions to compare with; nil to leave drift to whoever reads the log
	Warn    func(string)     // told of drift, and of records that are lost

	Stdin, Stdout, Stderr *os.File
}

const (
	chunk = 256 << 10
	// linger is how long the server's output may stay open and silent after its exit, held by a process that it left.
	linger = 2 * time.Second
)

var passedOn = []os.Signal{
	unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGABRT,
	unix.SIGCONT, unix.SIGWINCH,
}

// Run returns the server's exit status, or 128 plus the signal that ended it. An error means that it did not start.
func Run(o Options) (int, error) {
	// The kernel ends the server with the thread that started it, which is how SIGKILL is passed on.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	signals, brokenPipe := make(chan os.Signal, 16), make(chan os.Signal, 1)
	signal.Notify(brokenPipe, unix.SIGPIPE)
	defer signal.Stop(brokenPipe)
	for _, s := range passedOn {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	defer close(signals)
	defer signal.Stop(signals)

	cmd, in, out, err := start(o)
	if err != nil {
		return 0, err
	}
	go func() {
		for s := range signals {
			_ = cmd.Process.Signal(s) // it may have ended
		}
	}()
	log := newLogger(o, cmd.Process.Pid)
	requests := &pump{log: log, logsBytes: o.Input, framer: traffic.Framer{Direction: traffic.ToServer, Limit: o.Limit}}
	replies := &pump{log: log, framer: traffic.Framer{Direction: traffic.ToClient, Limit: o.Limit}}
	output := &serverOutput{File: out}
	drained := make(chan struct{})
	go requests.run(in, o.Stdin)
	go func() {
		defer close(drained)
		replies.run(o.Stdout, output)
	}()

	_ = cmd.Wait() // the state says how it ended
	output.exited.Store(true)
	_ = out.SetReadDeadline(time.Now().Add(linger))
	<-drained
	requests.end()
	status := cmd.ProcessState.ExitCode()
	if state := cmd.ProcessState.Sys().(syscall.WaitStatus); state.Signaled() {
		status = 128 + int(state.Signal())
	}
	log.close(status)
	return status, nil
}

// start returns the running server with the pipes to and from it.
func start(o Options) (cmd *exec.Cmd, in, out *os.File, err error) {
	stdin, in, inErr := os.Pipe()
	out, stdout, outErr := os.Pipe()
	defer stdin.Close()
	defer stdout.Close()
	if err = errors.Join(inErr, outErr); err == nil {
		for _, pipe := range []*os.File{stdin, stdout, o.Stdin, o.Stdout} {
			_, _ = unix.FcntlInt(pipe.Fd(), unix.F_SETPIPE_SZ, chunk) // only for speed, and only a pipe takes it
		}
		cmd = exec.Command(o.Command[0], o.Command[1:]...)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, o.Stderr
		cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: unix.SIGKILL}
		err = cmd.Start()
	}
	if err != nil {
		_, _ = in.Close(), out.Close()
	}
	return cmd, in, out, err
}

// serverOutput ends where the pipe does, or after a silence that follows the server's exit.
type serverOutput struct {
	*os.File
	exited atomic.Bool
}

func (s *serverOutput) Read(p []byte) (int, error) {
	if s.exited.Load() {
		_ = s.SetReadDeadline(time.Now().Add(linger))
	}
	return s.File.Read(p)
}

// pump carries one direction to its own end.
type pump struct {
	log       *logger
	logsBytes bool

	mu     sync.Mutex
	framer traffic.Framer
}

// run closes both ends when either fails, so that each side sees what it would have seen without the tap.
func (p *pump) run(dst io.WriteCloser, src io.ReadCloser) {
	defer dst.Close()
	defer src.Close()
	defer p.end()
	buf := make([]byte, chunk)
	for {
		n, err := src.Read(buf)
		if n > 0 && p.forward(dst, buf[:n]) != nil || err != nil {
			return
		}
	}
}

// forward queues the frames before it writes them, so that a reply is never logged ahead of its request.
func (p *pump) forward(dst io.Writer, data []byte) error {
	// Whoever needs the outcome first does the write: the logger must not wait on a pump that waits for room in its queue.
	write := sync.OnceValue(func() error {
		_, err := dst.Write(data)
		return err
	})
	p.mu.Lock()
	var logged <-chan struct{}
	if p.logsBytes {
		logged = p.log.addInput(data)
	}
	for _, frame := range p.framer.Cut(data) {
		frame.Written = write
		logged = p.log.add(frame)
	}
	p.mu.Unlock()
	if p.log.LogFirst && logged != nil {
		p.log.await(logged)
	}
	return write()
}

func (p *pump) end() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, frame := range p.framer.End() {
		p.log.add(frame)
	}
}
