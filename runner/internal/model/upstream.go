package model

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"strings"

	"termarium/clients"
	"termarium/clients/yamlfile"
	"termarium/evidence/event"
	"termarium/plans"
	"termarium/runner/internal/model/wire"
)

// vendor is where an API is hosted and how it takes a key.
type vendor struct{ url, version, header string }

var vendors = map[string]vendor{
	"anthropic": {"https://api.anthropic.com", "/v1", "X-Api-Key"},
	"openai":    {"https://api.openai.com", "/v1", "Authorization"},
	"gemini":    {"https://generativelanguage.googleapis.com", "/v1beta", "X-Goog-Api-Key"},
}

var hasVersion = regexp.MustCompile(`/v\d+[a-z]*\d*(/|$)`)

// upstream forwards to a real model.
type upstream struct {
	api       string
	base      string      // with the API's version
	header    http.Header // to add, the key included
	query     url.Values
	mask      mask
	transport *http.Transport
}

// CheckKey reports an upstream's key that is missing from the environment, or unusable.
func CheckKey(plan *plans.Model) error {
	if plan == nil || plan.Upstream == nil {
		return nil
	}
	_, err := readKey(plan.Upstream)
	return err
}

func readKey(plan *plans.Upstream) (string, error) {
	if plan.KeyEnv == "" {
		return "", nil
	}
	key := strings.TrimSpace(os.Getenv(plan.KeyEnv))
	if key == "" {
		return "", plan.Pos.Errorf("the upstream's key is missing: set %s in the environment", plan.KeyEnv)
	}
	if strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", plan.Pos.Errorf("%s holds a space or a character that no key has", plan.KeyEnv)
	}
	return key, nil
}

func newUpstream(plan *plans.Upstream) (*upstream, error) {
	key, err := readKey(plan)
	if err != nil {
		return nil, err
	}
	base, err := url.Parse(strings.TrimRight(cmp.Or(plan.URL, vendors[plan.API].url), "/"))
	if err != nil {
		return nil, err
	}
	if plan.Path != "" {
		base = base.JoinPath(plan.Path)
	} else if !hasVersion.MatchString(base.Path) {
		base = base.JoinPath(vendors[plan.API].version)
	}
	u := &upstream{
		api: plan.API, base: strings.TrimRight(base.String(), "/"), header: http.Header{}, query: url.Values{}, mask: newMask(key),
		transport: http.DefaultTransport.(*http.Transport).Clone(),
	}
	for _, e := range *cmp.Or(plan.Headers, &yamlfile.Map[string]{}) {
		u.header.Set(e.Key, e.Value)
	}
	for _, e := range *cmp.Or(plan.Query, &yamlfile.Map[string]{}) {
		u.query.Set(e.Key, e.Value)
	}
	switch name := cmp.Or(plan.KeyHeader, vendors[plan.API].header); {
	case key == "":
	case strings.EqualFold(name, "Authorization"):
		u.header.Set(name, "Bearer "+key)
	default:
		u.header.Set(name, key)
	}
	return u, nil
}

// answer uses the transport itself, which follows no redirect.
func (u *upstream) answer(ctx context.Context, x *exchange) (*http.Response, error) {
	if family := x.route.API.Family(); family != u.api && !x.route.List {
		return nil, fmt.Errorf("the client speaks the %s API, and the upstream serves %s", family, u.api)
	}
	out, err := u.request(ctx, x)
	if err != nil {
		return nil, err
	}
	response, err := u.transport.RoundTrip(out)
	if err != nil {
		return nil, errors.New("reaching the upstream: " + u.mask.text(err.Error()))
	}
	if response.StatusCode/100 == 3 {
		response.Body.Close()
		return nil, fmt.Errorf("the upstream redirects (HTTP %d); put its final address in the plan", response.StatusCode)
	}
	response.Header, response.Body = passing(response.Header, u.mask), u.mask.reader(response.Body)
	return response, nil
}

func (u *upstream) request(ctx context.Context, x *exchange) (*http.Request, error) {
	path, body := x.route.Path, x.body
	if name := x.sideModel(); name != "" {
		path, body = x.route.ForModel(body, name)
	}
	out, err := http.NewRequestWithContext(ctx, x.from.Method, u.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	query := maps.Clone(u.query)
	for name, values := range x.from.URL.Query() {
		if name == "alt" || name == "beta" {
			query[name] = values
		}
	}
	out.URL.RawQuery = query.Encode()
	out.Header = passing(x.from.Header, u.mask)
	maps.Copy(out.Header, u.header)
	return out, nil
}

// CountInput sends one request to an upstream, outside any attempt, and returns the tokens of input that it reports.
func CountInput(ctx context.Context, plan *plans.Upstream, path string, body []byte) (int, error) {
	var reply event.ModelReply
	m, err := New(Config{Plan: &plans.Model{Upstream: plan}, Profile: &clients.Profile{}, Events: func(e event.Body) {
		if last, ok := e.(event.ModelReply); ok {
			reply = last
		}
	}})
	if err != nil {
		return 0, err
	}
	defer m.Close()
	route, _ := wire.Find(http.MethodPost, path)
	request := httptest.NewRequestWithContext(ctx, http.MethodPost, path, bytes.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Anthropic-Version", "2023-06-01") // which that API demands, and the others ignore
	x := &exchange{Model: m, route: route, from: request, to: httptest.NewRecorder()}
	_ = x.serve(ctx) // the reply's event has the error
	if reply.InputTokens == 0 && !reply.OK {
		return 0, errors.New(reply.Error)
	}
	return reply.InputTokens, nil
}
