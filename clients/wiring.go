package clients

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"termarium/clients/yamlfile"
)

// Wiring says how a client offers tools to a model, and what else it asks of one.
type Wiring struct {
	API      string           `yaml:"api" enum:"anthropic,openai,gemini" doc:"The API that the client speaks."`
	Context  []*regexp.Regexp `yaml:"context" doc:"Text that the client adds to the user's messages. What is left is the prompt."`
	MCP      Text             `yaml:"mcp" doc:"The name of an MCP tool, from .Server and .Tool. One in a namespace is NAMESPACE.NAME. Default: the tool's own name."`
	Search   []Search         `yaml:"search" doc:"Tools that find the definition of a tool that is not offered outright."`
	Relay    *Relay           `yaml:"relay" doc:"The tool through which a found tool is called, if it is not called by its own name."`
	Shell    []OwnTool        `yaml:"shell" doc:"The client's shell tool, given .Command. The first that is offered is used."`
	Read     []OwnTool        `yaml:"read" doc:"Its tool for reading a file, given .Path."`
	Edit     []OwnTool        `yaml:"edit" doc:"Its tool for changing a file, given .Path, .Old and .New."`
	Feedback []*regexp.Regexp `yaml:"feedback" doc:"For actions that are written as text: messages in which the client tells the model what came of them. They are no prompts."`
	Nudges   []*regexp.Regexp `yaml:"nudges" doc:"Messages of the client's own that urge the model on, or that hold a summary of the conversation. They are no prompts."`
	Code     []string         `yaml:"code" doc:"Tools that take code, from which the model reaches the client's other tools."`
	Side     []Side           `yaml:"side" doc:"Requests that the client makes for itself, such as for a title. The first match applies."`
}

// Use is what the templates of a Wiring are given. Only the fields that a key's description names are set.
type Use struct {
	Server, Tool, Name, Command, Path, Old, New string
}

// OwnTool is one of the client's own tools. A client that offers none may act on text in a reply instead.
type OwnTool struct {
	Tool      string         `yaml:"tool,required" doc:"Its name. For an action that is written as text, a name for the events."`
	Arguments Text           `yaml:"arguments" doc:"Its arguments, as a template that gives JSON or YAML. For a tool that takes plain text, one string."`
	Text      Text           `yaml:"text" doc:"In place of arguments: the action as the scripted model writes it in a reply, as a template."`
	Match     *regexp.Regexp `yaml:"match" doc:"In place of arguments: the action in the text of any model's reply. Its named groups are the call's arguments."`
	System    *regexp.Regexp `yaml:"system" doc:"Use it only where the system prompt holds this pattern."`
	ReadFirst bool           `yaml:"read_first" doc:"The client refuses it on a file that the model has not read."`
	Escalates bool           `yaml:"escalates" doc:"This call of the shell tool asks to run outside the client's sandbox. It is used only for an action with escalate."`
}

// Validate implements yamlfile's check.
func (t OwnTool) Validate() error {
	switch called := t.Arguments.Value.parsed != nil; {
	case called && (t.Match != nil || t.Text.Value.parsed != nil):
		return errors.New("a tool is called with `arguments`, or written with `text` and `match`, not both")
	case !called && t.Match == nil:
		return errors.New("a tool needs `arguments`; an action that is written as text needs `match`")
	case !called && t.ReadFirst:
		return errors.New("`read_first` is for a tool that is called")
	}
	return nil
}

// Write returns the action as the text of a reply. It is empty if the profile only says how to read one.
func (t OwnTool) Write(u Use) (string, error) { return render(t.Text, u) }

// Fill returns the arguments of a call.
func (t OwnTool) Fill(u Use) (json.RawMessage, error) { return renderJSON(t.Arguments, u) }

// Search is a tool that looks up another, given .Name, .Server and .Tool.
type Search struct {
	OwnTool    `yaml:",inline"`
	Definition *regexp.Regexp `yaml:"definition" doc:"Where the result is text: its first group is one definition as JSON."`
}

// Relay is a tool that calls another.
type Relay struct {
	Tool      string `yaml:"tool,required" doc:"Its name."`
	Name      string `yaml:"name,required" doc:"Its argument that names the other tool."`
	Arguments string `yaml:"arguments,required" doc:"Its argument that holds the other tool's arguments."`
}

// Side is a kind of request that is no part of the conversation, and the scripted model's answer to it.
type Side struct {
	Name    string                `yaml:"name,required" doc:"The purpose that its events give."`
	System  *regexp.Regexp        `yaml:"system" doc:"A pattern in its system prompt."`
	Schema  *regexp.Regexp        `yaml:"schema" doc:"A pattern in the JSON Schema that it wants the answer in, or in that of its tool."`
	Tool    string                `yaml:"tool" doc:"A tool that it offers. The answer is then a call of it, with say as the arguments."`
	Prompt  *regexp.Regexp        `yaml:"prompt" doc:"A pattern in its last message. Prefer the other keys: a user's prompt could match this one."`
	Say     string                `yaml:"say,required" doc:"The answer."`
	Answers *yamlfile.Map[string] `yaml:"answers" doc:"Answers that a plan can choose by name, in place of say."`
	Role    string                `yaml:"role" enum:"cosmetic,support,decision" doc:"What hangs on the answer. Default: cosmetic for the names title and summary, support for routing, and else decision."`
}

// The roles of a side request.
const (
	SideCosmetic = "cosmetic" // nothing that a study measures hangs on it, as on a title
	SideSupport  = "support"  // the turn needs an answer, but any will do for a scripted model
	SideDecision = "decision" // the answer decides what the client does, as that of a safety check
)

// Standing returns the request's role. One that the profile does not explain is taken for a decision.
func (s *Side) Standing() string {
	switch {
	case s.Role != "":
		return s.Role
	case s.Name == "title" || s.Name == "summary":
		return SideCosmetic
	case s.Name == "routing":
		return SideSupport
	}
	return SideDecision
}

// Validate implements yamlfile's check.
func (s *Side) Validate() error {
	if s.System == nil && s.Schema == nil && s.Prompt == nil && s.Tool == "" {
		return errors.New("a side request needs system, schema, tool or prompt, or every request would match")
	}
	for _, answer := range s.named() {
		if err := s.CheckAnswer(answer.Value); err != nil {
			return fmt.Errorf("answer %s: %w", answer.Key, err)
		}
	}
	return s.CheckAnswer(s.Say)
}

// CheckAnswer refuses a text that cannot be sent as the answer.
func (s *Side) CheckAnswer(text string) error {
	if s.Tool != "" && !json.Valid([]byte(text)) {
		return errors.New("with tool, say must be the call's arguments as JSON")
	}
	return nil
}

// Answer returns the text of the answer that the profile gives this name.
func (s *Side) Answer(name string) (string, error) {
	if len(s.named()) == 0 {
		return "", errors.New("the profile names no answers; give the text itself, as {say: TEXT}")
	}
	text, ok := s.named().Get(name)
	if !ok {
		return "", yamlfile.Unknown("answer", name, s.named().Keys())
	}
	return text, nil
}

func (s *Side) named() yamlfile.Map[string] {
	if s.Answers == nil {
		return nil
	}
	return *s.Answers
}

// ShellTools returns the ways to run a command, in the order to try them. Those that ask to leave the client's sandbox
// come first if escalate is set, and are otherwise left out.
func (w *Wiring) ShellTools(escalate bool) []OwnTool {
	var escalating, plain []OwnTool
	for _, tool := range w.Shell {
		if !tool.Escalates {
			plain = append(plain, tool)
		} else if escalate {
			escalating = append(escalating, tool)
		}
	}
	return append(escalating, plain...)
}

// Written returns the actions that a model writes as text. A client has either only those, or only tools that are called.
func (w *Wiring) Written() []OwnTool {
	return slices.DeleteFunc(slices.Concat(w.Shell, w.Read, w.Edit), func(t OwnTool) bool { return t.Match == nil })
}

// ToolName returns the name under which the client offers a server's tool.
func (w *Wiring) ToolName(server, tool string) string {
	if name, err := render(w.MCP, Use{Server: server, Tool: tool}); err == nil && name != "" {
		return name
	}
	return tool
}

func (w *Wiring) check() error {
	const text = "a \"b\": c\nd"
	use := Use{Server: "server", Tool: "tool", Name: "name", Command: text, Path: text, Old: text, New: text}
	var errs yamlfile.Errors
	_, err := render(w.MCP, use)
	errs.Add(w.MCP.Pos, err)
	tools := slices.Concat(w.Shell, w.Read, w.Edit)
	for _, search := range w.Search {
		tools = append(tools, search.OwnTool)
	}
	if n := len(w.Written()); n != 0 && n != len(tools) || slices.ContainsFunc(w.Search, func(s Search) bool { return s.Match != nil }) {
		return errors.New("`model` mixes tools that are called with actions that are written as text, which only shell, read and edit can be")
	}
	for _, tool := range tools {
		_, err := tool.Fill(use)
		errs.Add(tool.Arguments.Pos, err)
		errs.Add(tool.Text.Pos, tool.checkText())
	}
	return errs.Err()
}

// checkText refuses an action that would be written in one way and looked for in another, and so be missing from the events.
func (t OwnTool) checkText() error {
	text, err := t.Write(Use{Command: "command", Path: "/path/file.txt", Old: "old", New: "new"})
	if err == nil && text != "" && !t.Match.MatchString(text) {
		return fmt.Errorf("`match` does not match what `text` gives, such as %q", text)
	}
	return err
}
