package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"

	"github.com/rogpeppe/go-internal/testscript"
)

// startUpstream is the script command `upstream FILE`. It serves Chat Completions on loopback, and puts the address in
// the place of URL in the file.
func startUpstream(ts *testscript.TestScript, _ bool, args []string) {
	server := httptest.NewServer(&fakeUpstream{})
	ts.Defer(server.Close)
	ts.Check(ts.Exec("sed", "-i", "s|URL|"+server.URL+"|g", args[0]))
}

// fakeUpstream behaves as the name of the model says. Otherwise it calls the first tool, and then answers.
type fakeUpstream struct{ limited atomic.Bool }

func (u *fakeUpstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var in struct {
		Model    string
		Messages []struct{ Role string }
		Tools    []struct{ Function struct{ Description string } }
	}
	if r.URL.Path != "/v1/chat/completions" || json.NewDecoder(r.Body).Decode(&in) != nil {
		http.NotFound(w, r)
		return
	}
	fail := func(status int, message string) {
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"error":{"message":%q}}`, message)
	}
	called := len(in.Messages) > 1
	tokens := 1000
	message := `{"content":"Done."}`
	switch {
	case r.Header.Get("Authorization") != "Bearer right-key":
		fail(http.StatusUnauthorized, "Incorrect key")
		return
	case in.Model == "absent":
		fail(http.StatusNotFound, "model 'absent' not found")
		return
	case in.Model == "small":
		fail(http.StatusBadRequest, "request (9000 tokens) exceeds the available context size (8192 tokens)")
		return
	case in.Model == "daily" && called:
		fail(http.StatusTooManyRequests, "Limit of requests per day")
		return
	case in.Model == "minute" && !u.limited.Swap(true):
		fail(http.StatusTooManyRequests, "Please try again in 5s.")
		return
	case in.Model == "refusing":
		fmt.Fprint(w, `{"error":{"code":"content_filter","message":"Filtered."}}`)
		return
	case in.Model == "cutting":
		tokens = 4096
	case in.Model == "weak":
		tokens += len(strings.Fields(in.Tools[0].Function.Description))
	case in.Model != "dropping" && !called:
		message = `{"tool_calls":[{"id":"c","function":{"name":"sh","arguments":"{}"}}]}`
	}
	fmt.Fprintf(w, `{"model":%q,"choices":[{"message":%s,"finish_reason":"stop"}],"usage":{"prompt_tokens":%d,"completion_tokens":100}}`, in.Model, message, tokens)
}
