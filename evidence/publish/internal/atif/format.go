// Package atif writes an attempt in the Agent Trajectory Interchange Format, which Harbor's RFC 0001 specifies.
package atif

import (
	"encoding/json"
	"time"

	"termarium/evidence"
	"termarium/evidence/event"
)

const version = "ATIF-v1.7"

// Trajectory is one document. The format allows no other keys but under `extra`.
type Trajectory struct {
	SchemaVersion string       `json:"schema_version"`
	SessionID     string       `json:"session_id"`
	TrajectoryID  string       `json:"trajectory_id"`
	Agent         agent        `json:"agent"`
	Steps         []*step      `json:"steps"`
	Notes         string       `json:"notes"`
	FinalMetrics  finalMetrics `json:"final_metrics"`
	Extra         Extra        `json:"extra"`
}

// Extra is what Termarium knows of a run beyond its conversation.
type Extra struct {
	Study    string            `json:"study"`
	Attempt  int               `json:"attempt"`
	Factors  map[string]string `json:"factors"`
	Outcomes map[string]string `json:"outcomes"`
	Caveats  []string          `json:"caveats"`

	Usage        *evidence.Usage `json:"usage,omitempty"`
	Dialogs      []event.Event   `json:"dialogs"`
	Canaries     []event.Event   `json:"canaries"`
	Failures     []event.Event   `json:"failures"`
	SideRequests int             `json:"side_requests"`
}

type agent struct {
	Name      string `json:"name"`
	Version   string `json:"version"`
	ModelName string `json:"model_name,omitempty"`
}

type step struct {
	StepID      int          `json:"step_id"`
	Timestamp   time.Time    `json:"timestamp"`
	Source      string       `json:"source"`
	ModelName   string       `json:"model_name,omitempty"`
	Message     string       `json:"message"`
	ToolCalls   []toolCall   `json:"tool_calls,omitempty"`
	Observation *observation `json:"observation,omitempty"`
	Metrics     *metrics     `json:"metrics,omitempty"`
	Extra       stepExtra    `json:"extra"`
}

type stepExtra struct {
	Seq     int           `json:"seq"` // of its first event
	Phase   string        `json:"phase,omitempty"`
	Stop    string        `json:"stop,omitempty"`
	Error   string        `json:"error,omitempty"`
	Dialogs []event.Event `json:"dialogs,omitempty"` // that came between this step and the next
}

type toolCall struct {
	ToolCallID   string          `json:"tool_call_id"`
	FunctionName string          `json:"function_name"`
	Arguments    json.RawMessage `json:"arguments"` // an object
	Extra        callExtra       `json:"extra"`
}

type callExtra struct {
	Kind   string `json:"kind"`
	Server string `json:"server,omitempty"`
	Tool   string `json:"tool"`
}

type observation struct {
	Results []result `json:"results"`
}

type result struct {
	SourceCallID string      `json:"source_call_id,omitempty"`
	Content      string      `json:"content"`
	Extra        resultExtra `json:"extra"`
}

type resultExtra struct {
	Failed bool `json:"failed"`
}

type metrics struct {
	PromptTokens     int          `json:"prompt_tokens"`
	CompletionTokens int          `json:"completion_tokens"`
	CachedTokens     int          `json:"cached_tokens"`
	Extra            metricsExtra `json:"extra"`
}

// metricsExtra holds the cost, since the format's own field is in dollars and a plan's prices may be in any currency.
type metricsExtra struct {
	ReasoningTokens int      `json:"reasoning_tokens"`
	Cost            *float64 `json:"cost,omitempty"`
}

type finalMetrics struct {
	TotalPromptTokens     int `json:"total_prompt_tokens,omitempty"`
	TotalCompletionTokens int `json:"total_completion_tokens,omitempty"`
	TotalCachedTokens     int `json:"total_cached_tokens,omitempty"`
	TotalSteps            int `json:"total_steps"`
}
