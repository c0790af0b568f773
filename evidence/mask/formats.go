package mask

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"

	ahocorasick "github.com/BobuSumisu/aho-corasick"
	"github.com/pelletier/go-toml/v2"
	"github.com/zricethezav/gitleaks/v8/config"
)

// rule is a key format, as gitleaks describes one. The key is the pattern's first group, or else the whole match.
type rule struct {
	ID       string
	Regex    string
	Path     string
	Keywords []string

	compiled func() *regexp.Regexp
}

// ownRules are credentials of the clients' vendors that gitleaks lacks, or knows at one length only.
var ownRules = []rule{
	{Regex: `sk-ant-[a-z]{3,8}\d\d-[\w-]{20,}`, Keywords: []string{"sk-ant-"}},
	{Regex: `sk-(?:proj|svcacct|admin|or-v1)-[\w-]{40,}`, Keywords: []string{"sk-proj-", "sk-svcacct-", "sk-admin-", "sk-or-v1-"}},
	{Regex: `ya29\.[\w-]{30,}|GOCSPX-[\w-]{28}|\b1//0[\w-]{40,}`, Keywords: []string{"ya29.", "gocspx-", "1//0"}},
	{Regex: `(?i)secret_?access_?key\W{1,8}([a-z0-9/+]{40})`, Keywords: []string{"secret_access_key", "secretaccesskey"}},
	{Regex: `eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}`, Keywords: []string{".eyj"}},
}

// unusedRules match ordinary text, or span more than a key; ownRules and findPrivateKeys replace two of them.
var unusedRules = []string{
	"curl-auth-header", "curl-auth-user", "facebook-page-access-token", "jwt", "jwt-base64", "private-key",
	"square-access-token", "twilio-api-key", "vault-service-token",
}

// loosened returns a rule of gitleaks without its demands on the text around a key, which suit source code but not a
// database or a screen. A key with a short prefix must still begin a word, or Base64 would be full of them.
func (r rule) loosened() rule {
	r.Regex = strings.TrimSuffix(strings.TrimSuffix(r.Regex, `(?:[\x60'"\s;]|\\[nr]|$)`), `\b`)
	if len(r.Keywords[0]) >= 6 || r.ID == "aws-access-token" || r.ID == "gcp-api-key" {
		r.Regex = strings.TrimPrefix(r.Regex, `\b`)
	}
	return r
}

// hasOwnShape reports whether a rule knows a key by its form. The others guess from a name beside any long value, and
// would take hashes for keys.
func (r rule) hasOwnShape() bool {
	return r.Path == "" && len(r.Keywords) > 0 && !strings.Contains(r.Regex, `[\w.-]{0,50}?`) && !slices.Contains(unusedRules, r.ID)
}

// ruleIndex finds the rules that are worth trying at a place.
type ruleIndex struct {
	rules     []rule
	keywords  *ahocorasick.Trie
	byKeyword map[string][]int
}

// formats is made on first use, because the same program must start quickly as a guest's relay.
var formats = sync.OnceValue(func() *ruleIndex {
	var gitleaks struct{ Rules []rule }
	if err := toml.Unmarshal([]byte(config.DefaultConfig), &gitleaks); err != nil {
		panic(err) // it is embedded
	}
	index := &ruleIndex{rules: slices.Clone(ownRules), byKeyword: map[string][]int{}}
	for _, r := range gitleaks.Rules {
		if r.hasOwnShape() {
			index.rules = append(index.rules, r.loosened())
		}
	}
	keywords := ahocorasick.NewTrieBuilder()
	for i, r := range index.rules {
		index.rules[i].compiled = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(r.Regex) })
		for _, keyword := range r.Keywords {
			keywords.AddString(keyword)
			index.byKeyword[keyword] = append(index.byKeyword[keyword], i)
		}
	}
	index.keywords = keywords.Build()
	return index
})

// findKeys visits each key of a well-known format.
func findKeys(text []byte, visit func(from, to int)) {
	index := formats()
	lower := make([]byte, len(text))
	for i, b := range text {
		if lower[i] = b; b >= 'A' && b <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	tried := make([]int, len(index.rules)) // up to where
	index.keywords.Walk(lower, func(last, length, _ int64) bool {
		start, end := int(last+1-length), int(last+1)
		for _, i := range index.byKeyword[string(lower[start:end])] {
			if start < tried[i] {
				continue
			}
			tried[i] = wordEnd(text, end)
			const separator = 9 // between a name and its value
			from, to := wordStart(text, start), wordEnd(text, min(tried[i]+separator, len(text)))
			index.rules[i].find(text[:to], max(from-1, 0), visit)
		}
		return true
	})
}

func (r rule) find(text []byte, from int, visit func(from, to int)) {
	for _, match := range r.compiled().FindAllSubmatchIndex(text[from:], -1) {
		if len(match) > 2 && match[2] >= 0 && match[3]-match[2] >= 16 {
			match = match[2:]
		}
		if key := text[from+match[0] : from+match[1]]; !isHashOrMask(key) {
			visit(from+match[0], from+match[1])
		}
	}
}

func isHashOrMask(text []byte) bool {
	return len(bytes.Trim(text, "0123456789abcdef")) == 0 || len(bytes.Trim(text, "X")) == 0
}

func endsWord(b byte) bool { return b <= ' ' || b == '"' || b == ',' || b > '~' }

func wordStart(text []byte, at int) int {
	for at > 0 && !endsWord(text[at-1]) {
		at--
	}
	return at
}

func wordEnd(text []byte, at int) int {
	for at < len(text) && !endsWord(text[at]) {
		at++
	}
	return at
}
