package clients_test

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"
	"pgregory.net/rapid"

	"termarium/clients"
)

// stringsIn returns every key and string of a configuration file.
func stringsIn(t require.TestingT, name string, data []byte) (found []string) {
	var value any
	parse := map[string]func([]byte, any) error{".json": json.Unmarshal, ".toml": toml.Unmarshal, ".yaml": yaml.Unmarshal}
	require.NoError(t, parse[path.Ext(name)](data, &value))
	var walk func(any)
	walk = func(v any) {
		switch v := v.(type) {
		case string:
			found = append(found, v)
		case []any:
			for _, item := range v {
				walk(item)
			}
		case map[string]any:
			for key, item := range v {
				found = append(found, key)
				walk(item)
			}
		}
	}
	walk(value)
	return found
}

func TestTextStaysTextInEveryBundledConfig(t *testing.T) {
	for _, name := range (clients.Library{}).Names() {
		p, err := clients.Library{}.Load(name)
		require.NoError(t, err)
		if p.NoMCP {
			continue
		}
		rapid.Check(t, func(t *rapid.T) {
			text := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune("\"'\\\n\t#:{}[]=$\x7f\u0085\u2028\ufeff\uffff😀 ")))).Draw(t, "text")
			launch, err := p.Launch(clients.Setting{Home: "/h", Work: "/h/w", ModelURL: "http://m", Trusted: true, Servers: []clients.Server{
				{Name: "no", Command: []string{"user" + text}},
				{Name: "1.10", Command: []string{"x", "project" + text}, Scope: clients.ScopeProject},
				{Name: "web", URL: "http://" + text},
			}})
			require.NoError(t, err)
			byFolder := map[bool][]string{}
			for file, data := range launch.Files {
				inWork, _ := path.Match("/h/w/*", file[:min(len(file), 6)])
				byFolder[inWork] = append(byFolder[inWork], stringsIn(t, file, data)...)
			}
			assert.Subset(t, byFolder[false], []string{"no", "user" + text, "http://" + text})
			assert.Subset(t, byFolder[true], []string{"1.10", "project" + text})
			assert.NotContains(t, byFolder[false], "1.10")
		})
	}
}

func TestLoggedInClientGetsNoEndpointOrKey(t *testing.T) {
	for _, name := range (clients.Library{}).Names() {
		p, err := clients.Library{}.Load(name)
		require.NoError(t, err)
		launch, err := p.Launch(clients.Setting{Home: "/h", Work: "/h/w", Key: "made-up"})
		require.NoError(t, err)
		all := slices.Concat(launch.Args, launch.Env)
		for data := range maps.Values(launch.Files) {
			all = append(all, string(data))
		}
		for _, text := range all {
			assert.NotRegexp(t, `made-up|scripted|(?i:provider|selectedType|base_url)`, text, name)
		}
	}
}

func TestModesAndHeadless(t *testing.T) {
	p, err := libraryOf(t, map[string]string{"a.yaml": smallest("a") + `
env: {MODE: '{{.Mode}}', B: plain}
modes: {loud: {args: [-v], env: {B: loud}}}
headless: [-p, '{{.Prompt}}']
`}).Load("a")
	require.NoError(t, err)
	launch, err := p.Launch(clients.Setting{Home: "/h", Mode: "loud", Headless: true, Prompt: "~/x {{y}}"})
	require.NoError(t, err)
	assert.Equal(t, []string{"/h/bin/a", "--flag", "-v", "-p", "~/x {{y}}"}, launch.Args)
	assert.Equal(t, []string{"MODE=loud", "B=loud"}, launch.Env)

	_, err = p.Launch(clients.Setting{Mode: "lout"})
	require.ErrorContains(t, err, `unknown mode "lout" (did you mean "loud"?)`)
	p.Headless = nil
	_, err = p.Launch(clients.Setting{Headless: true})
	assert.ErrorContains(t, err, "cannot run headless")
}

func TestMergeConfigKeepsTheUsersKeys(t *testing.T) {
	merged, err := clients.MergeConfig("a.json", []byte(`{"login":12345678901234567890,"s":{"a":1,"b":1}}`), []byte(`{"s":{"b":2}}`))
	require.NoError(t, err)
	assert.Contains(t, string(merged), "12345678901234567890")
	assert.JSONEq(t, `{"login":12345678901234567890,"s":{"a":1,"b":2}}`, string(merged))

	merged, err = clients.MergeConfig("a.toml", []byte("login = 'x'\n[s.a]\nc = 'old'\n"), []byte("[s.b]\nc = 'new'\n"))
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"login", "x", "s", "a", "c", "old", "b", "c", "new"}, stringsIn(t, "a.toml", merged))

	_, err = clients.MergeConfig("a.json", []byte(`{} {`), []byte(`{}`))
	assert.ErrorContains(t, err, "a.json")
}
