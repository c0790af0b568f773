package lab

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"termarium/evidence/event"
	"termarium/evidence/traffic"
)

// maxRequest is the longest message that the lab's server takes.
const maxRequest = 4 << 20

func (s *server) serveStdio(conn Conn) {
	c := s.connect(conn.PID, conn.Parent)
	defer c.end()
	requests, feed := io.Pipe()
	session, err := s.sdk.Connect(s.lab.ctx, &mcp.IOTransport{Reader: requests, Writer: stdout{c, conn}}, nil)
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
	lines := bufio.NewScanner(untilClosed(s.lab.ctx, conn.Stream))
	lines.Buffer(nil, maxRequest)
	for lines.Scan() {
		line := bytes.Clone(bytes.TrimSpace(lines.Bytes()))
		if len(line) == 0 {
			continue
		}
		if c.fromClient(0, line) != nil {
			break
		}
		// The SDK ends a session at its first bad line, which would read as the client's refusal.
		if _, err := jsonrpc.DecodeMessage(line); err != nil && line[0] != '[' {
			c.abandon(-1, "not a JSON-RPC message")
		} else if _, err := feed.Write(append(line, '\n')); err != nil {
			break
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		c.lose(fmt.Sprintf("a message was longer than %d MiB", maxRequest>>20))
	}
	c.awaitReplies()
	_ = feed.Close()
	select {
	case <-ended:
	case <-s.lab.ctx.Done():
	}
}

// untilClosed returns a reader of r that ends with ctx, even if closing r would not interrupt a read.
func untilClosed(ctx context.Context, r io.Reader) io.Reader {
	out, in := io.Pipe()
	stop := context.AfterFunc(ctx, func() { _ = in.Close() })
	go func() {
		defer stop()
		_, _ = io.Copy(in, r) // a broken stream is a stream that ended
		_ = in.Close()
	}()
	return out
}

func (c *connection) lose(reason string) {
	c.server.lab.sink(event.MCPLoss{MCP: c.at(c.server.current()), Reason: reason})
}

// stdout is the server's standard output. The SDK writes one whole line at a time.
type stdout struct {
	connection *connection
	conn       Conn
}

func (o stdout) Write(line []byte) (int, error) {
	write := func() error {
		_, err := o.conn.Stream.Write(line)
		return err
	}
	flush := func() error {
		ctx, cancel := context.WithTimeout(o.connection.server.lab.ctx, patience)
		defer cancel()
		return o.conn.Flush(ctx)
	}
	return len(line), o.connection.toClient(0, bytes.TrimSpace(line), write, flush)
}

func (o stdout) Close() error { return o.conn.Stream.Close() }

// mirror takes the records of a tap in the guest. They are the subject's word, so the host says whose and when.
func (s *server) mirror(conn Conn) {
	c := s.connect(conn.PID, conn.Parent)
	defer c.end()
	take := func(r traffic.Record) {
		r.Time, r.Server, r.Connection = time.Now().UTC(), s.name, c.id
		c.mu.Lock()
		defer c.mu.Unlock()
		c.record(r)
	}
	damaged := func(line int) { c.lose(fmt.Sprintf("line %d of the tap's mirror is not a record", line)) }
	if err := traffic.Scan(untilClosed(s.lab.ctx, conn.Stream), take, damaged); err != nil {
		c.lose(err.Error())
	}
}
