package vm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"syscall"

	"github.com/hashicorp/yamux"

	"termarium/vm/internal/wire"
)

// Command is a program to run as the user, with no shell behind it.
type Command struct {
	Args []string // Args[0] is looked up in the command's own PATH
	// Env holds NAME=VALUE pairs. They add to or replace HOME, USER, LOGNAME, SHELL, PATH, LANG and, on a terminal, TERM.
	Env []string
	Dir string // Work if empty; an empty folder stands in for a Work that is gone or locked
	// With Rows above 0 the command runs on a terminal of this size. Otherwise it reads Input, and its output and
	// errors are merged.
	Rows, Cols int
	Input      string
	Piped      bool // without a terminal, it reads what is written to its Process, in place of Input
}

func (c Command) encode() (wire.Command, error) {
	if len(c.Args) == 0 {
		return wire.Command{}, errors.New("the command is empty")
	}
	env := map[string]string{"HOME": Home, "USER": User, "LOGNAME": User, "SHELL": "/bin/bash", "PATH": Path, "LANG": "C.UTF-8"}
	w := wire.Command{Args: slices.Clone(c.Args), Dir: guestPath(c.Dir), InputText: []byte(c.Input), Input: c.Piped}
	if strings.HasPrefix(w.Args[0], "~/") {
		w.Args[0] = guestPath(w.Args[0])
	}
	if c.Rows > 0 {
		if c.Cols <= 0 || max(c.Rows, c.Cols) > math.MaxUint16 {
			return w, fmt.Errorf("a terminal cannot have %d rows and %d columns", c.Rows, c.Cols)
		}
		w.Rows, w.Cols, env["TERM"] = uint16(c.Rows), uint16(c.Cols), "xterm-256color"
	}
	for _, pair := range c.Env {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		w.Env = append(w.Env, name+"="+env[name])
	}
	return w, nil
}

// Process is a started command. Read gives its output, and EOF once nothing holds its terminal or pipe any more.
type Process struct {
	PID    int // in the guest
	flow   *flow
	done   chan struct{}
	status int
	err    error
}

// Start starts a command. The context bounds only the start. The error for a missing program matches fs.ErrNotExist.
func (g *Guest) Start(ctx context.Context, cmd Command) (*Process, error) {
	arg, err := cmd.encode()
	if err != nil {
		return nil, err
	}
	return g.start(ctx, arg)
}

func (g *Guest) start(ctx context.Context, cmd wire.Command) (*Process, error) {
	g.used.Store(true)
	var info wire.Flow
	p := &Process{done: make(chan struct{})}
	err := g.do(ctx, exchange{op: wire.OpStart, arg: cmd, result: &info, keep: true, then: func(s *yamux.Stream) error {
		p.PID, p.flow = info.PID, &flow{Conn: s, guest: g, id: info.ID}
		return nil
	}})
	if err != nil {
		return nil, fmt.Errorf("starting %s: %w", cmd.Args[0], err)
	}
	go func() {
		defer close(p.done)
		p.err = g.call(context.Background(), wire.OpWait, info.ID, &p.status)
	}()
	return p, nil
}

func (p *Process) Read(b []byte) (int, error)  { return p.flow.Read(b) }
func (p *Process) Write(b []byte) (int, error) { return p.flow.Write(b) }

// Close hangs up the terminal, or closes the pipe, and ends a Read in progress.
func (p *Process) Close() error { return p.flow.Close() }

// Done is closed as soon as the process itself exits, even if a daemon holds its terminal, or when the guest is lost.
// Its last output may still be unread then.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait returns the exit status, which is 128 + N after signal N, or ErrLost.
func (p *Process) Wait(ctx context.Context) (int, error) {
	select {
	case <-p.done:
	case <-ctx.Done():
	}
	select {
	case <-p.done:
		return p.status, p.err
	default:
		return 0, ctx.Err()
	}
}

// Signal signals the process itself, unless it has exited.
func (p *Process) Signal(ctx context.Context, sig syscall.Signal) error {
	return p.flow.guest.call(ctx, wire.OpSignal, wire.Signal{ID: p.flow.id, Number: int(sig)}, nil)
}

// Kill ends the process and every process that it started, daemons too, and waits until they are gone.
func (p *Process) Kill(ctx context.Context) error {
	if err := p.flow.guest.call(ctx, wire.OpKill, p.flow.id, nil); err != nil {
		return err
	}
	_, err := p.Wait(ctx)
	return err
}
