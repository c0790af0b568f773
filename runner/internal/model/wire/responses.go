package wire

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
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
	Type, Role, Name, Namespace, Input string
	CallID                             string `json:"call_id"`
	Content, Output                    texts
	Arguments                          json.RawMessage
	Tools                              []responsesTool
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
		call.Form, call.Arguments = Custom, encode(i.Input)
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
	}
	if err := json.Unmarshal(body, &in); err != nil {
		return err
	}
	req.Model, req.Stream, req.Schema, req.Tools = in.Model, in.Stream, in.Text.Format.Schema, flatten("", in.Tools, false)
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
	Status string
	Output []responsesItem
	Error  *apiError
	Usage  struct {
		Input  int `json:"input_tokens"`
		Output int `json:"output_tokens"`
	}
}

func (responses) readReply(data []byte, reply *Reply) error {
	var in struct {
		responsesBody
		Type     string
		Item     responsesItem
		Response responsesBody
	}
	if err := json.Unmarshal(data, &in); err != nil {
		return err
	}
	body := in.Response
	switch in.Type {
	case "":
		body = in.responsesBody
	case "response.output_item.done":
		reply.take(in.Item)
	case "response.refusal.done":
		reply.Refused = true
	case "error":
		if body.Error = in.Error; body.Error == nil {
			_ = json.Unmarshal(data, &body.Error) // it has been parsed once already
		}
	}
	reply.fail(body.Error)
	if body.Status == "completed" || body.Status == "incomplete" {
		reply.Done, reply.Input, reply.Output = true, body.Usage.Input, body.Usage.Output
		if len(reply.Text) == 0 && len(reply.Calls) == 0 {
			for _, item := range body.Output {
				reply.take(item)
			}
		}
	}
	return nil
}

func (r *Reply) take(item responsesItem) {
	if call := item.call(); call != nil {
		r.Calls = append(r.Calls, *call)
	} else if item.Type == "message" {
		r.Text = append(r.Text, item.Content.String()...)
	}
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
