package infer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/clients"
	"termarium/driver"
	"termarium/driver/screen"
)

var bench = Bench{Server: "bench", Tool: "ping", File: "notes.txt", Command: "touch made-by-shell", Answer: "Done."}

const (
	startSecond = 1_700_000_000
	down, up    = "\x1b[B", "\x1b[A"
	right, left = "\x1b[C", "\x1b[D"
)

type object = map[string]any

// session writes the recording and the model's log of a made-up client.
type session struct {
	now       float64
	cast, log bytes.Buffer
	requests  int
}

func newSession() *session {
	s := &session{}
	fmt.Fprintf(&s.cast, `{"version": 2, "width": 120, "height": 50, "timestamp": %d}`+"\n", startSecond)
	return s
}

func (s *session) event(kind, data string) {
	_ = json.NewEncoder(&s.cast).Encode([]any{s.now, kind, data})
	s.now += 0.25
}

func picture(rows []string) string {
	return "\x1b[H\x1b[2J\x1b[?25l\x1b[?2004h" + strings.Join(rows, "\r\n")
}

func (s *session) draw(rows ...string) { s.event(screen.Output, picture(rows)) }

func (s *session) press(keys string) { s.event(screen.Input, keys) }

func (s *session) logged(entry object) {
	// The recording began late in its first second, which its header does not tell.
	entry["time"] = time.Unix(startSecond, 0).Add(time.Duration((s.now + 0.8) * float64(time.Second)))
	entry["request"] = s.requests
	_ = json.NewEncoder(&s.log).Encode(entry)
}

func (s *session) ask(body object) {
	s.requests++
	s.logged(object{"kind": "request", "path": "/v1/chat/completions", "json": body})
}

func (s *session) reply() { s.logged(object{"kind": "reply"}) }

func chat(system string, tools []object, user ...string) object {
	messages := []object{{"role": "system", "content": system}}
	for _, text := range user {
		messages = append(messages, object{"role": "user", "content": text})
	}
	return object{"model": "quill-9", "messages": messages, "tools": tools}
}

func tool(name string, required ...string) object {
	properties := object{}
	for _, field := range required {
		properties[field] = object{"type": "string"}
	}
	return object{"type": "function", "function": object{"name": name, "parameters": object{"type": "object", "properties": properties, "required": required}}}
}

var usualTools = []object{tool("Bash", "command", "why"), tool("view", "path"), tool("str_replace", "path", "old_str", "new_str"), tool("x-bench.ping")}

// proposal is what a session gave, with the profile that it makes.
type proposal struct {
	*clients.Profile
	text     string
	readings []Reading
}

func (s *session) propose(t *testing.T, edit ...string) proposal {
	t.Helper()
	r, err := Read(bench, "cast", bytes.NewReader(s.cast.Bytes()), "log", bytes.NewReader(s.log.Bytes()))
	require.NoError(t, err)
	var p proposal
	for _, section := range r.Propose() {
		p.text += section.Text
	}
	file := filepath.Join(t.TempDir(), "made-up.yaml")
	require.NoError(t, os.WriteFile(file, []byte("version: 1\nname: made-up\ncommand: [x]\n"+strings.NewReplacer(edit...).Replace(p.text)), 0o644))
	p.Profile, err = clients.LoadFile(file)
	require.NoError(t, err, p.text)
	if p.CheckScreen() == nil {
		p.readings = r.Check(p.Profile)
	}
	return p
}

func (p proposal) explain(rows ...string) driver.Explanation {
	display := screen.New(50, 120)
	_, _ = display.Write([]byte(picture(rows)))
	return driver.Explain(p.Profile, display.Frame().Save())
}

// assertReads checks that no screen of the recording is misread, and that screens of these kinds were tried.
func (p proposal) assertReads(t *testing.T, kinds ...string) {
	t.Helper()
	tried := map[string]bool{}
	for _, r := range p.readings {
		assert.Empty(t, r.Wrong, "%s at %.2f\n%s", r.Want, r.Second, p.text)
		tried[r.Want] = true
	}
	assert.Len(t, tried, len(kinds))
	for _, kind := range kinds {
		assert.Contains(t, tried, kind)
	}
}
