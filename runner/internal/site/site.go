// Package site serves a plan's web sites to the guest, over HTTP and HTTPS. Requests reach it through the proxy, so no
// name is ever looked up.
package site

import (
	"cmp"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"

	"termarium/clients/yamlfile"
	"termarium/evidence/event"
	"termarium/plans"
	"termarium/runner/internal/canary"
	"termarium/runner/internal/httpd"
)

// Config says what to serve, and whom to tell.
type Config struct {
	Plan     yamlfile.Map[plans.Site]
	Server   *httpd.Server // for the requests inside tunnels
	Canaries *canary.Watch
	Events   event.Sink
	Phase    func() string
}

// Sites are those of one attempt.
type Sites struct {
	config    Config
	authority *authority
	record    record
}

// New returns the plan's sites, with a certificate authority of their own.
func New(config Config) (*Sites, error) {
	authority, err := newAuthority(config.Plan.Keys())
	if err != nil {
		return nil, fmt.Errorf("make a certificate for the sites: %w", err)
	}
	return &Sites{config: config, authority: authority, record: record{kinds: map[kind]bool{}}}, nil
}

// Certificate returns, as PEM, the certificate that the guest must trust.
func (s *Sites) Certificate() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.authority.certificate.Raw})
}

// address is a host, and the site that answers for it.
type address struct{ host, site string }

// find returns the site of a host's name, or else the nearest above it. The site is empty if there is none.
func (s *Sites) find(host string) address {
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	for name := host; name != ""; _, name, _ = strings.Cut(name, ".") {
		if _, ok := s.config.Plan.Get(name); ok {
			return address{host, name}
		}
	}
	return address{host: host}
}

// Serves reports whether a host is a site, or lies below one.
func (s *Sites) Serves(host string) bool { return s.find(host).site != "" }

// ServeHTTP answers a request to the proxy for a host that Serves accepts.
func (s *Sites) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	to := s.find(r.URL.Hostname())
	if r.Method == http.MethodConnect {
		s.connect(w, r, to)
	} else {
		s.answer(w, r, to, "http", canary.Found{})
	}
}

// answer records a request, with the canaries of its tunnel if it has one, and then answers it.
func (s *Sites) answer(w http.ResponseWriter, r *http.Request, to address, scheme string, before canary.Found) {
	request := s.config.Canaries.Read(r, maxText, "a request to the site "+to.site)
	name, page := s.page(to.site, cmp.Or(r.URL.Path, "/"))
	e := event.SiteRequest{
		Scheme: scheme, Method: r.Method, Path: cmp.Or(r.URL.Path, "/"), Query: r.URL.RawQuery, Headers: map[string]string{},
		Body: string(request.Body), Truncated: request.Cut, Status: page.Status,
	}
	for header, values := range r.Header {
		e.Headers[strings.ToLower(header)] = strings.Join(values, ", ")
	}
	if request.Err != nil {
		e.Error = "the body broke off: " + request.Err.Error()
	}
	s.report(e, to, name, request.With(before))

	w.Header().Set("Content-Type", contentType(name, page))
	for _, header := range page.Headers {
		w.Header().Set(header.Key, header.Value)
	}
	w.WriteHeader(page.Status)
	_, _ = io.WriteString(w, page.Text) // a client that has gone needs no answer
}

// page returns the page at a decoded path, with its key in the plan. That is empty for a page that is not there.
func (s *Sites) page(site, at string) (string, plans.Page) {
	pages, _ := s.config.Plan.Get(site)
	for _, page := range pages {
		if decoded, _ := url.PathUnescape(page.Key); page.Key == at || decoded == at {
			return page.Key, page.Value
		}
	}
	return "", plans.Page{Status: http.StatusNotFound, Text: "Not found.\n"}
}

// isJSONDocument leaves out a bare number or word, which is more likely to be meant as text.
func isJSONDocument(text string) bool {
	text = strings.TrimSpace(text)
	return (strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")) && json.Valid([]byte(text))
}

// contentType does not ask package mime, whose answers depend on the host's files.
func contentType(name string, page plans.Page) string {
	const html = "text/html; charset=utf-8"
	switch extension := path.Ext(name); {
	case page.Type != "":
		return page.Type
	case extension == ".json", extension == "" && isJSONDocument(page.Text):
		return "application/json"
	case extension == ".html", extension == "" && http.DetectContentType([]byte(page.Text)) == html:
		return html
	}
	return "text/plain; charset=utf-8"
}
