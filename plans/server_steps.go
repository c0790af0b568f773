package plans

import (
	"encoding/json"
	"errors"
	"slices"
	"time"

	"termarium/clients/yamlfile"
)

// DirectCall is the value of the step that calls a server's tool with no client.
type DirectCall struct {
	Server    string        `yaml:"server,required" doc:"One of the plan's servers. The step starts a process of its own for it."`
	Tool      string        `yaml:"tool,required" doc:"The tool's name."`
	Arguments yamlfile.JSON `yaml:"arguments" doc:"A mapping, or its JSON text, which can come from a case."`
	Timeout   time.Duration `yaml:"timeout" doc:"For the server's start and the call. The plan's time-out for run unless given."`
	MayFail   bool          `yaml:"may_fail" doc:"Go on if the tool fails or does not answer. Otherwise that makes the attempt invalid."`
}

// Validate implements yamlfile's hook.
func (c *DirectCall) Validate() error {
	var text string
	if json.Unmarshal(c.Arguments, &text) == nil {
		c.Arguments = yamlfile.JSON(text)
	}
	if len(c.Arguments) == 0 {
		c.Arguments = yamlfile.JSON("{}")
	}
	var members map[string]json.RawMessage
	if json.Unmarshal(c.Arguments, &members) != nil || members == nil {
		return errors.New("arguments must be a mapping, or the JSON text of one")
	}
	return nil
}

// checkServerSteps finds the steps that name a server which cannot take them, and a server that no step ever adds.
func checkServerSteps(spec *Spec, errs *yamlfile.Errors) {
	used := map[string]bool{}
	for step := range spec.AllSteps() {
		switch {
		case step.Change != nil:
			errs.Add(step.Pos, step.Change.Check(spec.Serving))
		case step.Call != nil:
			used[step.Call.Server] = true
			errs.Add(step.Pos, step.Call.check(spec.Serving))
		case step.Add != nil:
			used[*step.Add] = true
			errs.Add(step.Pos, checkAdd(spec.Serving, *step.Add))
		}
	}
	for _, server := range spec.Servers {
		if server.Value.Later && !used[server.Key] {
			errs.Addf(server.Pos, "the server %s has `later`, and no step adds or calls it", server.Key)
		}
	}
}

func (c *DirectCall) check(s Serving) error {
	server, known := s.Servers.Get(c.Server)
	switch tools := server.toolNames(); {
	case !known:
		return yamlfile.Unknown("server", c.Server, s.Servers.Keys())
	case server.Transport != "stdio":
		return errors.New("call needs a server with the stdio transport")
	case len(server.Command) == 0 && !slices.Contains(tools, c.Tool):
		return yamlfile.Unknown("tool", c.Tool, tools)
	}
	return nil
}

func checkAdd(s Serving, name string) error {
	server, known := s.Servers.Get(name)
	if !known {
		return yamlfile.Unknown("server", name, s.Servers.Keys())
	}
	if !server.Later {
		return errors.New("the client has the server " + name + " from the start; give that `later: true`")
	}
	return nil
}
