// Package attach joins a guest to the instruments on the host, which opens no port for it.
package attach

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"sync"

	"termarium/clients"
	"termarium/plans"
	"termarium/vm"
)

// Serve answers the connections that the guest makes to one of its own ports, until the server is closed.
func Serve(ctx context.Context, guest *vm.Guest, port int, handler http.Handler) (*http.Server, error) {
	l := &listener{conns: make(chan net.Conn), closed: make(chan struct{})}
	if err := guest.Forward(ctx, port, l.offer); err != nil {
		return nil, err
	}
	server := &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}
	go server.Serve(l) //nolint:errcheck // it ends only when it is closed
	return server, nil
}

// Servers returns a plan's MCP servers as a client must declare them. The guest reaches the lab's handler at labURL.
func Servers(serving plans.Serving, labURL string) []clients.Server {
	var servers []clients.Server
	for _, e := range serving.Servers {
		server := clients.Server{Name: e.Key, Scope: e.Value.Scope}
		if e.Value.Transport == "http" {
			server.URL = labURL + "/mcp/" + e.Key
		} else {
			server.Command = e.Value.Argv(e.Key, vm.Binary)
		}
		servers = append(servers, server)
	}
	return servers
}

// listener is a net.Listener for connections that the agent forwards.
type listener struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func (l *listener) offer(conn net.Conn) {
	select {
	case l.conns <- conn:
	case <-l.closed:
		conn.Close()
	}
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

func (*listener) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)} }
