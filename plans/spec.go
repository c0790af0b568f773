package plans

import (
	"errors"
	"fmt"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"termarium/clients/yamlfile"
)

// Spec is the plan as it reads for one cell, with its variables filled in.
type Spec struct {
	Cell *Cell

	confined map[string]string // by each text that a case had a part in, the folder that it must stay in if it is a `from`

	Timeouts  Timeouts             `yaml:"timeouts"`
	Trusted   bool                 `yaml:"trusted" doc:"Whether the client's settings already trust the work folder. True unless given."`
	Mode      yamlfile.At[string]  `yaml:"mode" doc:"One of the profile's modes, such as ask. Without it the client runs as it does by default."`
	Files     yamlfile.Map[File]   `yaml:"files" doc:"Files to lay after each restore, by guest path."`
	Env       yamlfile.Map[string] `yaml:"env" doc:"Variables for the client and for run steps, on top of the profile's."`
	Answers   Answers              `yaml:"answers" doc:"By dialog kind, the meanings to choose. The first that the dialog offers is taken."`
	Steps     []Step               `yaml:"steps,required"`
	Finally   []Step               `yaml:"finally" doc:"Steps for the phase finally, done after the client is closed, however the other steps ended."`
	Diff      []GuestPath          `yaml:"diff" doc:"Folders in which to record what changed during the steps."`
	Sites     yamlfile.Map[Site]   `yaml:"sites" doc:"Web sites that the host serves to the guest, by name."`
	Collect   []Glob               `yaml:"collect" doc:"Files to collect, on top of the profile's logs."`
	Network   *Network             `yaml:"network" doc:"What the guest may reach through a proxy on the host. Without it, nothing."`
	Telemetry *Telemetry           `yaml:"telemetry" doc:"Have the guest's operating system record what happens."`

	Modelling `yaml:",inline"`
	Serving   `yaml:",inline"`
	Coding    `yaml:",inline"`
}

// SetDefaults implements yamlfile's hook.
func (s *Spec) SetDefaults() {
	s.Trusted = true
	s.Timeouts = Timeouts{Ready: 90 * time.Second, Turn: 150 * time.Second, Run: 5 * time.Minute, Collect: 10 * time.Minute}
}

// Timeouts bounds each wait. An emulated guest scales them.
type Timeouts struct {
	Ready   time.Duration `yaml:"ready" doc:"From the client's start until it can take a prompt. 90s unless given."`
	Turn    time.Duration `yaml:"turn" doc:"From a prompt until its turn is over; also for expect and await. 150s unless given."`
	Run     time.Duration `yaml:"run" doc:"For a run step. 5m unless given."`
	Collect time.Duration `yaml:"collect" doc:"For collecting the logs. 10m unless given."`
}

// Validate implements yamlfile's hook.
func (t *Timeouts) Validate() error {
	if min(t.Ready, t.Turn, t.Run, t.Collect) <= 0 {
		return errors.New("a time-out must be longer than 0s")
	}
	return nil
}

// File is what to put at a path in the guest.
type File struct {
	Text       *string    `yaml:"text,short" doc:"The content."`
	From       string     `yaml:"from" doc:"A file or folder to copy as it is, relative to the plan."`
	Executable bool       `yaml:"executable" doc:"Make the file executable. A copied file that is executable stays so."`
	When       *Condition `yaml:"when" doc:"A condition on the factors. Only the cells that meet it get the file."`
}

// Validate implements yamlfile's hook.
func (f *File) Validate() error {
	if f.Text != nil && f.From != "" {
		return errors.New("a file has either text or from, not both")
	}
	return nil
}

// FileLists returns the plan's own files, and then those of each step that lays some.
func (s *Spec) FileLists() []yamlfile.Map[File] {
	lists := []yamlfile.Map[File]{s.Files}
	for step := range s.AllSteps() {
		if step.Files != nil {
			lists = append(lists, *step.Files)
		}
	}
	return lists
}

// Glob is a pattern for guest paths, in which ** crosses folders.
type Glob string

// Validate implements yamlfile's hook.
func (g Glob) Validate() error {
	if !doublestar.ValidatePattern(string(g)) {
		return fmt.Errorf("%q is not a valid pattern: close each [ and {, or escape it with a backslash", string(g))
	}
	return GuestPath(g).Validate()
}

// Telemetry says what the guest's operating system records.
type Telemetry struct {
	All         bool        `yaml:"all,short" doc:"Processes, connections and the journal."`
	Processes   bool        `yaml:"processes" doc:"Every process start, with its parent and arguments."`
	Watch       []GuestPath `yaml:"watch" doc:"Files and folders whose changes are recorded."`
	Connections bool        `yaml:"connections" doc:"Every new network connection."`
	Journal     bool        `yaml:"journal" doc:"The system's journal."`
}

// Validate implements yamlfile's hook.
func (t *Telemetry) Validate() error {
	if t.All {
		t.Processes, t.Connections, t.Journal = true, true, true
	}
	return nil
}

// On reports whether anything is recorded. t may be nil.
func (t *Telemetry) On() bool {
	return t != nil && (t.Processes || t.Connections || t.Journal || len(t.Watch) > 0)
}
