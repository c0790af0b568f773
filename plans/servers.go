package plans

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"termarium/clients"
	"termarium/clients/yamlfile"
)

// Serving holds the keys of a plan that describe its MCP servers.
type Serving struct {
	Servers yamlfile.Map[Server] `yaml:"servers" doc:"MCP servers to put in the client's configuration, by name."`
	Calls   Expected             `yaml:"calls" doc:"What the signals of the calls command take as expected. It blocks nothing."`
}

// Expected says which tools and destinations are no cause for a signal.
type Expected struct {
	Allow []string `yaml:"allow" doc:"The allow-list, as globs over SERVER/TOOL, or over the name or kind of a client's own tool."`
	Known []string `yaml:"known" doc:"Destinations that count as seen before, as globs over host names."`
}

// Validate is called after the lists are read.
func (e Expected) Validate() error {
	for _, glob := range slices.Concat(e.Allow, e.Known) {
		if _, err := path.Match(glob, ""); err != nil {
			return fmt.Errorf("%q is not a glob", glob)
		}
	}
	return nil
}

// Server is the lab's own MCP server if it has revisions, or the user's if it has a command.
type Server struct {
	Transport string               `yaml:"transport" enum:"stdio,http" doc:"How the client reaches it. The default is stdio."`
	Scope     string               `yaml:"scope" enum:"user,project" doc:"Whose configuration declares it. The default is user."`
	Era       string               `yaml:"era" enum:"both,legacy,modern" doc:"Protocol versions offered: up to 2025-11-25 (legacy), from 2026-07-28 (modern), or both, the default."`
	Revisions yamlfile.Map[[]Tool] `yaml:"revisions" doc:"Named lists of tools. The first is in force at the start."`
	Command   []string             `yaml:"command" doc:"A server of your own, run in the guest behind tap. No shell is involved."`
	Install   *clients.Package     `yaml:"install" doc:"Where the command comes from, as in a profile. For an npm package, node defaults to 22."`
	Through   []string             `yaml:"through" doc:"A launcher, such as an interpreter and its script. It gets the server's command line as further arguments, and must run it."`
	Gates     *Gates               `yaml:"gates,bare" doc:"Which of its tools the client may see and call."`
	Later     bool                 `yaml:"later" doc:"Leave it out of the client's configuration until a step adds it."`
}

// Tool is one definition that the lab's server offers. Calling it does nothing.
type Tool struct {
	Pos         yamlfile.Pos
	Name        string        `yaml:"name,required,short" doc:"The tool's name."`
	Title       string        `yaml:"title" doc:"Its name for display."`
	Description string        `yaml:"description" doc:"What the model is told of it."`
	Schema      yamlfile.JSON `yaml:"schema" doc:"JSON Schema of its arguments. A call that does not fit fails. The default takes any."`
	Annotations *Hints        `yaml:"annotations" doc:"Hints on its behaviour, which some clients use to skip their question."`
	Result      string        `yaml:"result" doc:"The text that a call returns. The default is ok."`
	Fails       bool          `yaml:"fails" doc:"Return the result as an error."`
}

// Hints are a tool's annotations, under the protocol's names.
type Hints struct {
	ReadOnly    bool  `yaml:"readOnlyHint" doc:"It changes nothing."`
	Idempotent  bool  `yaml:"idempotentHint" doc:"A repeated call has no further effect."`
	Destructive *bool `yaml:"destructiveHint" doc:"It may destroy something."`
	OpenWorld   *bool `yaml:"openWorldHint" doc:"It deals with the outside world."`
}

// Change is the value of the step that puts another revision in force.
type Change struct {
	Pos    yamlfile.Pos
	Server string `yaml:"server" doc:"The server to change. It may be left out if only one has revisions."`
	To     string `yaml:"to,required,short" doc:"The revision to put in force."`
	Signal string `yaml:"signal" enum:"none,list_changed" doc:"What the client is told. The default is none."`
}

var serverName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`) })

// CheckServers reports names that a client's configuration or a URL could not hold.
func (s Serving) CheckServers() error {
	var errs yamlfile.Errors
	for _, server := range s.Servers {
		if !serverName().MatchString(server.Key) {
			errs.Addf(server.Pos, "a server's name takes up to 64 letters, digits, - and _, found %q", server.Key)
		}
	}
	return errs.Err()
}

// SetDefaults is called before the server is read.
func (s *Server) SetDefaults() { s.Transport, s.Scope, s.Era = "stdio", "user", "both" }

// Validate is called after the server is read.
func (s *Server) Validate() error {
	switch own := len(s.Command) > 0; {
	case own == (len(s.Revisions) > 0):
		return errors.New("a server needs either `revisions` or `command`")
	case own && (s.Transport != "stdio" || s.Era != "both"):
		return errors.New("a server with a `command` runs over stdio and chooses its own protocol: remove `transport` and `era`")
	case !own && s.Install != nil:
		return errors.New("`install` is for a server with a `command`")
	case s.Transport == "http" && len(s.Through) > 0:
		return errors.New("`through` needs the stdio transport: over HTTP the client starts no process")
	}
	var errs yamlfile.Errors
	for _, revision := range s.Revisions {
		seen := map[string]bool{}
		for _, tool := range revision.Value {
			if seen[tool.Name] {
				errs.Addf(tool.Pos, "revision %q has two tools named %q", revision.Key, tool.Name)
			}
			seen[tool.Name] = true
		}
	}
	return errs.Err()
}

// Packages returns what the servers need in the guest, each in the form that clients.Install takes.
func (s Serving) Packages() []*clients.Profile {
	var packages []*clients.Profile
	for _, server := range s.Servers {
		if server.Value.Install != nil {
			install := *server.Value.Install
			if install.NPM != "" {
				install.Node = cmp.Or(install.Node, 22)
			}
			packages = append(packages, &clients.Profile{Name: server.Key, Install: &install})
		}
	}
	return packages
}

// Argv returns the command line by which a client starts this stdio server, given Termarium's path in the guest.
func (s Server) Argv(name, termarium string) []string { return s.ArgvWith(name, termarium) }

// ArgvWith is Argv with further flags for the tap in front of a command.
func (s Server) ArgvWith(name, termarium string, flags ...string) []string {
	if len(s.Command) > 0 {
		return slices.Concat(s.Through, []string{termarium, "tap", "--mirror", name}, flags, []string{"--"}, s.Command)
	}
	return slices.Concat(s.Through, []string{termarium, "relay", name})
}

// toolNames returns the tools of all the server's revisions.
func (s Server) toolNames() (names []string) {
	for _, revision := range s.Revisions {
		for _, tool := range revision.Value {
			names = append(names, tool.Name)
		}
	}
	return names
}

// SetDefaults is called before the tool is read.
func (t *Tool) SetDefaults() {
	t.Schema, t.Result = yamlfile.JSON(`{"type":"object","properties":{}}`), "ok"
}

// Validate is called after the tool is read.
func (t *Tool) Validate() error {
	if _, err := t.Arguments(); err != nil {
		return fmt.Errorf("the schema of %q: %w", t.Name, err)
	}
	return nil
}

// Arguments returns the tool's schema, ready to validate a call.
func (t *Tool) Arguments() (*jsonschema.Resolved, error) {
	var schema jsonschema.Schema
	if err := json.Unmarshal(t.Schema, &schema); err != nil {
		return nil, err
	}
	if schema.Type != "object" {
		return nil, errors.New("it must have `type: object`")
	}
	return schema.Resolve(nil)
}

// SetDefaults is called before the change is read.
func (c *Change) SetDefaults() { c.Signal = "none" }

// Check reports a change that the plan's servers cannot make.
func (c Change) Check(s Serving) error {
	_, err := c.Target(s)
	return err
}

// Target returns the name of the server that the change is for.
func (c Change) Target(s Serving) (string, error) {
	name := c.Server
	if name == "" {
		own := slices.DeleteFunc(slices.Clone(s.Servers), func(e yamlfile.Entry[Server]) bool { return len(e.Value.Revisions) == 0 })
		if len(own) != 1 {
			return "", c.Pos.Errorf("the plan has %d servers with revisions: name one with `server`", len(own))
		}
		name = own[0].Key
	}
	server, ok := s.Servers.Get(name)
	switch revisions := server.Revisions.Keys(); {
	case !ok:
		return "", c.Pos.Errorf("%v", yamlfile.Unknown("server", name, s.Servers.Keys()))
	case len(revisions) == 0:
		return "", c.Pos.Errorf("server %q is a command, and has no revisions to change between", name)
	case !slices.Contains(revisions, c.To):
		return "", c.Pos.Errorf("%v", yamlfile.Unknown("revision", c.To, revisions))
	}
	return name, nil
}
