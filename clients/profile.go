// Package clients defines the profile format, which holds all that Termarium knows of a client, and embeds the bundled
// profiles. It loads a profile, installs its client, and works out how to launch it.
package clients

import "termarium/clients/yamlfile"

// Profile describes one client.
type Profile struct {
	Pos         yamlfile.Pos
	Version     int      `yaml:"version,required" doc:"The format's version: 1."`
	Name        string   `yaml:"name,required" doc:"The file's name, without .yaml."`
	Description string   `yaml:"description" doc:"What the client is."`
	Extends     string   `yaml:"extends" doc:"A profile whose keys this one overrides."`
	Unverified  bool     `yaml:"unverified" doc:"The profile has never been run against its client."`
	Command     []string `yaml:"command,required" doc:"The program and its arguments. No shell is involved; ~/ at the start of a word is the guest's home."`
	Logs        []string `yaml:"logs" doc:"Files to collect, as globs."`

	Install        *Package `yaml:"install" doc:"Where the client comes from. Without it, the command must be in the guest already."`
	VersionCommand []string `yaml:"version_command" doc:"A command that prints the client's version in the guest."`
	NoMCP          bool     `yaml:"no_mcp" doc:"The client does not speak MCP, so a plan that gives it servers is refused."`
	OwnSandbox     bool     `yaml:"own_sandbox" doc:"The client runs commands in a sandbox of its own, so a machine on which none can start is refused."`
	Model          Wiring   `yaml:"model" doc:"How the client offers tools to a model, and what else it asks of one."`

	Launching `yaml:",inline"`
	Terminal  `yaml:",inline"`
	Recording `yaml:",inline"`
	Approving `yaml:",inline"`

	// Sources are the files that the profile was made from: its own first, then those that it extends.
	Sources []Source `yaml:"-"`
}

// CheckScreen refuses a profile that does not say how to read its client's screen. Such a profile can still install its
// client, record it and run it headless.
func (p *Profile) CheckScreen() error {
	if p.Screen.Composer.Start.Match.IsSet() {
		return nil
	}
	return p.Pos.Errorf(`the key "screen" is missing, so the client's screen cannot be read; `+
		"see its screens with `termarium client record %s`, then describe them", p.Name)
}

// Source is one file of a profile.
type Source struct {
	Name    string // without .yaml
	Bundled bool
	Data    []byte
}
