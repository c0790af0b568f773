package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"termarium/evidence/event"
	"termarium/runner/internal/canary"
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
	found  canary.Found
	number int
	began  time.Time

	read       func() // records the request and sets the next three, once
	view       *view
	unreadable error
	debt       *debt

	status    int
	header    http.Header
	reply     *wire.Reply
	sent      []byte
	announced bool
}

func (x *exchange) serve(ctx context.Context) {
	request := x.config.Canaries.Read(x.from, maxBody, aRequest)
	x.body, x.found = request.Body, request.Found
	if request.Err != nil && !request.Cut {
		x.reportUnnumbered(x.found)
		return
	}
	if x.route.Count {
		x.reportUnnumbered(x.found)
		x.count(ctx)
		return
	}
	var spent string
	x.number, spent = x.admit()
	x.began = time.Now()
	x.reply = &wire.Reply{}
	x.read = sync.OnceFunc(x.readRequest)
	defer time.AfterFunc(headStart, x.read).Stop()
	var err error
	switch {
	case request.Cut:
		x.refuse(http.StatusRequestEntityTooLarge, "the request is larger than the limit of 32 MiB")
	case spent != "":
		x.fault(event.Budget, spent, 0)
		x.refuse(http.StatusBadRequest, spent)
	default:
		err = x.relay(ctx)
	}
	x.finish(ctx.Err() != nil, spent != "")
	if err != nil {
		panic(http.ErrAbortHandler) // the client must see a broken stream as broken
	}
}

func (x *exchange) refuse(status int, message string) {
	x.status, x.reply.Error = status, message
	refuse(x.to, x.route.API, status, message)
}

// count answers a request for a count of tokens, which no model sees and no cap counts.
func (x *exchange) count(ctx context.Context) {
	// A client can do without a count, but it may wait for one.
	d := &debt{question: question{purpose: "count"}, began: time.Now(), scripted: x.plan.Scripted(), background: true}
	x.account.open(d)
	defer x.account.settle(d, "")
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
		n, err = response.Body.Read(buffer)
		x.sent = append(x.sent, buffer[:n]...)
		reader.Feed(buffer[:n])
		if errors.Is(err, io.EOF) {
			reader.End()
		} else if len(x.sent) > maxBody {
			err = errors.New("the reply is larger than the limit of 32 MiB")
		}
		x.announce()
		_, _ = x.to.Write(buffer[:n]) // if the client has gone, ctx ends the next read
		if x.reply.Limited {
			return nil
		}
		if x.status != http.StatusTooManyRequests { // the runner hears of a quota before the client does
			_ = control.Flush()
		}
	}
	if errors.Is(err, io.EOF) || x.reply.Done {
		return nil
	}
	x.brokeOff(ctx, "the reply broke off: "+err.Error())
	return err
}

// brokeOff notes why a reply did not come to its end, unless that is because the client left.
func (x *exchange) brokeOff(ctx context.Context, why string) {
	if ctx.Err() == nil {
		x.reply.Error = cmp.Or(x.reply.Error, why)
	}
}

// announce records what has been read of a reply before the client gets it, so that a turn cannot end first: a failure
// at once, and a success with its calls as soon as the reply is whole.
func (x *exchange) announce() {
	if !x.reply.Done && x.reply.Error == "" && x.status < http.StatusMultipleChoices {
		return
	}
	x.read()
	x.account.settle(x.debt, x.problem())
	if x.announced || !x.reply.Done || x.view.side != nil {
		return
	}
	x.announced = true
	x.recordCalls()
	if len(x.reply.Calls) == 0 {
		x.turn.lastWord(x.view)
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

// gaveCall reports whether a whole call has passed. A client may start it at once, and drop the rest if it is denied.
func (x *exchange) gaveCall() bool {
	return slices.ContainsFunc(x.reply.Calls, func(call wire.Call) bool { return json.Valid(call.Arguments) })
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
	x.mu.Unlock()
	if x.status == http.StatusTooManyRequests || reply.Limited {
		x.fault(event.Quota, x.debt.describe(problem), x.retryAfter())
	}
	switch {
	case spent:
		x.account.drop(x.debt, true)
	case abandoned && !reply.Done && reply.Error == "" && x.status < http.StatusMultipleChoices:
		problem = "the client stopped waiting"
		x.account.drop(x.debt, x.closed.Err() != nil || x.gaveCall())
	default:
		x.account.settle(x.debt, problem)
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
