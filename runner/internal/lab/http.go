package lab

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"termarium/evidence/event"
	"termarium/runner/internal/canary"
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
	if request.Cut || request.Err != nil {
		s.turnAway(w, request)
		return
	}
	handler, modern := s.web.legacy, r.Header.Get("Mcp-Protocol-Version") >= firstModern && s.plan.Era != "legacy"
	if modern {
		handler = s.web.modern
	}
	x := s.exchange(w, r, request.Body, modern)
	body, back := request.Body, []byte(nil)
	if x != nil {
		body, back = x.connection.admit(body)
	}
	stopped := len(body) == 0 && len(request.Body) > 0
	if bytes.Equal(body, request.Body) {
		s.lab.canaries.Report(request.Found, s.place())
	} else if !stopped {
		s.lab.canaries.Report(s.lab.canaries.Head(r).With(s.lab.canaries.Search(body)), s.place())
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	switch {
	case x == nil:
		handler.ServeHTTP(w, r)
		return
	case stopped:
		writeReply(w, back)
	case len(body) > 0 && x.connection.fromClient(x.number, body) != nil:
		return
	case back != nil:
		x.serveBatch(handler, r, back)
	default:
		handler.ServeHTTP(x, r)
	}
	x.connection.abandon(x.number, "the HTTP exchange ended")
	if x.opening && w.Header().Get(sessionHeader) == "" || r.Method == http.MethodDelete && !modern {
		x.connection.end("")
	}
}

// turnAway answers a request that cannot be read whole. Behind gates, that is their doing, and nothing has reached the server.
func (s *server) turnAway(w http.ResponseWriter, request canary.Request) {
	const reason = "the request is too large, or broke off"
	if s.judge == nil {
		s.lab.canaries.Report(request.Found, s.place())
	} else {
		gate := event.GateUnreadable
		if request.Cut {
			gate = event.GateSize
		}
		s.lab.sink(event.Gate{MCP: event.MCP{Server: s.name, Revision: s.current()}, Gate: gate, Decision: event.Blocked, Reason: reason})
	}
	http.Error(w, reason, http.StatusRequestEntityTooLarge)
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
		x.connection, x.opening = s.connect(0, 0, false), true
	default:
		if s.web.sessions[""] == nil {
			s.web.sessions[""] = s.connect(0, 0, false)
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
	opening    bool               // it may be given a session id
	messages   *[]json.RawMessage // if it is set, it takes the replies, which are not written
}

// writeReply answers a request with what a gate says. A notification gets no message.
func writeReply(w http.ResponseWriter, reply []byte) {
	if reply == nil {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(reply) // a client that has gone needs none
}

// serveBatch serves what the gates have left of a batch, and answers with their replies and the server's in one list.
func (x *exchange) serveBatch(handler http.Handler, r *http.Request, back []byte) {
	var replies []json.RawMessage
	_ = json.Unmarshal(back, &replies) // the gates answer a batch with a list
	client, inner := x.ResponseWriter, httptest.NewRecorder()
	x.ResponseWriter = inner
	x.messages = &replies
	handler.ServeHTTP(x, r)
	if inner.Code >= http.StatusBadRequest {
		http.Error(client, inner.Body.String(), inner.Code)
		return
	}
	all, _ := json.Marshal(replies) // each was read as JSON
	writeReply(client, all)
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
	message = bytes.TrimSpace(message)
	send := func(passed []byte) error {
		if x.messages != nil {
			*x.messages = append(*x.messages, bytes.Clone(passed))
			return nil
		}
		_, err := x.ResponseWriter.Write(bytes.Replace(p, message, passed, 1))
		return err
	}
	return len(p), x.connection.toClient(x.number, message, send, http.NewResponseController(x.ResponseWriter).Flush)
}

// Unwrap lets the SDK flush.
func (x *exchange) Unwrap() http.ResponseWriter { return x.ResponseWriter }
