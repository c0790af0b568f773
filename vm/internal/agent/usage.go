package agent

import (
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/procfs"

	"termarium/vm/internal/wire"
)

// tick is the unit of processor time in /proc, on every architecture.
const tick = 10 * time.Millisecond

// waits adds up how long threads have waited for a processor. The kernel forgets that when a thread ends.
type waits struct {
	mu       sync.Mutex
	byThread map[int]time.Duration
	total    time.Duration
}

func (a *agent) usage(none) (wire.Usage, error) {
	var usage wire.Usage
	counters, _ := os.ReadFile("/proc/vmstat") // a kernel without the counter reads as no kill
	usage.MemoryKills, _ = strconv.Atoi(procField(counters, "oom_kill "))
	if a.lab != nil {
		return usage, nil // in a virtual machine only the host knows what the processors waited for
	}
	processes, err := procfs.AllProcs()
	for _, process := range processes {
		if stat, err := process.Stat(); err == nil {
			usage.Ran += time.Duration(int(stat.UTime+stat.STime)+stat.CUTime+stat.CSTime) * tick
		}
	}
	usage.Waited = a.waits.update(processes)
	return usage, err
}

// update returns the total so far. A thread that cannot be read has just ended.
func (w *waits) update(processes procfs.Procs) time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := map[int]time.Duration{}
	for _, process := range processes {
		threads, _ := procfs.AllThreads(process.PID)
		for _, thread := range threads {
			if stat, err := thread.Schedstat(); err == nil {
				now[thread.PID] = time.Duration(stat.WaitingNanoseconds)
				w.total += max(0, now[thread.PID]-w.byThread[thread.PID])
			}
		}
	}
	w.byThread = now
	return w.total
}
