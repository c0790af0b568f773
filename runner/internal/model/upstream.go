package model

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"

	"termarium/plans"
)

// vendor is where an API is hosted and how it takes a key.
type vendor struct{ url, version, header, scheme string }

var vendors = map[string]vendor{
	"anthropic": {"https://api.anthropic.com", "/v1", "X-Api-Key", ""},
	"openai":    {"https://api.openai.com", "/v1", "Authorization", "Bearer "},
	"gemini":    {"https://generativelanguage.googleapis.com", "/v1beta", "X-Goog-Api-Key", ""},
}

// The headers that pass, in their canonical form. Credentials, cookies and the account's identity are not among them.
var (
	requestHeaders  = regexp.MustCompile(`^(Accept|Content-Type|User-Agent|Anthropic-(Version|Beta)|Openai-Beta|X-Goog-Api-Client)$`)
	responseHeaders = regexp.MustCompile(`^(Content-Type|Retry-After(-Ms)?|X-Should-Retry|(X-)?Request-Id|(Anthropic|X)-Ratelimit-.*)$`)
	hasVersion      = regexp.MustCompile(`/v\d+[a-z]*\d*(/|$)`)
)

// upstream forwards to a real model.
type upstream struct {
	api       string
	base      string // with the API's version
	key       string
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
	if !hasVersion.MatchString(base.Path) {
		base = base.JoinPath(vendors[plan.API].version)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	return &upstream{api: plan.API, base: base.String(), key: key, mask: newMask(key), transport: transport}, nil
}

// answer uses the transport itself, which follows no redirect.
func (u *upstream) answer(ctx context.Context, x *exchange) (*http.Response, error) {
	if family := x.route.API.Family(); family != u.api {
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
	response.Header, response.Body = u.pick(response.Header, responseHeaders), u.mask.reader(response.Body)
	return response, nil
}

func (u *upstream) request(ctx context.Context, x *exchange) (*http.Request, error) {
	out, err := http.NewRequestWithContext(ctx, http.MethodPost, u.base+x.route.Path, bytes.NewReader(x.body))
	if err != nil {
		return nil, err
	}
	query := url.Values{}
	for name, values := range x.from.URL.Query() {
		if name == "alt" || name == "beta" {
			query[name] = values
		}
	}
	out.URL.RawQuery, out.Header = query.Encode(), u.pick(x.from.Header, requestHeaders)
	if v := vendors[u.api]; u.key != "" {
		out.Header.Set(v.header, v.scheme+u.key)
	}
	return out, nil
}

func (u *upstream) pick(header http.Header, allowed *regexp.Regexp) http.Header {
	picked := http.Header{}
	for name, values := range header {
		if allowed.MatchString(name) {
			for _, value := range values {
				picked.Add(name, u.mask.text(value))
			}
		}
	}
	return picked
}
