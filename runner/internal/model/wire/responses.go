package wire

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// openAI is what OpenAI's two APIs share.
type openAI struct{}

func (openAI) Family() string { return "openai" }

func (openAI) Error(status int, message string) []byte {
	kind := "invalid_request_error"
	if status == http.StatusTooManyRequests {
		kind = "rate_limit_exceeded"
	} else if status >= http.StatusInternalServerError {
		kind = "server_error"
	}
	return encode(object{"error": object{"message": message, "type": kind, "param": nil, "code": kind}})
}

func (openAI) count(tokens int) object {
	return object{"object": "response.input_tokens", "input_tokens": tokens}
}

// tokenDetails is the parts of a count of input or of output.
type tokenDetails struct {
	Cached     int `json:"cached_tokens"`
	CacheWrite int `json:"cache_write_tokens"`
	Reasoning  int `json:"reasoning_tokens"`

	CacheCreation int `json:"cache_creation_tokens"` // LiteLLM's name for CacheWrite
}

func openAIUsage(input, output int, in, out tokenDetails) Usage {
	return Usage{Input: input, Cached: in.Cached, CacheWrite: cmp.Or(in.CacheWrite, in.CacheCreation), Output: output, Reasoning: out.Reasoning}
}

// responses is the Responses API.
type responses struct{ openAI }

func (responses) Name() string { return "responses" }

type responsesTool struct {
	Type, Name, Description string
	Parameters              json.RawMessage
	Deferred                bool            `json:"defer_loading"`
	Tools                   []responsesTool // of a namespace
}

// searchName stands for the API's own tool search, which has a type but no name.
const searchName = "tool_search"

// flatten returns the definitions that the model sees. It sees a deferred one only where a search has loaded it.
func flatten(namespace string, tools []responsesTool, loaded bool) []Tool {
	var flat []Tool
	for _, t := range tools {
		if t.Type == "namespace" {
			flat = append(flat, flatten(t.Name, t.Tools, loaded)...)
		} else if !t.Deferred || loaded {
			form := map[string]Form{"custom": Custom, searchName: Search}[t.Type]
			flat = append(flat, Tool{namespace, cmp.Or(t.Name, t.Type), t.Description, t.Parameters, form})
		}
	}
	return flat
}

type responsesItem struct {
	ID, Type, Role, Name, Namespace string
	Status, Execution               string
	CallID                          string `json:"call_id"`
	Content, Output                 texts
	Arguments, Input                json.RawMessage
	Tools                           []responsesTool
}

// responsesItems is a list of items, or a string that stands for one message of the user.
type responsesItems []responsesItem

func (r *responsesItems) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return json.Unmarshal(data, (*[]responsesItem)(r))
	}
	*r = responsesItems{{Role: "user", Content: texts{unquoted(data)}}}
	return nil
}

func (i responsesItem) call() *Call {
	call := &Call{ID: i.CallID, Namespace: i.Namespace, Name: i.Name, Arguments: AsJSON([]byte(unquoted(i.Arguments)))}
	switch i.Type {
	case "function_call":
	case "custom_tool_call":
		call.Form, call.Arguments = Custom, encode(unquoted(i.Input))
	case "tool_search_call":
		call.Form, call.Name = Search, searchName
	default:
		return nil
	}
	return call
}

func (responses) readRequest(body []byte, req *Request) error {
	var in struct {
		Model, Instructions string
		Stream              bool
		Input               responsesItems
		Tools               []responsesTool
		Text                struct {
			Format struct{ Schema json.RawMessage }
		}
		Sampling
	}
	if err := json.Unmarshal(body, &in); err != nil {
		return err
	}
	req.Model, req.Stream, req.Schema, req.Tools = in.Model, in.Stream, in.Text.Format.Schema, flatten("", in.Tools, false)
	req.Sampling = in.Sampling
	req.add("system", in.Instructions)
	for _, item := range in.Input {
		found := flatten("", item.Tools, item.Type == "tool_search_output")
		req.Tools = append(req.Tools, found...)
		if call := item.call(); call != nil {
			req.Items = append(req.Items, Item{Call: call})
		} else if strings.HasSuffix(item.Type, "_output") {
			for _, tool := range found {
				item.Output = append(item.Output, tool.FullName())
			}
			req.Items = append(req.Items, Item{Result: &Result{ID: item.CallID, Text: item.Output.String()}})
		} else {
			req.add(item.Role, item.Content...)
		}
	}
	return nil
}

type responsesBody struct {
	Status, Model string
	Output        []json.RawMessage
	Error         *apiError
	Incomplete    struct{ Reason string } `json:"incomplete_details"`
	Usage         struct {
		Input         int          `json:"input_tokens"`
		Output        int          `json:"output_tokens"`
		InputDetails  tokenDetails `json:"input_tokens_details"`
		OutputDetails tokenDetails `json:"output_tokens_details"`
	}
}

func (responses) readReply(data []byte, reply *Reply) error {
	var in struct {
		Type     string
		Item     json.RawMessage
		Response responsesBody
		Error    *apiError
	}
	if err := json.Unmarshal(data, &in); err != nil {
		return err
	}
	switch in.Type {
	case "":
		if err := json.Unmarshal(data, &in.Response); err != nil {
			return err
		}
	case "response.output_item.added":
		reply.partBegun = true
	case "response.output_item.done":
		return reply.take(in.Item)
	case "response.refusal.done":
		reply.Refused = true
	case "response.completed", "response.incomplete", "response.failed": // Codex goes by these, whatever the status
		in.Response.Status = strings.TrimPrefix(in.Type, "response.")
	case "error":
		in.Error = cmp.Or(in.Error, parseError(data))
	}
	reply.fail(cmp.Or(in.Response.Error, in.Error))
	return in.Response.addTo(reply)
}

func (b responsesBody) addTo(reply *Reply) (err error) {
	reply.Model = cmp.Or(b.Model, reply.Model)
	reply.update(openAIUsage(b.Usage.Input, b.Usage.Output, b.Usage.InputDetails, b.Usage.OutputDetails))
	if b.Status == "failed" && !reply.Refused {
		reply.Error = cmp.Or(reply.Error, "the response failed, and gave no reason")
	}
	if b.Status != "completed" && b.Status != "incomplete" {
		return nil
	}
	reply.Done = true
	reply.Cut = b.Status == "incomplete"
	reply.Refused = reply.Refused || b.Incomplete.Reason == "content_filter"
	if len(reply.Text) == 0 && len(reply.Calls) == 0 {
		for _, item := range b.Output {
			err = cmp.Or(err, reply.take(item))
		}
	}
	return err
}

// hostedCalls are the types of item in which the provider reports a call that it made itself.
var hostedCalls = []string{"web_search_call", "file_search_call", "code_interpreter_call", "image_generation_call", "mcp_call"}

// take adds an item of the output.
func (r *Reply) take(raw json.RawMessage) error {
	var item responsesItem
	if err := json.Unmarshal(raw, &item); err != nil {
		return err
	}
	switch call := item.call(); {
	case slices.Contains(hostedCalls, item.Type) || call != nil && item.Execution == "server":
		return r.takeHosted(item, raw)
	case call != nil:
		r.addWhole(*call)
	case item.Type == "reasoning":
		r.Reasoned = true
	case item.Type == "message":
		var message struct{ Content []struct{ Refusal string } }
		_ = json.Unmarshal(raw, &message) // content that is plain text has no such part
		r.Text = append(r.Text, strings.Join(item.Content, "")...)
		for _, part := range message.Content {
			r.Refused = r.Refused || part.Refusal != ""
			r.Text = append(r.Text, part.Refusal...)
		}
	}
	return nil
}

// takeHosted adds a call that the provider made, and what it shows of the result, which is often nothing.
func (r *Reply) takeHosted(item responsesItem, raw json.RawMessage) error {
	var call struct{ Action, Queries, Code, Results, Outputs json.RawMessage }
	err := json.Unmarshal(raw, &call)
	name := cmp.Or(item.Name, strings.TrimSuffix(item.Type, "_call"))
	arguments := unquoted(either(item.Arguments, call.Action, call.Queries, call.Code))
	result := cmp.Or(item.Output.String(), unquoted(either(call.Results, call.Outputs)))
	r.addWhole(Call{ID: item.ID, Name: name, Arguments: []byte(arguments), Form: Hosted})
	r.Results = append(r.Results, Result{ID: item.ID, Name: name, Text: result, Failed: item.Status == "failed"})
	return err
}

func outputText(text []byte) object {
	return object{"type": "output_text", "text": string(text), "annotations": []object{}}
}

func (responses) output(reply *Reply) []object {
	items := []object{}
	if len(reply.Text) > 0 {
		items = append(items, object{
			"type": "message", "id": "msg_" + reply.ID, "role": "assistant", "status": "completed",
			"content": []object{outputText(reply.Text)},
		})
	}
	for i, call := range reply.Calls {
		item := object{"id": fmt.Sprintf("fc_%s_%d", reply.ID, i), "call_id": call.ID, "status": "completed"}
		switch call.Form {
		case Function:
			item["type"], item["name"], item["arguments"] = "function_call", call.Name, string(call.Arguments)
		case Custom:
			item["type"], item["name"], item["input"] = "custom_tool_call", call.Name, unquoted(call.Arguments)
		case Hosted: // the script makes none
		case Search:
			item["type"], item["execution"], item["arguments"] = "tool_search_call", "client", call.Arguments
		}
		if call.Namespace != "" {
			item["namespace"] = call.Namespace
		}
		items = append(items, item)
	}
	return items
}

func (r responses) whole(req *Request, reply *Reply) object {
	return object{
		"id": "resp_" + reply.ID, "object": "response", "created_at": 0, "status": "completed", "model": req.Model,
		"output": r.output(reply),
		"usage":  object{"input_tokens": reply.Input, "output_tokens": reply.Output, "total_tokens": reply.Input + reply.Output},
	}
}

func (r responses) stream(req *Request, reply *Reply) []object {
	start := r.whole(req, &Reply{ID: reply.ID})
	start["status"] = "in_progress"
	events := []object{{"type": "response.created", "response": start}}
	added := r.output(reply)
	for i, item := range r.output(reply) {
		events = append(events, object{"type": "response.output_item.added", "output_index": i, "item": added[i]})
		if item["type"] == "message" {
			added[i]["content"] = []object{}
			at := func(kind, key string, value any) object {
				return object{"type": kind, "item_id": item["id"], "output_index": i, "content_index": 0, key: value}
			}
			events = append(events,
				at("response.content_part.added", "part", outputText(nil)),
				at("response.output_text.delta", "delta", string(reply.Text)),
				at("response.output_text.done", "text", string(reply.Text)),
				at("response.content_part.done", "part", outputText(reply.Text)))
		}
		events = append(events, object{"type": "response.output_item.done", "output_index": i, "item": item})
	}
	events = append(events, object{"type": "response.completed", "response": r.whole(req, reply)})
	for i, event := range events {
		event["sequence_number"] = i
	}
	return events
}
