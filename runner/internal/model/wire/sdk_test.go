package wire_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicsse "github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"
	"github.com/openai/openai-go/v3"
	openaisse "github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/openai/openai-go/v3/responses"
	"github.com/stretchr/testify/require"
	"google.golang.org/genai"
	"pgregory.net/rapid"

	"termarium/runner/internal/model/wire"
)

// reading is what the two readers must agree on.
type reading struct {
	Model, Text string
	Calls       []string
	wire.Usage
}

func (r *reading) addCall(t *rapid.T, id, name, arguments string) {
	var value any
	require.NoError(t, json.Unmarshal([]byte(arguments), &value))
	r.Calls = append(r.Calls, id+" "+name+" "+mustJSON(value))
}

// served is a transport that answers any request with a stream.
type served string

func (s served) RoundTrip(*http.Request) (*http.Response, error) { return s.response(), nil }

func (s served) response() *http.Response {
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"text/event-stream"}}, Body: io.NopCloser(strings.NewReader(string(s)))}
}

func readByAnthropic(t *rapid.T, text served) (r reading) {
	response := text.response()
	defer response.Body.Close()
	stream := anthropicsse.NewStream[anthropic.MessageStreamEventUnion](anthropicsse.NewDecoder(response), nil)
	var message anthropic.Message
	for stream.Next() {
		require.NoError(t, message.Accumulate(stream.Current()))
	}
	require.NoError(t, stream.Err())
	for _, block := range message.Content {
		r.Text += block.Text
		if block.Type == "tool_use" {
			r.addCall(t, block.ID, block.Name, string(block.Input))
		}
	}
	u := message.Usage
	r.Model = message.Model
	r.Usage = wire.Usage{
		Input: int(u.InputTokens + u.CacheReadInputTokens + u.CacheCreationInputTokens), Cached: int(u.CacheReadInputTokens),
		CacheWrite: int(u.CacheCreationInputTokens), Output: int(u.OutputTokens), Reasoning: int(u.OutputTokensDetails.ThinkingTokens),
	}
	return r
}

func readByChat(t *rapid.T, text served) (r reading) {
	response := text.response()
	defer response.Body.Close()
	stream := openaisse.NewStream[openai.ChatCompletionChunk](openaisse.NewDecoder(response), nil)
	var all openai.ChatCompletionAccumulator
	var u openai.CompletionUsage // the accumulator sums only some of its fields
	for stream.Next() {
		require.True(t, all.AddChunk(stream.Current()))
		u = stream.Current().Usage
	}
	require.NoError(t, stream.Err())
	message := all.Choices[0].Message
	for _, call := range message.ToolCalls {
		r.addCall(t, call.ID, call.Function.Name, call.Function.Arguments)
	}
	r.Model, r.Text = all.Model, message.Content
	r.Usage = wire.Usage{
		Input: int(u.PromptTokens), Cached: int(u.PromptTokensDetails.CachedTokens), CacheWrite: int(u.PromptTokensDetails.CacheWriteTokens),
		Output: int(u.CompletionTokens), Reasoning: int(u.CompletionTokensDetails.ReasoningTokens),
	}
	return r
}

func readByResponses(t *rapid.T, text served) (r reading) {
	response := text.response()
	defer response.Body.Close()
	stream := openaisse.NewStream[responses.ResponseStreamEventUnion](openaisse.NewDecoder(response), nil)
	var final responses.Response
	for stream.Next() {
		if event := stream.Current(); event.Type == "response.completed" {
			final = event.Response
		}
	}
	require.NoError(t, stream.Err())
	for _, item := range final.Output {
		if item.Type == "function_call" {
			call := item.AsFunctionCall()
			r.addCall(t, call.CallID, call.Name, call.Arguments)
		}
	}
	u := final.Usage
	r.Model, r.Text = final.Model, final.OutputText()
	r.Usage = wire.Usage{
		Input: int(u.InputTokens), Cached: int(u.InputTokensDetails.CachedTokens), CacheWrite: int(u.InputTokensDetails.CacheWriteTokens),
		Output: int(u.OutputTokens), Reasoning: int(u.OutputTokensDetails.ReasoningTokens),
	}
	return r
}

func readByGemini(t *rapid.T, text served) (r reading) {
	ctx := context.Background()
	client, err := genai.NewClient(ctx, &genai.ClientConfig{
		APIKey: "made-up", Backend: genai.BackendGeminiAPI, HTTPClient: &http.Client{Transport: text},
		HTTPOptions: genai.HTTPOptions{BaseURL: "http://model.test"},
	})
	require.NoError(t, err)
	for chunk, err := range client.Models.GenerateContentStream(ctx, "m", genai.Text("go"), nil) {
		require.NoError(t, err)
		for _, call := range chunk.FunctionCalls() {
			r.addCall(t, call.ID, call.Name, mustJSON(call.Args))
		}
		if len(chunk.FunctionCalls()) == 0 { // Text logs a warning beside a call
			r.Text += chunk.Text()
		}
		r.Model = chunk.ModelVersion
		if u := chunk.UsageMetadata; u != nil {
			r.Usage = wire.Usage{
				Input: int(u.PromptTokenCount), Cached: int(u.CachedContentTokenCount),
				Output: int(u.CandidatesTokenCount + u.ThoughtsTokenCount), Reasoning: int(u.ThoughtsTokenCount),
			}
		}
	}
	return r
}

func TestReadersAgreeWithTheMakersOwn(t *testing.T) {
	for path, api := range map[string]struct {
		events func(*rapid.T) []object
		theirs func(*rapid.T, served) reading
	}{
		"/v1/messages":                           {anthropicStream, readByAnthropic},
		"/v1/chat/completions":                   {chatStream, readByChat},
		"/v1/responses":                          {responsesStream, readByResponses},
		"/v1beta/models/m:streamGenerateContent": {geminiStream, readByGemini},
	} {
		route, _ := wire.Find(http.MethodPost, path)
		t.Run(route.API.Name(), rapid.MakeCheck(func(t *rapid.T) {
			text := asText(t, api.events(t), route.API.Family() != "gemini")
			if route.API.Family() != "gemini" && rapid.Bool().Draw(t, "sentinel") {
				text += "data: [DONE]\n\n"
			}
			reader := wire.NewReader(route.API)
			for rest := []byte(text); len(rest) > 0; {
				n := rapid.IntRange(1, len(rest)).Draw(t, "chunk")
				reader.Feed(rest[:n])
				rest = rest[n:]
			}
			reader.End()
			reply := reader.Reply
			require.Empty(t, reply.Error)
			require.True(t, reply.Done)
			ours := reading{Model: reply.Model, Text: string(reply.Text), Usage: reply.Usage}
			for _, call := range reply.Calls {
				ours.addCall(t, call.ID, call.Name, string(call.Arguments))
			}
			require.Equal(t, api.theirs(t, served(text)), ours, text)
		}))
	}
}
