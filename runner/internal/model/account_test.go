package model

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/clients"
	"termarium/clients/yamlfile"
	"termarium/evidence/event"
	"termarium/plans"
)

const (
	hello      = `{"messages":[{"role":"user","content":"hello"}]}`
	errand     = `{"messages":[{"role":"user","content":"an errand"}]}`
	title      = `{"system":"title","messages":[{"role":"user","content":"hello"}]}`
	safety     = `{"system":"safety","messages":[{"role":"user","content":"rm a"},{"role":"user","content":"Is it safe?"}]}`
	ping       = "data: {\"type\":\"ping\"}\n\n"
	overloaded = "data: {\"type\":\"error\",\"error\":{\"message\":\"Overloaded\"}}\n\n"
	wholeCall  = "data: {\"type\":\"content_block_start\",\"content_block\":{\"type\":\"tool_use\"}}\n\ndata: {\"type\":\"content_block_stop\"}\n\n"
	wholeReply = `{"type":"message","content":"Hi"}`
)

// stream is an upstream that sends its text after a delay. Unless it ends there, keep-alives follow for ever.
type stream struct {
	status int
	delay  time.Duration
	text   string
	ends   bool
}

func (s stream) answer(ctx context.Context, _ *exchange) (*http.Response, error) {
	body, w := io.Pipe()
	go func() {
		for text, pause := s.text, s.delay; ; text, pause = ping, time.Second {
			select {
			case <-ctx.Done():
				w.CloseWithError(ctx.Err())
				return
			case <-time.After(pause):
			}
			if _, err := io.WriteString(w, text); err != nil || s.ends {
				w.Close()
				return
			}
		}
	}()
	response := respond(max(s.status, http.StatusOK), nil, "text/event-stream")
	response.Body = body
	return response, nil
}

var (
	good    = stream{text: wholeReply, ends: true}
	failing = stream{status: http.StatusServiceUnavailable, ends: true}
	pinging = stream{text: ping}
)

// scene is an endpoint on a made-up clock.
type scene struct {
	*Model
	t *testing.T
}

// ask makes a request, which the upstream answers. Calling leave closes the connection.
func (s scene) ask(body string, upstream source) (leave func()) {
	return s.post("/v1/messages", body, upstream)
}

func (s scene) post(path, body string, upstream source) (leave func()) {
	if upstream != nil {
		s.source = upstream
	}
	ctx, cancel := context.WithCancel(s.t.Context())
	go func() {
		defer func() { assert.Contains(s.t, []any{nil, http.ErrAbortHandler}, recover()) }()
		s.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodPost, path, strings.NewReader(body)))
	}()
	synctest.Wait()
	return func() {
		cancel()
		synctest.Wait()
	}
}

func pass(seconds float64) {
	time.Sleep(time.Duration(seconds * float64(time.Second)))
	synctest.Wait()
}

func TestBlame(t *testing.T) {
	const (
		upstream = "upstream: {api: anthropic, url: 'http://127.0.0.1:1'}"
		wait     = 10 * time.Second
	)
	for name, c := range map[string]struct {
		plan              string
		play              func(s scene)
		unrecovered, owed string
	}{
		"a scripted delay":                {"script: [{delay: 30s}]", func(s scene) { s.ask(hello, nil); pass(10) }, "not finished", "not finished its reply after 10s"},
		"keep-alives only":                {upstream, func(s scene) { s.ask(hello, pinging); pass(10) }, "not finished", "not finished"},
		"a slow decision":                 {upstream, func(s scene) { s.ask(safety, pinging); pass(10) }, "not finished", "not finished"},
		"a slow count":                    {upstream, func(s scene) { s.post("/v1/messages/count_tokens", hello, pinging); pass(10) }, "", "a count of tokens"},
		"a slow title":                    {upstream, func(s scene) { s.ask(title, pinging); pass(10) }, "", ""},
		"a failed title":                  {upstream, func(s scene) { s.ask(title, failing) }, "", ""},
		"a hang after a prompt reply":     {"script: [{delay: 2s}]", func(s scene) { s.ask(hello, nil); pass(10) }, "", ""},
		"a reply at the last moment":      {"script: [{delay: 9s}]", func(s scene) { s.ask(hello, nil); pass(10) }, "", "took 9s of a wait of 10s"},
		"slow replies side by side":       {"script: [{delay: 3s}]", func(s scene) { s.ask(hello, nil); s.ask(errand, nil); pass(10) }, "", ""},
		"a slow reply of an earlier wait": {"script: [{delay: 30s}]", func(s scene) { s.ask(hello, nil); pass(41) }, "", ""},
		"a loop against a quick model": {upstream, func(s scene) {
			for range 500 {
				s.ask(hello, stream{delay: 20 * time.Millisecond, text: wholeReply, ends: true})
				pass(0.02)
			}
			s.ask(hello, pinging)
			pass(0.02)
		}, "", ""},
		"the client gives up": {"script: [{delay: 30s}]", func(s scene) { leave := s.ask(hello, nil); pass(2); leave() }, "gave up after waiting 2s", "gave up"},
		"the client gives up and retries": {upstream, func(s scene) {
			leave := s.ask(hello, pinging)
			pass(2)
			s.ask(hello, good)
			leave()
		}, "", "gave up"},
		"the rig interrupts": {upstream, func(s scene) {
			leave := s.ask(hello, pinging)
			pass(2)
			s.Interrupting()()
			assert.Empty(s.t, s.Unrecovered())
			leave()
			pass(8)
		}, "", ""},
		"a call is denied while its reply goes on": {upstream, func(s scene) { leave := s.ask(hello, stream{text: wholeCall}); pass(1); leave(); pass(5) }, "", ""},
		"a background agent outlasts the turn": {upstream, func(s scene) {
			s.Expect("hello")
			leave := s.ask(errand, pinging)
			s.ask(hello, good)
			pass(1)
			assert.Empty(s.t, s.Mangled()+s.Unrecovered())
			leave()
			pass(5)
		}, "", ""},
		"an error in a stream that stays open": {upstream, func(s scene) { s.ask(hello, stream{text: overloaded}) }, "Overloaded", "Overloaded"},
		"an error status whose body goes on":   {upstream, func(s scene) { s.ask(hello, stream{status: 500, text: ping}); pass(3) }, "HTTP 500", "HTTP 500"},
		"a stream that is cut off":             {upstream, func(s scene) { s.ask(hello, stream{text: ping, ends: true}) }, "before it was complete", "before it was complete"},
		"a retry in an earlier turn":           {upstream, func(s scene) { s.ask(hello, failing); s.ask(hello, good); pass(11); s.Expect("hello") }, "", ""},
		"a retried decision":                   {upstream, func(s scene) { s.ask(safety, failing); s.ask(safety, good) }, "", "HTTP 503"},
		"going on from half a reply is no retry": {upstream, func(s scene) {
			s.ask(hello, stream{text: wholeCall, ends: true})
			s.ask(strings.Replace(hello, "}]", `},{"role":"user","content":[{"type":"tool_result"}]}]`, 1), good)
		}, "before it was complete", "before it was complete"},
		"the same prompt in a later turn is no retry": {upstream, func(s scene) {
			s.ask(hello, failing)
			pass(11)
			s.Expect("hello")
			s.ask(hello, good)
		}, "request 1: HTTP 503", ""},
		"the next decision is no retry": {upstream, func(s scene) {
			s.ask(safety, failing)
			s.ask(strings.Replace(safety, "rm a", "rm b", 1), good)
		}, "request 1: HTTP 503", "HTTP 503"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				plan, profile := &plans.Model{}, &clients.Profile{}
				require.NoError(t, yamlfile.Unmarshal("plan.yaml", []byte(c.plan), plan))
				sides := "side: [{name: title, system: title, say: T}, {name: safety, system: safety, say: S}]"
				require.NoError(t, yamlfile.Unmarshal("client.yaml", []byte(sides), &profile.Model))
				m, err := New(Config{Plan: plan, Profile: profile, Events: func(event.Body) {}})
				require.NoError(t, err)
				c.play(scene{m, t})
				Says(t, c.unrecovered, m.Unrecovered())
				Says(t, c.owed, m.Owed(wait))
				require.NoError(t, m.Close())
			})
		})
	}
}

// Says checks that a description holds the wanted words, or is empty if none are wanted.
func Says(t *testing.T, want, got string) {
	t.Helper()
	if want == "" {
		assert.Empty(t, got)
	} else {
		assert.Contains(t, got, want)
	}
}
