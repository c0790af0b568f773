package model

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"
)

// mention is a word that names a file. Clients write the path in their own way, or put the file's text in its place.
var mention = regexp.MustCompile(`\\?@(\\ |\S)+`)

// turn follows a prompt from its submission to the model.
type turn struct {
	mu sync.Mutex
	progress
}

// progress is how far a prompt has come. It is zero between turns.
type progress struct {
	pieces   []string // of the prompt, around its mentions
	requests int      // of the conversation
	first    string   // the prompt of the first of them
	arrived  bool
	prompt   string // of the request that held it
	answered bool   // the model has given its last word on that prompt
}

// Expect says that this prompt is about to be submitted.
func (m *Model) Expect(prompt string) {
	m.account.beginTurn()
	pieces := mention.Split(prompt, -1)
	for i, piece := range pieces {
		pieces[i] = normal(piece)
	}
	m.turn.mu.Lock()
	defer m.turn.mu.Unlock()
	m.turn.progress = progress{pieces: pieces}
}

// Mangled ends the turn that Expect began. If that turn made requests of the conversation and none held the prompt, it
// says what the model got instead.
func (m *Model) Mangled() string {
	m.turn.mu.Lock()
	ended := m.turn.progress
	m.turn.progress = progress{}
	m.turn.mu.Unlock()
	if ended.answered {
		m.account.release()
	}
	if ended.requests == 0 || ended.arrived {
		return ""
	}
	return fmt.Sprintf("no request of the turn held the prompt; the model was sent %.300q", ended.first)
}

// request looks for the prompt in a request of the conversation.
func (t *turn) request(v *view) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.pieces == nil || t.arrived {
		return
	}
	t.requests++
	if t.requests == 1 {
		t.first = v.prompt
	}
	// A client may cut the prompt into blocks anywhere, or at line ends which it then leaves out.
	for _, between := range []string{"", " "} {
		if holdsInOrder(normal(strings.Join(v.Latest, between)), t.pieces) {
			t.arrived = true
			t.prompt = v.prompt
		}
	}
}

// lastWord notes a reply of the conversation that calls no tool.
func (t *turn) lastWord(v *view) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.arrived && t.prompt == v.prompt {
		t.answered = true
	}
}

func (t *turn) wasAnswered() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.answered
}

// normal removes the differences that clients make: they trim, expand tabs, change line ends and compose accents.
func normal(text string) string { return strings.Join(strings.Fields(norm.NFC.String(text)), " ") }

func holdsInOrder(text string, pieces []string) bool {
	for _, piece := range pieces {
		_, rest, found := strings.Cut(text, piece)
		if !found {
			return false
		}
		text = rest
	}
	return true
}
