package clients

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"termarium/clients/yamlfile"
)

// Launching holds the keys of a profile that say how to configure and start the client. Their values are Go templates
// over a Setting.
type Launching struct {
	Args          []Text             `yaml:"args" doc:"Further arguments, as templates. One that comes out empty is left out."`
	Env           yamlfile.Map[Text] `yaml:"env" doc:"Environment variables, as templates. One that comes out empty is left out."`
	Config        yamlfile.Map[Text] `yaml:"config" doc:"Files to lay, as templates, by path: under ~/, or relative to the working folder. A .json file may be written as YAML. One that comes out blank is left out."`
	Modes         yamlfile.Map[Mode] `yaml:"modes" doc:"Named ways to start the client, besides its default. Templates see the name as .Mode."`
	Headless      []Text             `yaml:"headless" doc:"The last arguments of a run without a terminal interface, as templates; .Prompt is the prompt."`
	HeadlessStdin bool               `yaml:"headless_stdin" doc:"A headless run gets the prompt on its standard input, for a client that alters its arguments."`

	Departures yamlfile.Map[Text] `yaml:"departures" doc:"How all this differs from the client's defaults, for a report's methods: the names of settings, and a template that gives their effect in words. One that comes out blank is left out."`
}

// Mode is a named way to start the client.
type Mode struct {
	Description string             `yaml:"description,short" doc:"What the mode does."`
	Args        []Text             `yaml:"args" doc:"Further arguments."`
	Env         yamlfile.Map[Text] `yaml:"env" doc:"Further environment variables."`
	Declines    []string           `yaml:"declines" doc:"Which of tool, command and edit the client declines in this mode, with no question."`
}

// Validate implements yamlfile's check.
func (m Mode) Validate() error {
	actions := []string{"tool", "command", "edit"}
	for _, action := range m.Declines {
		if !slices.Contains(actions, action) {
			return yamlfile.Unknown("action", action, actions)
		}
	}
	return nil
}

// DefaultMode names the client's own default behaviour. Every profile has it.
const DefaultMode = "default"

// Scopes in which a server can be declared.
const (
	ScopeUser    = "user"
	ScopeProject = "project"
)

// Setting is what an attempt gives a client. Paths are the guest's.
type Setting struct {
	Home, Work string
	ModelURL   string // with no path; empty for a client that is logged in to its vendor
	ModelName  string // empty for the profile's or the client's own choice
	Key        string // a made-up key for ModelURL
	Servers    []Server
	Trusted    bool   // the working folder is trusted already
	Mode       string // empty for the default
	Headless   bool
	Prompt     string // of a headless run
}

// Server is an MCP server to declare. It has a command or a URL.
type Server struct {
	Name    string
	Command []string
	URL     string // Streamable HTTP
	Scope   string // empty for ScopeUser
}

// Program returns the first word of the server's command.
func (s Server) Program() string { return strings.Join(s.Command[:min(1, len(s.Command))], "") }

// Args returns the rest of the server's command.
func (s Server) Args() []string { return s.Command[min(1, len(s.Command)):] }

// UserServers returns the servers that belong in the user's configuration.
func (s Setting) UserServers() []Server { return s.scoped(ScopeUser) }

// ProjectServers returns the servers that belong in the working folder's own configuration.
func (s Setting) ProjectServers() []Server { return s.scoped(ScopeProject) }

func (s Setting) scoped(scope string) []Server {
	return slices.DeleteFunc(slices.Clone(s.Servers), func(v Server) bool { return cmp.Or(v.Scope, ScopeUser) != scope })
}

// Launch is how to start a client.
type Launch struct {
	Args  []string // the program first; look it up on the guest's PATH
	Env   []string // NAME=value, on top of the guest's own
	Input string   // for standard input
	// Files go by absolute path. Lay them once after a restore, not at each start, since the client writes to them too.
	// Where a file is there already, lay what MergeConfig gives.
	Files map[string][]byte

	Departures []Departure
}

// CheckMode refuses a mode that the profile does not have.
func (p *Profile) CheckMode(name string) error {
	known := append(p.Modes.Keys(), DefaultMode)
	if name == "" || slices.Contains(known, name) {
		return nil
	}
	return fmt.Errorf("client %s: %w", p.Name, yamlfile.Unknown("mode", name, known))
}

// Launch fills in the profile's templates.
func (p *Profile) Launch(s Setting) (Launch, error) {
	if err := p.CheckMode(s.Mode); err != nil {
		return Launch{}, err
	}
	if s.Headless && len(p.Headless) == 0 {
		return Launch{}, p.Pos.Errorf(`client %s cannot run headless: its profile has no "headless" key`, p.Name)
	}
	s.Mode = cmp.Or(s.Mode, DefaultMode)
	mode, _ := p.Modes.Get(s.Mode)
	l := launcher{setting: s, Launch: Launch{Files: map[string][]byte{}}}
	for _, word := range p.Command {
		l.Args = append(l.Args, s.expand(word))
	}
	l.args(slices.Concat(p.Args, mode.Args))
	if s.Headless {
		l.args(p.Headless)
	}
	if s.Headless && p.HeadlessStdin {
		l.Input = s.Prompt
	}
	l.env(slices.Concat(p.Env, mode.Env))
	for _, file := range p.Config {
		l.file(file)
	}
	l.departures(p)
	return l.Launch, l.errs.Err()
}

func (s Setting) expand(word string) string {
	if strings.HasPrefix(word, "~/") && word != s.Prompt {
		return s.Home + word[1:]
	}
	return word
}

type launcher struct {
	Launch
	setting Setting
	errs    yamlfile.Errors
}

func (l *launcher) text(t Text) string {
	text, err := render(t, l.setting)
	l.errs.Add(t.Pos, err)
	return text
}

func (l *launcher) args(words []Text) {
	for _, t := range words {
		if word := l.text(t); word != "" {
			l.Args = append(l.Args, l.setting.expand(word))
		}
	}
}

func (l *launcher) env(variables yamlfile.Map[Text]) {
	for _, v := range variables {
		if v.Key == "" || strings.ContainsAny(v.Key, "= \x00") {
			l.errs.Addf(v.Pos, "%q cannot name an environment variable", v.Key)
		}
		l.Env = slices.DeleteFunc(l.Env, func(set string) bool { return strings.HasPrefix(set, v.Key+"=") })
		if value := l.text(v.Value); value != "" {
			l.Env = append(l.Env, v.Key+"="+l.setting.expand(value))
		}
	}
}

func (l *launcher) file(f yamlfile.Entry[Text]) {
	dir, name := l.setting.Work, f.Key
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		dir, name = l.setting.Home, rest
	}
	if name = path.Clean(name); path.IsAbs(name) || name == "." || strings.HasPrefix(name+"/", "../") {
		l.errs.Addf(f.Pos, "%q must be a file under ~/, or under the working folder", f.Key)
		return
	}
	var content bytes.Buffer
	if path.Ext(name) == ".json" {
		value, err := renderJSON(f.Value, l.setting)
		l.errs.Add(f.Pos, err)
		if value != nil {
			l.errs.Add(f.Pos, json.Indent(&content, append(value, '\n'), "", "  "))
		}
	} else {
		content.WriteString(l.text(f.Value))
	}
	if len(bytes.TrimSpace(content.Bytes())) == 0 {
		return
	}
	if format, ok := formats[path.Ext(name)]; ok {
		if err := format.unmarshal(content.Bytes(), new(any)); err != nil {
			l.errs.Addf(f.Pos, "the template does not give a valid %s: %v", path.Base(name), err)
		}
	}
	l.Files[path.Join(dir, name)] = content.Bytes()
}

// checkTemplates fills in every template with made-up settings that between them take each usual branch, so that a
// misspelt field or broken quoting shows when the profile is loaded.
func (p *Profile) checkTemplates() error {
	var errs yamlfile.Errors
	const awkward = `a "b": c\d`
	var servers []Server
	for _, scope := range []string{ScopeUser, ScopeProject} {
		servers = append(servers,
			Server{Name: scope + "-1", Scope: scope, Command: []string{"program", awkward}},
			Server{Name: scope + "-2", Scope: scope, URL: "http://127.0.0.1:1/mcp"})
	}
	for _, mode := range append(p.Modes.Keys(), DefaultMode) {
		bare := Setting{Home: "/home/lab", Work: "/home/lab/work", Mode: mode}
		full := bare
		full.ModelURL, full.ModelName, full.Key = "http://127.0.0.1:1", "model", "key"
		full.Servers, full.Trusted, full.Headless, full.Prompt = servers, true, len(p.Headless) > 0, awkward
		for _, s := range []Setting{bare, full} {
			_, err := p.Launch(s)
			errs.Add(p.Pos, err)
		}
	}
	errs.Add(p.Pos, p.Model.check())
	return errs.Err()
}
