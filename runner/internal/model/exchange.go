package model

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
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

	answer
	resends   int           // after rate limits
	waited    time.Duration // for them
	answering bool          // the client has the status and the headers
	opened    bool          // and the event that opens a stream

	recorded        map[int]bool // the calls that have their event, by their place in the reply
	recordedResults int
	ended           bool // the end of the reply has been noted
	charged         wire.Usage
	cost            float64
}

// answer is what the source has given for a request.
type answer struct {
	status   int
	header   http.Header
	reply    *wire.Reply
	received []byte
}

// serve returns an error if the answer broke off.
func (x *exchange) serve(ctx context.Context) error {
	request := x.config.Canaries.Read(x.from, maxBody, aRequest)
	x.body, x.found = request.Body, request.Found
	if request.Err != nil && !request.Cut {
		x.reportUnnumbered(x.found)
		return request.Err
	}
	if x.route.Count || x.route.List {
		x.reportUnnumbered(x.found)
		x.inquire(ctx)
		return nil
	}
	var reached *capReached
	x.number, reached = x.admit()
	x.began = time.Now()
	x.reply = &wire.Reply{}
	x.read = sync.OnceFunc(x.readRequest)
	defer time.AfterFunc(headStart, x.read).Stop()
	var err error
	switch {
	case request.Cut:
		x.refuse(http.StatusRequestEntityTooLarge, "the request is larger than the limit of 32 MiB")
	case reached != nil:
		x.fault(reached.reason, reached.detail, 0)
		x.refuse(http.StatusBadRequest, reached.detail)
	default:
		err = x.relay(ctx)
	}
	x.finish(ctx.Err() != nil, reached != nil)
	return err
}

func (x *exchange) refuse(status int, message string) {
	x.status, x.reply.Error = status, message
	refuse(x.to, x.route.API, status, message)
}

// inquire answers a request for a count of tokens or for the list of models, which no model sees and no cap counts.
func (x *exchange) inquire(ctx context.Context) {
	kind := "count"
	if x.route.List {
		kind = "models"
	}
	// A client can do without the answer, but it may wait for it.
	d := &debt{question: question{purpose: kind}, began: time.Now(), scripted: x.plan.Scripted(), background: true}
	x.account.open(d)
	defer x.account.settle(d, "")
	response, err := x.source.answer(ctx, x)
	if err != nil {
		refuse(x.to, x.route.API, http.StatusBadGateway, err.Error())
		return
	}
	defer response.Body.Close()
	x.log.write(entry{Kind: kind, Path: clip(x.from.URL.Path), Status: response.StatusCode})
	maps.Copy(x.to.Header(), response.Header)
	x.to.WriteHeader(response.StatusCode)
	_, _ = io.Copy(x.to, response.Body) // the client sees any failure itself
}

// announce records what has been read of a reply before the client gets it: each call as soon as it is whole, since
// Claude Code and Codex start it then, and the reply's end or failure, so that a turn cannot end first.
func (x *exchange) announce() {
	reply := x.reply
	x.charge(reply.Usage)
	over := reply.Done || reply.Error != "" || x.status >= http.StatusMultipleChoices
	if !over && len(x.recorded) == len(reply.Calls) && x.recordedResults == len(reply.Results) {
		return
	}
	x.read()
	if over {
		x.account.settle(x.debt, x.problem())
	}
	if x.view.side != nil {
		return
	}
	x.recordCalls()
	if reply.Done && !x.ended {
		x.ended = true
		x.recordWritten()
		x.turn.replied(x.view, reply)
	}
}

// problem says what is wrong with the reply, if anything. A refusal is an answer, whatever its status.
func (x *exchange) problem() string {
	reply := x.reply
	switch {
	case reply.Refused && x.unreadable == nil:
		return ""
	case x.status >= http.StatusMultipleChoices:
		return fmt.Sprintf("HTTP %d: %s", x.status, cmp.Or(reply.Error, http.StatusText(x.status)))
	case reply.Error != "":
		return reply.Error
	case x.unreadable != nil:
		return "the request could not be read: " + x.unreadable.Error()
	case !reply.Done:
		return "the reply ended before it was complete"
	case len(reply.Text) == 0 && len(reply.Calls) == 0 && !reply.Cut && x.view.fresh():
		return "the reply was empty"
	}
	return ""
}

// gaveCall reports whether a whole call has passed. A client may start it at once, and drop the rest if it is denied.
func (x *exchange) gaveCall() bool {
	for i, call := range x.reply.Calls {
		if x.reply.Whole(i) && call.Form != wire.Hosted {
			return true
		}
	}
	return false
}

// sideModel returns the model that the plan gives this request in place of the client's choice, or "".
func (x *exchange) sideModel() string {
	up := x.plan.Upstream
	if up == nil || up.SideName == "" || x.read == nil {
		return ""
	}
	x.read()
	if x.view.side == nil {
		return ""
	}
	return up.SideName
}

// StoppedWaiting is the error of a reply whose client left before its end.
const StoppedWaiting = "the client stopped waiting"

func (x *exchange) finish(abandoned, capped bool) {
	x.read()
	reply, problem := x.reply, x.problem()
	estimated := x.chargeRest()
	switch {
	case capped:
		x.account.drop(x.debt, true)
	case abandoned && !reply.Done && reply.Error == "" && x.status < http.StatusMultipleChoices:
		problem = StoppedWaiting
		x.account.drop(x.debt, x.closed.Err() != nil || x.gaveCall())
	default:
		x.account.settle(x.debt, problem)
	}
	if problem == "" && !x.plan.Scripted() && !x.view.cosmetic() {
		x.context.reply(x.number, x.view, reply)
	}
	x.log.write(entry{Kind: "reply", Request: x.number, Status: x.status, body: x.received})
	e := event.ModelReply{
		Request: x.number, Side: x.view.side != nil, Status: x.status, OK: problem == "", Error: clip(problem),
		Text: clip(string(reply.Text)), Stop: reply.Stop(), Model: clipTo(reply.Model, maxName),
		InputTokens: reply.Input, CachedTokens: reply.Cached, CacheWriteTokens: reply.CacheWrite,
		OutputTokens: reply.Output, ReasoningTokens: reply.Reasoning, Estimated: estimated,
	}
	if x.plan.Prices != nil {
		e.Cost = new(x.cost)
	}
	x.config.Events(e)
}

func clip(text string) string { return clipTo(text, maxText) }

func clipTo(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.Clone(strings.ToValidUTF8(text[:limit], ""))
}
