package infer

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"slices"
	"sync"

	"termarium/clients"
	"termarium/clients/yamlfile"
)

const (
	maxLearned = 100     // requests; later ones teach nothing new
	maxBody    = 4 << 20 // of a request to learn from
)

// Learner lets the scripted model serve a client whose profile does not yet describe its tools. Before each request is
// answered, it fills in what the profile's `model` lacks with what would be proposed for it so far.
type Learner struct {
	bench  Bench
	own    clients.Wiring
	wiring *clients.Wiring
	inUse  sync.RWMutex // of wiring

	mu       sync.Mutex
	board    keyboard
	requests []request
	applied  string
}

// NewLearner returns a learner that changes the wiring from which a model answers.
func NewLearner(bench Bench, wiring *clients.Wiring) *Learner {
	return &Learner{bench: bench, own: *wiring, wiring: wiring}
}

// Write takes the person's keys, which tell a prompt from the client's own text around it.
func (l *Learner) Write(keys []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.board.press(string(keys), moment{})
	return len(keys), nil
}

// Before returns a handler that learns from each request, and then passes it to the model.
func (l *Learner) Before(model http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body bytes.Buffer
		_, _ = io.CopyN(&body, r.Body, maxBody) // the model meets any error again
		l.learn(r.URL.Path, body.Bytes())
		r.Body = io.NopCloser(io.MultiReader(&body, r.Body))
		l.inUse.RLock()
		defer l.inUse.RUnlock()
		model.ServeHTTP(w, r)
	})
}

func (l *Learner) learn(path string, body []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	q, ok := parseRequest(path, body)
	if !ok || len(l.requests) == maxLearned {
		return
	}
	l.requests = append(l.requests, request{Request: q})
	typed, pasted := l.entered()
	markUnprompted(l.requests, typed, pasted)
	text := modelSection(l.bench, l.requests, typed, pasted).Text
	var proposed struct {
		Model clients.Wiring `yaml:"model"`
	}
	if text == l.applied || yamlfile.Unmarshal("the proposal", []byte(text), &proposed) != nil {
		return
	}
	l.applied = text
	l.inUse.Lock()
	defer l.inUse.Unlock()
	l.wiring.MCP = cmp.Or(l.own.MCP, proposed.Model.MCP)
	l.wiring.Context = slices.Concat(l.own.Context, proposed.Model.Context)
	l.wiring.Side = slices.Concat(l.own.Side, proposed.Model.Side)
	l.wiring.Shell = ownOr(l.own.Shell, proposed.Model.Shell)
	l.wiring.Read = ownOr(l.own.Read, proposed.Model.Read)
	l.wiring.Edit = ownOr(l.own.Edit, proposed.Model.Edit)
}

func ownOr(own, proposed []clients.OwnTool) []clients.OwnTool {
	if len(own) > 0 {
		return own
	}
	return proposed
}

// entered returns what may have been prompts. With no screen to look at, any first keys of a line may have been hot keys.
func (l *Learner) entered() (typed, pasted []string) {
	keys := l.board.keys
	for _, k := range keys {
		if k.name == "paste" {
			pasted = append(pasted, k.text)
		}
	}
	for _, entered := range runs(keys) {
		for skip := min(maxHotKeys, len(entered.keys)-3); skip >= 0; skip-- {
			typed = append(typed, textOf(keys, entered.keys[skip:]))
		}
	}
	return typed, pasted
}
