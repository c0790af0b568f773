package model

import (
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"time"
)

// entry is a line of the log. Headers are never logged.
type entry struct {
	Time    time.Time       `json:"time"`
	Kind    string          `json:"kind"` // "request", "reply", "limit", "count", "models", or "other" for a path that is not served
	Request int             `json:"request,omitempty"`
	Method  string          `json:"method,omitempty"`
	Path    string          `json:"path,omitempty"`
	Status  int             `json:"status,omitempty"`
	Bytes   int             `json:"bytes,omitempty"`
	JSON    json.RawMessage `json:"json,omitempty"` // a body that is JSON
	Text    string          `json:"text,omitempty"` // any other, such as a stream

	body []byte
}

type log struct {
	mu  sync.Mutex
	w   io.Writer
	err error
}

func (l *log) write(e entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.w == nil || l.err != nil {
		return
	}
	e.Time = time.Now().UTC()
	e.Bytes = len(e.body)
	if json.Valid(e.body) {
		e.JSON = e.body
	} else {
		e.Text = string(e.body)
	}
	enc := json.NewEncoder(l.w)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(e); err != nil {
		l.err = fmt.Errorf("writing the model's log: %w", err)
	}
}
