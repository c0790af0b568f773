package gate

import (
	"bytes"
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"termarium/evidence/traffic"
)

// read decodes JSON that every peer reads in the same way. Peers differ on which of two members of one name counts, and
// on whether "Name" is "name", so it refuses an object that has both. It takes half a surrogate pair, which JavaScript
// writes when it cuts a text.
func read(data []byte, value any) error {
	return json.Unmarshal(data, value, json.MatchCaseInsensitiveNames(true), jsontext.AllowInvalidUTF8(true))
}

// write encodes what read has taken, or what a gate says.
func write(value any) []byte {
	data, _ := json.Marshal(value, jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true)) // it holds only JSON
	return data
}

// message is a JSON-RPC message.
type message struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Params jsontext.Value `json:"params"`
	Result jsontext.Value `json:"result"`
	Error  jsontext.Value `json:"error"`

	data []byte
}

func (m message) hasID() bool { return m.ID != nil && m.ID.Kind() != 'n' }

// isCall errs on the side of a server that is careless about a method's spelling.
func (m message) isCall() bool {
	return strings.EqualFold(strings.TrimSpace(m.Method), traffic.MethodCall)
}

// key is the same for the ids that a client may take for one, such as 2, 2.0 and "2".
func (m message) key() string {
	text := string(m.ID)
	_ = read(m.ID, &text) // it stays as it is unless it is a string
	if number, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err == nil {
		return strconv.FormatFloat(number, 'g', -1, 64)
	}
	return text
}

// tool returns the name of the tool that a call is for.
func (m message) tool() (string, error) {
	var params struct {
		Name string `json:"name"`
	}
	err := read(m.Params, &params)
	if err != nil || params.Name == "" || len(params.Name) > maxName || strings.ContainsAny(params.Name, "\x00\ufffd") {
		return "", errors.New("a call has no tool's name")
	}
	return params.Name, nil
}

// line is one message, or a batch of them.
type line struct {
	messages []message
	batch    bool
}

func readLine(data []byte) (l line, err error) {
	values := []jsontext.Value{data}
	l.batch = jsontext.Value(data).Kind() == '['
	if l.batch {
		values = nil
		if err := read(data, &values); err != nil || len(values) == 0 {
			return l, errNoMessage
		}
	}
	for _, value := range values {
		m := message{data: value}
		if read(value, &m) != nil || m.Method == "" && m.Result == nil && m.Error == nil {
			return l, errNoMessage
		}
		l.messages = append(l.messages, m)
	}
	return l, nil
}

var errNoMessage = errors.New("it is not a JSON-RPC message, or it has two members of one name")

// readRequests is readLine for what a client sends, which is held to more.
func readRequests(data []byte) (line, error) {
	if !utf8.Valid(data) {
		return line{}, errors.New("it is not UTF-8")
	}
	l, err := readLine(data)
	for _, m := range l.messages {
		if m.isCall() && err == nil {
			_, err = m.tool()
		}
	}
	return l, err
}

// join makes one line of some messages, or nil of none.
func join(messages [][]byte, batch bool) []byte {
	data := bytes.Join(messages, []byte{','})
	switch {
	case len(messages) == 0:
		return nil
	case batch:
		return append(append([]byte{'['}, data...), ']')
	}
	return data
}

// oneLine turns a carriage return between two tokens into a space. The Python SDK ends a line at one, so a message that
// a gate took for a part of another could reach it as a message of its own.
func oneLine(data []byte) []byte {
	if bytes.IndexByte(bytes.TrimRight(data, "\r"), '\r') < 0 {
		return data
	}
	return bytes.ReplaceAll(data, []byte{'\r'}, []byte{' '})
}
