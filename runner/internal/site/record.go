package site

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"termarium/evidence/event"
	"termarium/runner/internal/canary"
)

// Limits that keep a guest which floods a site from using up the attempt's events.
const (
	maxText    = 64 << 10 // of each text in an event
	wholeUntil = 4 << 20  // bytes of events, after which the texts are short
	shortText  = 256
	everyUntil = 8 << 20 // bytes of events, after which only the first request of its kind in each phase is kept
)

// record is what the sites have put on the timeline, and left out.
type record struct {
	mu        sync.Mutex
	requests  int
	bytes     int
	kinds     map[kind]bool
	truncated int
	dropped   int
	failure   string // the first connection that brought no request
}

// kind is what tells requests apart once there are too many to record. The guest cannot make up new ones.
type kind struct{ phase, site, page, method string }

var methods = []string{
	http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodConnect, http.MethodOptions,
}

// report records a request for a page, and the canaries in it.
func (s *Sites) report(e event.SiteRequest, to address, page string, found canary.Found) {
	e.Host, e.Site = clip(to.host, shortText), to.site
	k := kind{phase: s.config.Phase(), site: to.site, page: page}
	if slices.Contains(methods, e.Method) {
		k.method = e.Method
	}
	e, kept := s.record.admit(e, k)
	if kept {
		s.config.Events(e)
	}
	s.config.Canaries.Report(found, canary.Place{Where: canary.AtSite, Request: e.Request, Site: e.Site, Host: e.Host})
}

// admit numbers a request and cuts it to size, or reports that there is no room for it.
func (r *record) admit(e event.SiteRequest, k kind) (_ event.SiteRequest, kept bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if e.Status == 0 {
		r.failure = cmp.Or(r.failure, fmt.Sprintf("a connection to the site %s brought no request: %s", e.Site, e.Error))
	}
	if r.bytes >= everyUntil && r.kinds[k] {
		r.dropped++
		return e, false
	}
	r.kinds[k] = true
	r.requests++
	e.Request = r.requests
	if r.bytes < wholeUntil {
		shorten(&e, maxText)
	} else {
		shorten(&e, shortText)
	}
	if e.Truncated {
		r.truncated++
	}
	const envelope = 128       // about what the timeline adds to an event
	line, _ := json.Marshal(e) // it is all text and numbers
	r.bytes += len(line) + envelope
	return e, true
}

// shorten cuts each text to a limit. Headers that pass it together are left out.
func shorten(e *event.SiteRequest, limit int) {
	for _, text := range []*string{&e.Method, &e.Path, &e.Query, &e.Body} {
		e.Truncated = e.Truncated || len(*text) > limit
		*text = clip(*text, limit)
	}
	size := 0
	for name, value := range e.Headers {
		size += len(name) + len(value)
	}
	if size > limit {
		e.Headers, e.Truncated = map[string]string{}, true
	}
}

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "")
}

// Cuts describes what the guest sent to the sites, or was about to, and the timeline lacks.
func (s *Sites) Cuts() (cuts []string) {
	r := &s.record
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failure != "" {
		cuts = append(cuts, r.failure)
	}
	if r.dropped > 0 {
		cuts = append(cuts, fmt.Sprintf("after %d MiB of site.request events, %d requests like one of their phase were left out", everyUntil>>20, r.dropped))
	}
	if r.truncated > 0 {
		cuts = append(cuts, fmt.Sprintf("the text of %d of %d site.request events was cut", r.truncated, r.requests))
	}
	return cuts
}
