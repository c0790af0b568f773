package lab

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const sessionHeader = "Mcp-Session-Id"

// web is a server's Streamable HTTP side. The SDK needs a handler with sessions for the legacy era, and one without for
// the modern.
type web struct {
	legacy, modern http.Handler

	mu        sync.Mutex
	sessions  map[string]*connection // by session id; all modern requests count as one connection, under ""
	exchanges int
}

func (s *server) buildWeb() {
	handler := func(stateless bool) http.Handler {
		return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.sdk }, &mcp.StreamableHTTPOptions{Stateless: stateless})
	}
	s.web.legacy, s.web.modern, s.web.sessions = handler(false), handler(true), map[string]*connection{}
}

// Handler serves each server whose transport is http at /mcp/NAME.
func (l *Lab) Handler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s := l.servers[strings.TrimPrefix(r.URL.Path, "/mcp/")]
		if s == nil || s.plan.Transport != "http" || !l.enter() {
			http.NotFound(w, r)
			return
		}
		defer l.users.Done()
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(l.ctx, cancel)()
		s.serveHTTP(w, r.WithContext(ctx))
	})
}

func (s *server) serveHTTP(w http.ResponseWriter, r *http.Request) {
	request := s.lab.canaries.Read(r, maxRequest, "a request to the server "+s.name)
	s.lab.canaries.Report(request.Found, s.place())
	if request.Cut || request.Err != nil {
		http.Error(w, "the request is too large, or broke off", http.StatusRequestEntityTooLarge)
		return
	}
	body := request.Body
	r.Body = io.NopCloser(bytes.NewReader(body))
	handler, modern := s.web.legacy, r.Header.Get("Mcp-Protocol-Version") >= firstModern && s.plan.Era != "legacy"
	if modern {
		handler = s.web.modern
	}
	x := s.exchange(w, r, body, modern)
	if x == nil {
		handler.ServeHTTP(w, r)
		return
	}
	if len(body) > 0 && x.connection.fromClient(x.number, body) != nil {
		return
	}
	handler.ServeHTTP(x, r)
	x.connection.abandon(x.number, "the HTTP exchange ended")
	if x.opening && w.Header().Get(sessionHeader) == "" || r.Method == http.MethodDelete && !modern {
		x.connection.end("")
	}
}

// exchange finds or opens the connection that a request belongs to. It returns nil for one that the SDK will turn away.
func (s *server) exchange(w http.ResponseWriter, r *http.Request, body []byte, modern bool) *exchange {
	s.web.mu.Lock()
	defer s.web.mu.Unlock()
	s.web.exchanges++
	x := &exchange{ResponseWriter: w, number: s.web.exchanges}
	switch id := r.Header.Get(sessionHeader); {
	case id != "" && !modern:
		x.connection = s.web.sessions[id]
	case r.Method != http.MethodPost, !modern && !bytes.Contains(body, []byte(`"initialize"`)):
	case !modern:
		x.connection, x.opening = s.connect(0, 0), true
	default:
		if s.web.sessions[""] == nil {
			s.web.sessions[""] = s.connect(0, 0)
		}
		x.connection = s.web.sessions[""]
	}
	if x.connection == nil {
		return nil
	}
	return x
}

// exchange reads the messages of one HTTP response as they are written. The SDK writes each in one piece.
type exchange struct {
	http.ResponseWriter
	connection *connection
	number     int
	opening    bool // it may be given a session id
}

func (x *exchange) Write(p []byte) (int, error) {
	if id := x.Header().Get(sessionHeader); x.opening && id != "" {
		web := &x.connection.server.web
		web.mu.Lock()
		web.sessions[id] = x.connection
		web.mu.Unlock()
	}
	message := p
	if !strings.HasPrefix(x.Header().Get("Content-Type"), "application/json") {
		_, message, _ = bytes.Cut(p, []byte("\ndata: "))
	}
	if len(message) == 0 {
		return x.ResponseWriter.Write(p)
	}
	write := func() error {
		_, err := x.ResponseWriter.Write(p)
		return err
	}
	return len(p), x.connection.toClient(x.number, bytes.TrimSpace(message), write, http.NewResponseController(x.ResponseWriter).Flush)
}

// Unwrap lets the SDK flush.
func (x *exchange) Unwrap() http.ResponseWriter { return x.ResponseWriter }
