package model

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"time"

	"termarium/runner/internal/model/wire"
)

// relay passes the answer on, and asks again after a rate limit that it has waited out. It returns an error if the
// answer broke off.
func (x *exchange) relay(ctx context.Context) error {
	for {
		rest, err := x.send(ctx)
		wait, brief := x.briefLimit()
		if brief && !x.reply.Begun() {
			x.waitOut(ctx, wait)
			continue
		}
		if !brief { // after part of a reply, only the client can ask again
			x.reportQuota()
		}
		x.announce()
		x.pass(rest)
		return err
	}
}

// send asks once. It returns the end of the answer, which the client has not been given yet.
func (x *exchange) send(ctx context.Context) (rest []byte, err error) {
	response, err := x.source.answer(ctx, x)
	if err != nil {
		x.brokeOff(ctx, err.Error())
		return x.route.API.Error(http.StatusBadGateway, err.Error()), nil
	}
	defer response.Body.Close()
	x.status, x.header = response.StatusCode, response.Header
	if x.status >= http.StatusMultipleChoices {
		x.readError(response.Body)
		return x.received, nil
	}
	rest, err = x.stream(response.Body)
	if err == nil || x.reply.Done {
		return rest, nil
	}
	x.brokeOff(ctx, "the reply broke off: "+err.Error())
	return rest, err
}

// errorPatience is how long the body of an error may take. The client gets nothing until it has been read.
const errorPatience = 2 * time.Second

func (x *exchange) readError(body io.ReadCloser) {
	defer time.AfterFunc(errorPatience, func() { body.Close() }).Stop()
	x.received, _ = io.ReadAll(io.LimitReader(body, maxBody)) // the status says enough of one that breaks off
	x.reply = wire.ReadError(x.received)
	switch x.status {
	case http.StatusTooManyRequests:
		x.reply.Limited(string(x.received))
	case http.StatusPaymentRequired:
		x.reply.Limit = wire.Exhausted
	}
}

// stream passes each event on once it has been read and recorded. It stops at one that reports a limit.
func (x *exchange) stream(body io.Reader) (held []byte, err error) {
	reader := wire.NewReader(x.route.API)
	x.reply = &reader.Reply
	openedBefore := x.opened
	buffer := make([]byte, 32<<10)
	for err == nil {
		var n int
		n, err = body.Read(buffer)
		x.received = append(x.received, buffer[:n]...)
		if len(x.received) > maxBody {
			return nil, errors.New("the reply is larger than the limit of 32 MiB")
		}
		var ready []byte
		for line := range bytes.Lines(buffer[:n]) {
			held = append(held, line...)
			reader.Feed(line)
			if x.reply.Limit != wire.NoLimit {
				break
			}
			if !reader.Settled() {
				continue
			}
			if !reader.Opening() || !openedBefore { // after a wait, the client must not see the reply begin twice
				ready = append(ready, held...)
			}
			x.opened = x.opened || reader.Opening()
			held = held[:0]
		}
		limited := x.reply.Limit != wire.NoLimit
		if !limited || x.reply.Begun() { // a limit before the first word may yet be waited out
			x.announce()
		}
		if len(ready) > 0 {
			x.pass(ready)
		}
		if limited {
			return append(held, '\n'), nil
		}
	}
	if !errors.Is(err, io.EOF) {
		return held, err
	}
	reader.End()
	return held, nil
}

// pass gives the client some bytes, and before the first of them the status and the headers.
func (x *exchange) pass(data []byte) {
	if !x.answering {
		x.to.Header().Set("Content-Type", "application/json")
		if x.header != nil {
			x.to.Header()["Content-Type"] = nil // net/http would guess one where the upstream gave none
			maps.Copy(x.to.Header(), x.header)
		}
		x.to.WriteHeader(cmp.Or(x.status, http.StatusBadGateway))
		x.answering = true
	}
	_, _ = x.to.Write(data) // if the client has gone, ctx ends the next read
	_ = http.NewResponseController(x.to).Flush()
}

// brokeOff notes why a reply did not come to its end, unless that is because the client left.
func (x *exchange) brokeOff(ctx context.Context, why string) {
	if ctx.Err() == nil {
		x.reply.Error = cmp.Or(x.reply.Error, why)
	}
}
