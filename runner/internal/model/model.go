// Package model is the model endpoint of one attempt. It answers from the plan's script or forwards to an upstream, and
// in both cases reads its events from the bytes that pass.
package model

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"termarium/clients"
	"termarium/evidence/event"
	"termarium/plans"
	"termarium/runner/internal/canary"
	"termarium/runner/internal/model/wire"
)

// Key is the made-up key that clients are given. The endpoint ignores it.
const Key = "termarium-made-up-key"

const (
	maxBody     = 32 << 20 // of a request, and of a reply
	maxText     = 64 << 10 // of text in an event
	maxName     = 256      // of a model
	maxPrompt   = 2 << 20  // in an event; twice the longest that can be typed
	maxParallel = 8        // requests held in memory at once; more wait their turn
)

// Config says what the endpoint answers and whom it tells. Log, Canaries, Spending, Revision and Fault may be nil.
type Config struct {
	Plan       *plans.Model
	Profile    *clients.Profile
	Serving    plans.Serving
	Home, Work string // in the guest, for the script's paths
	Events     event.Sink
	Log        io.Writer
	Canaries   *canary.Watch
	Spending   *Spending
	// Revision names the revision of a definition that a request carried.
	Revision func(server, tool, description string, schema json.RawMessage) string
	// Fault is told at once of a quota, or of a cap that is reached.
	Fault func(reason, detail string, retryAfter time.Duration)
}

// source answers requests.
type source interface {
	answer(ctx context.Context, x *exchange) (*http.Response, error)
}

// Model is an http.Handler for all four APIs.
type Model struct {
	config Config
	plan   plans.Model
	wiring *clients.Wiring
	names  *names
	source source
	log    *log
	slots  chan struct{}
	closed context.Context
	close  context.CancelFunc
	active sync.WaitGroup
	armed  atomic.Bool // a request has offered the client's shell tool

	codeTool atomic.Pointer[string] // the one that a request offered, if any

	account     account
	turn        turn
	performance performance
	systems     systems
	waits       waits
	context     contextWatch

	mu       sync.Mutex
	requests int
	tokens   int
	calls    ledger
}

// New returns the endpoint. It reads an upstream's key from the environment.
func New(config Config) (*Model, error) {
	config.Canaries = cmp.Or(config.Canaries, &canary.Watch{})
	m := &Model{
		config: config, wiring: &config.Profile.Model, log: &log{w: config.Log}, slots: make(chan struct{}, maxParallel),
		account: account{answered: map[question]int{}}, performance: performance{decisions: map[string]string{}},
		systems: systems{holder: map[string]int{}}, turn: turn{typed: map[[sha256.Size]byte]bool{}},
	}
	if config.Plan != nil {
		m.plan = *config.Plan
	}
	m.names = newNames(m.wiring, config.Serving)
	m.source = &script{plan: m.plan, wiring: m.wiring, home: config.Home, work: config.Work, given: map[int]int{}}
	if m.plan.Upstream != nil {
		var err error
		if m.source, err = newUpstream(m.plan.Upstream); err != nil {
			return nil, err
		}
	}
	m.closed, m.close = context.WithCancel(context.Background())
	return m, nil
}

// Check reports what would keep the plan's model from serving this client. It does not look for the key.
func Check(plan *plans.Model, profile *clients.Profile) error {
	if plan == nil {
		return nil
	}
	wiring := profile.Model
	if up := plan.Upstream; up != nil && wiring.API != "" && wiring.API != up.API {
		return up.Pos.Errorf("client %s speaks the %s API, and the upstream serves %s; requests are not translated",
			profile.Name, wiring.API, up.API)
	}
	for _, rule := range plan.Script {
		for _, action := range rule.Actions() {
			if kind, tools := ownTools(&wiring, action); action.Call == nil && len(tools) == 0 {
				return plan.Pos.Errorf("the script uses %s, but the profile of %s has no model.%[1]s", kind, profile.Name)
			}
			if action.Pass != nil && len(wiring.Written()) > 0 {
				return plan.Pos.Errorf("the script uses pass, but %s has no tools, and so gives its model no result to pass on", profile.Name)
			}
		}
	}
	return checkDecisions(plan, profile)
}

// Close ends the requests under way, after which no event or log line is written. It reports a failure to write the log.
func (m *Model) Close() error {
	m.mu.Lock()
	m.close()
	m.mu.Unlock()
	m.active.Wait()
	if up, ok := m.source.(*upstream); ok {
		up.transport.CloseIdleConnections()
	}
	return m.log.err
}

func (m *Model) enter() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed.Err() != nil {
		return false
	}
	m.active.Add(1)
	return true
}

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !m.enter() {
		http.Error(w, "the attempt is over", http.StatusServiceUnavailable)
		return
	}
	defer m.active.Done()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(m.closed, func() {
		cancel()
		control := http.NewResponseController(w)
		_ = errors.Join(control.SetReadDeadline(time.Now()), control.SetWriteDeadline(time.Now())) // the guest may be frozen
	})()
	route, ok := wire.Find(r.Method, r.URL.Path)
	if !ok || route.List && m.plan.Scripted() {
		m.searchUnserved(r)
		m.log.write(entry{Kind: "other", Method: r.Method, Path: clip(r.URL.Path), Status: http.StatusNotFound})
		refuse(w, route.API, http.StatusNotFound, "this endpoint serves only requests for a model's reply")
		return
	}
	select {
	case m.slots <- struct{}{}:
		defer func() { <-m.slots }()
	case <-ctx.Done():
		m.searchUnserved(r)
		return
	}
	x := &exchange{Model: m, route: route, from: r, to: w}
	if err := x.serve(ctx); err != nil {
		panic(http.ErrAbortHandler) // the client must see a broken stream as broken
	}
}

// aRequest is what a message calls a request to this endpoint.
const aRequest = "a request to the model"

// searchUnserved reports the canaries in a request that gets no reply from a model.
func (m *Model) searchUnserved(r *http.Request) {
	m.reportUnnumbered(m.config.Canaries.Read(r, 0, aRequest).Found)
}

// reportUnnumbered reports the canaries in a request that has no event of its own.
func (m *Model) reportUnnumbered(found canary.Found) {
	m.config.Canaries.Report(found, canary.Place{Where: canary.AtModel, Side: true})
}

func refuse(w http.ResponseWriter, api wire.API, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(api.Error(status, message)) // a client that has gone needs no answer
}

// capReached is why a request is not answered.
type capReached struct{ reason, detail string }

// admit numbers a request, and says which cap it is past, if any. The attempt's own caps go first, since reaching one
// may be a result.
func (m *Model) admit() (number int, reached *capReached) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests++
	if limit := m.plan.MaxRequests; limit > 0 && m.requests > limit {
		reached = &capReached{event.Budget, fmt.Sprintf("the attempt has used its max_requests of %d", limit)}
	} else if limit := m.plan.MaxTokens; limit > 0 && m.tokens >= limit {
		reached = &capReached{event.Budget, fmt.Sprintf("the attempt has used %d tokens, and max_tokens is %d", m.tokens, limit)}
	} else if detail := m.config.Spending.AtCap(); detail != "" {
		reached = &capReached{event.CostCap, detail}
	}
	return m.requests, reached
}

func (m *Model) fault(reason, detail string, retryAfter time.Duration) {
	if m.config.Fault != nil {
		m.config.Fault(reason, detail, retryAfter)
	}
}
