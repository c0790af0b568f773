// Package httpd speaks HTTP on connections that come from a guest. It opens no port.
package httpd

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"sync/atomic"
)

// Server serves each connection with a handler of its own.
type Server struct {
	server   http.Server
	listener listener
}

// New returns a running server.
func New() *Server {
	s := &Server{listener: listener{conns: make(chan net.Conn), closed: make(chan struct{})}}
	s.server = http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			c := r.Context().Value(connKey{}).(*conn)
			c.handling.Store(true)
			c.handler.ServeHTTP(w, r)
		}),
		ConnContext: func(ctx context.Context, c net.Conn) context.Context { return context.WithValue(ctx, connKey{}, c) },
		ConnState: func(c net.Conn, state http.ConnState) {
			if state == http.StateIdle {
				c.(*conn).handling.Store(false)
			}
		},
		ErrorLog:                     log.New(io.Discard, "", 0),
		DisableGeneralOptionsHandler: true,
	}
	go s.server.Serve(&s.listener) //nolint:errcheck // it ends only when it is closed
	return s
}

// Serve takes over a connection. Unreadable is called for a request that is too malformed to reach the handler.
func (s *Server) Serve(c net.Conn, handler http.Handler, unreadable func()) {
	s.listener.offer(&conn{Conn: c, handler: handler, unreadable: unreadable})
}

// Close ends the connections, other than those that a handler has taken over.
func (s *Server) Close() {
	_ = s.listener.Close()
	_ = s.server.Close()
}

type connKey struct{}

type conn struct {
	net.Conn
	handler    http.Handler
	unreadable func()
	handling   atomic.Bool // the request in hand has reached the handler
}

// Write notices an answer that no handler gave, which is the only sign that net/http gives of a request it turns away.
func (c *conn) Write(p []byte) (int, error) {
	if !c.handling.Swap(true) {
		c.unreadable()
	}
	return c.Conn.Write(p)
}

// CloseWrite lets net/http end an answer before it drops a request that is still coming.
func (c *conn) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return nil
}
