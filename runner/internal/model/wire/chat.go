package wire

import (
	"cmp"
	"encoding/json"
	"strings"
)

// chat is the Chat Completions API.
type chat struct{ openAI }

func (chat) Name() string { return "chat" }

type chatMessage struct {
	Role, Refusal    string
	Content          texts
	Reasoning        texts
	ReasoningContent texts      `json:"reasoning_content"`
	CallID           string     `json:"tool_call_id"`
	Calls            []chatCall `json:"tool_calls"`
}

type chatCall struct {
	Index    *int
	ID       string
	Function struct {
		Name      string
		Arguments json.RawMessage
	}
}

func (chat) readRequest(body []byte, req *Request) error {
	var in struct {
		Model    string
		Stream   bool
		Messages []chatMessage
		Tools    []struct {
			Function struct {
				Name, Description string
				Parameters        json.RawMessage
			}
		}
		Format struct {
			JSON struct{ Schema json.RawMessage } `json:"json_schema"`
		} `json:"response_format"`
		Sampling
	}
	if err := json.Unmarshal(body, &in); err != nil {
		return err
	}
	req.Model, req.Stream, req.Schema = in.Model, in.Stream, in.Format.JSON.Schema
	req.Sampling = in.Sampling
	for _, t := range in.Tools {
		req.Tools = append(req.Tools, Tool{Name: t.Function.Name, Description: t.Function.Description, Schema: t.Function.Parameters})
	}
	for _, message := range in.Messages {
		req.add(message.Role, message.Content...)
		for _, c := range message.Calls {
			arguments := AsJSON([]byte(unquoted(c.Function.Arguments)))
			req.Items = append(req.Items, Item{Call: &Call{ID: c.ID, Name: c.Function.Name, Arguments: arguments}})
		}
		if message.Role == "tool" {
			req.Items = append(req.Items, Item{Result: &Result{ID: message.CallID, Text: message.Content.String()}})
		}
	}
	return nil
}

type chatUsage struct {
	Input         int          `json:"prompt_tokens"`
	Output        int          `json:"completion_tokens"`
	Total         int          `json:"total_tokens"`
	InputDetails  tokenDetails `json:"prompt_tokens_details,omitzero"`
	OutputDetails tokenDetails `json:"completion_tokens_details,omitzero"`
}

func (chat) readReply(data []byte, reply *Reply) error {
	var in struct {
		Object, Model string
		Choices       []struct {
			Index          int
			Message, Delta chatMessage
			Finish         string `json:"finish_reason"`
			Error          *apiError
		}
		Usage   chatUsage
		Timings struct { // llama.cpp's count, which it sends even to a client that asks for no usage, as Aider does
			Cached int `json:"cache_n"`
			Fresh  int `json:"prompt_n"`
			Output int `json:"predicted_n"`
		}
		Error *apiError
	}
	if err := json.Unmarshal(data, &in); err != nil {
		return err
	}
	if in.Object == "error" { // as vLLM writes one
		in.Error = parseError(data)
	}
	reply.fail(in.Error)
	reply.Model = cmp.Or(in.Model, reply.Model)
	reply.update(Usage{Input: in.Timings.Cached + in.Timings.Fresh, Cached: in.Timings.Cached, Output: in.Timings.Output})
	reply.update(openAIUsage(in.Usage.Input, in.Usage.Output, in.Usage.InputDetails, in.Usage.OutputDetails))
	for _, choice := range in.Choices {
		if choice.Index != 0 {
			continue
		}
		choice.Message.addText(reply)
		for _, c := range choice.Message.Calls {
			reply.addWhole(Call{ID: c.ID, Name: c.Function.Name, Arguments: []byte(unquoted(c.Function.Arguments))})
		}
		choice.Delta.addText(reply)
		for _, c := range choice.Delta.Calls {
			c.addTo(reply)
		}
		reply.fail(choice.Error)
		reply.finish(choice.Finish)
	}
	return nil
}

func (r *Reply) finish(reason string) {
	switch reason {
	case "":
		return
	case "error":
		if !r.Refused {
			r.Error = cmp.Or(r.Error, `the reply ended with the reason "error"`)
		}
	case "length":
		r.Cut = true
	case "content_filter":
		r.Refused = true
	}
	r.Done = true
}

func (m chatMessage) addText(reply *Reply) {
	reply.Text = append(append(reply.Text, m.Content.String()...), m.Refusal...)
	reply.Refused = reply.Refused || m.Refusal != ""
	reply.Reasoned = reply.Reasoned || m.Reasoning.String()+m.ReasoningContent.String() != ""
}

// addTo adds a piece of a streamed call. The call is whole once its arguments close, since opencode starts it then.
func (c chatCall) addTo(reply *Reply) {
	index := 0
	if c.Index != nil {
		index = *c.Index
	}
	piece := unquoted(c.Function.Arguments)
	at, ok := reply.parts[index]
	if !ok || c.follows(reply, at, piece) {
		at = reply.begin(index, Call{})
	}
	call, draft := &reply.Calls[at], &reply.drafts[at]
	call.ID = cmp.Or(call.ID, c.ID)
	call.Name = cmp.Or(c.Function.Name, call.Name)
	call.Arguments = append(call.Arguments, piece...)
	draft.arguments.feed([]byte(piece))
	draft.whole = draft.arguments.closed() && call.ID != "" && call.Name != ""
}

// follows reports whether a piece begins a new call, although it has the index of an earlier one. Gemini's OpenAI
// endpoint gives all its calls one index, or none, and at times no id.
func (c chatCall) follows(reply *Reply, at int, piece string) bool {
	earlier := reply.Calls[at]
	switch {
	case c.Function.Name == "" || earlier.Name == "":
		return false
	case c.ID != "" && earlier.ID != "" && c.ID != earlier.ID:
		return true
	}
	return c.Function.Name != earlier.Name || reply.drafts[at].arguments.closed() && strings.TrimSpace(piece) != ""
}

func (chat) message(reply *Reply) (message object, finish string) {
	message = object{"role": "assistant", "content": string(reply.Text)}
	if len(reply.Calls) == 0 {
		return message, "stop"
	}
	var calls []object
	for i, call := range reply.Calls {
		function := object{"name": call.Name, "arguments": string(call.Arguments)}
		calls = append(calls, object{"index": i, "id": call.ID, "type": "function", "function": function})
	}
	message["tool_calls"] = calls
	return message, "tool_calls"
}

func (c chat) whole(req *Request, reply *Reply) object {
	message, finish := c.message(reply)
	return object{
		"id": "chatcmpl-" + reply.ID, "object": "chat.completion", "created": 0, "model": req.Model,
		"choices": []object{{"index": 0, "message": message, "finish_reason": finish}},
		"usage":   chatUsage{Input: reply.Input, Output: reply.Output, Total: reply.Input + reply.Output},
	}
}

// stream ends with nil, which is written as endOfStream.
func (c chat) stream(req *Request, reply *Reply) []object {
	message, finish := c.message(reply)
	first, last := c.whole(req, reply), c.whole(req, reply)
	first["object"], last["object"], first["usage"] = "chat.completion.chunk", "chat.completion.chunk", nil
	first["choices"] = []object{{"index": 0, "delta": message, "finish_reason": nil}}
	last["choices"] = []object{{"index": 0, "delta": object{}, "finish_reason": finish}}
	return []object{first, last, nil}
}
