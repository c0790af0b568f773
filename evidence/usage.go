package evidence

import (
	"encoding/json"
	"math"
	"strconv"
)

// Usage sums up an attempt's requests to a real or priced model, the side requests included.
type Usage struct {
	Requests         int      `json:"requests"`
	InputTokens      int      `json:"input_tokens"`
	CachedTokens     int      `json:"cached_tokens"`
	CacheWriteTokens int      `json:"cache_write_tokens"`
	OutputTokens     int      `json:"output_tokens"`
	ReasoningTokens  int      `json:"reasoning_tokens"`
	Cost             *float64 `json:"cost,omitempty"` // nil unless the plan has prices
	Estimated        int      `json:"estimated"`      // replies that came without a whole count of tokens

	Models []ModelUse `json:"models"`
}

// Paid reports whether any tokens were spent. u may be nil.
func (u *Usage) Paid() bool { return u != nil && u.InputTokens+u.OutputTokens+u.Estimated > 0 }

// ModelUse counts the replies to requests that had one model and the same settings.
type ModelUse struct {
	Asked    string          `json:"asked"`
	Answered string          `json:"answered"` // empty if the upstream did not say
	Side     bool            `json:"side"`
	Sampling json.RawMessage `json:"sampling"`
	Replies  int             `json:"replies"`
}

// RoundCost drops what floating-point sums leave in the last digits.
func RoundCost(cost float64) float64 { return math.Round(cost*1e9) / 1e9 }

// FormatCost writes a cost for people: with two decimals, or with four digits if it is below 1.
func FormatCost(cost float64) string {
	if cost >= 1 || cost == 0 {
		return strconv.FormatFloat(cost, 'f', 2, 64)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(cost, 'g', 4, 64), 64) // it is a number
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}
