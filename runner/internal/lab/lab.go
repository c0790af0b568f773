// Package lab is the host's end of a plan's MCP servers. It serves those that have revisions, in both protocol eras and
// over both transports, and listens to the tap in front of each that is a command.
package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"termarium/evidence/event"
	"termarium/evidence/traffic"
	"termarium/plans"
	"termarium/runner/internal/canary"
	"termarium/runner/internal/gate"
)

// patience bounds each wait on the guest, so that a client that stops reading cannot hold up the run.
const patience = 30 * time.Second

// Lab holds the servers of one attempt.
type Lab struct {
	plan     plans.Serving
	sink     event.Sink
	servers  map[string]*server
	catalog  traffic.Catalog
	canaries *canary.Watch
	keeper   *gate.Keeper

	ctx   context.Context // ends with Close
	stop  context.CancelFunc
	users sync.WaitGroup

	mu     sync.Mutex // guards what follows, and joining users
	opened int
	log    io.Writer
	logErr error
}

// New returns the plan's servers, each at its first revision. Pins holds those that come from logs, by server and tool.
func New(plan plans.Serving, pins map[string]map[string]string, sink event.Sink) *Lab {
	l := &Lab{plan: plan, sink: sink, servers: map[string]*server{}, log: io.Discard, canaries: &canary.Watch{}}
	l.keeper = newKeeper(plan, pins)
	l.ctx, l.stop = context.WithCancel(context.Background())
	for _, s := range plan.Servers {
		l.servers[s.Key] = newServer(l, s.Key, s.Value)
	}
	return l
}

// Record makes the lab write every message to w, as a traffic log.
func (l *Lab) Record(w io.Writer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.log = w
}

// Search makes the lab look for canaries in all that its servers are sent. It is called before any connection is served.
func (l *Lab) Search(canaries *canary.Watch) { l.canaries = canaries }

func (l *Lab) record(r traffic.Record) {
	line, err := r.Line()
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil && l.logErr == nil {
		_, l.logErr = l.log.Write(line)
	}
}

// DirectSuffix follows a server's name in that of a stream which a plan's step has opened, and not the client.
const DirectSuffix = "/direct"

// Conn is a stream from a process in the guest: a relay, a tap's mirror, or a tap's questions to its gates.
type Conn struct {
	Server      string
	PID, Parent int
	Stream      io.ReadWriteCloser                 // closing it must end a read
	Flush       func(context.Context) error        // returns once all that was written is in the client's pipe
	Status      func(context.Context) (int, error) // waits for the process's end, and returns 128 + N if signal N cut it off
}

// Serve handles a stream until it ends, and closes it.
func (l *Lab) Serve(conn Conn) {
	defer conn.Stream.Close()
	if !l.enter() {
		return
	}
	defer l.users.Done()
	defer context.AfterFunc(l.ctx, func() { _ = conn.Stream.Close() })()
	name, asks := strings.CutSuffix(conn.Server, gate.StreamSuffix)
	name, direct := strings.CutSuffix(name, DirectSuffix)
	switch s := l.servers[name]; {
	case s == nil || s.plan.Transport == "http" || asks && s.judge == nil:
		l.sink(event.MCPLoss{MCP: event.MCP{Server: conn.Server, PID: conn.PID}, Reason: "the plan has no such stdio server"})
	case asks:
		s.answerTap(conn)
	case len(s.plan.Command) > 0:
		s.mirror(conn, s.connect(conn.PID, conn.Parent, direct))
	default:
		s.serveStdio(conn, s.connect(conn.PID, conn.Parent, direct))
	}
}

// enter counts the caller among those that Close waits for, unless the lab is closed.
func (l *Lab) enter() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ctx.Err() != nil {
		return false
	}
	l.users.Add(1)
	return true
}

// Change puts a revision in force and, if the change has a signal, returns once each connection's fate is an event.
// Requests that arrived before it are answered first, so the timeline never shows the old revision after the change.
func (l *Lab) Change(ctx context.Context, change plans.Change) error {
	name, err := change.Target(l.plan)
	if err != nil {
		return err
	}
	if !l.enter() {
		return errors.New("the lab's servers are closed")
	}
	defer l.users.Done()
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	if err := l.servers[name].change(ctx, change); err != nil {
		return fmt.Errorf("changing server %s to %s: %w", name, change.To, err)
	}
	return nil
}

// Close ends every connection. No event follows it. It returns the error, if any, that cut the traffic log short.
func (l *Lab) Close() error {
	l.mu.Lock()
	l.stop()
	l.mu.Unlock()
	l.users.Wait()
	for _, s := range l.servers {
		for session := range s.sdk.Sessions() {
			_ = session.Close()
		}
		for _, c := range s.connections() {
			c.end("")
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.logErr
}
