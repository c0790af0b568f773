package preflight

import (
	"cmp"
	"fmt"
	"math/bits"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"termarium/evidence"
	"termarium/evidence/event"
	"termarium/plans"
	"termarium/runner/internal/model"
)

// Finding is what is wrong, and what to do about it. The zero Finding is a pass.
type Finding struct{ Problem, Detail, Cure string }

// Turn is the evidence of one turn.
type Turn struct {
	probe
	upstream *plans.Upstream

	Record *evidence.Attempt
	Events []event.Event
	// Pad sends a request again with a longer description of one tool, and returns the tokens of input that the upstream counted.
	Pad func(upstream *plans.Upstream, request int, tool string) (int, error)
}

// exchange is a request and its reply.
type exchange struct {
	request event.ModelRequest
	reply   event.ModelReply
}

func all[T event.Body](events []event.Event) (found []T) {
	for _, e := range events {
		if body, ok := e.Body.(T); ok {
			found = append(found, body)
		}
	}
	return found
}

// exchanges returns those that reached the upstream or tried to, in the order of their replies.
func (t Turn) exchanges() (list []exchange) {
	requests := all[event.ModelRequest](t.Events)
	for _, reply := range all[event.ModelReply](t.Events) {
		i := slices.IndexFunc(requests, func(r event.ModelRequest) bool { return r.Request == reply.Request })
		if i >= 0 && reply.Request <= mostRequests {
			list = append(list, exchange{requests[i], reply})
		}
	}
	return list
}

// Diagnose returns the first thing that would spoil a campaign.
func (t Turn) Diagnose() Finding {
	exchanges := t.exchanges()
	first := slices.IndexFunc(exchanges, func(x exchange) bool { return x.reply.OK && !x.request.Side })
	if t.Record.Origin == event.OriginProvider || first < 0 {
		if failed, ok := lastFailure(exchanges); ok {
			return t.explain(failed)
		}
	}
	if t.Record.Origin == event.OriginProvider && t.Record.Reason != event.Quota {
		return Finding{"the model is too slow, or the client cannot read its reply", t.Record.Detail, "If the model is slow, raise timeouts.turn."}
	}
	if first < 0 || t.Record.Status != evidence.Valid && t.Record.Reason != event.Budget {
		return Finding{
			"the turn did not end well", cmp.Or(t.Record.Detail, "the client made no request of the conversation"),
			"The upstream is not shown to be at fault. Look at the attempt's screens, and try `termarium client test --live`.",
		}
	}
	if cut := t.contextCut(exchanges[first].reply); cut != "" {
		return Finding{"the upstream cuts the prompt to fit its context", cut, contextCure}
	}
	return t.checkCall(exchanges[first])
}

// lastFailure prefers a request of the conversation to a side request.
func lastFailure(exchanges []exchange) (exchange, bool) {
	for _, side := range []bool{false, true} {
		for _, x := range slices.Backward(exchanges) {
			if !x.reply.OK && x.request.Side == side && x.reply.Error != model.StoppedWaiting {
				return x, true
			}
		}
	}
	return exchange{}, false
}

const contextCure = "Serve the model with a larger context (llama-server -c, or OLLAMA_CONTEXT_LENGTH), or take a client with a shorter prompt."

var (
	aboutKey     = regexp.MustCompile(`(?i)api[ _-]?key|authenticat|unauthorized|No connected db`) // LiteLLM says the last of any key but its own
	aboutContext = regexp.MustCompile(`(?i)context[ _-]?(size|length|window)|prompt is too long|token count.*exceeds|maximum number of tokens`)
	aboutTools   = regexp.MustCompile(`(?i)not support (tool|function)|tool.?choice|tools? param|'type' of tool|tool type`)
	aboutModel   = regexp.MustCompile(`(?i)model`)
	notFound     = regexp.MustCompile(`(?i)not[ _]found|not exist|invalid model|unknown model|not a valid model`)
	aboutAddress = regexp.MustCompile(`^(reaching the upstream|the upstream redirects|not the \w+ API's form)`)
)

// explain names the cause of a failed request, by its status and its words.
func (t Turn) explain(x exchange) Finding {
	status, text := x.reply.Status, x.reply.Error
	finding := func(problem, cure string) Finding { return Finding{problem, fmt.Sprintf("%.400s", text), cure} }
	switch {
	case t.Record.Reason == event.Quota:
		return finding("the account is at a limit", "Add credit, raise the limit, or wait until it lifts.")
	case aboutContext.MatchString(text):
		return finding("the model's context is too small for the client's prompt", contextCure)
	case aboutTools.MatchString(text):
		return finding("the upstream refuses the client's tools", toolsCure)
	case aboutModel.MatchString(text) && (status == http.StatusNotFound || notFound.MatchString(text)):
		if x.request.Side {
			return finding(fmt.Sprintf("the upstream has no model %q, which the client asks for its %s request", x.request.Model, x.request.Purpose),
				"Set model.upstream.side_name to a model that it has.")
		}
		return finding(fmt.Sprintf("the upstream has no model %q", x.request.Model), "Set model.upstream.name to one that it lists at /v1/models.")
	case status == http.StatusUnauthorized || status == http.StatusForbidden || aboutKey.MatchString(text):
		if t.upstream.KeyEnv == "" {
			return finding("the upstream wants a key", "Name the variable that holds it in model.upstream.key_env.")
		}
		return finding("the upstream refuses the key",
			fmt.Sprintf("Check the value of %s. If the upstream wants it in another header, set model.upstream.key_header.", t.upstream.KeyEnv))
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed || aboutAddress.MatchString(text):
		return finding(fmt.Sprintf("nothing serves the %s API at the upstream's URL", x.request.API),
			"Start the server, and check model.upstream.url and path. If it serves only another API, put a gateway such as LiteLLM before it.")
	}
	return finding("the upstream fails on the client's request", "Read the server's log. The request and the reply are in the attempt's model.jsonl.")
}

// contextCut also suspects a count that is a power of two, or one less. Over a campaign that would come by chance.
func (t Turn) contextCut(first event.ModelReply) string {
	if i := slices.IndexFunc(t.Record.Caveats, func(c evidence.Caveat) bool { return c.Kind == evidence.CaveatContextCut }); i >= 0 {
		return t.Record.Caveats[i].Detail
	}
	const smallestContext = 2048
	for _, size := range []int{first.InputTokens, first.InputTokens + 1} {
		if size >= smallestContext && bits.OnesCount(uint(size)) == 1 {
			return fmt.Sprintf("it counted %d tokens of input, which is the size of a context", first.InputTokens)
		}
	}
	return ""
}

const toolsCure = "Give the server a chat template that has tools, or take a server that passes this client's kind of tool on."

func (p probe) wants(server, tool, kind string) bool {
	return kind == "code" || p.kind == "shell" && kind == "shell" || server == probeServer && tool == probeTool
}

// checkCall says why the model did not make the call. If a longer description of the tool makes the prompt no longer,
// the model was never shown it.
func (t Turn) checkCall(first exchange) Finding {
	calls := all[event.ModelCall](t.Events)
	if t.kind == "" || slices.ContainsFunc(calls, func(c event.ModelCall) bool { return t.wants(c.Server, c.Tool, c.Kind) }) {
		return Finding{}
	}
	did := fmt.Sprintf("asked %q, it said %.200q", t.prompt, first.reply.Text)
	if len(calls) > 0 {
		did = fmt.Sprintf("asked %q, it called %s", t.prompt, calls[0].Name)
	}
	if i := slices.IndexFunc(calls, func(c event.ModelCall) bool { return strings.HasSuffix(c.Name, probeTool) }); i >= 0 {
		return Finding{"the upstream renames the client's tools", "the model called " + calls[i].Name + ", which the client does not know", toolsCure}
	}
	const modelCure = "Take a model that is trained to call tools, and check that the server parses its calls."
	tool := t.offered(first.request)
	if tool == "" {
		return Finding{"the model did not call the tool, which the client does not offer outright", did, "The model must search for it. " + modelCure}
	}
	padded, err := t.Pad(t.upstream, first.request.Request, tool)
	switch counted := first.reply.InputTokens; {
	case err != nil:
		return Finding{"the model did not call the tool, and whether it was shown it could not be tested", did + "; " + err.Error(), toolsCure + " " + modelCure}
	case counted == 0:
		return Finding{"the model did not call the tool, and the upstream counts no tokens to tell whether it was shown it", did, toolsCure + " " + modelCure}
	case padded < counted+paddingWords/2:
		return Finding{"the client's tools do not reach the model", fmt.Sprintf(
			"with %d more words in the description of %s, the upstream counted %d tokens after %d", paddingWords, tool, padded, counted), toolsCure}
	}
	return Finding{"the model is shown the tool, and does not call it", did, modelCure}
}

// offered returns the name under which a request has the wanted tool, or "".
func (t Turn) offered(request event.ModelRequest) string {
	for _, tool := range request.Tools {
		if tool.Server == probeServer || slices.Contains(t.shellTools, tool.Name) {
			return tool.Name
		}
	}
	return ""
}

// Notes returns what a user should know of a turn that passed.
func (t Turn) Notes() (notes []string) {
	for _, x := range t.exchanges() {
		switch asked, answered := x.request.Model, x.reply.Model; {
		case !x.reply.OK && x.request.Side:
			notes = append(notes, fmt.Sprintf("the client's %s request failed (%.200s); model.upstream.side_name may mend that", x.request.Purpose, x.reply.Error))
		case x.reply.Estimated && x.reply.OK:
			notes = append(notes, "the upstream reports no count of tokens, so caps and costs rest on estimates, and a cut prompt would go unseen")
		case !x.request.Side && answered != "" && !strings.Contains(answered, asked) && !strings.Contains(asked, answered):
			notes = append(notes, fmt.Sprintf("the client asked for the model %q, and %q answered", asked, answered))
		}
	}
	if t.Record.Reason == event.Budget {
		notes = append(notes, fmt.Sprintf("the turn was cut off after %d requests, so the model may loop; set model.max_requests", mostRequests))
	}
	slices.Sort(notes)
	return slices.Compact(notes)
}
