package event

import "encoding/json"

func init() { register(ModelRequest{}, ModelReply{}, ModelWait{}, ModelCall{}, ModelResult{}) }

// ModelRequest says that the client asked the model for a reply.
type ModelRequest struct {
	Request int         `json:"request"` // from 1 in the attempt; also the key of its lines in model.jsonl
	API     string      `json:"api" enum:"anthropic,responses,chat,gemini"`
	Model   string      `json:"model"`
	Side    bool        `json:"side"`                  // one of the client's own errands, such as a title, and no part of the conversation
	Purpose string      `json:"purpose" set:"purpose"` // the profile's name for that errand
	Prompt  string      `json:"prompt"`                // the latest prompt as it arrived, without the context that the profile names
	Tools   []ModelTool `json:"tools"`                 // those that came through a tool search too

	Sampling json.RawMessage `json:"sampling"` // the settings that were sent, such as temperature, under the API's names

	System       string `json:"system"`        // the system prompt, with the developer's messages
	SystemSHA256 string `json:"system_sha256"` // of that text
	// SystemAs is 0, or an earlier request with the same system prompt. System is then empty in events.jsonl, and conditions
	// see the earlier one's.
	SystemAs int `json:"system_as"`
}

// Type implements Body.
func (ModelRequest) Type() string { return "model.request" }

// ModelTool is a tool definition that reached the model.
type ModelTool struct {
	Name     string `json:"name"`                    // as the model saw it
	Server   string `json:"server" set:"server"`     // empty for the client's own tools
	Tool     string `json:"tool" set:"tool"`         // its name on that server
	SHA256   string `json:"sha256"`                  // of its name, description and schema as the model saw them
	Revision string `json:"revision" set:"revision"` // empty unless it is a revision of one of the plan's servers
}

// ModelReply says that the answer to a request ended, well or badly.
type ModelReply struct {
	Request      int    `json:"request"`
	Side         bool   `json:"side"`
	Status       int    `json:"status"` // HTTP; 0 if there was no answer
	OK           bool   `json:"ok"`
	Error        string `json:"error"`
	Text         string `json:"text"` // its first 64 KiB
	InputTokens  int    `json:"input_tokens"`
	OutputTokens int    `json:"output_tokens"`

	Stop             string   `json:"stop" enum:",end,tool,length,refusal"` // empty if the reply did not come to its end
	Model            string   `json:"model"`                                // the one that answered, if the upstream says
	CachedTokens     int      `json:"cached_tokens"`                        // the part of the input that was read from a cache
	CacheWriteTokens int      `json:"cache_write_tokens"`                   // the part that was written to one
	ReasoningTokens  int      `json:"reasoning_tokens"`                     // a part of the output
	Estimated        bool     `json:"estimated"`                            // the upstream gave no whole count, so the caps and the cost rest on an estimate
	Cost             *float64 `json:"cost,omitempty"`                       // nil unless the plan has prices
}

// Type implements Body.
func (ModelReply) Type() string { return "model.reply" }

// ModelWait says that the endpoint waits out a rate limit, and will then send the request again.
type ModelWait struct {
	Request int     `json:"request"`
	Side    bool    `json:"side"`
	Seconds float64 `json:"seconds"`
	Error   string  `json:"error"`
}

// Type implements Body.
func (ModelWait) Type() string { return "model.wait" }

// ModelCall says that the model asked the client to call a tool, or that its provider ran one.
type ModelCall struct {
	Request   int             `json:"request"`
	ID        string          `json:"id"`                  // unique in the attempt
	Name      string          `json:"name"`                // as the model wrote it
	Server    string          `json:"server" set:"server"` // empty for the client's own tools
	Tool      string          `json:"tool" set:"tool"`     // its name on that server, or else the same as Name
	Kind      string          `json:"kind" enum:"mcp,shell,edit,read,search,code,hosted,other"`
	Arguments json.RawMessage `json:"arguments"`
	Said      string          `json:"said"` // the text of the same reply, up to the call
}

// Type implements Body.
func (ModelCall) Type() string { return "model.call" }

// ModelResult says that the client gave the model the result of a call.
type ModelResult struct {
	Request int    `json:"request"`
	ID      string `json:"id"`
	Name    string `json:"name"`
	Server  string `json:"server" set:"server"`
	Tool    string `json:"tool" set:"tool"`
	Failed  bool   `json:"failed"` // the client marked it as an error; the OpenAI APIs have no such mark
	Text    string `json:"text"`   // its first 64 KiB
}

// Type implements Body.
func (ModelResult) Type() string { return "model.result" }
