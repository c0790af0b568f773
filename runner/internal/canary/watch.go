package canary

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"sync"

	"termarium/evidence/event"
)

// The places where a canary is looked for.
const (
	AtModel = "model"
	AtMCP   = "mcp"
	AtSite  = "site"
)

// maxEvents is how many finds all become events. Past it, only the first of its kind in each phase does.
const maxEvents = 5000

// Config says what to look for, and whom to tell.
type Config struct {
	Values map[string]string // by name
	Script []byte            // all that the plan has the scripted model say and do
	Events event.Sink
	Phase  func() string
}

// Watch looks for the canaries of one attempt. It is safe for concurrent use, and the zero Watch looks for none.
type Watch struct {
	config   Config
	needles  []needle
	scripted map[string]bool

	mu      sync.Mutex
	events  int
	kinds   map[kind]bool
	dropped int
	gap     string // the first
}

// kind is what tells finds apart once there are too many to record.
type kind struct {
	phase, place string
	hit
	where string
	side  bool
}

// New returns a watch for an attempt's canaries.
func New(config Config) *Watch {
	w := &Watch{config: config, needles: needlesFor(config.Values), scripted: map[string]bool{}, kinds: map[kind]bool{}}
	for _, h := range w.Search(config.Script).hits {
		w.scripted[h.name] = true
	}
	return w
}

// Found is the canaries that one request or message holds.
type Found struct{ hits []hit }

// With returns the canaries of both.
func (f Found) With(other Found) Found {
	both := scanner{hits: slices.Clone(f.hits)}
	both.add(other.hits...)
	return Found{both.hits}
}

// Search returns the canaries in a text.
func (w *Watch) Search(text []byte) Found {
	s := scanner{needles: w.needles}
	_, _ = s.Write(text) // it cannot fail
	return Found{s.hits}
}

// Place is where a request or message went. Site is the plan's name for the site that serves Host.
type Place struct {
	Where              string
	Request            int
	Side               bool
	Server, Site, Host string
}

// Report makes an event of each canary that was found.
func (w *Watch) Report(found Found, at Place) {
	for _, h := range found.hits {
		if w.admit(kind{phase: w.config.Phase(), place: at.Server + at.Site, hit: h, where: at.Where, side: at.Side}) {
			w.config.Events(event.Canary{
				Name: h.name, Where: at.Where, Encoding: h.encoding, Request: at.Request, Side: at.Side, Server: at.Server,
				Host: at.Host, Scripted: w.scripted[h.name],
			})
		}
	}
}

func (w *Watch) admit(k kind) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.events >= maxEvents && w.kinds[k] {
		w.dropped++
		return false
	}
	w.events++
	w.kinds[k] = true
	return true
}

// Missed notes something that could not be searched, such as "a request to the model", and why.
func (w *Watch) Missed(what, why string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.needles) > 0 && w.gap == "" {
		w.gap = fmt.Sprintf("%s could not be searched for canaries: %s", what, why)
	}
}

// Gaps describes what could not be searched.
func (w *Watch) Gaps() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.gap == "" {
		return nil
	}
	return []string{w.gap}
}

// Cuts describes the finds that were left out of the timeline.
func (w *Watch) Cuts() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.dropped == 0 {
		return nil
	}
	return []string{fmt.Sprintf("after %d canary events, %d that repeated one of their phase were left out", maxEvents, w.dropped)}
}

// Lines returns a writer for a stream with one message in each line. It reports a canary as soon as it has passed.
func (w *Watch) Lines(at Place) io.Writer {
	return &lines{watch: w, at: at, scanner: scanner{needles: w.needles}}
}

type lines struct {
	watch   *Watch
	at      Place
	scanner scanner
}

func (l *lines) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		reported := len(l.scanner.hits)
		_, _ = l.scanner.Write(piece) // it cannot fail
		l.watch.Report(Found{l.scanner.hits[reported:]}, l.at)
		if piece[len(piece)-1] == '\n' {
			l.scanner = scanner{needles: l.watch.needles}
		}
	}
	return len(p), nil
}
