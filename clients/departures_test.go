package clients_test

import (
	"encoding/json"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"termarium/clients"
)

// settingsIn returns the keys that lead to each value of a configuration file.
func settingsIn(value any, keys []string) (settings [][]string) {
	table, isTable := value.(map[string]any)
	if !isTable {
		return [][]string{keys}
	}
	for key, item := range table {
		settings = append(settings, settingsIn(item, append(slices.Clone(keys), key))...)
	}
	return settings
}

func TestBundledProfilesListEverySettingAsADeparture(t *testing.T) {
	for _, name := range (clients.Library{}).Names() {
		p, err := clients.Library{}.Load(name)
		require.NoError(t, err)
		for _, mode := range p.Modes.Keys() {
			if mode == "first-run" { // it lays a client's own defaults
				continue
			}
			launch, err := p.Launch(clients.Setting{Home: "/h", Work: "/h/w", ModelURL: "http://m", ModelName: "m", Key: "k", Trusted: true, Mode: mode})
			require.NoError(t, err)
			assertListed(t, name+" in mode "+mode, launch)
		}
	}
}

func assertListed(t *testing.T, name string, launch clients.Launch) {
	parse := map[string]func([]byte, any) error{".json": json.Unmarshal, ".toml": toml.Unmarshal, ".yaml": yaml.Unmarshal}
	var listed []string
	for _, d := range launch.Departures {
		listed = append(listed, d.Settings...)
	}
	var settings [][]string
	for _, word := range slices.Concat(launch.Env, launch.Args) {
		if key, _, assigns := strings.Cut(word, "="); assigns || strings.HasPrefix(key, "--") {
			settings = append(settings, []string{key})
		}
	}
	for file, data := range launch.Files {
		var value any
		require.NoError(t, parse[path.Ext(file)](data, &value))
		settings = append(settings, settingsIn(value, []string{path.Base(file)})...)
	}
	require.NotEmpty(t, settings, name)
	for _, keys := range settings {
		assert.True(t, slices.ContainsFunc(keys, func(key string) bool { return slices.Contains(listed, key) }), "%s does not list %v", name, keys)
	}
}
