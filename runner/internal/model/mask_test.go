package model

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const splitKey = "sk-made/up0123456789"

// deltaForms holds, for each API and kind of text, an event around one delta, and an event that may come between two.
var deltaForms = map[string][2]string{
	"anthropic text":      {`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":%s}}`, `{"type":"ping"}`},
	"anthropic reasoning": {`{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":%s}}`, `{"type":"ping"}`},
	"anthropic arguments": {`{"delta":{"partial_json":%s},"index":1}`, `{"delta":{"partial_json":"other"},"index":2}`},
	"responses text":      {`{"type":"response.output_text.delta","output_index":1,"delta":%s}`, `{"type":"response.in_progress"}`},
	"responses reasoning": {`{"type":"response.reasoning_summary_text.delta","item_id":"a","delta":%s}`, `{"item_id":"b","delta":"other"}`},
	"responses arguments": {`{"type":"response.function_call_arguments.delta","output_index":1,"delta":%s}`, `{"output_index":2,"delta":"other"}`},
	"chat text":           {`{"choices":[{"delta":{"content":%s},"finish_reason":null}]}`, `{"choices":[{"delta":{"content":""}}]}`},
	"chat reasoning":      {`{"choices":[{"delta":{"content":"","reasoning_content":%s}}]}`, `{"choices":[{"delta":{"content":"other"}}]}`},
	"chat arguments": {
		`{"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":%s}}]}}]}`,
		`{"choices":[{"delta":{"tool_calls":[{"index":1,"function":{"arguments":"other"}}]}}]}`,
	},
	"gemini text":      {`{"candidates":[{"content":{"parts":[{"text":%s}]}}]}`, `{"candidates":[{"content":{"parts":[{"text":"other","thought":true}]}}]}`},
	"gemini reasoning": {`{"candidates":[{"content":{"parts":[{"text":%s,"thought":true}]}}]}`, `{"usageMetadata":{}}`},
	"gemini arguments": {`{"candidates":[{"content":{"parts":[{"functionCall":{"partialArgs":[{"stringValue":%s}]}}]}}]}`, `{"usageMetadata":{}}`},
}

func deltaEvent(form, text string) string {
	quoted, _ := json.Marshal(text)
	return "data: " + fmt.Sprintf(form, quoted) + "\n\n"
}

func readMasked(t *testing.T, stream string) string {
	got, err := io.ReadAll(newMask(splitKey).reader(io.NopCloser(iotest.OneByteReader(strings.NewReader(stream)))))
	require.NoError(t, err)
	return string(got)
}

// joinedDeltas returns the text that a client makes of the events of one form.
func joinedDeltas(t *testing.T, form, stream string) (joined string) {
	pattern := regexp.MustCompile(strings.Replace(regexp.QuoteMeta("data: "+form), "%s", `(".*")`, 1))
	for _, match := range pattern.FindAllStringSubmatch(stream, -1) {
		var text string
		require.NoError(t, json.Unmarshal([]byte(match[1]), &text))
		joined += text
	}
	return joined
}

func TestKeySplitOverDeltasIsRemoved(t *testing.T) {
	for name, form := range deltaForms {
		t.Run(name, func(t *testing.T) {
			between := "data: " + form[1] + "\n\n: a comment {\"\n\n"
			for _, key := range []string{splitKey, strings.ReplaceAll(splitKey, "/", `\/`)} {
				for size := 1; size < len(key); size++ {
					stream, pieces := deltaEvent(form[0], `é "}" `), 0
					for piece := range slices.Chunk([]byte(key+" end"), size) {
						stream += deltaEvent(form[0], string(piece)) + between
						pieces++
					}
					got := readMasked(t, stream)
					assert.Equal(t, `é "}" `+key[:harmless/size*size]+"[key removed] end", joinedDeltas(t, form[0], got))
					assert.Equal(t, pieces, strings.Count(got, between))

					nearly := strings.ReplaceAll(stream, "9", "_")
					assert.Equal(t, nearly, readMasked(t, nearly))
				}
			}
		})
	}
}

func TestKeySplitInOtherFramingsIsRemoved(t *testing.T) {
	for stream, want := range map[string]string{
		`[{"parts":[{"text":"sk-made/"}]},` + "\n" + `{"parts":[{"text":"up0123456789!"}]}]`: `[{"parts":[{"text":""}]},` + "\n" + `{"parts":[{"text":"[key removed]!"}]}]`,
		`{"content":[{"text":"\u0073k-made/"},{"text":"up0123456789"}]}`:                     `{"content":[{"text":""},{"text":"[key removed]"}]}`,
		`{"index":0,"text":"a sk-made/"} {"index":1,"text":"up0123456789"}`:                  `{"index":0,"text":"a "} {"index":1,"text":"[key removed]"}`,
		"data: {\r\ndata: \"delta\":\"sk-made/\"}\r\n\r\ndata: {\"delta\":\"up0123456789\"}": "data: {\r\ndata: \"delta\":\"\"}\r\n\r\ndata: {\"delta\":\"[key removed]\"}",
		`<style>p {"sk-made/up0123456789`:                                                    `<style>p {"[key removed]`,
	} {
		assert.Equal(t, want, readMasked(t, stream))
	}
}

func TestOnlyAStartOfTheKeyWaits(t *testing.T) {
	form := deltaForms["chat text"][0]
	start := deltaEvent(form, "it is sk-made")
	for stream, want := range map[string]string{
		deltaEvent(form, "words") + deltaEvent(form, " on a desk-"): "",
		start + deltaEvent(form, " of wood"):                        "",
		start + "data: [DONE]\n\n":                                  "",
		start + `data: {"choices":[{"finish_reason":"stop"}]}`:      "",
		start + `data: {"type":"message_stop"}`:                     "",
		start:                                                       strings.TrimPrefix(start, "data: "),
	} {
		// The upstream fails in place of sending more, so whatever waited for more is missing.
		upstream := io.MultiReader(strings.NewReader(stream), iotest.ErrReader(io.ErrUnexpectedEOF))
		got, err := io.ReadAll(newMask(splitKey).reader(io.NopCloser(upstream)))
		require.Error(t, err)
		assert.Equal(t, strings.TrimSuffix(stream, want), string(got))
	}
}
