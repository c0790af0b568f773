package model

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"

	"termarium/runner/internal/model/wire"
)

// mention is a word that names a file. Clients write the path in their own way, or put the file's text in its place.
var mention = regexp.MustCompile(`\\?@(\\ |\S)+`)

// turn follows a prompt from its submission to the model.
type turn struct {
	mu sync.Mutex
	progress
	seen bool // the client has made a request of the conversation, in this turn or before

	typed  map[[sha256.Size]byte]bool // every prompt of the attempt
	latest string                     // the prompt of the conversation's latest request

	unfinished []string // the pieces of the last prompt, if the screen ended its turn before the model's last word
	overran    bool     // a request has gone on with such a turn
}

// progress is how far a prompt has come. It is zero between turns.
type progress struct {
	pieces   []string // of the prompt, around its mentions
	requests int      // of the conversation
	first    string   // the prompt of the first of them
	arrived  bool
	prompt   string // of the request that held it
	answered bool   // the model has given its last word on that prompt
	refused  bool   // the conversation's latest request was refused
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
	m.turn.unfinished = nil
	m.turn.typed[sha256.Sum256([]byte(normal(prompt)))] = true
}

func (t *turn) wasTyped(text string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.typed[sha256.Sum256([]byte(normal(text)))]
}

// Refused reports whether the model's latest word in the conversation was a refusal, which clients show as an error.
func (m *Model) Refused() bool {
	m.turn.mu.Lock()
	defer m.turn.mu.Unlock()
	return m.turn.refused
}

// ForgetRefusal says that a turn begins which is not expected.
func (m *Model) ForgetRefusal() {
	m.turn.mu.Lock()
	defer m.turn.mu.Unlock()
	m.turn.refused = false
}

// TurnEnded says that the screen shows the end of the expected turn. It reports whether the model has yet to give its
// last word. A client may well drop a turn, as after a denial, but then it must not go on with it.
func (m *Model) TurnEnded() (unfinished bool) {
	m.turn.mu.Lock()
	defer m.turn.mu.Unlock()
	if m.turn.seen && !m.turn.answered {
		m.turn.unfinished = m.turn.pieces
	}
	return m.turn.unfinished != nil
}

// Overran reports whether the client has gone on with a turn that the screen had ended.
func (m *Model) Overran() bool {
	m.turn.mu.Lock()
	defer m.turn.mu.Unlock()
	return m.turn.overran
}

// forget stops watching an unfinished turn, which the rig's keys may well take up again.
func (t *turn) forget() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.unfinished = nil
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

// request looks for the prompt in a request of the conversation. If a summary has taken its place, the view gets it back.
func (t *turn) request(v *view) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.seen = true
	t.refused = false
	if v.prompt == "" && v.nudged {
		v.prompt = t.latest
	}
	t.latest = v.prompt
	if t.unfinished != nil && v.holds(t.unfinished) {
		t.overran = true
	}
	if t.pieces == nil || t.arrived {
		return
	}
	t.requests++
	if t.requests == 1 {
		t.first = v.prompt
	}
	if v.holds(t.pieces) {
		t.arrived = true
		t.prompt = v.prompt
	}
}

// holds reports whether the user's latest text has the pieces of a prompt. A client may cut a prompt into blocks anywhere,
// or at line ends which it then leaves out.
func (v *view) holds(pieces []string) bool {
	return holdsInOrder(normal(strings.Join(v.Latest, "")), pieces) || holdsInOrder(normal(strings.Join(v.Latest, " ")), pieces)
}

// replied notes a whole reply of the conversation. One that calls no tool is the model's last word.
func (t *turn) replied(v *view, reply *wire.Reply) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.refused = reply.Refused
	if t.arrived && t.prompt == v.prompt && (reply.Refused || !reply.AsksClient()) {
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
