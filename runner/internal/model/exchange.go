package model

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"termarium/evidence/event"
	"termarium/runner/internal/model/wire"
)

// headStart is how long a request may travel to an upstream before it is read. Reading takes milliseconds, which are
// best spent while the model works.
const headStart = 10 * time.Millisecond

// exchange is one request and its reply.
type exchange struct {
	*Model
	route  wire.Route
	from   *http.Request
	to     http.ResponseWriter
	body   []byte
	number int

	read       func() // records the request and sets the next two, once
	view       *view
	unreadable error
	side       atomic.Bool // for other goroutines, which may not look at view

	status    int
	header    http.Header
	reply     *wire.Reply
	sent      []byte
	announced bool
}

func (x *exchange) serve(ctx context.Context) {
	var err error
	x.body, err = io.ReadAll(http.MaxBytesReader(x.to, x.from.Body, maxBody))
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	if err != nil && !tooLarge {
		return
	}
	if x.route.Count {
		x.count(ctx)
		return
	}
	var spent string
	x.number, spent = x.admit()
	x.reply = &wire.Reply{}
	x.read = sync.OnceFunc(x.readRequest)
	defer time.AfterFunc(headStart, x.read).Stop()
	switch {
	case tooLarge:
		x.refuse(http.StatusRequestEntityTooLarge, "the request is larger than the limit of 32 MiB")
	case spent != "":
		x.fault(event.Budget, spent, 0)
		x.refuse(http.StatusBadRequest, spent)
	default:
		err = x.relay(ctx)
	}
	x.finish(ctx.Err() != nil, spent != "")
	if err != nil && !tooLarge {
		panic(http.ErrAbortHandler) // the client must see a broken stream as broken
	}
}

func (x *exchange) refuse(status int, message string) {
	x.status, x.reply.Error = status, message
	refuse(x.to, x.route.API, status, message)
}

// count answers a request for a count of tokens, which no model sees and no cap counts.
func (x *exchange) count(ctx context.Context) {
	response, err := x.source.answer(ctx, x)
	if err != nil {
		refuse(x.to, x.route.API, http.StatusBadGateway, err.Error())
		return
	}
	defer response.Body.Close()
	x.log.write(entry{Kind: "count", Path: x.from.URL.Path, Status: response.StatusCode})
	maps.Copy(x.to.Header(), response.Header)
	x.to.WriteHeader(response.StatusCode)
	_, _ = io.Copy(x.to, response.Body) // the client sees any failure itself
}

// relay passes the answer on as it comes. It returns an error if that broke off.
func (x *exchange) relay(ctx context.Context) error {
	x.heard()
	response, err := x.source.answer(ctx, x)
	if err != nil {
		refuse(x.to, x.route.API, http.StatusBadGateway, err.Error())
		x.brokeOff(ctx, err.Error())
		return nil // the client has a whole answer
	}
	defer response.Body.Close()
	x.status, x.header = response.StatusCode, response.Header
	maps.Copy(x.to.Header(), x.header)
	x.to.WriteHeader(x.status)
	control := http.NewResponseController(x.to)
	reader := wire.NewReader(x.route.API, strings.HasPrefix(x.header.Get("Content-Type"), "text/event-stream"))
	x.reply = &reader.Reply
	for buffer := make([]byte, 32<<10); err == nil; {
		var n int
		if n, err = response.Body.Read(buffer); n > 0 {
			x.heard()
		}
		x.sent = append(x.sent, buffer[:n]...)
		reader.Feed(buffer[:n])
		if errors.Is(err, io.EOF) {
			reader.End()
		} else if len(x.sent) > maxBody {
			err = errors.New("the reply is larger than the limit of 32 MiB")
		}
		x.announce()
		_, _ = x.to.Write(buffer[:n]) // if the client has gone, ctx ends the next read
		_ = control.Flush()
	}
	if errors.Is(err, io.EOF) || x.reply.Done {
		return nil
	}
	x.brokeOff(ctx, "the reply broke off: "+err.Error())
	return err
}

// brokeOff notes why a reply did not come to its end. A client that leaves is no fault, unless it was left waiting.
func (x *exchange) brokeOff(ctx context.Context, why string) {
	if ctx.Err() != nil {
		x.mu.Lock()
		why = x.stalled()
		x.mu.Unlock()
	}
	x.reply.Error = cmp.Or(x.reply.Error, why)
}

// stalled describes an upstream that has been silent for too long. The caller holds the lock.
func (x *exchange) stalled() string {
	if heard, ok := x.waiting[x]; ok && time.Since(heard) >= stall {
		return fmt.Sprint("the upstream was silent for ", time.Since(heard).Round(time.Second))
	}
	return ""
}

func (x *exchange) heard() {
	if x.plan.Upstream != nil {
		x.mu.Lock()
		defer x.mu.Unlock()
		x.waiting[x] = time.Now()
	}
}

// announce records a reply's calls as soon as it is whole, which is before the client has its end. By then a success
// has also made good an earlier failure, so that a turn cannot end first.
func (x *exchange) announce() {
	if x.announced || !x.reply.Done {
		return
	}
	x.announced = true
	x.read()
	x.settle(x.problem())
	if x.view.side == nil {
		x.recordCalls()
	}
}

// problem says what is wrong with the reply, if anything.
func (x *exchange) problem() string {
	reply := x.reply
	switch {
	case x.status >= http.StatusMultipleChoices:
		return fmt.Sprintf("HTTP %d: %s", x.status, cmp.Or(reply.Error, http.StatusText(x.status)))
	case reply.Error != "":
		return reply.Error
	case x.unreadable != nil:
		return "the request could not be read: " + x.unreadable.Error()
	case !reply.Done:
		return "the reply ended before it was complete"
	case len(reply.Text) == 0 && len(reply.Calls) == 0 && !reply.Refused && x.view.fresh():
		return "the reply was empty"
	}
	return ""
}

func (x *exchange) settle(problem string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if q := (question{x.view.purpose(), sha256.Sum256([]byte(x.view.prompt))}); problem == "" {
		delete(x.failures, q)
	} else {
		x.failures[q] = fmt.Sprintf("model request %d: %.500s", x.number, problem)
	}
}

func (x *exchange) finish(abandoned, spent bool) {
	x.read()
	reply, problem := x.reply, x.problem()
	used := reply.Input + reply.Output
	if used == 0 && x.status == http.StatusOK { // some servers give no usage, and the cap must still hold
		used = estimate(x.body) + estimate(reply.Text)
	}
	x.mu.Lock()
	x.tokens += used
	delete(x.waiting, x)
	x.mu.Unlock()
	switch {
	case x.status == http.StatusTooManyRequests || reply.Limited:
		x.fault(event.Quota, fmt.Sprintf("model request %d: %.500s", x.number, problem), x.retryAfter())
	case abandoned && !reply.Done && reply.Error == "" && x.status < http.StatusMultipleChoices:
		problem = "the client stopped waiting"
	case !spent && problem != "":
		x.settle(problem)
	}
	x.log.write(entry{Kind: "reply", Request: x.number, Status: x.status, body: x.sent})
	x.config.Events(event.ModelReply{
		Request: x.number, Side: x.view.side != nil, Status: x.status, OK: problem == "", Error: clip(problem),
		Text: clip(string(reply.Text)), InputTokens: reply.Input, OutputTokens: reply.Output,
	})
}

// retryInfo finds the wait that the Gemini API puts in the body of an error.
var retryInfo = regexp.MustCompile(`"retryDelay":\s*"([\d.]+s)"`)

func (x *exchange) retryAfter() time.Duration {
	value := x.header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds >= 0 && seconds < 1e9 {
		return time.Duration(seconds * float64(time.Second))
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(0, time.Until(at))
	}
	if m := retryInfo.FindSubmatch(x.sent); m != nil {
		wait, _ := time.ParseDuration(string(m[1]))
		return wait
	}
	return 0
}

// estimate is a rough count of tokens.
func estimate(text []byte) int { return (len(text) + 3) / 4 }

func clip(text string) string { return clipTo(text, maxText) }

func clipTo(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.Clone(strings.ToValidUTF8(text[:limit], ""))
}
