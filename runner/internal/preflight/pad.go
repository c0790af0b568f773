package preflight

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"termarium/plans"
	"termarium/runner/internal/model"
)

const paddingWords = 60

// Pad sends one request of a model's log again, with more words in a tool's description. It returns the tokens of
// input that the upstream counted.
func Pad(ctx context.Context, upstream *plans.Upstream, log io.Reader, request int, tool string) (int, error) {
	for lines := json.NewDecoder(log); ; {
		var line struct {
			Kind, Path string
			Request    int
			JSON       any
		}
		if err := lines.Decode(&line); err != nil {
			return 0, err
		}
		if line.Kind != "request" || line.Request != request {
			continue
		}
		if !lengthen(line.JSON, tool) {
			return 0, errors.New("the request holds no description of " + tool)
		}
		body, err := json.Marshal(line.JSON)
		if err != nil {
			return 0, err
		}
		return model.CountInput(ctx, upstream, line.Path, body)
	}
}

// lengthen finds a tool's definitions by their name and description, which every API has side by side. The tool's
// name may have a namespace before it.
func lengthen(value any, tool string) (found bool) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			found = lengthen(item, tool) || found
		}
	case map[string]any:
		name, _ := value["name"].(string)
		if description, ok := value["description"].(string); ok && (name == tool || strings.HasSuffix(tool, "."+name)) {
			value["description"] = description + strings.Repeat(" padding", paddingWords)
			return true
		}
		for _, item := range value {
			found = lengthen(item, tool) || found
		}
	}
	return found
}
