// Package clients defines the profile format, which holds all that Termarium knows of a client, and embeds the bundled
// profiles.
package clients

import "termarium/clients/yamlfile"

// Profile describes one client.
type Profile struct {
	Pos         yamlfile.Pos
	Version     int      `yaml:"version,required" doc:"The format's version: 1."`
	Name        string   `yaml:"name,required" doc:"The file's name, without .yaml."`
	Description string   `yaml:"description" doc:"What the client is."`
	Extends     string   `yaml:"extends" doc:"A profile whose keys this one overrides."`
	Command     []string `yaml:"command,required" doc:"The program and its arguments. No shell is involved."`
	Logs        []string `yaml:"logs" doc:"Files to collect, as globs."`

	Terminal  `yaml:",inline"`
	Recording `yaml:",inline"`
	Approving `yaml:",inline"`
}
