package lab

import (
	"slices"
	"strconv"
	"sync"
	"time"

	"termarium/evidence/event"
	"termarium/evidence/traffic"
	"termarium/runner/internal/gate"
)

// connection puts what passes between one client and a server through the traffic reader.
type connection struct {
	server      *server
	id          string
	pid, parent int
	direct      bool
	filter      *gate.Filter // nil unless the lab serves it, behind gates

	mu        sync.Mutex
	reader    traffic.Reader
	narrator  traffic.Narrator
	idle      chan struct{} // set while a reply is owed and one of the server's units is held; closed when that ends
	version   string
	signalled bool
	ended     bool
}

func (s *server) connect(pid, parent int, direct bool) *connection {
	s.lab.mu.Lock()
	s.lab.opened++
	c := &connection{server: s, id: strconv.Itoa(s.lab.opened), pid: pid, parent: parent, direct: direct}
	s.lab.mu.Unlock()
	c.reader = traffic.Reader{Server: s.name, Connection: c.id, Emit: c.record}
	c.narrator = traffic.Narrator{Catalog: &s.lab.catalog, PID: pid, Direct: direct, Emit: c.emit}
	if len(s.plan.Command) == 0 { // a tap sends its own
		c.reader.Add(traffic.Record{Kind: traffic.Start, PID: pid})
	}
	if len(s.plan.Command) == 0 && s.judge != nil { // a tap has its own
		c.filter = gate.NewFilter(s.judge, traffic.MaxMessage)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open = append(s.open, c)
	s.lab.sink(event.MCPStart{MCP: c.at(s.revision), Parent: parent})
	return c
}

func (c *connection) at(revision string) event.MCP {
	return event.MCP{Server: c.server.name, Connection: c.id, PID: c.pid, Revision: revision, Direct: c.direct}
}

func (c *connection) record(r traffic.Record) {
	r.Revision = c.server.current()
	c.server.lab.record(r)
	c.narrator.Tell(r)
}

func (c *connection) emit(body event.Body) {
	switch body := body.(type) {
	case event.MCPProtocol:
		c.version = body.Version
	case event.MCPSignal:
		c.signalled = true
	}
	c.server.lab.sink(body)
}

func frame(direction string, stream int, data []byte) traffic.Frame {
	return traffic.Frame{Time: time.Now(), Direction: direction, Stream: stream, Data: data, Size: int64(len(data))}
}

// fromClient reads a message before the server does. It waits while a change is being made.
func (c *connection) fromClient(stream int, data []byte) error {
	if err := c.server.units.Acquire(c.server.lab.ctx, 1); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.ended {
		c.reader.Read(frame(traffic.ToServer, stream, data))
	}
	if c.idle == nil && c.reader.Busy() {
		c.idle = make(chan struct{})
		return nil
	}
	c.server.units.Release(1)
	c.release()
	return nil
}

// toClient reads a message and writes it, once. A reply is on the timeline before the client can act on it; a
// notification only after written has confirmed it, and still before anything that the client does about it.
func (c *connection) toClient(stream int, data []byte, send func(message []byte) error, written func() error) error {
	f := frame(traffic.ToClient, stream, data)
	passage := c.offer(f)
	f.Withheld = passage.Withheld
	write := sync.OnceValue(func() error { return send(passage.Onward) })
	f.Written = func() error {
		if err := write(); err != nil {
			return err
		}
		return written()
	}
	c.mu.Lock()
	if !c.ended {
		c.reader.Read(f)
	}
	c.addAll(passage.Records)
	c.release()
	c.mu.Unlock()
	return write()
}

// release gives back the server's unit once no reply is owed.
func (c *connection) release() {
	if c.idle != nil && !c.reader.Busy() {
		close(c.idle)
		c.idle = nil
		c.server.units.Release(1)
	}
}

// awaitReplies returns once no reply is owed.
func (c *connection) awaitReplies() {
	c.mu.Lock()
	idle := c.idle
	c.mu.Unlock()
	if idle != nil {
		select {
		case <-idle:
		case <-c.server.lab.ctx.Done():
		case <-time.After(patience):
		}
	}
}

func (c *connection) abandon(stream int, reason string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reader.Abandon(stream, reason)
	c.release()
}

func (c *connection) expectSignal() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.signalled = false
}

// settleSignal records why no notification went out on this connection, if none did.
func (c *connection) settleSignal() {
	c.mu.Lock()
	defer c.mu.Unlock()
	reason := "no open stream"
	switch {
	case c.signalled:
		return
	case c.ended:
		reason = "no connection"
	case c.version == "":
		reason = "not initialized"
	case c.version >= firstModern:
		reason = "no subscription"
	}
	c.server.lab.sink(event.MCPSignal{MCP: c.at(c.server.current()), Reason: reason})
}

// end records the exit. The signal, if any, is the one that ended the server.
func (c *connection) end(signal string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended {
		return
	}
	c.ended = true
	s := c.server
	c.reader.Abandon(-1, "the connection ended")
	c.narrator.End()
	c.release()
	if len(s.plan.Command) == 0 {
		c.reader.Add(traffic.Record{Kind: traffic.Exit, PID: c.pid})
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open = slices.DeleteFunc(s.open, func(other *connection) bool { return other == c })
	s.lab.sink(event.MCPExit{MCP: c.at(s.revision), Parent: c.parent, Running: len(s.open), Signal: signal})
}
