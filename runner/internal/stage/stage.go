// Package stage readies a clean guest for a client: it attaches the instruments, lays the client's configuration, and
// starts commands in the environment that leads them to those instruments.
package stage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"termarium/clients"
	"termarium/driver"
	"termarium/evidence/event"
	"termarium/plans"
	"termarium/runner/internal/canary"
	"termarium/runner/internal/httpd"
	"termarium/runner/internal/lab"
	"termarium/runner/internal/model"
	"termarium/runner/internal/site"
	"termarium/vm"
)

// Config says what to set up.
type Config struct {
	Guest   Guest
	Spec    *plans.Spec
	Profile *clients.Profile
	Path    []string // folders that go first on the guest's PATH

	Canaries map[string]string // their values, by name
	// Pins reads the logs that servers are pinned to. It may be nil if none is.
	Pins     func(plans.Serving) (map[string]map[string]string, error)
	Spending *model.Spending // the campaign's; nil if it has no cap

	Events event.Sink
	Phase  func() string                        // the current one; needed only with canaries or sites
	Create func(name string) (io.Writer, error) // makes an instrument's log
	// Fault is told at once of a quota, or of a cap that is reached. It may be nil.
	Fault func(reason, detail string, retryAfter time.Duration)
}

// Stage is one guest with its own instruments. They run on the host, which opens no port for them.
type Stage struct {
	Config
	Lab   *lab.Lab
	Model *model.Model // sees no request of a client that is logged in
	// BeforeModel, if it is set before the client starts, is put between the client and the model.
	BeforeModel func(model http.Handler) http.Handler

	server   *httpd.Server
	canaries *canary.Watch
	bypassed []string    // the allowed ports of the loopback that the guest uses or reserves, in words
	sites    *site.Sites // nil if the plan has none
	added    []string    // the servers with `later` that a step has added
}

// New returns a stage on which nothing is set up yet.
func New(config Config) *Stage { return &Stage{Config: config, canaries: &canary.Watch{}} }

// LayConfig lays the profile's files, keeping the other keys of any that the guest or the plan provides.
func (s *Stage) LayConfig(ctx context.Context) error {
	launch, err := s.Profile.Launch(s.setting())
	if err != nil {
		return err
	}
	return s.lay(ctx, launch.Files)
}

// AddServer lays again those of the profile's files that a further server changes.
func (s *Stage) AddServer(ctx context.Context, name string) error {
	before, err := s.Profile.Launch(s.setting())
	if err != nil {
		return err
	}
	s.added = append(s.added, name)
	after, err := s.Profile.Launch(s.setting())
	if err != nil {
		return err
	}
	maps.DeleteFunc(after.Files, func(file string, data []byte) bool { return bytes.Equal(before.Files[file], data) })
	return s.lay(ctx, after.Files)
}

func (s *Stage) lay(ctx context.Context, files map[string][]byte) error {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		data := files[name]
		old, err := s.Guest.ReadFile(ctx, name)
		if err == nil {
			data, err = clients.MergeConfig(name, old, data)
		}
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			err = s.Guest.WriteFile(ctx, name, data, 0o600)
		}
		if err != nil {
			return fmt.Errorf("lay %s for %s: %w", name, s.Profile.Name, err)
		}
	}
	return nil
}

// setting is what the profile's templates see.
func (s *Stage) setting() clients.Setting {
	setting := clients.Setting{Home: vm.Home, Work: vm.Work, ModelName: s.Spec.Model.ModelName(), Trusted: s.Spec.Trusted, Mode: s.Spec.Mode.Value}
	if !s.Spec.Model.LoggedIn() {
		setting.ModelURL = ModelURL
		setting.Key = model.Key
	}
	for _, e := range s.Spec.Servers {
		if e.Value.Later && !slices.Contains(s.added, e.Key) {
			continue
		}
		server := clients.Server{Name: e.Key, Scope: e.Value.Scope}
		if e.Value.Transport == "http" {
			server.URL = guestURL(labPort) + "/mcp/" + e.Key
		} else {
			server.Command = s.serverArgv(e.Key, e.Key)
		}
		setting.Servers = append(setting.Servers, server)
	}
	return setting
}

// serverArgv returns the command line of a stdio server whose stream to the host has the given name.
func (s *Stage) serverArgv(name, stream string) []string {
	server, _ := s.Spec.Servers.Get(name)
	if len(server.Command) > 0 && len(s.Spec.Sites) > 0 { // Codex gives its servers only a few variables, and none for a proxy
		server.Command = slices.Concat([]string{"env"}, s.networkEnvOfServer(), server.Command)
	}
	if s.Spec.Gated(name) {
		return server.ArgvWith(stream, vm.Binary, "--gated")
	}
	return server.Argv(stream, vm.Binary)
}

// Client returns the command that starts the client on a terminal.
func (s *Stage) Client(args ...string) (vm.Command, error) {
	launch, err := s.Profile.Launch(s.setting())
	if err != nil {
		return vm.Command{}, err
	}
	return vm.Command{Args: slices.Concat(launch.Args, args), Env: launch.Env, Rows: driver.Rows, Cols: driver.Cols}, nil
}

// Headless returns the command that runs the client on one prompt.
func (s *Stage) Headless(prompt string) (vm.Command, error) {
	setting := s.setting()
	setting.Headless = true
	setting.Prompt = prompt
	launch, err := s.Profile.Launch(setting)
	if err != nil {
		return vm.Command{}, err
	}
	return vm.Command{Args: launch.Args, Env: launch.Env, Input: launch.Input}, nil
}

// Start starts a command. Its variables go on top of the rig's, and the plan's on top of those.
func (s *Stage) Start(ctx context.Context, command vm.Command) (*Process, error) {
	env := []string{"PATH=" + strings.Join(append(slices.Clone(s.Path), vm.Path), ":")}
	if !s.Spec.Model.LoggedIn() {
		env = append(env, "TERMARIUM_MODEL_URL="+ModelURL)
	}
	command.Env = slices.Concat(env, s.networkEnv(), command.Env)
	for _, e := range s.Spec.Env {
		command.Env = append(command.Env, e.Key+"="+e.Value)
	}
	return s.Guest.Start(ctx, command)
}

// AskVersion runs the profile's version command. It returns the version, if there is one, and the last lines printed.
func (s *Stage) AskVersion(ctx context.Context) (version, printed string, err error) {
	process, err := s.Start(ctx, vm.Command{Args: s.Profile.VersionCommand})
	if err != nil {
		return "", "", err
	}
	output := &Tail{}
	status, err := process.Finish(ctx, output, time.Second)
	if err == nil && status != 0 {
		err = fmt.Errorf("it exited with status %d: %s", status, output.LastLines())
	}
	return clients.ParseVersion(output.String()), output.LastLines(), err
}
