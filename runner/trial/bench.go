// Package trial tries a client out in the sandbox, outside any campaign, for someone who is writing or checking its
// profile.
package trial

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"termarium/clients"
	"termarium/clients/yamlfile"
	"termarium/evidence"
	"termarium/evidence/event"
	"termarium/plans"
	"termarium/runner/internal/attach"
	"termarium/runner/internal/lab"
	"termarium/runner/internal/model"
	"termarium/vm"
)

const (
	modelPort = 17801
	notesFile = "notes.txt"
)

var modelURL = fmt.Sprint("http://127.0.0.1:", modelPort)

//go:embed bench.yaml
var benchPlan []byte

// Words tells a person what the bench's model does.
const Words = "The scripted model acts on a prompt's first word: call (an MCP tool), shell, read, edit, slow, error, limit."

// Setup says what to put on the bench.
type Setup struct {
	Profile   *clients.Profile
	Version   string   // empty for the pinned one
	Mode      string   // empty for the default
	Untrusted bool     // the client has not been told to trust its folder
	Files     []string // of the host, to copy into the working folder
	Dir       string   // an empty folder for recordings, screens and the model's log
	Progress  func(string)
}

// bench is a sandbox with a client configured in it and the instruments attached.
type bench struct {
	Setup
	guest   *vm.Guest
	setting clients.Setting
	command vm.Command
	closers []io.Closer

	mu     sync.Mutex
	events []event.Body
}

func openBench(ctx context.Context, setup Setup) (*bench, error) {
	b := &bench{Setup: setup}
	for _, step := range []func(context.Context) error{b.restore, b.attach, b.lay} {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, b.close())
		}
	}
	return b, nil
}

func (b *bench) restore(ctx context.Context) error {
	folders, err := clients.Install(ctx, b.Profile, b.Version, b.Progress)
	if err != nil {
		return err
	}
	var programs []vm.Program
	var search []string
	for _, folder := range folders {
		programs = append(programs, vm.Program{Name: folder.ID, Dir: folder.Dir, ID: folder.ID})
		for _, bin := range folder.Bin {
			search = append(search, path.Join(vm.ProgramDir(folder.ID), bin))
		}
	}
	b.command.Env = []string{"PATH=" + strings.Join(append(search, vm.Path), ":"), "TERMARIUM_MODEL_URL=" + modelURL}
	machine, err := vm.OpenSandbox(ctx, vm.SandboxConfig{Programs: programs})
	if err != nil {
		return err
	}
	b.closers = append(b.closers, machine)
	b.guest, err = machine.Restore(ctx)
	return err
}

func (b *bench) attach(ctx context.Context) error {
	var plan struct {
		plans.Modelling `yaml:",inline"`
		plans.Serving   `yaml:",inline"`
	}
	if err := yamlfile.Unmarshal("bench.yaml", benchPlan, &plan); err != nil {
		return err
	}
	log, err := b.create(evidence.ModelFile)
	if err != nil {
		return err
	}
	servers := lab.New(plan.Serving, b.emit)
	b.guest.OnRelay(func(r *vm.Relay) {
		servers.Serve(lab.Conn{Server: r.Name, PID: r.PID, Parent: r.Parent, Stream: r, Flush: r.Flush})
	})
	endpoint, err := model.New(model.Config{
		Plan: plan.Model, Profile: b.Profile, Serving: plan.Serving, Home: vm.Home, Work: vm.Work,
		Events: b.emit, Log: log, Revision: servers.Revision,
	})
	if err != nil {
		return err
	}
	server, err := attach.Serve(ctx, b.guest, modelPort, endpoint)
	if err != nil {
		return err
	}
	b.closers = append(b.closers, servers, endpoint, server)
	b.setting = clients.Setting{
		Home: vm.Home, Work: vm.Work, ModelURL: modelURL, Key: model.Key, Trusted: !b.Untrusted, Mode: b.Mode,
		Servers: attach.Servers(plan.Serving, ""),
	}
	return nil
}

func (b *bench) lay(ctx context.Context) error {
	launch, err := b.Profile.Launch(b.setting)
	if err != nil {
		return err
	}
	b.command.Args, b.command.Env = launch.Args, append(b.command.Env, launch.Env...)
	launch.Files[notesFile] = []byte("before\n")
	for name, data := range launch.Files {
		if err := b.guest.WriteFile(ctx, name, data, 0o600); err != nil {
			return err
		}
	}
	for _, file := range b.Files {
		data, err := os.ReadFile(file)
		if err == nil {
			err = b.guest.WriteFile(ctx, filepath.Base(file), data, 0o755)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// start runs a program in the client's environment, on a terminal unless rows is 0.
func (b *bench) start(ctx context.Context, args []string, rows, cols int) (*vm.Process, error) {
	process, err := b.guest.Start(ctx, vm.Command{Args: args, Env: b.command.Env, Rows: rows, Cols: cols})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w\nThe sandbox sees only the host's /usr; copy a program into its working folder with --file", err)
	}
	return process, err
}

// create makes a file in the bench's folder, which is closed with the bench.
func (b *bench) create(name string) (*os.File, error) {
	f, err := os.OpenFile(filepath.Join(b.Dir, name), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o644)
	if err == nil {
		b.closers = append(b.closers, f)
	}
	return f, err
}

func (b *bench) emit(body event.Body) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.events = append(b.events, body)
}

// take returns the events since the last call.
func (b *bench) take() []event.Body {
	b.mu.Lock()
	defer b.mu.Unlock()
	events := b.events
	b.events = nil
	return events
}

// find returns the first event of a type that passes a test.
func find[T event.Body](events []event.Body, test func(T) bool) (found T, ok bool) {
	for _, e := range events {
		if body, ok := e.(T); ok && test(body) {
			return body, true
		}
	}
	return found, false
}

func (b *bench) close() (err error) {
	for _, closer := range slices.Backward(b.closers) {
		err = errors.Join(err, closer.Close())
	}
	return err
}
