package model

import (
	"context"
	"net/http"
	"strconv"
	"sync"
	"time"

	"termarium/evidence"
	"termarium/evidence/event"
	"termarium/runner/internal/model/wire"
)

const (
	// patience is how long one request may wait for rate limits in all. Codex and Node.js give up after five minutes.
	patience = 4 * time.Minute
	// A request is sent again at most mostResends times. The least wait begins at leastWait and doubles, so that they
	// span more than a minute even if the provider asks for less.
	mostResends = 10
	leastWait   = 100 * time.Millisecond
)

// retryAfter returns the wait that the provider asks for, and whether it names one.
func (x *exchange) retryAfter() (time.Duration, bool) {
	if wait, ok := parseWait(x.header.Get("Retry-After-Ms"), time.Millisecond); ok {
		return wait, true
	}
	value := x.header.Get("Retry-After")
	if wait, ok := parseWait(value, time.Second); ok {
		return wait, true
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(0, time.Until(at)), true
	}
	return x.reply.Wait, x.reply.Wait > 0
}

func parseWait(value string, unit time.Duration) (time.Duration, bool) {
	number, err := strconv.ParseFloat(value, 64)
	return time.Duration(number * float64(unit)), err == nil && number >= 0 && number < 1e9
}

// briefLimit reports whether the reply is a rate limit that is worth waiting out, and for how long. A script's is
// there to be met, and a title is not worth the wait.
func (x *exchange) briefLimit() (time.Duration, bool) {
	if x.reply.Limit != wire.RateLimit || x.plan.Scripted() {
		return 0, false
	}
	x.read()
	wait, named := x.retryAfter()
	wait = max(wait, leastWait<<x.resends)
	return wait, named && !x.view.cosmetic() && x.resends < mostResends && x.waited+wait <= patience
}

// waitOut records a rate limit, forgets that answer, and lets the wait pass.
func (x *exchange) waitOut(ctx context.Context, wait time.Duration) {
	x.log.write(entry{Kind: "limit", Request: x.number, Status: x.status, body: x.received})
	x.config.Events(event.ModelWait{Request: x.number, Side: x.view.side != nil, Seconds: evidence.Seconds(wait), Error: clip(x.problem())})
	x.answer = answer{reply: &wire.Reply{}}
	x.resends++
	x.waited += wait
	defer x.waits.begin()()
	select {
	case <-ctx.Done():
	case <-time.After(wait):
		x.account.postpone(x.debt, wait)
	}
}

// reportQuota ends the attempt if the reply is a limit. After a failed title the conversation may well go on.
func (x *exchange) reportQuota() {
	if x.reply.Limit == wire.NoLimit {
		return
	}
	x.read()
	if x.view.cosmetic() {
		return
	}
	wait, _ := x.retryAfter()
	if x.reply.Limit == wire.Exhausted && wait <= patience {
		wait = 0 // it will not have lifted by then, so the plan's pause applies
	}
	x.fault(event.Quota, x.debt.describe(x.problem()), wait)
}

// waits measures the time in which at least one request was waiting out a rate limit.
type waits struct {
	mu      sync.Mutex
	waiting int
	since   time.Time
	total   time.Duration
}

func (w *waits) begin() (end func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.waiting == 0 {
		w.since = time.Now()
	}
	w.waiting++
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.waiting--
		if w.waiting == 0 {
			w.total += time.Since(w.since)
		}
	}
}

// Waited returns the time so far in which the endpoint waited out rate limits. No wait for the client counts it.
func (m *Model) Waited() time.Duration {
	w := &m.waits
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.waiting > 0 {
		return w.total + time.Since(w.since)
	}
	return w.total
}
