package wire

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Limit is a kind of error that says nothing about the request.
type Limit int

// The kinds of limit.
const (
	NoLimit   Limit = iota
	RateLimit       // it lifts by itself, often within a minute
	Exhausted       // the day's quota or the money is gone
)

// What errors' codes and texts mean. They are those that Codex, Claude Code and Gemini CLI tell apart, and those of
// OpenRouter, LiteLLM and Azure.
var (
	rateCode      = regexp.MustCompile(`^(429|rate_limit_error|rate_limit_exceeded|too_many_requests|RESOURCE_EXHAUSTED)$`)
	exhaustedCode = regexp.MustCompile(`^(402|billing_error|insufficient_quota|budget_exceeded|credit_balance_exhausted|` +
		`usage_limit_reached|(\w+_)?(spend|usage)_limit_exceeded)$`)
	exhaustedText = regexp.MustCompile(`(?i)credit balance is too low|reached your specified (workspace )?API usage limits`)
	dailyText     = regexp.MustCompile(`(?i)per[ -]?day|daily`)
	refusalCode   = regexp.MustCompile(`^(cyber_policy|bio_policy|invalid_prompt|content_filter|(content|misalignment)_policy_violation)$`)
	waitText      = regexp.MustCompile(`(?i)(?:"retryDelay":\s*"|(?:try again|retry) (?:in|after) )((?:[\d.]+ ?(?:ms|h|m|s))+)`)
)

// apiError is an error as any of the APIs writes it. Some local servers give a bare string.
type apiError struct {
	message string
	codes   []string
	raw     string
}

func (e *apiError) UnmarshalJSON(data []byte) error {
	*e = *parseError(data)
	var members map[string]json.RawMessage
	_ = json.Unmarshal(data, &members) // parseError has read any other value
	for _, value := range members {
		if e.message == "" && unquoted(value) != "" { // an error of an unknown shape is still one
			e.message = fmt.Sprintf("%.2000s", e.raw)
		}
	}
	return nil
}

func parseError(data []byte) *apiError {
	var fields struct{ Message, Type, Code, Status json.RawMessage }
	if json.Unmarshal(data, &fields) != nil {
		return &apiError{message: fmt.Sprintf("%.2000s", unquoted(data)), raw: string(data)}
	}
	e := &apiError{message: unquoted(fields.Message), raw: string(data)}
	for _, code := range []json.RawMessage{fields.Type, fields.Code, fields.Status} {
		if text := unquoted(code); text != "" {
			e.codes = append(e.codes, text)
		}
	}
	if len(e.codes) > 0 {
		e.message = cmp.Or(e.message, e.raw)
	}
	return e
}

func (e *apiError) is(code *regexp.Regexp) bool {
	return slices.ContainsFunc(e.codes, code.MatchString)
}

// fail takes an error, which may be nil or empty.
func (r *Reply) fail(e *apiError) {
	switch {
	case e == nil || e.message == "":
		return
	case e.is(refusalCode):
		r.Done, r.Refused = true, true
		r.Text = append(r.Text, e.message...)
		return
	case e.is(exhaustedCode) || exhaustedText.MatchString(e.message):
		r.Limit = Exhausted
	case e.is(rateCode):
		r.Limited(e.raw)
	}
	r.Error = e.message
	if m := waitText.FindStringSubmatch(e.raw); m != nil {
		r.Wait, _ = time.ParseDuration(strings.ToLower(strings.ReplaceAll(m[1], " ", ""))) // no wait, if it is none
	}
}

// Limited marks the reply as having met a limit, whose kind the text of its error tells. Gemini asks for a short wait
// even when the quota is the day's.
func (r *Reply) Limited(text string) {
	r.Limit = max(r.Limit, RateLimit)
	if dailyText.MatchString(text) {
		r.Limit = Exhausted
	}
}
