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
	"termarium/evidence/event"
	"termarium/plans"
)

// hanging is an upstream that sends the start of a stream, and then nothing.
type hanging string

func (h hanging) answer(ctx context.Context, _ *exchange) (*http.Response, error) {
	rest, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	response := respond(http.StatusOK, nil, "text/event-stream")
	response.Body = io.NopCloser(io.MultiReader(strings.NewReader(string(h)), rest))
	return response, nil
}

func TestHangingUpstream(t *testing.T) {
	const prompt, errand = `{"input":"hello"}`, `{"input":"title","text":{"format":{"schema":{}}}}`
	for name, c := range map[string]struct {
		request, start string
		patience       time.Duration
		during, after  string
	}{
		"the client leaves early":      {prompt, "data: {}\n\n", stall / 2, "^$", "^$"},
		"the client is left waiting":   {prompt, "data: {}\n\n", stall, "silent for 20s", "silent for 20s"},
		"a slow errand":                {errand, "data: {}\n\n", stall, "^$", "silent for 20s"},
		"the client leaves at a fault": {prompt, "data: {\"type\":\"error\",\"message\":\"Oops\"}\n\n", 0, "^$", "Oops"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				plan := &plans.Model{Upstream: &plans.Upstream{API: "openai"}}
				m, err := New(Config{Plan: plan, Profile: &clients.Profile{}, Events: func(event.Body) {}})
				require.NoError(t, err)
				m.source = hanging(c.start)
				ctx, leave := context.WithCancel(t.Context())
				request := httptest.NewRequestWithContext(ctx, http.MethodPost, "/v1/responses", strings.NewReader(c.request))
				go assert.PanicsWithValue(t, http.ErrAbortHandler, func() { m.ServeHTTP(httptest.NewRecorder(), request) })
				time.Sleep(c.patience)
				synctest.Wait()
				assert.Regexp(t, c.during, m.Unrecovered())
				leave()
				synctest.Wait()
				assert.Regexp(t, c.after, m.Unrecovered())
			})
		})
	}
}
