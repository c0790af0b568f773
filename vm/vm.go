// Package vm restores a clean machine and talks to the agent inside it. A machine is a libvirt guest or a bubblewrap
// sandbox; both yield a byte stream to the same agent, and Guest is written once on top of that stream.
//
// The agent is the running program itself, started in the guest with the argument "agent". A program or test
// that opens a machine must therefore let its own binary play that part:
//
//	func TestMain(m *testing.M) {
//		vm.GuestMain()
//		os.Exit(m.Run())
//	}
package vm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"termarium/runner/tap"
	"termarium/vm/internal/agent"
	"termarium/vm/internal/virt"
	"termarium/vm/internal/wire"
)

// Fixed names in every guest.
const (
	User   = wire.User
	Home   = wire.Home
	Work   = wire.Work   // exists after a restore, and is where commands start
	Path   = wire.Path   // the default PATH
	Binary = wire.Binary // this program
)

var (
	// ErrLost means that the guest, or what runs it, has died or stopped answering. The next Restore mends it.
	ErrLost = errors.New("the machine was lost")
	// ErrNoGuest means that there is nothing to recover.
	ErrNoGuest = errors.New("no guest was left running")
)

// Machine yields one guest at a time. Restore and Recover close the guest before.
type Machine interface {
	// Restore returns a clean guest, with its clock set and its random pool reseeded.
	Restore(ctx context.Context) (*Guest, error)
	// Recover returns the guest as it was left, for collecting only, or ErrNoGuest.
	Recover(ctx context.Context) (*Guest, error)
	Info() Info
	// Close discards the guest, and leaves no process, mount or running domain. Before any Restore or Recover, it spares
	// what a killed run left.
	Close() error
	// Leave is Close for a guest whose files are not sealed yet: a later Recover still finds them.
	Leave() error
}

// Info describes a machine for the record.
type Info struct {
	Backend     string  `json:"backend"`               // "sandbox" or "libvirt"
	Accelerator string  `json:"accelerator,omitempty"` // "kvm" or "emulation"
	Image       string  `json:"image,omitempty"`       // changes with anything that went into the guest
	Domain      string  `json:"domain,omitempty"`
	Snapshot    string  `json:"snapshot,omitempty"`
	Network     bool    `json:"network"`    // whether the guest has a network interface of its own
	TimeScale   float64 `json:"time_scale"` // what to multiply time-outs by
}

// Program is a host folder that the guest sees, read-only, at ProgramDir(Name).
type Program struct {
	Name string
	Dir  string
	ID   string // changes with the folder's content
}

// ProgramDir is where a program lies in the guest.
func ProgramDir(name string) string { return path.Join(wire.Programs, name) }

var plainName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9._@+-]*$`)

// checkPrograms returns the programs sorted, each once, with absolute folders.
func checkPrograms(programs []Program) ([]Program, error) {
	programs = slices.Compact(slices.SortedFunc(slices.Values(programs), func(a, b Program) int {
		return strings.Compare(a.Name, b.Name)
	}))
	for i, p := range programs {
		if !plainName.MatchString(p.Name) || p.Name == "bin" || i > 0 && programs[i-1].Name == p.Name {
			return nil, inputErrorf("%q cannot name a program in the guest: it is taken, or is not a plain name", p.Name)
		}
		dir, err := filepath.Abs(p.Dir)
		if err == nil {
			programs[i].Dir, err = filepath.EvalSymlinks(dir)
		}
		if err != nil {
			return nil, fmt.Errorf("program %s: %w", p.Name, err)
		}
	}
	return programs, nil
}

// guestPath makes a path absolute: ~ is the home, and a relative path starts at Work.
func guestPath(name string) string {
	switch {
	case name == "~" || strings.HasPrefix(name, "~/"):
		return path.Join(Home, name[1:])
	case path.IsAbs(name):
		return path.Clean(name)
	}
	return path.Join(Work, name)
}

type inputError struct{ error }

func (inputError) BadInput() bool  { return true }
func (e inputError) Unwrap() error { return e.error }

func inputErrorf(format string, args ...any) error { return inputError{fmt.Errorf(format, args...)} }

// Arguments of the agent.
const (
	sandboxFlag = "--sandbox" // speak on standard input, as process 1 of a sandbox
	checkFlag   = "--check"   // only check that the agent can work here
)

// RunAgent serves the host from inside a guest. Its arguments are those that this package starts it with.
func RunAgent(args []string) error {
	switch {
	case len(args) == 0:
		return agent.Run(false)
	case args[0] == sandboxFlag:
		return agent.Run(true)
	case args[0] == checkFlag:
		return agent.Check()
	case args[0] == virt.KeeperFlag:
		return virt.Keep(args[1:])
	}
	return inputErrorf("the agent does not know the argument %q", args[0])
}

// RunRelay joins standard input and output to the host's OnRelay handler, from inside a guest.
func RunRelay(name string) error { return agent.Relay(name) }

// Stream is a byte stream whose writing half can be closed alone.
type Stream interface {
	io.ReadWriteCloser
	CloseWrite() error
}

// DialRelay opens a stream to the host's OnRelay handler, from inside a guest. The host sees the calling process as the
// relay, and its exit when the stream is closed or the process ends.
func DialRelay(name string) (Stream, error) {
	conn, err := agent.Dial(name)
	if err != nil {
		return nil, err
	}
	return conn, nil
}

// GuestMain runs the agent, a relay or a tap and exits, if the program's arguments ask for one. Otherwise it returns.
func GuestMain() {
	var err error
	switch args := os.Args[1:]; {
	case len(args) > 0 && args[0] == "agent":
		err = RunAgent(args[1:])
	case len(args) == 2 && args[0] == "relay":
		err = RunRelay(args[1])
	case len(args) > 1 && args[0] == "tap" && strings.HasPrefix(args[1], "--mirror"):
		os.Exit(tap.GuestMain(args[1:], func(name string) (io.ReadWriteCloser, error) { return DialRelay(name) }))
	default:
		return
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}
