package wire

import (
	"cmp"
	"encoding/json"
	"net/http"
)

// anthropic is the Messages API.
type anthropic struct{}

func (anthropic) Name() string   { return "anthropic" }
func (anthropic) Family() string { return "anthropic" }

func (anthropic) Error(status int, message string) []byte {
	kinds := map[int]string{
		http.StatusBadRequest: "invalid_request_error", http.StatusUnauthorized: "authentication_error",
		http.StatusForbidden: "permission_error", http.StatusNotFound: "not_found_error",
		http.StatusTooManyRequests: "rate_limit_error", 529: "overloaded_error",
	}
	return encode(object{"type": "error", "error": object{"type": cmp.Or(kinds[status], "api_error"), "message": message}})
}

type anthropicBlock struct {
	Type, Text, ID, Name string
	Input                json.RawMessage
	Content              json.RawMessage // of a result
	ToolUseID            string          `json:"tool_use_id"`
	ToolName             string          `json:"tool_name"`
	IsError              bool            `json:"is_error"`
}

// anthropicBlocks is content: a string, or a list of blocks.
type anthropicBlocks []anthropicBlock

func (b *anthropicBlocks) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return json.Unmarshal(data, (*[]anthropicBlock)(b))
	}
	*b = anthropicBlocks{{Type: "text", Text: unquoted(data)}}
	return nil
}

func (anthropic) readRequest(body []byte, req *Request) error {
	var in struct {
		Model    string
		Stream   bool
		System   texts
		Messages []struct {
			Role    string
			Content anthropicBlocks
		}
		Tools []struct {
			Name, Description string
			Schema            json.RawMessage `json:"input_schema"`
			Deferred          bool            `json:"defer_loading"`
		}
		Output struct {
			Format struct{ Schema json.RawMessage }
		} `json:"output_config"`
	}
	if err := json.Unmarshal(body, &in); err != nil {
		return err
	}
	req.Model, req.Stream, req.Schema = in.Model, in.Stream, in.Output.Format.Schema
	req.add("system", in.System...)
	referenced := map[string]bool{}
	for _, message := range in.Messages {
		for _, block := range message.Content {
			switch block.Type {
			case "text":
				req.add(message.Role, block.Text)
			case "tool_use":
				req.Items = append(req.Items, Item{Call: &Call{ID: block.ID, Name: block.Name, Arguments: block.Input}})
			case "tool_result":
				req.Items = append(req.Items, Item{Result: block.result(referenced)})
			}
		}
	}
	for _, tool := range in.Tools {
		// The API shows a deferred definition to the model only once a result refers to it.
		if !tool.Deferred || referenced[tool.Name] {
			req.Tools = append(req.Tools, Tool{Name: tool.Name, Description: tool.Description, Schema: tool.Schema})
		}
	}
	return nil
}

func (b anthropicBlock) result(referenced map[string]bool) *Result {
	var parts anthropicBlocks
	_ = json.Unmarshal(b.Content, &parts) // a result may have no content
	var content texts
	for _, part := range parts {
		if part.Type == "tool_reference" {
			referenced[part.ToolName] = true
		}
		content = append(content, cmp.Or(part.Text, part.ToolName))
	}
	return &Result{ID: b.ToolUseID, Text: content.String(), Failed: b.IsError}
}

type anthropicUsage struct {
	Input      int `json:"input_tokens"`
	CacheWrite int `json:"cache_creation_input_tokens"`
	CacheRead  int `json:"cache_read_input_tokens"`
	Output     int `json:"output_tokens"`
}

func (anthropic) readReply(data []byte, reply *Reply) error {
	var in struct {
		Type       string
		Index      int
		Content    anthropicBlocks
		StopReason string         `json:"stop_reason"`
		Block      anthropicBlock `json:"content_block"`
		Delta      struct {
			Text       string
			JSON       string `json:"partial_json"`
			StopReason string `json:"stop_reason"`
		}
		Message struct{ Usage anthropicUsage }
		Usage   anthropicUsage
		Error   *apiError
	}
	if err := json.Unmarshal(data, &in); err != nil {
		return err
	}
	reply.fail(in.Error)
	for _, u := range []anthropicUsage{in.Message.Usage, in.Usage} {
		reply.Input, reply.Output = max(reply.Input, u.Input+u.CacheWrite+u.CacheRead), max(reply.Output, u.Output)
	}
	reply.Text = append(append(reply.Text, in.Block.Text...), in.Delta.Text...)
	if in.Block.Type == "tool_use" {
		*reply.part(in.Index) = Call{ID: in.Block.ID, Name: in.Block.Name}
	}
	if at, ok := reply.parts[in.Index]; ok {
		reply.Calls[at].Arguments = append(reply.Calls[at].Arguments, in.Delta.JSON...)
	}
	for _, block := range in.Content {
		reply.Text = append(reply.Text, block.Text...)
		if block.Type == "tool_use" {
			reply.Calls = append(reply.Calls, Call{ID: block.ID, Name: block.Name, Arguments: block.Input})
		}
	}
	reply.Refused = reply.Refused || cmp.Or(in.StopReason, in.Delta.StopReason) == "refusal"
	reply.Done = reply.Done || in.Type == "message_stop" || in.Type == "message"
	return nil
}

func (anthropic) whole(req *Request, reply *Reply) object {
	content, stop := []object{}, "end_turn"
	if len(reply.Text) > 0 {
		content = append(content, object{"type": "text", "text": string(reply.Text)})
	}
	for _, call := range reply.Calls {
		content, stop = append(content, object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": call.Arguments}), "tool_use"
	}
	return object{
		"id": "msg_" + reply.ID, "type": "message", "role": "assistant", "model": req.Model, "content": content,
		"stop_reason": stop, "stop_sequence": nil, "usage": anthropicUsage{Input: reply.Input, Output: reply.Output},
	}
}

func (a anthropic) stream(req *Request, reply *Reply) []object {
	start := a.whole(req, &Reply{ID: reply.ID, Input: reply.Input})
	start["stop_reason"] = nil
	events := []object{{"type": "message_start", "message": start}}
	index := 0
	block := func(empty, delta object) {
		events = append(events,
			object{"type": "content_block_start", "index": index, "content_block": empty},
			object{"type": "content_block_delta", "index": index, "delta": delta},
			object{"type": "content_block_stop", "index": index})
		index++
	}
	if len(reply.Text) > 0 {
		block(object{"type": "text", "text": ""}, object{"type": "text_delta", "text": string(reply.Text)})
	}
	for _, call := range reply.Calls {
		block(object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": object{}},
			object{"type": "input_json_delta", "partial_json": string(call.Arguments)})
	}
	end := object{"stop_reason": a.whole(req, reply)["stop_reason"], "stop_sequence": nil}
	return append(events,
		object{"type": "message_delta", "delta": end, "usage": object{"output_tokens": reply.Output}},
		object{"type": "message_stop"})
}

func (anthropic) count(tokens int) object { return object{"input_tokens": tokens} }
