package wire_test

import (
	"encoding/json"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"termarium/runner/internal/model/wire"
)

var paths = []string{"/v1/messages", "/v1/responses", "/v1/chat/completions", "/v1beta/models/m:generateContent"}

func TestReplyReadsBackHoweverItIsSplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		route, _ := wire.Find(http.MethodPost, rapid.SampledFrom(paths).Draw(t, "path"))
		req := &wire.Request{API: route.API, Stream: rapid.Bool().Draw(t, "stream")}
		sent := wire.Reply{Text: []byte(rapid.String().Draw(t, "text")), Usage: wire.Usage{Input: 5, Output: 3}}
		for _, id := range rapid.SliceOfN(rapid.StringMatching(`\w+`), 0, 3).Draw(t, "calls") {
			arguments, err := json.Marshal(map[string]string{"a": rapid.String().Draw(t, "argument")})
			require.NoError(t, err)
			sent.Calls = append(sent.Calls, wire.Call{ID: id, Name: "tool" + id, Arguments: arguments})
		}
		body, _ := wire.Write(req, &sent)
		reader := wire.NewReader(route.API)
		for chunk := range slices.Chunk(body, rapid.IntRange(1, len(body)).Draw(t, "size")) {
			reader.Feed(chunk)
		}
		reader.End()
		got := reader.Reply
		assert.Equal(t, string(sent.Text), string(got.Text))
		assert.Equal(t, sent.Calls, got.Calls)
		assert.Equal(t, []any{true, "", 5, 3}, []any{got.Done, got.Error, got.Input, got.Output})
	})
}

// FuzzRead checks that whatever a guest or an upstream sends, the arguments that reach an event are JSON.
func FuzzRead(f *testing.F) {
	f.Add(`{"messages":[{"role":"user","content":[{"type":"tool_result","content":null},{"type":"tool_use","input":{}}]}]}`)
	f.Add(`{"input":[{"type":"function_call","arguments":"{"},{"type":"tool_search_output","tools":[{"type":"namespace"}]}]}`)
	f.Add(`{"contents":[{"parts":[{"functionResponse":{"response":{"error":null}}},{"functionCall":{}}]}]}`)
	f.Add(`{"choices":[{"delta":{"tool_calls":[{"index":-1,"function":{"arguments":"\""}}]}}],"error":[]}`)
	f.Fuzz(func(t *testing.T, data string) {
		for _, path := range paths {
			route, _ := wire.Find(http.MethodPost, path)
			req, _ := route.Read([]byte(data))
			require.NotNil(t, req)
			reader := wire.NewReader(route.API)
			reader.Feed([]byte("data: " + data))
			reader.End()
			for _, call := range reader.Reply.Calls {
				require.True(t, json.Valid(wire.AsJSON(call.Arguments)))
			}
		}
	})
}
