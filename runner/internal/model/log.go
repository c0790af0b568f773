package model

import (
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"time"
)

// Limits on the bodies in the log. Past them a line keeps its other fields and says that it was cut.
const (
	maxLogged    = 4 << 20
	maxLoggedAll = 256 << 20
)

// entry is a line of the log. Headers are never logged.
type entry struct {
	Time    time.Time       `json:"time"`
	Kind    string          `json:"kind"` // "request", "reply", "count", or "other" for a path that is not served
	Request int             `json:"request,omitempty"`
	Method  string          `json:"method,omitempty"`
	Path    string          `json:"path,omitempty"`
	Status  int             `json:"status,omitempty"`
	Bytes   int             `json:"bytes,omitempty"`
	Cut     bool            `json:"cut,omitempty"`
	JSON    json.RawMessage `json:"json,omitempty"` // a body that is JSON
	Text    string          `json:"text,omitempty"` // any other, such as a stream

	body []byte
}

type log struct {
	mu   sync.Mutex
	w    io.Writer
	used int
	err  error
}

func (l *log) write(e entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.w == nil || l.err != nil {
		return
	}
	kept := e.body[:min(len(e.body), maxLogged, maxLoggedAll-l.used)]
	l.used += len(kept)
	e.Time, e.Bytes, e.Cut = time.Now().UTC(), len(e.body), len(kept) < len(e.body)
	if json.Valid(kept) {
		e.JSON = kept
	} else {
		e.Text = string(kept)
	}
	enc := json.NewEncoder(l.w)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(e); err != nil {
		l.err = fmt.Errorf("writing the model's log: %w", err)
	}
}
