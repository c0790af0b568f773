package mask_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence/mask"
)

func TestSecretSplitOverDeltasIsMasked(t *testing.T) {
	const declared = "made-up/Secret-8842"
	m, err := mask.New(mask.Secret{Name: "S", Value: declared})
	require.NoError(t, err)
	for name, events := range map[string]string{
		"anthropic": `event: content_block_delta` + "\n" + `data: {"delta":{"thinking":"%s"},"index":0}`,
		"responses": `data: {"delta":"%s","output_index":0}` + "\n\n" + `data: {"delta":", other","output_index":1}`,
		"chat":      `data: {"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":"%s"}},{"index":1,"function":{"arguments":", other"}}]}}]}`,
		"gemini":    `data: {"candidates": [{"content": {"parts": [{"text": "%s"}]}}]}`,
	} {
		for _, secret := range []string{declared, "ghp_" + strings.Repeat("a1B", 12)} {
			for size := 1; size < len(secret); size += 3 {
				logged := func(text string) string {
					var stream strings.Builder
					for piece := range slices.Chunk([]byte(text+" end"), size) {
						fmt.Fprintf(&stream, events+"\n\n", piece)
					}
					quoted, _ := json.Marshal(stream.String())
					return `{"kind":"reply","text":` + string(quoted) + "}\n"
				}
				var copied strings.Builder
				require.NoError(t, m.Copy(&copied, "model.jsonl", strings.NewReader(logged(secret))))
				assert.Equal(t, logged(strings.Repeat("X", len(secret))), copied.String(), "%s, in pieces of %d", name, size)
			}
		}
	}
	list := `{"kind":"reply","json":[{"candidates":[{"text":"%s"}]},{"candidates":[{"text":"%s"}]}]}`
	assert.Equal(t, fmt.Sprintf(list, "XXXXXXXX", "XXXXXXXXXXX"), m.String(fmt.Sprintf(list, declared[:8], declared[8:])))
}
