package wire

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"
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
	Tool                 *struct {       // that is added or removed
		Name       string
		Definition *anthropicTool
	}
}

type anthropicTool struct {
	Name, Description string
	Schema            json.RawMessage `json:"input_schema"`
	Deferred          bool            `json:"defer_loading"`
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
		Tools  []anthropicTool
		Output struct {
			Format struct{ Schema json.RawMessage }
			Effort json.RawMessage
		} `json:"output_config"`
		Sampling
	}
	if err := json.Unmarshal(body, &in); err != nil {
		return err
	}
	req.Model, req.Stream, req.Schema = in.Model, in.Stream, in.Output.Format.Schema
	req.Sampling = in.Sampling
	req.Sampling.Effort = in.Output.Effort
	req.add("system", in.System...)
	shown := map[string]bool{} // the API shows a deferred definition to the model only once a message refers to it
	for _, tool := range in.Tools {
		shown[tool.Name] = !tool.Deferred
	}
	for _, message := range in.Messages {
		for _, block := range message.Content {
			switch block.Type {
			case "text":
				req.add(message.Role, block.Text)
			case "tool_use":
				req.Items = append(req.Items, Item{Call: &Call{ID: block.ID, Name: block.Name, Arguments: block.Input}})
			case "tool_result":
				req.Items = append(req.Items, Item{Result: block.result(shown)})
			case "tool_addition", "tool_removal":
				in.Tools = block.changeTools(in.Tools, shown)
			}
		}
	}
	for _, tool := range in.Tools {
		if shown[tool.Name] {
			req.Tools = append(req.Tools, Tool{Name: tool.Name, Description: tool.Description, Schema: tool.Schema})
		}
	}
	return nil
}

// changeTools applies a block that adds or removes a tool. A new definition goes beside any earlier one of that name,
// which the model has seen too.
func (b anthropicBlock) changeTools(tools []anthropicTool, shown map[string]bool) []anthropicTool {
	if b.Tool == nil {
		return tools
	}
	name := b.Tool.Name
	if definition := b.Tool.Definition; definition != nil {
		name = definition.Name
		tools = append(tools, *definition)
	}
	shown[name] = b.Type == "tool_addition"
	return tools
}

func (b anthropicBlock) result(shown map[string]bool) *Result {
	var parts anthropicBlocks
	_ = json.Unmarshal(b.Content, &parts) // a result may have no content
	var content texts
	for _, part := range parts {
		if part.Type == "tool_reference" {
			shown[part.ToolName] = true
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
	Details    struct {
		Thinking int `json:"thinking_tokens"`
	} `json:"output_tokens_details,omitzero"`
}

// addTo updates a count. This API alone leaves the cached tokens out of the input.
func (u anthropicUsage) addTo(total *Usage) {
	fresh := cmp.Or(u.Input, total.Input-total.Cached-total.CacheWrite)
	total.update(Usage{Cached: u.CacheRead, CacheWrite: u.CacheWrite, Output: u.Output, Reasoning: u.Details.Thinking})
	total.Input = fresh + total.Cached + total.CacheWrite
}

type anthropicMessage struct {
	Model      string
	Content    anthropicBlocks
	StopReason string `json:"stop_reason"`
	Usage      anthropicUsage
}

func (m anthropicMessage) addTo(reply *Reply) {
	reply.Model = cmp.Or(m.Model, reply.Model)
	m.Usage.addTo(&reply.Usage)
	for _, block := range m.Content {
		if call, ok := block.open(reply); ok {
			reply.addWhole(call)
		}
	}
	reply.Refused = reply.Refused || m.StopReason == "refusal"
	reply.Cut = reply.Cut || m.StopReason == "max_tokens" || m.StopReason == "model_context_window_exceeded"
}

// open adds what a block of a reply holds so far. If it is a call, it returns that instead.
func (b anthropicBlock) open(reply *Reply) (Call, bool) {
	call := Call{ID: b.ID, Name: b.Name, Arguments: b.Input}
	switch {
	case b.Type == "tool_use":
		return call, true
	case b.Type == "server_tool_use", b.Type == "mcp_tool_use":
		call.Form = Hosted
		return call, true
	case strings.HasSuffix(b.Type, "_tool_result"):
		reply.Results = append(reply.Results, Result{ID: b.ToolUseID, Text: unquoted(b.Content), Failed: b.IsError})
	case strings.HasSuffix(b.Type, "thinking"):
		reply.Reasoned = true
	}
	reply.Text = append(reply.Text, b.Text...)
	return call, false
}

func (anthropic) readReply(data []byte, reply *Reply) error {
	var in struct {
		anthropicMessage // of a reply that is not streamed, and the usage of a message_delta
		Type             string
		Index            int
		Block            anthropicBlock `json:"content_block"`
		Delta            struct {
			Text       string
			JSON       string `json:"partial_json"`
			StopReason string `json:"stop_reason"`
		}
		Message json.RawMessage // text, in some gateways' errors
		Error   *apiError
	}
	if err := json.Unmarshal(data, &in); err != nil {
		return err
	}
	reply.fail(in.Error)
	at, isCall := reply.parts[in.Index]
	switch in.Type {
	case "message_start":
		if err := json.Unmarshal(in.Message, &in.anthropicMessage); err != nil {
			return err
		}
	case "content_block_start":
		reply.partBegun = true
		delete(reply.parts, in.Index) // some gateways give every block the same
		if call, ok := in.Block.open(reply); ok {
			reply.begin(in.Index, call)
		}
	case "content_block_delta":
		reply.Text = append(reply.Text, in.Delta.Text...)
		if isCall && in.Delta.JSON != "" {
			reply.streamInput(at, in.Delta.JSON)
		}
	case "content_block_stop":
		if isCall {
			reply.drafts[at].whole = true
		}
	case "message_delta":
		in.StopReason = in.Delta.StopReason
	case "message_stop", "message":
		reply.Done = true
	case "error":
		if in.Error == nil {
			reply.fail(parseError(data))
		}
	}
	in.addTo(reply)
	return nil
}

// streamInput adds to a call's arguments. The first piece replaces those that its block began with.
func (r *Reply) streamInput(at int, piece string) {
	if !r.drafts[at].streamed {
		r.Calls[at].Arguments = nil
	}
	r.drafts[at].streamed = true
	r.Calls[at].Arguments = append(r.Calls[at].Arguments, piece...)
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
	start := a.whole(req, &Reply{ID: reply.ID, Usage: Usage{Input: reply.Input}})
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
