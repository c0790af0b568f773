package vm

import (
	"context"
	"time"

	"termarium/vm/internal/wire"
)

// Usage is what a guest has had of its host since it was restored.
type Usage struct {
	RoundTrip   time.Duration // that the agent took to answer
	MemoryKills int           // a counter of the guest's kernel, which for a sandbox is the host's
	Folder      string        // on this host, holds the guest's files; empty if that is not known

	// Timed says whether the next two are known. Both are summed over a sandbox's threads, or a domain's processors.
	Timed  bool
	Ran    time.Duration
	Waited time.Duration // ready to run, with no processor free
	// Shared says that the guest's threads compete with each other for this host's processors, as in a sandbox.
	Shared bool
}

// Usage asks the agent, and libvirt if it runs the guest.
func (g *Guest) Usage(ctx context.Context) (Usage, error) {
	var told wire.Usage
	asked := time.Now()
	if err := g.call(ctx, wire.OpUsage, nil, &told); err != nil {
		return Usage{}, err
	}
	usage := Usage{RoundTrip: time.Since(asked), MemoryKills: told.MemoryKills, Folder: g.folder}
	if g.domain == nil {
		usage.Ran, usage.Waited = told.Ran, told.Waited
		usage.Timed = told.Waited > 0 // a kernel that keeps the count has always made the agent wait a little
		usage.Shared = true
		return usage, nil
	}
	// A daemon that does not answer is noticed by watch. A call that is cancelled would cost the connection to it.
	usage.Ran, usage.Waited, usage.Timed = g.domain.ProcessorTime(context.WithoutCancel(ctx))
	return usage, nil
}
