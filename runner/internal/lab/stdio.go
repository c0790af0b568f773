package lab

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"termarium/evidence/event"
	"termarium/evidence/traffic"
	"termarium/runner/internal/exits"
)

// maxRequest is the longest message that the lab's server takes.
const maxRequest = 4 << 20

func (s *server) serveStdio(conn Conn, c *connection) {
	defer func() { c.end(s.lab.signalOf(conn)) }()
	requests, feed := io.Pipe()
	output := &stdout{connection: c, conn: conn}
	session, err := s.sdk.Connect(s.lab.ctx, &mcp.IOTransport{Reader: requests, Writer: output}, nil)
	if err != nil {
		c.lose(err.Error())
		return
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = session.Wait() // however it ended, the exit is the event
		c.abandon(-1, "the connection ended")
	}()
	// Without gates, all that comes is searched, even a line that is too long to take. With them, only what they let through.
	asSent, asPassed := s.lab.canaries.Lines(s.place()), io.Discard
	if c.filter != nil {
		asSent, asPassed = asPassed, asSent
	}
	lines := bufio.NewScanner(io.TeeReader(conn.Stream, asSent))
	lines.Buffer(nil, maxRequest)
	for lines.Scan() {
		line, back := c.admit(bytes.Clone(bytes.TrimSpace(lines.Bytes())))
		if back != nil && output.send(back) != nil {
			break
		}
		if len(line) == 0 {
			continue
		}
		_, _ = fmt.Fprintf(asPassed, "%s\n", line) // it cannot fail
		if c.fromClient(0, line) != nil {
			break
		}
		// The SDK ends a session at its first bad line, which would read as the client's refusal.
		if !wellFormed(line) {
			c.abandon(-1, "not a JSON-RPC message")
		} else if _, err := feed.Write(append(line, '\n')); err != nil {
			break
		}
		c.awaitReplies() // so that asking for more tells a drain that this line's events are out
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		c.lose(fmt.Sprintf("a message was longer than %d MiB", maxRequest>>20))
	}
	_ = feed.Close()
	select {
	case <-ended:
	case <-s.lab.ctx.Done():
	}
}

func wellFormed(line []byte) bool {
	var batch []json.RawMessage
	if json.Unmarshal(line, &batch) != nil || len(batch) == 0 {
		batch = []json.RawMessage{line}
	}
	return json.Valid(line) && !slices.ContainsFunc(batch, func(message json.RawMessage) bool {
		_, err := jsonrpc.DecodeMessage(message)
		return err != nil
	})
}

func (c *connection) lose(reason string) {
	c.server.lab.sink(event.MCPLoss{MCP: c.at(c.server.current()), Reason: reason})
}

// stdout is the server's standard output. The SDK writes one whole line at a time.
type stdout struct {
	connection *connection
	conn       Conn
	mu         sync.Mutex // keeps a gate's reply out of the SDK's line
}

func (o *stdout) send(message []byte) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	_, err := o.conn.Stream.Write(slices.Concat(message, []byte{'\n'}))
	return err
}

func (o *stdout) Write(line []byte) (int, error) {
	flush := func() error {
		ctx, cancel := context.WithTimeout(o.connection.server.lab.ctx, patience)
		defer cancel()
		return o.conn.Flush(ctx)
	}
	return len(line), o.connection.toClient(0, bytes.TrimSpace(line), o.send, flush)
}

func (o *stdout) Close() error { return o.conn.Stream.Close() }

// mirror takes the records of a tap in the guest. They are the subject's word, so the host says whose and when.
func (s *server) mirror(conn Conn, c *connection) {
	var status *int // of the server behind the tap
	input := s.lab.canaries.Lines(s.place())
	take := func(r traffic.Record) {
		if r.Kind == traffic.Input {
			_, _ = input.Write(r.Base64) // it cannot fail
			return
		}
		if r.Kind == traffic.Exit {
			status = r.Status
		}
		r.Time, r.Server, r.Connection = time.Now().UTC(), s.name, c.id
		c.mu.Lock()
		defer c.mu.Unlock()
		c.record(r)
	}
	damaged := func(line int) { c.lose(fmt.Sprintf("line %d of the tap's mirror is not a record", line)) }
	if err := traffic.Scan(conn.Stream, take, damaged); err != nil && s.lab.ctx.Err() == nil {
		c.lose(err.Error())
	}
	signal := s.lab.signalOf(conn)
	if status != nil { // the tap outlived its server, so its own end cut nothing off
		signal = exits.Signal(*status)
	}
	c.end(signal)
}

// signalOf closes a stream, and returns the signal that had cut its process off, if one had.
func (l *Lab) signalOf(conn Conn) string {
	conn.Stream.Close()
	ctx, cancel := context.WithTimeout(l.ctx, patience)
	defer cancel()
	status, _ := conn.Status(ctx) // a process that runs on was not killed
	return exits.Signal(status)
}
