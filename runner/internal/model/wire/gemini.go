package wire

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
)

// gemini is the Gemini API's generateContent.
type gemini struct{}

func (gemini) Name() string   { return "gemini" }
func (gemini) Family() string { return "gemini" }

func (gemini) Error(status int, message string) []byte {
	kinds := map[int]string{
		http.StatusBadRequest: "INVALID_ARGUMENT", http.StatusForbidden: "PERMISSION_DENIED", http.StatusNotFound: "NOT_FOUND",
		http.StatusTooManyRequests: "RESOURCE_EXHAUSTED", http.StatusServiceUnavailable: "UNAVAILABLE",
	}
	return encode(object{"error": object{"code": status, "message": message, "status": cmp.Or(kinds[status], "INTERNAL")}})
}

type geminiContent struct {
	Role  string
	Parts []struct {
		Text         string
		Thought      bool
		FunctionCall *struct {
			ID, Name string
			Args     json.RawMessage
		}
		FunctionResponse *struct {
			ID, Name string
			Response map[string]json.RawMessage
		}
		ExecutableCode, CodeExecutionResult json.RawMessage // of the provider's own tool
	}
}

func (gemini) readRequest(body []byte, req *Request) error {
	var in struct {
		Contents          []geminiContent
		SystemInstruction geminiContent
		SnakeInstruction  geminiContent `json:"system_instruction"` // the API takes either spelling
		Tools             []struct {
			FunctionDeclarations []struct {
				Name, Description                string
				Parameters, ParametersJSONSchema json.RawMessage
			}
		}
		GenerationConfig struct {
			ResponseSchema, ResponseJSONSchema json.RawMessage
			Sampling
		}
	}
	if err := json.Unmarshal(body, &in); err != nil {
		return err
	}
	req.Schema = either(in.GenerationConfig.ResponseJSONSchema, in.GenerationConfig.ResponseSchema)
	req.Sampling = in.GenerationConfig.Sampling
	for _, group := range in.Tools {
		for _, t := range group.FunctionDeclarations {
			req.Tools = append(req.Tools, Tool{Name: t.Name, Description: t.Description, Schema: either(t.ParametersJSONSchema, t.Parameters)})
		}
	}
	in.SystemInstruction.Role = "system"
	in.SystemInstruction.Parts = append(in.SystemInstruction.Parts, in.SnakeInstruction.Parts...)
	for _, content := range append(in.Contents, in.SystemInstruction) {
		for _, part := range content.Parts {
			if c := part.FunctionCall; c != nil {
				req.Items = append(req.Items, Item{Call: &Call{ID: c.ID, Name: c.Name, Arguments: AsJSON(c.Args)}})
			} else if r := part.FunctionResponse; r != nil {
				text := unquoted(either(r.Response["error"], r.Response["output"], encode(r.Response)))
				req.Items = append(req.Items, Item{Result: &Result{r.ID, r.Name, text, r.Response["error"] != nil}})
			} else if part.Text != "" {
				req.add(cmp.Or(content.Role, "user"), part.Text)
			}
		}
	}
	return nil
}

var geminiRefusals = []string{
	"SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION",
}

func (g gemini) readReply(data []byte, reply *Reply) error {
	if data[0] != '[' {
		return g.readChunk(data, reply)
	}
	var chunks []json.RawMessage // a stream that was asked for without alt=sse
	err := json.Unmarshal(data, &chunks)
	for _, chunk := range chunks {
		err = cmp.Or(err, g.readChunk(chunk, reply))
	}
	return err
}

func (gemini) readChunk(data []byte, reply *Reply) error {
	var in struct {
		ModelVersion string
		Candidates   []struct {
			Index             int
			Content           geminiContent
			FinishReason      string
			GroundingMetadata struct{ WebSearchQueries, GroundingChunks json.RawMessage }
		}
		PromptFeedback struct{ BlockReason string }
		UsageMetadata  struct{ PromptTokenCount, CachedContentTokenCount, CandidatesTokenCount, ThoughtsTokenCount int }
		Error          *apiError
	}
	if err := json.Unmarshal(data, &in); err != nil {
		return err
	}
	reply.fail(in.Error)
	reply.Model = cmp.Or(in.ModelVersion, reply.Model)
	usage := in.UsageMetadata
	answer := cmp.Or(usage.CandidatesTokenCount, reply.Output-reply.Reasoning)
	reply.update(Usage{Input: usage.PromptTokenCount, Cached: usage.CachedContentTokenCount, Reasoning: usage.ThoughtsTokenCount})
	reply.Output = answer + reply.Reasoning
	if in.PromptFeedback.BlockReason != "" {
		reply.Done, reply.Refused = true, true
	}
	for _, candidate := range in.Candidates {
		if candidate.Index != 0 {
			continue
		}
		candidate.Content.addTo(reply)
		if search := candidate.GroundingMetadata; search.WebSearchQueries != nil {
			reply.addWhole(Call{Name: "google_search", Arguments: search.WebSearchQueries, Form: Hosted})
			reply.Results = append(reply.Results, Result{Name: "google_search", Text: string(search.GroundingChunks)})
		}
		reply.Done = reply.Done || candidate.FinishReason != ""
		reply.Cut = reply.Cut || candidate.FinishReason == "MAX_TOKENS"
		reply.Refused = reply.Refused || slices.Contains(geminiRefusals, candidate.FinishReason)
	}
	return nil
}

func (c geminiContent) addTo(reply *Reply) {
	for _, part := range c.Parts {
		switch call := part.FunctionCall; {
		case call != nil:
			reply.addWhole(Call{ID: call.ID, Name: call.Name, Arguments: call.Args})
		case part.ExecutableCode != nil:
			reply.addWhole(Call{Name: "code_execution", Arguments: part.ExecutableCode, Form: Hosted})
		case part.CodeExecutionResult != nil:
			reply.Results = append(reply.Results, Result{Name: "code_execution", Text: string(part.CodeExecutionResult)})
		case part.Thought:
			reply.Reasoned = true
		default:
			reply.Text = append(reply.Text, part.Text...)
		}
	}
}

func (gemini) whole(req *Request, reply *Reply) object {
	parts := []object{}
	if len(reply.Text) > 0 {
		parts = append(parts, object{"text": string(reply.Text)})
	}
	for _, call := range reply.Calls {
		parts = append(parts, object{"functionCall": object{"id": call.ID, "name": call.Name, "args": call.Arguments}})
	}
	return object{
		"responseId": reply.ID, "modelVersion": req.Model,
		"candidates": []object{{"index": 0, "content": object{"role": "model", "parts": parts}, "finishReason": "STOP"}},
		"usageMetadata": object{
			"promptTokenCount": reply.Input, "candidatesTokenCount": reply.Output, "totalTokenCount": reply.Input + reply.Output,
		},
	}
}

func (g gemini) stream(req *Request, reply *Reply) []object { return []object{g.whole(req, reply)} }

func (gemini) count(tokens int) object { return object{"totalTokens": tokens} }
