package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"
)

func TestBundledFilesFitTheirSchemas(t *testing.T) {
	for kind, glob := range map[string]string{"plan": "../../plans/studies/*.yaml", "profile": "../../clients/*.yaml"} {
		var schema jsonschema.Schema
		require.NoError(t, json.Unmarshal([]byte(shell(t, ".", "termarium schema "+kind)), &schema))
		resolved, err := schema.Resolve(nil)
		require.NoError(t, err)
		names, err := filepath.Glob(glob)
		require.NoError(t, err)
		require.NotEmpty(t, names)
		for _, name := range names {
			text, err := os.ReadFile(name)
			require.NoError(t, err)
			var file map[string]any
			require.NoError(t, yaml.Unmarshal(text, &file))
			assert.NoError(t, resolved.Validate(file), name)
			file["misspelt"] = 1
			assert.Error(t, resolved.Validate(file), name)
		}
	}
}
