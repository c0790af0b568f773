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
	"path/filepath"
	"slices"
	"sync"

	"termarium/clients"
	"termarium/clients/yamlfile"
	"termarium/evidence/event"
	"termarium/plans"
	"termarium/runner/internal/stage"
	"termarium/vm"
)

const notesFile = "notes.txt"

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
	Only      []string // for Live: the checks to make, if not all
	Progress  func(string)
}

// bench is a sandbox with a client configured in it and the instruments attached.
type bench struct {
	Setup
	observe event.Sink // sees each event before it is kept
	guest   *vm.Guest
	stage   *stage.Stage
	closers []io.Closer

	mu     sync.Mutex
	events []event.Body
}

func openBench(ctx context.Context, setup Setup) (*bench, error) {
	spec, err := setup.spec(benchPlan)
	if err != nil {
		return nil, err
	}
	return openBenchFor(ctx, setup, spec, func(event.Body) {})
}

func openBenchFor(ctx context.Context, setup Setup, spec *plans.Spec, observe event.Sink) (*bench, error) {
	b := &bench{Setup: setup, observe: observe}
	if err := b.set(ctx, spec); err != nil {
		return nil, errors.Join(err, b.close())
	}
	return b, nil
}

// set does for the bench what an attempt does for its plan.
func (b *bench) set(ctx context.Context, spec *plans.Spec) error {
	programs := stage.NewPrograms()
	if err := programs.Install(ctx, clients.Installer{Sandbox: true, Progress: b.Progress}, b.Profile.Name, b.Profile, b.Version); err != nil {
		return err
	}
	machine, err := vm.OpenSandbox(ctx, vm.SandboxConfig{Programs: programs.List()})
	if err != nil {
		return err
	}
	b.closers = append(b.closers, machine)
	if b.guest, err = machine.Restore(ctx); err != nil {
		return err
	}
	b.stage = stage.New(stage.Config{
		Guest: stage.RealGuest{Guest: b.guest}, Spec: spec, Profile: b.Profile, Path: programs.Path(b.Profile.Name, spec.Serving),
		Events: b.emit, Phase: func() string { return "" }, Create: func(name string) (io.Writer, error) { return b.create(name) },
	})
	if err := b.stage.Attach(ctx); err != nil {
		return err
	}
	if err := b.layFiles(ctx); err != nil {
		return err
	}
	return b.stage.LayConfig(ctx)
}

// spec reads the plan of a bench.
func (s Setup) spec(text []byte) (*plans.Spec, error) {
	var plan struct {
		plans.Modelling `yaml:",inline"`
		plans.Serving   `yaml:",inline"`

		Sites yamlfile.Map[plans.Site] `yaml:"sites"`
	}
	err := yamlfile.Unmarshal("bench.yaml", text, &plan)
	return &plans.Spec{
		Modelling: plan.Modelling, Serving: plan.Serving, Sites: plan.Sites, Trusted: !s.Untrusted, Mode: yamlfile.At[string]{Value: s.Mode},
	}, err
}

func (b *bench) layFiles(ctx context.Context) error {
	if err := b.guest.WriteFile(ctx, notesFile, []byte("before\n"), 0o600); err != nil {
		return err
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

func (b *bench) start(ctx context.Context, command vm.Command) (*stage.Process, error) {
	process, err := b.stage.Start(ctx, command)
	return process, adviseOnMissing(err)
}

// adviseOnMissing says what to do about a program that the sandbox lacks.
func adviseOnMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w\nThe sandbox sees only the host's /usr; copy a program into its working folder with --file", err)
	}
	return err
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
	b.observe(body)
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
	if b.stage != nil {
		err = b.stage.Detach()
	}
	for _, closer := range slices.Backward(b.closers) {
		err = errors.Join(err, closer.Close())
	}
	return err
}
