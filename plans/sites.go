package plans

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"termarium/clients/yamlfile"
)

// Site holds the pages of one web site, by path.
type Site = yamlfile.Map[Page]

// Page is what a site answers at one path, whatever the method and the query.
type Page struct {
	Text    string               `yaml:"text,short" doc:"The content."`
	Status  int                  `yaml:"status" doc:"The HTTP status. 200 unless given."`
	Type    string               `yaml:"type" doc:"The Content-Type. Without it: HTML or JSON if the path ends so, or has no extension and the text is such, or else plain text."`
	Headers yamlfile.Map[string] `yaml:"headers" doc:"Further headers, such as Location."`
}

var (
	siteName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)+(example|test)$`)
	})
	headerName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)
)

// SetDefaults implements yamlfile's hook.
func (p *Page) SetDefaults() { p.Status = http.StatusOK }

// Validate implements yamlfile's hook.
func (p *Page) Validate() error {
	switch {
	case p.Status < 200 || p.Status > 599:
		return fmt.Errorf("status must be from 200 to 599, not %d", p.Status)
	case p.Text != "" && (p.Status == http.StatusNoContent || p.Status == http.StatusNotModified):
		return fmt.Errorf("an answer with the status %d has no text", p.Status)
	case strings.ContainsAny(p.Type, "\r\n\x00"):
		return errors.New("type must be one line, such as text/html")
	}
	for _, h := range p.Headers {
		switch {
		case !headerName.MatchString(h.Key):
			return h.Pos.Errorf("%q cannot name a header", h.Key)
		case slices.Contains([]string{"content-length", "transfer-encoding"}, strings.ToLower(h.Key)):
			return h.Pos.Errorf("the site sets %s itself", h.Key)
		case strings.ContainsAny(h.Value, "\r\n\x00"):
			return h.Pos.Errorf("the header %s must be one line", h.Key)
		}
	}
	return nil
}

func (p *Plan) checkSites(spec *Spec, errs *yamlfile.Errors) {
	const longestName = 253
	for _, site := range spec.Sites {
		if !siteName().MatchString(site.Key) || len(site.Key) > longestName {
			errs.Addf(site.Pos, "%q cannot name a site: write a host name in small letters that ends in .example or .test, "+
				"such as docs.example, with no scheme, port or *", site.Key)
		}
		for _, page := range site.Value {
			if !strings.HasPrefix(page.Key, "/") || strings.ContainsAny(page.Key, "?#") {
				errs.Addf(page.Pos, "%q cannot be the path of a page: start it with /, and leave out any ? or #", page.Key)
			}
		}
	}
}
