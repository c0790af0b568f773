// Package wire reads and writes the four model APIs that clients speak, in terms of one conversation type.
package wire

import (
	"bytes"
	"encoding/json"
	"strings"
)

// API is one dialect.
type API interface {
	// Name is what events call it, and Family is whose upstream serves it.
	Name() string
	Family() string
	// Error returns the body of an error in the API's own form.
	Error(status int, message string) []byte

	readRequest(body []byte, into *Request) error
	// readReply takes one event of a stream, or a whole unstreamed body.
	readReply(data []byte, into *Reply) error
	whole(req *Request, reply *Reply) object
	stream(req *Request, reply *Reply) []object
	count(tokens int) object
}

// Request is a conversation so far.
type Request struct {
	API      API
	Model    string
	Stream   bool
	System   string          // each part, with a line end after it
	Schema   json.RawMessage // that the answer must fit
	Sampling Sampling
	Tools    []Tool
	Items    []Item
	Latest   []string // the user's last run of text, with no word of the model's in between

	system   []string // the parts that are not empty
	answered bool     // the model has spoken since then
}

// Item is one thing in a conversation: a piece of the user's text, a call, or a result. The model's text is left out.
type Item struct {
	Text   string
	Call   *Call
	Result *Result
}

// Form is how a tool is called, where an API has several ways.
type Form int

// The forms of a tool.
const (
	Function Form = iota // with JSON arguments
	Custom               // with plain text, held here as a JSON string
	Search               // the API's own tool search
	Hosted               // by the provider itself, such as a web search
)

// Tool is a definition.
type Tool struct {
	Namespace, Name, Description string
	Schema                       json.RawMessage
	Form                         Form
}

// FullName returns the name with its namespace.
func (t Tool) FullName() string { return fullName(t.Namespace, t.Name) }

// Call is the model's request to use a tool.
type Call struct {
	ID, Namespace, Name string
	Arguments           json.RawMessage
	Form                Form
}

// FullName returns the name with its namespace.
func (c Call) FullName() string { return fullName(c.Namespace, c.Name) }

func fullName(namespace, name string) string {
	if namespace == "" {
		return name
	}
	return namespace + "." + name
}

// Result is what a call gave.
type Result struct {
	ID, Name string // an API gives one or both
	Text     string
	Failed   bool
}

// Write returns the reply as the request wants it, and its content type.
func Write(req *Request, reply *Reply) (body []byte, contentType string) {
	if !req.Stream {
		return encode(req.API.whole(req, reply)), "application/json"
	}
	var out bytes.Buffer
	for _, event := range req.API.stream(req, reply) {
		if name, ok := event["type"].(string); ok {
			out.WriteString("event: " + name + "\n")
		}
		data := []byte(endOfStream)
		if event != nil {
			data = encode(event)
		}
		out.WriteString("data: " + string(data) + "\n\n")
	}
	return out.Bytes(), "text/event-stream"
}

// object is JSON that is only ever written.
type object map[string]any

func encode(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err) // only valid JSON is ever put in an object
	}
	return data
}

// AsJSON returns text that is JSON as it is, no text as an empty object, and any other text as a string.
func AsJSON(text []byte) json.RawMessage {
	switch {
	case len(bytes.TrimSpace(text)) == 0:
		return json.RawMessage("{}")
	case json.Valid(text):
		return text
	}
	return encode(string(text))
}

// either returns the first value that is there.
func either(values ...json.RawMessage) json.RawMessage {
	for _, value := range values {
		if value != nil {
			return value
		}
	}
	return nil
}

// unquoted returns the text of a JSON string, and any other JSON as it is.
func unquoted(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

// texts is content written as a string or as a list of parts, of which it keeps those with text.
type texts []string

func (t *texts) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		*t = texts{unquoted(data)}
		return nil
	}
	var parts []struct{ Text string }
	err := json.Unmarshal(data, &parts)
	for _, part := range parts {
		if part.Text != "" {
			*t = append(*t, part.Text)
		}
	}
	return err
}

func (t texts) String() string { return strings.Join(t, "\n") }

// add puts a message's text in the conversation, by who wrote it.
func (r *Request) add(role string, content ...string) {
	if role == "assistant" || role == "model" {
		r.answered = true
	}
	for _, text := range content {
		switch role {
		case "user":
			r.addUser(text)
		case "system", "developer":
			r.addSystem(text)
		}
	}
}

func (r *Request) addSystem(text string) {
	r.System += text + "\n"
	if text != "" {
		r.system = append(r.system, text)
	}
}

// SystemPrompt returns the system's and the developer's texts in order, with a line end between each two.
func (r *Request) SystemPrompt() string { return strings.Join(r.system, "\n") }

func (r *Request) addUser(text string) {
	if n := len(r.Items); r.answered || n > 0 && r.Items[n-1].Result != nil {
		r.Latest = nil
	}
	r.answered = false
	r.Latest = append(r.Latest, text)
	r.Items = append(r.Items, Item{Text: text})
}
