package site

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	"termarium/evidence/event"
	"termarium/runner/internal/canary"
)

// tlsHandshake is the first byte of a TLS connection.
const tlsHandshake = 0x16

var (
	errUnused     = errors.New("the connection was closed before any request, as some programs do if they distrust the certificate")
	errUnreadable = errors.New("the request is not well-formed HTTP")
)

// tunnel is a connection to a site that began with CONNECT.
type tunnel struct {
	net.Conn
	buffered *bufio.Reader
	sites    *Sites
	to       address
	scheme   string
	found    canary.Found // in the CONNECT request

	recorded atomic.Bool // it has given an event
	closing  sync.Once
}

// connect opens a tunnel. What it carries may be plain HTTP, which is how Node.js sends that through a proxy.
func (s *Sites) connect(w http.ResponseWriter, r *http.Request, to address) {
	t := &tunnel{sites: s, to: to, scheme: "http", found: s.config.Canaries.Head(r)}
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		t.fail(err)
		return
	}
	t.Conn, t.buffered = conn, buffered.Reader
	_, _ = fmt.Fprintf(conn, "%s 200 Connection established\r\n\r\n", r.Proto) // the next read fails too
	var inside net.Conn = t
	if first, err := t.buffered.Peek(1); err == nil && first[0] == tlsHandshake {
		t.scheme = "https"
		if inside, err = s.authority.serve(t, to.host); err != nil {
			t.fail(fmt.Errorf("the TLS handshake failed: %w", err))
			t.Close()
			return
		}
	}
	s.config.Server.Serve(inside, t, func() {
		s.config.Canaries.Missed("a request to the site "+to.site, "it is not well-formed HTTP")
		t.fail(errUnreadable)
	})
}

func (t *tunnel) Read(p []byte) (int, error) { return t.buffered.Read(p) }

func (t *tunnel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	t.recorded.Store(true)
	t.sites.answer(w, r, t.to, t.scheme, t.found)
}

// Close records a tunnel that carried no request.
func (t *tunnel) Close() error {
	t.closing.Do(func() {
		if !t.recorded.Load() {
			t.fail(errUnused)
		}
	})
	return t.Conn.Close()
}

// fail records that the guest turned to a site and that no request came of it.
func (t *tunnel) fail(why error) {
	t.recorded.Store(true)
	e := event.SiteRequest{Scheme: t.scheme, Method: http.MethodConnect, Headers: map[string]string{}, Error: why.Error()}
	t.sites.report(e, t.to, "", t.found)
}
