// Package tap runs a stdio MCP server behind a proxy that logs every message. Without gates, it changes no byte.
package tap

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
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
	Warn    func(string)     // told of drift, of records that are lost, and of a gate that fits no tool
	Gates   Gates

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
	judge, idleGates := o.Gates.judge()
	if o.Gates.OnHost && judge == nil {
		return 0, errors.New("the gates of a plan can be used only in its guest")
	}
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
	requests := &pump{dst: in, log: log, logsBytes: o.Input, framer: traffic.Framer{Direction: traffic.ToServer, Limit: o.Limit}}
	replies := &pump{dst: o.Stdout, log: log, framer: traffic.Framer{Direction: traffic.ToClient, Limit: o.Limit}}
	var toServer, toClient carrier = requests, replies
	if judge != nil {
		toServer, toClient = withGates(judge, o.Limit, requests, replies)
	}
	output := &serverOutput{File: out}
	drained := make(chan struct{})
	go drain(in, o.Stdin, toServer)
	go func() {
		defer close(drained)
		drain(o.Stdout, output, toClient)
	}()

	_ = cmd.Wait() // the state says how it ended
	output.exited.Store(true)
	_ = out.SetReadDeadline(time.Now().Add(linger))
	<-drained
	requests.flush()
	status := cmd.ProcessState.ExitCode()
	if state := cmd.ProcessState.Sys().(syscall.WaitStatus); state.Signaled() {
		status = 128 + int(state.Signal())
	}
	log.close(status)
	for _, detail := range idleGates() {
		o.Warn(detail)
	}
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
