package runner

import (
	"cmp"
	"runtime"

	"termarium/evidence"
	"termarium/plans"
	"termarium/runner/internal/jobs"
	"termarium/runner/internal/verdict"
)

// demand is what one run is expected to need of the host.
type demand struct {
	processors int
	memoryMiB  int
}

func (o Options) demandOfRun(plan *plans.Plan) demand {
	const clientMiB, defaultGuestMiB, qemuMiB = 1024, 2048, 512
	if o.sandboxes(plan) {
		return demand{1, clientMiB}
	}
	return demand{cmp.Or(plan.Machine.CPUs, 2), cmp.Or(int(plan.Machine.Memory>>20), defaultGuestMiB) + qemuMiB}
}

// mostAutoJobs returns how many machines `--jobs auto` may come to use.
func (c *campaign) mostAutoJobs() int {
	if len(c.plan.Carry) > 0 {
		return 1
	}
	if c.plan.Machine.Domain != "" && !c.sandboxed() {
		c.report.note("--jobs auto makes one run at a time on a named domain, since each further job may copy its disks. Give a number for more.")
		return 1
	}
	perProcessor := 8 // a client in the sandbox mostly waits
	if !c.sandboxed() {
		perProcessor = 2
	}
	fitInMemory := jobs.UsableMemory() >> 20 / uint64(c.demandOfRun(c.plan).memoryMiB)
	return int(max(1, min(fitInMemory, uint64(perProcessor*runtime.GOMAXPROCS(0)), MaxJobs)))
}

// newGovernor begins with as many runs as can each keep their processors busy without one being starved.
func (c *campaign) newGovernor(workers int, scale verdict.Scale) (*jobs.Governor, error) {
	processors, need := runtime.GOMAXPROCS(0), c.demandOfRun(c.plan)
	if emulated := scale > 1; emulated { // such a guest keeps its processors busy, and QEMU's other threads need one too
		workers = min(workers, max(1, processors/need.processors))
	}
	config := jobs.Config{
		Processors: processors, First: max(1, min(workers, 4*processors/need.processors)), Most: workers, Window: scale.Of(verdict.Window),
		HasMemory: func() bool { return jobs.FreeMemory()>>20 >= uint64(need.memoryMiB) },
		Changed: func(limit int, reason string) error {
			c.report.setJobs(limit)
			return c.store.Append(evidence.Entry{Type: evidence.EntryJobs, Jobs: limit, Reason: reason})
		},
	}
	return jobs.New(config), config.Changed(config.First, "the first estimate for this host")
}
