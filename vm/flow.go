package vm

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"

	"termarium/vm/internal/wire"
)

// flow is the host's end of a stream of bytes. It keeps count of what its reader has taken, for Drain.
type flow struct {
	net.Conn
	guest   *Guest
	id      int
	written atomic.Int64
	closed  atomic.Bool
	exited  chan struct{} // of a relay
	status  int           // of a relay, once it has exited

	// Under guest.mu.
	read         int64
	reading, eof bool
}

func (f *flow) Read(p []byte) (int, error) {
	if f.closed.Load() {
		return 0, net.ErrClosed
	}
	f.guest.update(func() { f.reading = true })
	n, err := f.Conn.Read(p)
	f.guest.update(func() { f.reading, f.read, f.eof = false, f.read+int64(n), err == io.EOF }) //nolint:errorlint // only a bare EOF is an orderly end
	return n, f.explain(err)
}

func (f *flow) Write(p []byte) (int, error) {
	n, err := f.Conn.Write(p)
	f.written.Add(int64(n))
	return n, f.explain(err)
}

// explain keeps a lost guest from reading as an orderly end.
func (f *flow) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case f.closed.Load():
		return net.ErrClosed
	case errors.Is(err, yamux.ErrTimeout):
		return timeoutError{}
	}
	return f.guest.explain(context.Background(), err)
}

// timeoutError is a passed deadline as net.Conn promises it, which net/http relies on.
type timeoutError struct{}

func (timeoutError) Error() string   { return "i/o timeout" }
func (timeoutError) Timeout() bool   { return true }
func (timeoutError) Temporary() bool { return true }

// CloseWrite makes the guest's side read EOF.
func (f *flow) CloseWrite() error { return f.Conn.Close() }

// Close closes both directions. What was written still arrives.
func (f *flow) Close() error {
	if f.closed.Swap(true) {
		return nil
	}
	_ = f.SetReadDeadline(time.Now())
	f.guest.update(func() {})
	go func() {
		f.Conn.Close()
		_ = f.guest.call(context.Background(), wire.OpRelease, wire.Mark{ID: f.id, Bytes: f.written.Load()}, nil)
		_ = f.SetReadDeadline(time.Time{})
		_, _ = io.Copy(io.Discard, f.Conn)
	}()
	return nil
}

// Relay is a `termarium relay NAME` process in the guest, or a caller of DialRelay. Read gives what its client writes,
// and EOF when the client closes the pipe or the relay exits.
type Relay struct {
	Name        string // as the guest gave it
	PID, Parent int
	flow        *flow
}

func (r *Relay) Read(p []byte) (int, error)  { return r.flow.Read(p) }
func (r *Relay) Write(p []byte) (int, error) { return r.flow.Write(p) }

// CloseWrite makes the client read EOF.
func (r *Relay) CloseWrite() error { return r.flow.CloseWrite() }

// Close makes the relay exit, after what was written has reached the client's pipe.
func (r *Relay) Close() error { return r.flow.Close() }

// Flush returns nil once all that was written so far is in the client's pipe, and an error if it never will be.
func (r *Relay) Flush(ctx context.Context) error {
	return r.flow.guest.call(ctx, wire.OpFlush, wire.Mark{ID: r.flow.id, Bytes: r.flow.written.Load()}, nil)
}

// Done is closed when the relay has exited, or the guest is lost.
func (r *Relay) Done() <-chan struct{} { return r.flow.exited }

// Status returns how the relay ended, once it has: 128 + N if signal N ended it while its client still had it open, and
// otherwise 0. A signal that the relay could not report counts as SIGKILL.
func (r *Relay) Status(ctx context.Context) (int, error) {
	select {
	case <-r.flow.exited:
		return r.flow.status, nil
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

// Unreached returns the names of the relays that could not reach the agent, so that the host never saw their traffic.
func (g *Guest) Unreached(ctx context.Context) (string, error) {
	data, err := g.ReadFile(ctx, wire.UnreachedFile)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return clip(strings.Join(slices.Compact(slices.Sorted(strings.FieldsSeq(string(data)))), ", ")), err
}

// OnRelay sets the handler for relays. Each call runs in its own goroutine, and the relay is closed when it returns.
func (g *Guest) OnRelay(handler func(*Relay)) { g.update(func() { g.onRelay = handler }) }

// Forward listens on 127.0.0.1:port in the guest. Each connection gets a call of handler in its own goroutine. The
// handler owns the connection, which also has a CloseWrite method; it may pass it on, and must see that it is closed.
func (g *Guest) Forward(ctx context.Context, port int, handler func(net.Conn)) error {
	g.update(func() { g.ports[port] = handler })
	return g.call(ctx, wire.OpListen, port, nil)
}

func (g *Guest) update(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change()
	close(g.changed)
	g.changed = make(chan struct{})
}

// Limits on what a guest can make the host hold. Connections past the first are refused; past the second, the guest
// counts as lost.
const (
	maxOpenFlows = 256
	maxFlows     = 200_000
)

func (g *Guest) accept() {
	defer g.mux.Close()
	slots := make(chan struct{}, maxOpenFlows)
	for range maxFlows {
		stream, err := g.mux.AcceptStream()
		if err != nil {
			return
		}
		var info wire.Flow
		if wire.Receive(io.LimitReader(stream, 32<<10), &info) != nil {
			return
		}
		f := &flow{Conn: stream, guest: g, id: info.ID}
		select {
		case slots <- struct{}{}:
			go func() {
				g.serve(f, info)
				<-slots
			}()
		default:
			f.Close()
			g.update(func() { g.flows[f.id] = nil })
		}
	}
}

// serve hands a flow to its handler, and returns when it is closed.
func (g *Guest) serve(f *flow, info wire.Flow) {
	var onRelay func(*Relay)
	var onConn func(net.Conn)
	if info.Port == 0 {
		f.exited = make(chan struct{})
		go func() {
			_ = g.call(context.Background(), wire.OpWait, f.id, &f.status)
			g.update(func() { close(f.exited) })
		}()
	}
	g.update(func() { g.flows[f.id], onRelay, onConn = f, g.onRelay, g.ports[info.Port] })
	switch {
	case info.Port == 0 && onRelay != nil:
		onRelay(&Relay{Name: info.Name, PID: info.PID, Parent: info.Parent, flow: f})
	case info.Port != 0 && onConn != nil:
		onConn(f)
		_ = g.await(context.Background(), f.closed.Load)
	}
	f.Close()
	g.update(func() { g.flows[f.id] = nil })
}

// await waits until a condition on the flows holds.
func (g *Guest) await(ctx context.Context, holds func() bool) error {
	for {
		g.mu.Lock()
		ok, changed := holds(), g.changed
		g.mu.Unlock()
		if ok {
			return nil
		}
		select {
		case <-changed:
		case <-g.Lost():
			return ErrLost
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// drainPatience is how long Drain lets a handler work on the last bytes that it read.
const drainPatience = 2 * time.Second

// Drain returns when all that the guest had written to relays and forwarded ports before the call has been read by
// their handlers, and each relay's start and exit has arrived. It also gives each handler up to two seconds to deal
// with them: to come back for more or, if its relay has exited, to return. A handler must not call it.
func (g *Guest) Drain(ctx context.Context) error {
	var marks []wire.Mark
	if err := g.call(ctx, wire.OpDrain, nil, &marks); err != nil {
		return err
	}
	all := func(holds func(*flow, wire.Mark) bool) func() bool {
		return func() bool {
			for _, m := range marks {
				if f, arrived := g.flows[m.ID]; !arrived || f != nil && !holds(f, m) {
					return false
				}
			}
			return true
		}
	}
	if err := g.await(ctx, all((*flow).received)); err != nil {
		return err
	}
	patience, cancel := context.WithTimeout(ctx, drainPatience)
	defer cancel()
	settled := all((*flow).settled)
	err := g.await(patience, func() bool { return settled() && !g.closing() })
	if errors.Is(err, ErrLost) {
		return err
	}
	return ctx.Err()
}

// closing reports whether a handler has closed its flow and has yet to return.
func (g *Guest) closing() bool {
	for _, f := range g.flows {
		if f != nil && f.closed.Load() {
			return true
		}
	}
	return false
}

func (f *flow) received(m wire.Mark) bool {
	if m.Exited {
		select {
		case <-f.exited:
		default:
			return false
		}
	}
	return f.read >= m.Bytes || f.eof || f.closed.Load()
}

func (f *flow) settled(m wire.Mark) bool {
	switch {
	case m.Exited:
		return false
	case m.EOF:
		return f.eof
	}
	return f.reading || f.eof || f.read > m.Bytes
}
