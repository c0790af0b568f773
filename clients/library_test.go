package clients_test

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/clients"
)

// smallest returns a profile with only the keys that are required. It takes four lines.
func smallest(name string) string {
	return "version: 1\nname: " + name + "\ncommand: [~/bin/" + name + ", --flag]\nscreen: {composer: {start: '^> '}, ready: help}\n"
}

func libraryOf(t *testing.T, files map[string]string) clients.Library {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	return clients.Library{Dir: dir, Bundled: fstest.MapFS{"base.yaml": {Data: []byte(smallest("base") + "env: {A: a, B: b}\n")}}}
}

func TestBundledProfilesLoad(t *testing.T) {
	names := clients.Library{}.Names()
	assert.Subset(t, names, []string{"claude-code", "codex", "cursor", "gemini", "goose", "qwen"}, "those of the first release")
	for _, name := range names {
		p, err := clients.Library{}.Load(name)
		require.NoError(t, err)
		assert.Equal(t, p.Unverified, p.Warning("") != "", "%s: the pinned version must be a tested one", name)
	}
}

func TestExtends(t *testing.T) {
	library := libraryOf(t, map[string]string{
		"base.yaml": "extends: base\nenv: {B: own}\n",
		"mine.yaml": "name: mine\nextends: base\nenv: {A: '', C: c}\n",
	})
	assert.Equal(t, []string{"base", "mine"}, library.Names())
	p, err := library.Load("mine")
	require.NoError(t, err)
	launch, err := p.Launch(clients.Setting{Home: "/h"})
	require.NoError(t, err)
	assert.Equal(t, []string{"/h/bin/base", "--flag"}, launch.Args)
	assert.Equal(t, []string{"B=own", "C=c"}, launch.Env)
	require.Len(t, p.Sources, 3)
	assert.Equal(t, clients.Source{Name: "base", Data: []byte("extends: base\nenv: {B: own}\n")}, p.Sources[1])
	assert.True(t, p.Sources[2].Bundled)
}

func TestLoadRefuses(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"circle":          {"name: a\nextends: b\n", "b.yaml:2: profiles extend each other in a circle"},
		"unknown parent":  {"name: a\nextends: bas\n", `a.yaml:2: unknown client "bas" (did you mean "base"?)`},
		"itself":          {"name: a\nextends: a\n", `a.yaml:2: unknown client "a"`},
		"path as parent":  {"name: a\nextends: ../base\n", `a.yaml:2: unknown client "../base"`},
		"inherited name":  {"extends: base\n", `a.yaml:1: the key "name" is missing`},
		"other name":      {smallest("b"), `a.yaml:2: the name is "b", but the file is called a.yaml`},
		"version":         {"name: a\nextends: base\nversion: 2\n", "a.yaml:3: this Termarium reads profiles of version 1, not 2"},
		"empty command":   {"name: a\nextends: base\ncommand: []\n", "a.yaml:3: the command is empty"},
		"template syntax": {smallest("a") + "env: {A: '{{if}}'}\n", "a.yaml:5: line 1 of the template: missing value for if"},
		"template field":  {smallest("a") + "args: ['{{if .Trusted}}{{.Nowhere}}{{end}}']\n", "a.yaml:5: line 1 of the template: at <.Nowhere>"},
		"unquoted value":  {smallest("a") + "config: {a.toml: '{{range .Servers}}{{.Name}} = {{.Program}}\n\n  {{end}}'}\n", "a.yaml:5: the template does not give a valid a.toml"},
		"escaping file":   {smallest("a") + "config: {~/../x: y}\n", `a.yaml:5: "~/../x" must be a file under ~/`},
		"tool arguments":  {smallest("a") + "model: {shell: {tool: sh, arguments: 'cmd: {{.Command}}'}}\n", "a.yaml:5: the template does not give JSON or YAML"},
		"unread action":   {smallest("a") + "model: {shell: {tool: sh, text: run, match: walk}}\n", "a.yaml:5: `match` does not match what `text` gives"},
		"version range":   {smallest("a") + "install: {npm: a, version: ^1.0.0}\n", "a.yaml:5: expected an exact version"},
		"package as flag": {smallest("a") + "install: {npm: --global, version: 1.0.0}\n", `a.yaml:5: "--global" is not the name of an npm package`},
		"two origins":     {smallest("a") + "install: {npm: a, pypi: a, version: 1.0.0}\n", "a.yaml:5: `install` takes only one of"},
		"no origin":       {smallest("a") + "install: {version: 1.0.0}\n", "a.yaml:5: `install` needs one of"},
		"file as package": {smallest("a") + "install: {pypi: a.tar.gz, version: 1}\n", `a.yaml:5: "a.tar.gz" is not the name of a PyPI package`},
		"python for npm":  {smallest("a") + "install: {npm: a, version: 1.0.0, python: 3.12}\n", "a.yaml:5: `python` is for"},
		"python range":    {smallest("a") + "install: {pypi: a, version: 1, python: 3.*}\n", "a.yaml:5: expected a version of Python"},
		"absent folder":   {smallest("a") + "install: {from: none, version: 1}\n", "a.yaml:5: cannot hash"},
		"escaping omit":   {smallest("a") + "install: {npm: a, version: 1.0.0, omit: ../*}\n", `a.yaml:5: "../*" is not a glob inside`},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := libraryOf(t, map[string]string{"a.yaml": c.text, "b.yaml": "name: b\nextends: a\n"}).Load("a")
			assert.ErrorContains(t, err, c.want)
		})
	}
}

func TestMisnamedFileDoesNotFallBackToBundled(t *testing.T) {
	_, err := libraryOf(t, map[string]string{"base.yml": smallest("base")}).Load("base")
	assert.ErrorContains(t, err, "base.yml: a profile's file must end in .yaml")
}
