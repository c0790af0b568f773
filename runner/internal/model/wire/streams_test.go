package wire_test

import (
	"encoding/json"
	"fmt"
	"strings"

	"pgregory.net/rapid"
)

// The generators here write replies as each API's servers stream them: in any pieces, with the pieces of parallel calls
// in any order, and with or without the fields and events that a server may leave out.

type object = map[string]any

// part is a text, or a call if it has a name.
type part struct {
	id, name string
	pieces   []string
}

func (p part) whole() string { return strings.Join(p.pieces, "") }

func drawParts(t *rapid.T) (parts []part) {
	for i := range rapid.IntRange(1, 4).Draw(t, "parts") {
		var p part
		text := rapid.StringOf(rapid.RuneFrom([]rune("ab {}\"\\\n:é日"))).Draw(t, "text")
		if rapid.Bool().Draw(t, "is a call") {
			p.id, p.name = fmt.Sprint("id", i), rapid.SampledFrom([]string{"read", "write"}).Draw(t, "name")
			text = mustJSON(object{"a": text, "b": object{}})
		}
		for runes := []rune(text); len(runes) > 0; {
			n := rapid.IntRange(1, len(runes)).Draw(t, "piece")
			p.pieces = append(p.pieces, string(runes[:n]))
			runes = runes[n:]
		}
		parts = append(parts, p)
	}
	return parts
}

func mustJSON(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// some returns an object with any of these fields.
func some(t *rapid.T, pairs ...any) object {
	o := object{}
	for i := 0; i < len(pairs); i += 2 {
		if name := pairs[i].(string); rapid.Bool().Draw(t, name) {
			o[name] = pairs[i+1]
		}
	}
	return o
}

func tokens(t *rapid.T) int { return rapid.IntRange(1, 9999).Draw(t, "tokens") }

// interleave merges lists in any order that keeps each list's own.
func interleave(t *rapid.T, lists [][]object) (merged []object) {
	var turns []int
	for i, list := range lists {
		for range list {
			turns = append(turns, i)
		}
	}
	for _, i := range rapid.Permutation(turns).Draw(t, "order") {
		merged = append(merged, lists[i][0])
		lists[i] = lists[i][1:]
	}
	return merged
}

func anthropicStream(t *rapid.T) []object {
	usage := func() object {
		u := some(t, "input_tokens", tokens(t), "cache_read_input_tokens", tokens(t), "cache_creation_input_tokens", tokens(t),
			"output_tokens_details", object{"thinking_tokens": tokens(t)})
		u["output_tokens"] = tokens(t)
		return u
	}
	events := []object{{"type": "message_start", "message": object{"model": "m", "content": []any{}, "usage": usage()}}}
	var calls [][]object // their deltas may come after later blocks have begun
	for i, p := range drawParts(t) {
		block, kind, field := object{"type": "text", "text": ""}, "text_delta", "text"
		if p.name != "" {
			block, kind, field = object{"type": "tool_use", "id": p.id, "name": p.name, "input": object{}}, "input_json_delta", "partial_json"
			if rapid.Bool().Draw(t, "input at the start") {
				block["input"], p.pieces = json.RawMessage(p.whole()), []string{""}
			}
		}
		var rest []object
		for _, piece := range p.pieces {
			rest = append(rest, object{"type": "content_block_delta", "index": i, "delta": object{"type": kind, field: piece}})
		}
		if rapid.Bool().Draw(t, "stops") {
			rest = append(rest, object{"type": "content_block_stop", "index": i})
		}
		events = append(events, object{"type": "content_block_start", "index": i, "content_block": block}, object{"type": "ping"})
		if p.name != "" {
			calls = append(calls, rest)
		} else {
			events = append(events, rest...)
		}
	}
	return append(append(events, interleave(t, calls)...),
		object{"type": "message_delta", "delta": some(t, "stop_reason", "end_turn"), "usage": usage()}, object{"type": "message_stop"})
}

func chatStream(t *rapid.T) (events []object) {
	chunk := func(delta object) object {
		choice := some(t, "index", 0, "finish_reason", nil)
		choice["delta"] = delta
		return object{"id": "c", "model": "m", "choices": []object{choice}}
	}
	lists := [][]object{nil}
	for _, p := range drawParts(t) {
		if p.name == "" {
			for _, piece := range p.pieces {
				lists[0] = append(lists[0], chunk(object{"content": piece}))
			}
			continue
		}
		index := len(lists) - 1
		first := object{"index": index, "id": p.id, "type": "function", "function": object{"name": p.name}}
		events = append(events, chunk(object{"tool_calls": []object{first}}))
		lists = append(lists, nil)
		for _, piece := range p.pieces {
			call := some(t, "id", p.id, "type", "function")
			call["index"], call["function"] = index, object{"arguments": piece}
			lists[index+1] = append(lists[index+1], chunk(object{"content": nil, "tool_calls": []object{call}}))
		}
	}
	events = append(events, interleave(t, lists)...)
	events = append(events, object{"id": "c", "model": "m", "choices": []object{{"delta": object{}, "finish_reason": "stop"}}})
	usage := some(t, "prompt_tokens", tokens(t), "completion_tokens", tokens(t),
		"prompt_tokens_details", some(t, "cached_tokens", tokens(t), "cache_write_tokens", tokens(t)),
		"completion_tokens_details", some(t, "reasoning_tokens", tokens(t)))
	return append(events, object{"id": "c", "model": "m", "choices": []object{}, "usage": usage})
}

func responsesStream(t *rapid.T) []object {
	events := []object{{"type": "response.created", "response": some(t, "status", "in_progress", "error", nil, "usage", nil)}}
	var deltas [][]object
	var done, output []object
	for i, p := range drawParts(t) {
		item, kind := object{"type": "message", "content": []object{{"type": "output_text", "text": p.whole()}}}, "response.output_text.delta"
		if p.name != "" {
			item, kind = object{"type": "function_call", "call_id": p.id, "name": p.name, "arguments": p.whole()}, "response.function_call_arguments.delta"
		}
		events = append(events, object{"type": "response.output_item.added", "output_index": i, "item": object{"type": item["type"]}})
		deltas = append(deltas, nil)
		for _, piece := range p.pieces {
			deltas[i] = append(deltas[i], object{"type": kind, "output_index": i, "delta": piece})
		}
		done = append(done, object{"type": "response.output_item.done", "output_index": i, "item": item})
		output = append(output, item)
	}
	events = append(events, interleave(t, deltas)...)
	if rapid.Bool().Draw(t, "items are done") {
		events = append(events, done...)
	}
	response := some(t, "status", "completed", "error", nil, "incomplete_details", nil, "usage", some(t, "input_tokens", tokens(t), "output_tokens", tokens(t),
		"input_tokens_details", some(t, "cached_tokens", tokens(t), "cache_write_tokens", tokens(t)),
		"output_tokens_details", some(t, "reasoning_tokens", tokens(t))))
	response["model"], response["output"] = "m", output
	return append(events, object{"type": "response.completed", "response": response})
}

func geminiStream(t *rapid.T) (events []object) {
	chunk := func(parts ...object) object {
		candidate := some(t, "index", 0)
		candidate["content"] = object{"parts": parts}
		return object{"modelVersion": "m", "candidates": []object{candidate}}
	}
	events = append(events, chunk(object{"text": "hm", "thought": true}))
	for _, p := range drawParts(t) {
		if p.name != "" {
			call := some(t, "id", p.id)
			call["name"], call["args"] = p.name, json.RawMessage(p.whole())
			events = append(events, chunk(object{"functionCall": call}))
			continue
		}
		for _, piece := range p.pieces {
			events = append(events, chunk(object{"text": piece}))
		}
	}
	usage := some(t, "promptTokenCount", tokens(t), "cachedContentTokenCount", tokens(t), "candidatesTokenCount", tokens(t), "thoughtsTokenCount", tokens(t))
	return append(events, object{"modelVersion": "m", "candidates": []object{{"finishReason": "STOP"}}, "usageMetadata": usage})
}

// asText writes events as a server does. Gemini's SDK takes no comments.
func asText(t *rapid.T, events []object, comments bool) string {
	end := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "line end")
	space := rapid.SampledFrom([]string{"", " "}).Draw(t, "space")
	var text strings.Builder
	for _, event := range events {
		if comments && rapid.Bool().Draw(t, "comment") {
			text.WriteString(": keep-alive" + end)
		}
		if name, ok := event["type"].(string); ok {
			text.WriteString("event:" + space + name + end)
		}
		text.WriteString("data:" + space + mustJSON(event) + end + end)
	}
	return text.String()
}
