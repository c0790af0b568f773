package vm

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/renameio/v2"
	"github.com/hashicorp/yamux"

	"termarium/vm/internal/stamp"
	"termarium/vm/internal/virt"
	"termarium/vm/internal/wire"
)

// Guest is a running machine. Its methods may be called at the same time. In a path, ~ is Home, and a relative path
// starts at Work.
type Guest struct {
	mux       *yamux.Session
	skew      time.Duration
	orderly   atomic.Bool  // closed before it was lost
	labelFile string       // on the host, where the agent has no place that the subject cannot write
	folder    string       // on the host, holds the guest's files; empty if that is not known
	domain    *virt.Domain // nil for a sandbox

	// layKept lays a tree that the machine keeps ready. It is nil if the machine keeps none.
	layKept func(ctx context.Context, at string, t Tree) error
	used    atomic.Bool                 // a command has been started
	laying  sync.Mutex                  // guards aliases, and a sandbox's working copies
	aliases map[stamp.Stamp]stamp.Stamp // from a laid file's stamp to the first that it had with that content

	mu      sync.Mutex
	changed chan struct{} // closed and replaced when a flow advances
	flows   map[int]*flow // nil for one whose handler has returned
	ports   map[int]func(net.Conn)
	onRelay func(*Relay)
}

// connect greets the agent at the other end of conn, and owns conn from then on.
func connect(ctx context.Context, conn io.ReadWriteCloser) (*Guest, error) {
	mux, err := wire.Connect(ctx, conn)
	if err != nil {
		return nil, err
	}
	g := &Guest{mux: mux, changed: make(chan struct{}), flows: map[int]*flow{}, ports: map[int]func(net.Conn){}}
	go g.accept()
	return g, nil
}

// Lost is closed when the guest dies, stops answering or is closed. Calls then fail with ErrLost.
func (g *Guest) Lost() <-chan struct{} { return g.mux.CloseChan() }

// Close ends the connection. The guest's files stay until its machine is restored or closed.
func (g *Guest) Close() error {
	if !g.mux.IsClosed() {
		g.orderly.Store(true)
	}
	return g.mux.Close()
}

// Skew is how far the guest's clock was ahead of the host's before Restore set it.
func (g *Guest) Skew() time.Duration { return g.skew }

// guestError is a failure that the agent reported.
type guestError struct {
	text     string
	notExist bool
}

func (e *guestError) Error() string        { return e.text }
func (e *guestError) Is(target error) bool { return e.notExist && target == fs.ErrNotExist }

// clip bounds a text from the guest.
func clip(text string) string {
	const limit = 2000
	if len(text) > limit {
		return text[:limit] + "…"
	}
	return text
}

// explain puts the reason for a failed exchange in place of its symptom.
func (g *Guest) explain(ctx context.Context, err error) error {
	_, reported := errors.AsType[*guestError](err)
	switch {
	case err == nil || reported:
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, yamux.ErrConnectionWriteTimeout):
		g.mux.Close()
		return ErrLost
	case g.mux.IsClosed():
		return ErrLost
	}
	return err
}

// exchange is one request on its own stream.
type exchange struct {
	op          wire.Op
	arg, result any
	body        io.Reader                 // sent after the request
	then        func(*yamux.Stream) error // reads what follows the reply
	keep        bool                      // then has taken over the stream
}

func (g *Guest) do(ctx context.Context, x exchange) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// Opening and writing can block on a frozen guest, whatever the stream's deadline.
	opened := make(chan error, 1)
	var stream *yamux.Stream
	go func() {
		var err error
		if stream, err = g.mux.OpenStream(); err == nil {
			err = x.send(stream)
		}
		opened <- err
	}()
	select {
	case <-ctx.Done():
		go func() {
			if <-opened; stream != nil {
				discard(stream)
			}
		}()
		return ctx.Err()
	case err := <-opened:
		if err != nil {
			if stream != nil {
				go discard(stream)
			}
			return g.explain(ctx, err)
		}
	}
	stop := context.AfterFunc(ctx, func() { _ = stream.SetReadDeadline(time.Now()) })
	err := x.receive(stream)
	if !stop() && x.keep {
		err = ctx.Err()
	}
	if err != nil || !x.keep {
		go discard(stream)
	}
	return g.explain(ctx, err)
}

// discard closes a stream, and reads what is still on its way so that the agent is not left blocked.
func discard(stream *yamux.Stream) {
	stream.Close()
	_, _ = io.Copy(io.Discard, stream)
}

func (x exchange) send(stream *yamux.Stream) error {
	arg, err := json.Marshal(x.arg)
	if err == nil {
		err = wire.Send(stream, wire.Request{Op: x.op, Arg: arg})
	}
	if err == nil && x.body != nil {
		_, err = wire.SendBody(stream, x.body)
	}
	return err
}

func (x exchange) receive(stream *yamux.Stream) error {
	var reply wire.Reply
	if err := wire.Receive(stream, &reply); err != nil {
		return err
	}
	if reply.Error != "" {
		return &guestError{clip(reply.Error), reply.NotExist}
	}
	if x.result != nil {
		if err := json.Unmarshal(reply.Result, x.result); err != nil {
			return err
		}
	}
	if x.then != nil {
		return x.then(stream)
	}
	return nil
}

func (g *Guest) call(ctx context.Context, op wire.Op, arg, result any) error {
	return g.do(ctx, exchange{op: op, arg: arg, result: result})
}

// reset sets the clock and reseeds the random pool.
func (g *Guest) reset(ctx context.Context) error {
	arg := wire.Reset{Seed: make([]byte, 64), Now: time.Now()}
	rand.Read(arg.Seed)
	var before time.Time
	if err := g.call(ctx, wire.OpReset, arg, &before); err != nil {
		return err
	}
	g.skew = before.Sub(arg.Now)
	return nil
}

// Clock measures how far the guest's clock is ahead of the host's, give or take the uncertainty.
func (g *Guest) Clock(ctx context.Context) (offset, uncertainty time.Duration, err error) {
	const samples = 3
	for i := range samples {
		var there time.Time
		sent := time.Now()
		if err := g.call(ctx, wire.OpClock, nil, &there); err != nil {
			return 0, 0, err
		}
		if half := time.Since(sent) / 2; i == 0 || half < uncertainty {
			offset, uncertainty = there.Sub(sent.Add(half)), half
		}
	}
	return offset, uncertainty, nil
}

// SetLabel notes whose files the guest holds, in a place that the subject cannot change. Restore clears it.
func (g *Guest) SetLabel(ctx context.Context, label string) error {
	if g.labelFile != "" {
		return renameio.WriteFile(g.labelFile, []byte(label), 0o600)
	}
	return g.call(ctx, wire.OpSetLabel, label, nil)
}

// Label returns what SetLabel noted since the last restore, or "".
func (g *Guest) Label(ctx context.Context) (string, error) {
	if g.labelFile != "" {
		data, err := os.ReadFile(g.labelFile)
		if errors.Is(err, fs.ErrNotExist) {
			return "", nil
		}
		return string(data), err
	}
	var label string
	err := g.call(ctx, wire.OpLabel, nil, &label)
	return label, err
}

// WriteFile writes a file as the user, and makes its parent folders.
func (g *Guest) WriteFile(ctx context.Context, name string, data []byte, mode fs.FileMode) error {
	arg := wire.File{Path: guestPath(name), Mode: uint32(mode.Perm())}
	if err := g.do(ctx, exchange{op: wire.OpWrite, arg: arg, body: bytes.NewReader(data)}); err != nil {
		return fmt.Errorf("writing %s in the guest: %w", name, err)
	}
	return nil
}

// MkdirAll makes a folder and its parents, as the user.
func (g *Guest) MkdirAll(ctx context.Context, name string) error {
	if err := g.sendItems(ctx, wire.OpLay, guestPath(name), []TreeItem{{Mode: fs.ModeDir}}); err != nil {
		return fmt.Errorf("making the folder %s in the guest: %w", name, err)
	}
	return nil
}

// Symlink makes name a symbolic link as the user, in place of any file there, and makes its parent folders. The target
// is kept as it is written, and need not exist.
func (g *Guest) Symlink(ctx context.Context, target, name string) error {
	if err := g.sendItems(ctx, wire.OpLay, guestPath(name), []TreeItem{{Mode: fs.ModeSymlink, Target: target}}); err != nil {
		return fmt.Errorf("making the link %s in the guest: %w", name, err)
	}
	return nil
}

// ReadFile reads a regular file of up to 16 MiB as the user. The error for a missing one matches fs.ErrNotExist.
func (g *Guest) ReadFile(ctx context.Context, name string) ([]byte, error) {
	var data []byte
	err := g.do(ctx, exchange{op: wire.OpRead, arg: wire.File{Path: guestPath(name)}, then: func(s *yamux.Stream) (err error) {
		body := &wire.Body{R: s}
		switch data, err = io.ReadAll(io.LimitReader(body, wire.MaxRead+1)); {
		case len(data) > wire.MaxRead:
			return fmt.Errorf("it is over the limit of %d MiB", wire.MaxRead>>20)
		case body.Fault != "":
			return &guestError{text: clip(body.Fault)}
		}
		return err
	}})
	if err != nil {
		return nil, fmt.Errorf("reading %s in the guest: %w", name, err)
	}
	return data, nil
}

// StopUser ends every process of the user: with SIGTERM, and a second later with SIGKILL.
func (g *Guest) StopUser(ctx context.Context) error { return g.call(ctx, wire.OpStopUser, nil, nil) }
