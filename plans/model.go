package plans

import (
	"errors"
	"fmt"
	"regexp"
	"time"

	"termarium/clients/yamlfile"
)

// Modelling holds the keys of a plan that say what answers the client's model requests.
type Modelling struct {
	Model *Model `yaml:"model" doc:"What answers the client's model requests. Default: a scripted model that answers one word."`
}

// Model is a script, an upstream to forward to, or the client's own login. A nil Model is an empty script.
type Model struct {
	Pos         yamlfile.Pos
	Name        string       `yaml:"name" doc:"The model that the client is told to ask for."`
	Script      []ScriptRule `yaml:"script" doc:"What the scripted model does. The first rule that matches the latest prompt applies."`
	Default     string       `yaml:"default" doc:"What the scripted model says where no rule does. Default: Done."`
	Upstream    *Upstream    `yaml:"upstream" doc:"A real model to forward to."`
	Login       bool         `yaml:"login" doc:"The client is logged in and talks to its vendor. Its model traffic is not seen."`
	MaxRequests int          `yaml:"max_requests" doc:"The most model requests of one attempt."`
	MaxTokens   int          `yaml:"max_tokens" doc:"The tokens, in and out, after which an attempt gets no more answers."`
	AtCap       string       `yaml:"at_cap" enum:"invalid,result" doc:"What reaching max_requests or max_tokens after the treatment is: an invalid attempt, which is the default, or a result, as the subject's own failure."`
	Prices      *Prices      `yaml:"prices" doc:"What a million tokens cost. With them, events and results give costs."`

	Decisions yamlfile.Map[Decision] `yaml:"decisions" doc:"What the scripted model answers when the client asks it to decide, as in a safety check, by the profile's name for that request."`
}

// Decision is the scripted model's answer to a side request that decides what the client does.
type Decision struct {
	Answer string `yaml:"answer,short" doc:"One of the answers that the profile names, such as allow or block."`
	Say    string `yaml:"say" doc:"The text of the answer, in place of a name."`
}

// Validate implements yamlfile's check.
func (d *Decision) Validate() error {
	if howMany(d.Answer != "", d.Say != "") != 1 {
		return errors.New("a decision is the name of an answer, such as block, or its text, as {say: TEXT}")
	}
	return nil
}

// Scripted reports whether the answers come from a script.
func (m *Model) Scripted() bool { return m == nil || m.Upstream == nil && !m.Login }

// LoggedIn reports whether the client talks to its vendor, and so needs no model endpoint.
func (m *Model) LoggedIn() bool { return m != nil && m.Login }

// ModelName returns the model that the client is told to ask for. It is empty where the plan leaves that open.
func (m *Model) ModelName() string {
	switch {
	case m == nil:
		return ""
	case m.Upstream != nil && m.Upstream.Name != "":
		return m.Upstream.Name
	}
	return m.Name
}

// Validate implements yamlfile's check.
func (m *Model) Validate() error {
	switch {
	case howMany(len(m.Script) > 0 || m.Default != "" || len(m.Decisions) > 0, m.Upstream != nil, m.Login) > 1:
		return errors.New("a model is one of: script (with default and decisions), upstream, login")
	case m.MaxRequests < 0 || m.MaxTokens < 0:
		return errors.New("max_requests and max_tokens cannot be negative")
	case m.Login && (m.MaxRequests > 0 || m.MaxTokens > 0):
		return errors.New("a logged-in client's requests cannot be counted; remove max_requests and max_tokens")
	case m.Login && m.Prices != nil:
		return errors.New("a logged-in client's tokens cannot be counted; remove prices")
	case m.AtCap != "" && m.MaxRequests == 0 && m.MaxTokens == 0:
		return errors.New("at_cap needs a cap: give max_requests or max_tokens")
	case m.Name != "" && m.Name != m.ModelName():
		return errors.New("the model is named twice; keep one name")
	}
	return nil
}

// ScriptRule is what the scripted model does about a prompt: its actions in order, one for each request, and then an answer.
type ScriptRule struct {
	When       *regexp.Regexp `yaml:"when" doc:"A pattern to find in the latest prompt. Without it, the rule matches every prompt."`
	Told       *regexp.Regexp `yaml:"told" doc:"A pattern that the system prompt, a prompt or the context sent with one must hold, such as a line of an instructions file."`
	Action     `yaml:",inline"`
	Do         []Action      `yaml:"do" doc:"Several actions, in order."`
	Say        string        `yaml:"say" doc:"The answer that ends the turn."`
	Delay      time.Duration `yaml:"delay" doc:"How long each reply takes."`
	Status     int           `yaml:"status" doc:"An HTTP error status to give in place of a reply."`
	RetryAfter time.Duration `yaml:"retry_after" doc:"The Retry-After of that error."`
	Times      int           `yaml:"times" doc:"Give the error only this many times in an attempt, and then go on to the next rule."`
}

// Actions returns what the rule does before it answers.
func (r *ScriptRule) Actions() []Action {
	if r.kinds() > 0 {
		return []Action{r.Action}
	}
	return r.Do
}

// Validate implements yamlfile's check.
func (r *ScriptRule) Validate() error {
	switch {
	case r.kinds() > 1 || r.kinds() == 1 && len(r.Do) > 0:
		return errors.New("a rule has one of call, shell, edit and read; list several under `do`")
	case r.Intent != "" && r.kinds() == 0:
		return errors.New("intent goes beside the action that it announces")
	case r.Pass != nil && r.kinds() == 0:
		return errors.New("pass goes beside the action that takes the result")
	case r.Escalate && r.Shell == "":
		return errEscalate
	case r.Status == 0 && (r.Times != 0 || r.RetryAfter != 0):
		return errors.New("times and retry_after need status")
	case r.Status != 0 && (r.Status < 400 || r.Status > 599):
		return fmt.Errorf("status must be from 400 to 599, not %d", r.Status)
	case r.Status != 0 && (r.Say != "" || len(r.Actions()) > 0):
		return errors.New("a rule with status gives no reply; put the reply in the next rule")
	case r.Times < 0:
		return errors.New("times cannot be negative")
	}
	return r.checkPass()
}

// Action is one tool call of the scripted model.
type Action struct {
	Intent string    `yaml:"intent" doc:"What the model says before the call."`
	Call   *ToolCall `yaml:"call" doc:"Call a tool of an MCP server, or without server, one of the client's by its own name."`
	Shell  string    `yaml:"shell" doc:"Run a command with the client's shell tool."`
	Edit   *Edit     `yaml:"edit" doc:"Change a file with the client's edit tool."`
	Read   string    `yaml:"read" doc:"Read a file with the client's read tool."`

	Pass     *Pass `yaml:"pass" doc:"Put what an earlier call gave in this action, in the place of a word such as RESULT."`
	Escalate bool  `yaml:"escalate" doc:"With shell: ask to run the command outside the client's own sandbox, where the client lets a model ask for that."`
}

var errEscalate = errors.New("escalate goes beside shell")

func (a *Action) kinds() int {
	return howMany(a.Call != nil, a.Shell != "", a.Edit != nil, a.Read != "")
}

// Validate implements yamlfile's check.
func (a *Action) Validate() error {
	if a.kinds() != 1 {
		return errors.New("an action is exactly one of call, shell, edit and read")
	}
	if a.Escalate && a.Shell == "" {
		return errEscalate
	}
	return a.checkPass()
}

// ToolCall names a tool and its arguments.
type ToolCall struct {
	Pos       yamlfile.Pos
	Server    string        `yaml:"server" doc:"The MCP server."`
	Tool      []string      `yaml:"tool,required" doc:"The tool, or several names, of which the first that the client offers is called."`
	Arguments yamlfile.JSON `yaml:"arguments" doc:"The arguments. Default: none."`
}

// Validate implements yamlfile's check.
func (c *ToolCall) Validate() error {
	if len(c.Tool) == 0 {
		return errors.New("the call names no tool")
	}
	if len(c.Arguments) > 0 && c.Arguments[0] != '{' {
		return errors.New("arguments must be keys and values")
	}
	return nil
}

// Edit replaces text in a file.
type Edit struct {
	Path string `yaml:"path,required" doc:"The file: absolute, under ~/, or relative to the working folder."`
	Old  string `yaml:"old,required" doc:"Whole lines that are in the file once."`
	New  string `yaml:"new" doc:"What replaces them."`
}

func howMany(conditions ...bool) (n int) {
	for _, holds := range conditions {
		if holds {
			n++
		}
	}
	return n
}
