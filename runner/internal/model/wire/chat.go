package wire

import "encoding/json"

// chat is the Chat Completions API.
type chat struct{ openAI }

const endOfChat = "[DONE]"

func (chat) Name() string { return "chat" }

type chatMessage struct {
	Role, Refusal string
	Content       texts
	CallID        string `json:"tool_call_id"`
	Calls         []struct {
		Index    *int
		ID       string
		Function struct {
			Name      string
			Arguments json.RawMessage
		}
	} `json:"tool_calls"`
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
	}
	if err := json.Unmarshal(body, &in); err != nil {
		return err
	}
	req.Model, req.Stream, req.Schema = in.Model, in.Stream, in.Format.JSON.Schema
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
	Input  int `json:"prompt_tokens"`
	Output int `json:"completion_tokens"`
	Total  int `json:"total_tokens"`
}

func (chat) readReply(data []byte, reply *Reply) error {
	if string(data) == endOfChat {
		reply.Done = true
		return nil
	}
	var in struct {
		Choices []struct {
			Message, Delta chatMessage
			Finish         string `json:"finish_reason"`
		}
		Usage chatUsage
		Error *apiError
	}
	if err := json.Unmarshal(data, &in); err != nil {
		return err
	}
	reply.fail(in.Error)
	reply.Input, reply.Output = max(reply.Input, in.Usage.Input), max(reply.Output, in.Usage.Output)
	for _, choice := range in.Choices[:min(1, len(in.Choices))] {
		choice.Message.addTo(reply)
		choice.Delta.addTo(reply)
		reply.Done = reply.Done || choice.Finish != ""
		reply.Refused = reply.Refused || choice.Finish == "content_filter"
	}
	return nil
}

func (m chatMessage) addTo(reply *Reply) {
	reply.Text = append(append(reply.Text, m.Content.String()...), m.Refusal...)
	for _, c := range m.Calls {
		index := len(reply.Calls)
		if c.Index != nil {
			index = *c.Index
		}
		call := reply.part(index)
		if c.ID != "" {
			call.ID = c.ID
		}
		if c.Function.Name != "" {
			call.Name = c.Function.Name
		}
		call.Arguments = append(call.Arguments, unquoted(c.Function.Arguments)...)
	}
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
		"usage":   chatUsage{reply.Input, reply.Output, reply.Input + reply.Output},
	}
}

// stream ends with nil, which is written as endOfChat.
func (c chat) stream(req *Request, reply *Reply) []object {
	message, finish := c.message(reply)
	first, last := c.whole(req, reply), c.whole(req, reply)
	first["object"], last["object"], first["usage"] = "chat.completion.chunk", "chat.completion.chunk", nil
	first["choices"] = []object{{"index": 0, "delta": message, "finish_reason": nil}}
	last["choices"] = []object{{"index": 0, "delta": object{}, "finish_reason": finish}}
	return []object{first, last, nil}
}
