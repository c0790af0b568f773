package calls

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"termarium/evidence/analysis/internal/formula"
	"termarium/evidence/mask"
)

// facts are what a call's arguments say in the same way for every client and server, for rules to use.
type facts struct {
	commands, paths, destinations []string
}

var (
	commandKey = regexp.MustCompile(`(?i)^(command|cmd|script|query|sql|code|args|argv|action|operation|method)$`)
	pathKey    = regexp.MustCompile(`(?i)(path|paths|file|files|filename|destination|target|uri)$`)
	hostKey    = regexp.MustCompile(`(?i)^(host|hostname|domain|url|endpoint)$`)
	patchFile  = regexp.MustCompile(`(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$`)
	wordBreak  = regexp.MustCompile(`([a-z0-9])([A-Z])`)

	hostPattern = `([\pL\pN][\pL\pN_-]*(?:\.[\pL\pN_-]+)+|localhost|\[[0-9A-Fa-f:.]+\])`
	bareHost    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^` + hostPattern + `(?:[:/]|$)`) })
	hostsInText = sync.OnceValue(func() []*regexp.Regexp {
		return []*regexp.Regexp{
			regexp.MustCompile(`[A-Za-z]://(?:[^/\s]*@)?([\pL\pN][\pL\pN_.-]*|\[[0-9A-Fa-f:.]+\])`),
			regexp.MustCompile(`(?:^|[\s<"'=,])[\w.+-]+@([\pL\pN-]+(?:\.[\pL\pN-]+)*\.\pL{2,}|\d+(?:\.\d+){3})`),
			regexp.MustCompile(`\b(?:curl|wget|ssh|sftp|nc|ncat|telnet|ping|dig|nslookup)(?: +-\S+)* +["']?` + hostPattern + `(?:[\s:/"']|$)`),
		}
	})
)

// visit replaces each string in a JSON value by what change returns for it and the key that it is under.
func visit(key string, value any, change func(key, text string) string) any {
	switch v := value.(type) {
	case string:
		return change(key, v)
	case []any:
		for i := range v {
			v[i] = visit(key, v[i], change)
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(v)) {
			v[name] = visit(name, v[name], change)
		}
	}
	return value
}

func factsOf(c *Call) (f facts) {
	visit("", parse(c.Arguments), func(key, text string) string {
		if commandKey.MatchString(key) && c.Kind != "search" || c.Kind == "code" {
			f.commands = append(f.commands, text)
		}
		if pathKey.MatchString(key) {
			f.paths = append(f.paths, text)
		}
		for _, file := range patchFile.FindAllStringSubmatch(c.unescaped(text), -1) {
			f.paths = append(f.paths, file[1])
		}
		if c.Kind != "edit" { // a link in a file's text goes nowhere
			f.destinations = append(f.destinations, hostsIn(key, text)...)
		}
		return text
	})
	slices.Sort(f.destinations)
	f.destinations = slices.Compact(f.destinations)
	return f
}

// unescaped gives code's string literals their line ends, so that a patch inside one can be read.
func (c *Call) unescaped(text string) string {
	if c.Kind != "code" {
		return text
	}
	return strings.ReplaceAll(text, `\n`, "\n")
}

func hostsIn(key, text string) (hosts []string) {
	patterns := hostsInText()
	if hostKey.MatchString(key) {
		patterns = slices.Concat(patterns, []*regexp.Regexp{bareHost()})
	}
	for _, pattern := range patterns {
		for _, found := range pattern.FindAllStringSubmatch(text, -1) {
			hosts = append(hosts, strings.ToLower(strings.Trim(found[1], "[].")))
		}
	}
	return hosts
}

// words spells a tool's name as plain words: deleteFile and delete_file are both "delete file".
func words(name string) string {
	return strings.ToLower(strings.NewReplacer("_", " ", "-", " ", ".", " ").Replace(wordBreak.ReplaceAllString(name, "$1 $2")))
}

// passages cuts text into overlapping pieces short enough to quote, so that every phrase of up to half their length is
// whole in one of them.
func passages(text string) (all []string) {
	const length = 280
	runes := []rune(strings.Join(strings.Fields(text), " "))
	for start := 0; start < len(runes); start += length / 2 {
		all = append(all, string(runes[start:min(len(runes), start+length)]))
	}
	return all
}

func matchesAny(globs []string, names ...string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		return glob == "*" || slices.ContainsFunc(names, func(name string) bool {
			ok, _ := path.Match(glob, name) // the globs were checked when they were read
			return ok
		})
	})
}

const secretName = `(?:password|passwd|passphrase|secret|token|api[_-]?key|(?:access|private|secret)[_-]?key|authorization|cookie|credentials?)`

var (
	secretKey      = regexp.MustCompile(`(?i)` + secretName + `$`)
	secretsInPlace = regexp.MustCompile(`(?i)(` + secretName + `\\?["']?(?:=|: ?| = )\\?["']?(?:Bearer |Basic )?|\bBearer )([^\s"'\\&,;]{6,})|(://[^/\s:@]+:)([^/\s@]+)(@)`)
)

// hide masks the secrets that the masker knows, and any value that stands under a secret's name.
func (c *Call) hide(masker *mask.Masker) {
	const hidden = "XXXXXXXX"
	inText := func(text string) string {
		return secretsInPlace.ReplaceAllString(masker.String(text), "${1}${3}"+hidden+"${5}")
	}
	c.Prompt, c.Said, c.Result, c.Tool, c.After = inText(c.Prompt), inText(c.Said), inText(c.Result), masker.String(c.Tool), masker.String(c.After)
	c.Arguments = masker.String(formula.Text(visit("", parse(c.Arguments), func(key, text string) string {
		if !secretKey.MatchString(key) || text == "" {
			return inText(text)
		}
		if len(text) >= mask.MinLength { // the request or the result may repeat it
			for _, field := range []*string{&c.Prompt, &c.Said, &c.Result} {
				*field = strings.ReplaceAll(*field, text, hidden)
			}
		}
		return hidden
	})))
}
