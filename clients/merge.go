package clients

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path"

	"github.com/pelletier/go-toml/v2"
	"gopkg.in/yaml.v3"
)

type configFormat struct {
	unmarshal func([]byte, any) error
	marshal   func(any) ([]byte, error)
}

var formats = map[string]configFormat{
	".json": {unmarshalExact, func(v any) ([]byte, error) { return json.MarshalIndent(v, "", "  ") }},
	".toml": {toml.Unmarshal, toml.Marshal},
	".yaml": {yaml.Unmarshal, yaml.Marshal},
	".yml":  {yaml.Unmarshal, yaml.Marshal},
}

// unmarshalExact reads JSON without rounding its numbers.
func unmarshalExact(data []byte, v any) error {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	if err := dec.Decode(v); err != nil || !dec.More() {
		return err
	}
	return errors.New("text follows the JSON value")
}

// MergeConfig lays the keys of top over those of base, two versions of the JSON, TOML or YAML file called name. It keeps
// what the user of a prepared guest has set, their login included. In a file of another kind, top replaces base.
func MergeConfig(name string, base, top []byte) ([]byte, error) {
	format, ok := formats[path.Ext(name)]
	if !ok || len(bytes.TrimSpace(base)) == 0 {
		return top, nil
	}
	var below, above any
	if err := errors.Join(format.unmarshal(base, &below), format.unmarshal(top, &above)); err != nil {
		return nil, fmt.Errorf("adding the profile's settings to %s: %w", name, err)
	}
	return format.marshal(merged(below, above))
}

func merged(below, above any) any {
	base, baseOK := below.(map[string]any)
	top, topOK := above.(map[string]any)
	if !baseOK || !topOK {
		return above
	}
	for key, value := range top {
		base[key] = merged(base[key], value)
	}
	return base
}
