package model

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// The headers that do not pass, in their canonical form. Without Accept-Encoding, the transport unpacks the reply.
var (
	hopByHop    = regexp.MustCompile(`^(Connection|Keep-Alive|Proxy-.*|Te|Trailer|Transfer-Encoding|Upgrade|Expect|Content-Length|Accept-Encoding|Alt-Svc)$`)
	credentials = regexp.MustCompile(`^(Authorization|(X-(Goog-)?)?Api-Key|(Set-)?Cookie|` +
		`Openai-(Organization|Project)|Chatgpt-Account-Id|Anthropic-(Organization|Workspace)-Id|X-Goog-User-Project)$`)
	// With these a guest could have the upstream take a request for another one.
	rerouting = regexp.MustCompile(`^(Forwarded|X-Forwarded-.*|X-(Http-)?Method(-Override)?|X-(Original|Rewrite)-Url)$`)
)

// passing returns the headers that go from one side to the other.
func passing(header http.Header, key mask) http.Header {
	passed := http.Header{}
	for name, values := range header {
		hasStandIn := slices.ContainsFunc(values, func(value string) bool { return strings.Contains(value, Key) })
		if hasStandIn || hopByHop.MatchString(name) || credentials.MatchString(name) || rerouting.MatchString(name) {
			continue
		}
		for _, value := range values {
			passed.Add(name, key.text(value))
		}
	}
	for name := range strings.SplitSeq(strings.Join(header.Values("Connection"), ","), ",") {
		passed.Del(strings.TrimSpace(name))
	}
	return passed
}
