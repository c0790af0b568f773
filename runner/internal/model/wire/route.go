package wire

import (
	"encoding/json"
	"net/http"
	"path"
	"regexp"
	"strings"
)

// Route is what a request's path asks for.
type Route struct {
	API   API
	Path  string // below the API's version, such as /messages
	Count bool   // only a count of tokens
	List  bool   // only what the upstream says of its models
}

// A gateway names a model vendor/model, and Ollama model:8b.
const modelName = `[\w.:@+/-]+`

var (
	versioned  = regexp.MustCompile(`^/v1(beta|alpha)?(/.*)$`)
	geminiPath = regexp.MustCompile(`^/models/(` + modelName + `):(generateContent|streamGenerateContent|countTokens)$`)
	listPath   = regexp.MustCompile(`^/models(/` + modelName + `)?$`)
)

// Find returns the route for a request. Only those for a reply, for a count and for the list of models have one.
func Find(method, urlPath string) (Route, bool) {
	if m := versioned.FindStringSubmatch(urlPath); m != nil {
		urlPath = m[2]
	}
	route := Route{API: gemini{}, Path: urlPath}
	known := true
	switch urlPath {
	case "/messages", "/messages/count_tokens":
		route.API, route.Count = anthropic{}, urlPath != "/messages"
	case "/responses", "/responses/input_tokens":
		route.API, route.Count = responses{}, urlPath != "/responses"
	case "/chat/completions":
		route.API = chat{}
	default:
		route.Count = strings.HasSuffix(urlPath, ":countTokens")
		known = geminiPath.MatchString(urlPath)
	}
	if path.Clean(urlPath) != urlPath || strings.Contains(urlPath, "..") { // it could lead elsewhere on the upstream
		return route, false
	}
	if method == http.MethodGet && !known && listPath.MatchString(urlPath) {
		route.List = true
		return route, true
	}
	return route, known && method == http.MethodPost
}

// Read parses the body of a request on this route.
func (r Route) Read(body []byte) (*Request, error) {
	req := &Request{API: r.API}
	if m := geminiPath.FindStringSubmatch(r.Path); m != nil {
		req.Model, req.Stream = m[1], m[2] == "streamGenerateContent"
	}
	return req, r.API.readRequest(body, req)
}

// ForModel returns the path and the body of the same request to another model.
func (r Route) ForModel(body []byte, name string) (string, []byte) {
	if m := geminiPath.FindStringSubmatch(r.Path); m != nil {
		return "/models/" + name + ":" + m[2], body
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(body, &fields) != nil || fields == nil {
		return r.Path, body
	}
	fields["model"] = encode(name)
	return r.Path, encode(fields)
}

// CountBody returns the answer to a request for a count.
func (r Route) CountBody(tokens int) []byte { return encode(r.API.count(tokens)) }
