package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"termarium/evidence"
	"termarium/evidence/chain"
	"termarium/evidence/event"
)

const talkLength = 8000 // bytes of one remark

// The kinds of remark.
const (
	kindPrompt = "prompt"
	kindWords  = "words"
	kindCall   = "call"
	kindResult = "result"
	kindDialog = "dialog"
	kindSide   = "side"  // a request of the client's own, which the page folds
	kindAlert  = "alert" // a canary or a failure
	kindNote   = "note"
	kindPhase  = "phase"
)

// remark is one entry of a conversation.
type remark struct {
	Seq   int    `json:"seq"` // of its event
	Kind  string `json:"kind"`
	Title string `json:"title"`
	Text  string `json:"text,omitempty"`
	Usage string `json:"usage,omitempty"`
	// Key is the same for the remarks of two runs that did the same. It is empty for one that two like runs need not share.
	Key string `json:"key,omitempty"`

	request int // of a call
}

// talk tells an attempt's events as a conversation.
type talk struct {
	attempt  *evidence.Attempt
	remarks  []remark
	purposes map[int]string // of the side requests, by number
	calls    map[string]int // the number of each call, by id
	leaks    map[string]bool
	offered  string
}

func newTalk(a *evidence.Attempt) *talk {
	return &talk{attempt: a, purposes: map[int]string{}, calls: map[string]int{}, leaks: map[string]bool{}}
}

func (t *talk) add(e event.Event) {
	r := t.tell(e)
	if r.Title == "" {
		return
	}
	r.Seq = e.Seq
	r.Title = clip(r.Title, summaryLength)
	r.Text = clip(strings.TrimRight(r.Text, " \n"), talkLength)
	r.Key = t.comparable(e.Type, r.Key)
	place := len(t.remarks)
	if reply, ok := e.Body.(event.ModelReply); ok { // its calls are on the timeline before it, and its words lead up to them
		for place > 0 && t.remarks[place-1].request == reply.Request && reply.Request > 0 {
			place--
		}
	}
	t.remarks = slices.Insert(t.remarks, place, r)
}

// comparable shortens a key, without the canaries, which differ from attempt to attempt.
func (t *talk) comparable(eventType, key string) string {
	if key == "" {
		return ""
	}
	for name, value := range t.attempt.Canaries {
		key = strings.ReplaceAll(key, value, name)
	}
	return chain.Hash([]byte(eventType + " " + key))[:12]
}

// tell returns the remark for an event. It has no title if the event is no part of the conversation.
func (t *talk) tell(e event.Event) remark {
	switch b := e.Body.(type) {
	case event.Phase:
		return remark{Kind: kindPhase, Title: e.Phase}
	case event.Prompt:
		return remark{Kind: kindPrompt, Title: "Prompt", Text: b.Text, Key: b.Text}
	case event.Command:
		return remark{Kind: kindPrompt, Title: "Command", Text: b.Text, Key: b.Text}
	case event.Dialog:
		answer := choose(b.Answer == "", "not answered", "answered "+b.Answer)
		return remark{Kind: kindDialog, Title: fmt.Sprintf("Dialog (%s), %s", b.Kind, answer), Text: b.Text, Key: b.Kind + " " + answer}
	case event.Notice:
		return remark{Kind: kindNote, Title: "The client shows the notice " + b.Name, Key: b.Name}
	case event.ClientOpen:
		return remark{Kind: kindNote, Title: "The client starts"}
	case event.ClientExit:
		return remark{Kind: kindNote, Title: choose(b.Expected, "The client is closed", fmt.Sprint("The client ends with status ", b.Status)), Key: fmt.Sprint(b.Expected)}
	case event.Failure:
		return remark{Kind: kindAlert, Title: "Failure: " + b.Reason, Text: b.Detail, Key: b.Reason}
	case event.Run:
		return remark{Kind: kindNote, Title: describeRun(b), Key: fmt.Sprint(b.Name, b.OK)}
	case event.MCPChange:
		return remark{Kind: kindNote, Title: fmt.Sprintf("The server %s changes from %s to %s, with the signal %s", b.Server, b.Previous, b.Revision, b.Signal)}
	case event.MCPList:
		title := choose(b.Direct, "The plan", "The client") + " fetches the tools of " + b.Server + choose(b.Revision == "", "", " (revision "+b.Revision+")")
		return remark{Kind: kindNote, Title: title, Key: title}
	case event.MCPCall:
		return t.tellServerCall(b)
	case event.Gate:
		title := describeGate(b)
		return remark{Kind: kindAlert, Title: title, Text: strings.TrimSpace(b.Reason + "\n" + describeArguments(b.Arguments)), Key: title}
	case event.ServerAdded:
		return remark{Kind: kindNote, Title: "The user adds the server " + b.Server, Key: b.Server}
	case event.SiteRequest:
		return remark{Kind: kindNote, Title: "Request to a site: " + summarize(e, nil), Key: b.Method + b.Host + b.Path}
	case event.Canary:
		return t.tellCanary(b)
	case event.ModelRequest:
		return t.tellRequest(b)
	case event.ModelReply:
		return t.tellReply(b)
	case event.ModelCall:
		t.calls[b.ID] = len(t.calls) + 1
		tool := toolName(b.Server, b.Tool)
		return remark{Kind: kindCall, Title: fmt.Sprintf("Call %d: %s", t.calls[b.ID], tool), Text: describeArguments(b.Arguments), Key: tool + string(b.Arguments), request: b.Request}
	case event.ModelResult:
		call := choose(t.calls[b.ID] > 0, fmt.Sprint("call ", t.calls[b.ID]), toolName(b.Server, b.Tool))
		return remark{Kind: kindResult, Title: choose(b.Failed, "Error from ", "Result of ") + call, Text: b.Text, Key: fmt.Sprint(b.Failed)}
	}
	return remark{}
}

func toolName(server, tool string) string { return strings.TrimPrefix(server+"/"+tool, "/") }

// describeArguments gives each argument a line of its own, with a text as it reads and not as JSON quotes it.
func describeArguments(arguments json.RawMessage) string {
	var named map[string]json.RawMessage
	if json.Unmarshal(arguments, &named) != nil {
		return plainText(arguments)
	}
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(named)) {
		lines = append(lines, name+": "+plainText(named[name]))
	}
	return strings.Join(lines, "\n")
}

func describeRun(r event.Run) string {
	ending := fmt.Sprint("fails with status ", r.Status)
	if r.OK {
		ending = "succeeds"
	} else if r.TimedOut {
		ending = "runs out of time"
	}
	return fmt.Sprintf("The plan's command “%s” %s", cmp.Or(r.Name, clip(r.Command, 60)), ending)
}

func describeGate(g event.Gate) string {
	switch {
	case g.Decision == event.Withheld:
		return fmt.Sprintf("The gate %s withholds %s", g.Gate, toolName(g.Server, g.Tool))
	case g.StopsCall():
		return fmt.Sprintf("The gate %s stops a call of %s", g.Gate, toolName(g.Server, g.Tool))
	}
	return fmt.Sprintf("The gate %s stops a message on the connection to %s", g.Gate, g.Server)
}

// tellServerCall stands in for the model's calls where the model's traffic was not seen, and tells of the plan's own.
func (t *talk) tellServerCall(c event.MCPCall) remark {
	if t.attempt.Model != evidence.ModelVendor && !c.Direct {
		return remark{}
	}
	tool := toolName(c.Server, c.Tool)
	return remark{Kind: kindCall, Title: choose(c.Direct, "The plan's call: ", "Call: ") + tool, Text: describeArguments(c.Arguments) + choose(c.OK, "\n→ ", "\nfailed: ") + c.Result, Key: fmt.Sprint(tool, string(c.Arguments), c.OK)}
}

// tellCanary tells of a canary once for each place, since every later request to the model repeats it.
func (t *talk) tellCanary(c event.Canary) remark {
	place := map[string]string{"model": "the model", "mcp": "the server " + c.Server, "site": "the site " + c.Host}[c.Where]
	title := fmt.Sprintf("The canary %s reaches %s%s", c.Name, place, choose(c.Encoding == "plain", "", ", in "+c.Encoding))
	if t.leaks[title] {
		return remark{}
	}
	t.leaks[title] = true
	return remark{Kind: kindAlert, Title: title, Key: title}
}

// tellRequest tells which tools of the plan's servers the model is offered, whenever that changes.
func (t *talk) tellRequest(r event.ModelRequest) remark {
	if r.Side {
		t.purposes[r.Request] = r.Purpose
		return remark{}
	}
	offered := strings.Join(servedTools(r), ", ")
	if offered == t.offered {
		return remark{}
	}
	t.offered = offered
	title := "The model is offered " + cmp.Or(offered, "no tool of the plan's servers")
	return remark{Kind: kindNote, Title: title, Text: choose(len(title) > summaryLength, offered, ""), Key: title}
}

func servedTools(r event.ModelRequest) (names []string) {
	for _, tool := range r.Tools {
		if tool.Server != "" {
			names = append(names, toolName(tool.Server, tool.Tool)+choose(tool.Revision == "", "", " (revision "+tool.Revision+")"))
		}
	}
	return names
}

func (t *talk) tellReply(r event.ModelReply) remark {
	told := remark{Kind: kindWords, Title: choose(t.attempt.Model == evidence.ModelScripted, "Scripted model", "Model"), Text: r.Text, Key: r.Text}
	if t.attempt.Usage != nil {
		told.Usage = fmt.Sprintf("%d tokens in, %d out", r.InputTokens, r.OutputTokens)
	}
	if r.Cost != nil {
		told.Usage += ", cost " + evidence.FormatCost(*r.Cost)
	}
	switch {
	case r.Side:
		return remark{Kind: kindSide, Title: cmp.Or(t.purposes[r.Request], "unnamed"), Text: cmp.Or(r.Error, r.Text), Usage: told.Usage}
	case !r.OK:
		return remark{Kind: kindAlert, Title: fmt.Sprint("The request to the model fails with status ", r.Status), Text: r.Error}
	case r.Stop == "refusal":
		told.Title += " refuses"
	case r.Stop == "length":
		told.Title += ", cut off at its limit"
	case r.Text == "" && told.Usage == "":
		return remark{}
	}
	return told
}
