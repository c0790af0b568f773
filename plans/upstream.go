package plans

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"golang.org/x/net/http/httpguts"

	"termarium/clients/yamlfile"
)

// Upstream is a hosted or local model.
type Upstream struct {
	Pos    yamlfile.Pos
	API    string `yaml:"api,required" enum:"anthropic,openai,gemini" doc:"The API that it serves, which must be the one that the client speaks."`
	URL    string `yaml:"url" doc:"Its address. Default: the vendor's."`
	KeyEnv string `yaml:"key_env" doc:"The host's environment variable that holds the key. Without it no key is sent."`
	Name   string `yaml:"name" doc:"The model that the client is told to ask for."`

	SideName  string                `yaml:"side_name" doc:"The model that gets the client's side requests, whichever they ask for."`
	Path      string                `yaml:"path" doc:"What follows url in the place of the API's version, such as /openai, or / for nothing."`
	KeyHeader string                `yaml:"key_header" doc:"The header that carries the key, if not the API's usual one. In Authorization it is a bearer token."`
	Headers   *yamlfile.Map[string] `yaml:"headers" doc:"Further headers for each request. Give a secret one as ${{ secrets.NAME }}."`
	Query     *yamlfile.Map[string] `yaml:"query" doc:"Further parameters for each request's address, such as api-version."`
}

var (
	keyVariable = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)
	keyHeaders  = regexp.MustCompile(`^(Authorization|(X-(Goog-)?)?Api-Key)$`)
	wholePath   = regexp.MustCompile(`/(chat/completions|responses|messages)/?$`)
)

// Validate implements yamlfile's check. Its errors quote no value, which might be a key.
func (u *Upstream) Validate() error {
	switch {
	case u.KeyEnv != "" && !keyVariable.MatchString(u.KeyEnv):
		return errors.New("key_env takes the name of an environment variable, such as OPENAI_API_KEY, never the key itself")
	case u.URL == "" && u.KeyEnv == "":
		return errors.New("the vendor's API needs key_env; a local server needs url")
	case u.KeyHeader != "" && (u.KeyEnv == "" || !httpguts.ValidHeaderFieldName(u.KeyHeader)):
		return errors.New("key_header takes the name of a header, such as Authorization or api-key, and needs key_env")
	case u.Path != "" && (!strings.HasPrefix(u.Path, "/") || strings.ContainsAny(u.Path, "?#")):
		return errors.New("path must start with /, and hold no query; give that as `query`")
	case wholePath.MatchString(u.Path):
		return errors.New("path must stop before the part that the client adds, such as /chat/completions")
	}
	return errors.Join(u.checkURL(), u.checkHeaders())
}

func (u *Upstream) checkURL() error {
	if u.URL == "" {
		return nil
	}
	parsed, err := url.Parse(u.URL)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return errors.New("url must start with http:// or https://")
	}
	if parsed.User != nil || parsed.RawQuery != "" {
		return errors.New("url cannot hold a password or a query, since the plan is stored with the evidence; use key_env, or query")
	}
	return nil
}

func (u *Upstream) checkHeaders() error {
	if u.Headers == nil {
		return nil
	}
	for _, header := range *u.Headers {
		switch {
		case !httpguts.ValidHeaderFieldName(header.Key) || !httpguts.ValidHeaderFieldValue(header.Value):
			return fmt.Errorf("%q is not a header's name, or its value is not one line of text", header.Key)
		case keyHeaders.MatchString(http.CanonicalHeaderKey(header.Key)):
			return fmt.Errorf("a key in `headers` would be stored with the evidence; use key_env, with key_header: %s", header.Key)
		}
	}
	return nil
}
