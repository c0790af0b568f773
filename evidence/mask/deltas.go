package mask

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// Delta is a string in an event of a model's stream, which a client adds to those before it.
type Delta struct {
	From, To int // of the string in the event, within its quotes
	// Texts names the texts that it may continue: that of its own block or call, and that of all blocks together.
	Texts [2]string
}

// The Messages, Responses, Chat Completions and Gemini APIs send text, reasoning and tool arguments in deltaFields, and
// tell blocks and calls apart by blockFields.
var (
	deltaFields = []string{
		"text", "content", "delta", "refusal", "thinking", "reasoning", "reasoning_content", "summary",
		"partial_json", "arguments", "stringValue",
	}
	blockFields = []string{"index", "output_index", "content_index", "summary_index", "item_id", "thought"}
)

// Deltas returns the deltas of the JSON object with which event begins.
func Deltas(event []byte) []Delta {
	deltas, _ := readDeltas(event)
	return deltas
}

// readDeltas also returns the place from which to look for the next object.
func readDeltas(text []byte) (deltas []Delta, next int) {
	r := &deltaReader{text: text, tokens: json.NewDecoder(bytes.NewReader(text))}
	r.tokens.UseNumber()
	if _, err := r.value("", 0); err != nil {
		return r.deltas, max(r.lastString, 1) // what seemed a string may hold the start of an object
	}
	return r.deltas, int(r.tokens.InputOffset())
}

type deltaReader struct {
	text       []byte
	tokens     *json.Decoder
	deltas     []Delta
	lastString int // where it began
}

// value reads the value of a field, and returns its first token.
func (r *deltaReader) value(field string, depth int) (json.Token, error) {
	const deepest = 64
	if depth > deepest {
		return nil, errors.New("nested too deeply")
	}
	from := int(r.tokens.InputOffset())
	token, err := r.tokens.Token()
	switch token {
	case json.Delim('{'):
		return token, r.object(depth)
	case json.Delim('['):
		for err == nil && r.tokens.More() {
			_, err = r.value("", depth+1)
		}
		if err == nil {
			_, err = r.tokens.Token()
		}
	}
	if text, isString := token.(string); isString {
		r.lastString = from + bytes.IndexByte(r.text[from:], '"') + 1
		if text != "" && slices.Contains(deltaFields, field) {
			r.deltas = append(r.deltas, Delta{r.lastString, int(r.tokens.InputOffset()) - 1, [2]string{field + " of", field}})
		}
	}
	return token, err
}

func (r *deltaReader) object(depth int) error {
	first, block := len(r.deltas), ""
	for r.tokens.More() {
		name, err := r.tokens.Token()
		if err != nil {
			return err
		}
		field, _ := name.(string)
		value, err := r.value(field, depth+1)
		if err != nil {
			return err
		}
		if slices.Contains(blockFields, field) {
			block += fmt.Sprint(" ", field, "=", value)
		}
	}
	for i := first; i < len(r.deltas); i++ {
		r.deltas[i].Texts[0] += block
	}
	_, err := r.tokens.Token()
	return err
}

// streamed returns each text that the events of a model's stream spell in several deltas.
func (v *view) streamed() (texts []*view) {
	if !bytes.Contains(v.text, []byte(`"delta"`)) && !bytes.Contains(v.text, []byte(`"candidates"`)) {
		return nil
	}
	spans := map[string][]span{}
	for at := 0; ; {
		skip := bytes.IndexByte(v.text[at:], '{')
		if skip < 0 {
			break
		}
		at += skip
		deltas, next := readDeltas(v.text[at:])
		for _, d := range deltas {
			for _, name := range d.Texts {
				spans[name] = append(spans[name], span{at + d.From, at + d.To})
			}
		}
		at += next
	}
	for _, list := range spans {
		if len(list) > 1 {
			texts = append(texts, v.only(list))
		}
	}
	return texts
}

// only returns a view of these spans, joined.
func (v *view) only(spans []span) *view {
	joined := &view{parent: v}
	for _, s := range spans {
		joined.parts = append(joined.parts, part{at: len(joined.text), from: s.from, to: s.to})
		joined.text = append(joined.text, v.text[s.from:s.to]...)
	}
	return joined
}
