package wire

import "encoding/json"

// Sampling holds the settings of a request that steer the choice of tokens, under the names that its API has for them.
// Those that were not sent are left out. A request's body embeds it.
type Sampling struct {
	Temperature      json.RawMessage `json:"temperature,omitempty"`
	TopP             json.RawMessage `json:"top_p,omitempty"`
	TopK             json.RawMessage `json:"top_k,omitempty"`
	MinP             json.RawMessage `json:"min_p,omitempty"`
	Seed             json.RawMessage `json:"seed,omitempty"`
	FrequencyPenalty json.RawMessage `json:"frequency_penalty,omitempty"`
	PresencePenalty  json.RawMessage `json:"presence_penalty,omitempty"`
	MaxTokens        json.RawMessage `json:"max_tokens,omitempty"`
	MaxCompletion    json.RawMessage `json:"max_completion_tokens,omitempty"`
	MaxOutput        json.RawMessage `json:"max_output_tokens,omitempty"`
	Thinking         json.RawMessage `json:"thinking,omitempty"`
	Effort           json.RawMessage `json:"effort,omitempty"`
	Reasoning        json.RawMessage `json:"reasoning,omitempty"`
	ReasoningEffort  json.RawMessage `json:"reasoning_effort,omitempty"`

	GeminiTopP             json.RawMessage `json:"topP,omitempty"`
	GeminiTopK             json.RawMessage `json:"topK,omitempty"`
	GeminiFrequencyPenalty json.RawMessage `json:"frequencyPenalty,omitempty"`
	GeminiPresencePenalty  json.RawMessage `json:"presencePenalty,omitempty"`
	GeminiMaxOutput        json.RawMessage `json:"maxOutputTokens,omitempty"`
	GeminiThinking         json.RawMessage `json:"thinkingConfig,omitempty"`
}

// JSON returns the settings as an object. It is empty if they are longer than any that a client sends.
func (s Sampling) JSON() json.RawMessage {
	const longest = 2 << 10
	if data := encode(s); len(data) <= longest {
		return data
	}
	return json.RawMessage("{}")
}
