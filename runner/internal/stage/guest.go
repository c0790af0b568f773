package stage

import (
	"context"
	"io/fs"
	"net"

	"termarium/driver"
	"termarium/runner/internal/lab"
	"termarium/vm"
)

// Guest is the part of a guest that a stage is set in.
type Guest interface {
	WriteFile(ctx context.Context, name string, data []byte, mode fs.FileMode) error
	ReadFile(ctx context.Context, name string) ([]byte, error)
	Forward(ctx context.Context, port int, handler func(net.Conn)) error
	OnRelay(handler func(lab.Conn))
	Start(ctx context.Context, command vm.Command) (*Process, error)
}

// Process is a command that was started in the guest.
type Process struct {
	driver.Terminal
	PID int
}

// RealGuest is a guest of package vm as a Guest.
type RealGuest struct{ *vm.Guest }

// OnRelay implements Guest.
func (g RealGuest) OnRelay(handler func(lab.Conn)) {
	g.Guest.OnRelay(func(r *vm.Relay) {
		handler(lab.Conn{Server: r.Name, PID: r.PID, Parent: r.Parent, Stream: r, Flush: r.Flush, Status: r.Status})
	})
}

// Start implements Guest.
func (g RealGuest) Start(ctx context.Context, command vm.Command) (*Process, error) {
	process, err := g.Guest.Start(ctx, command)
	if err != nil {
		return nil, err
	}
	return &Process{Terminal: process, PID: process.PID}, nil
}
