package jobs

import (
	"math"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/prometheus/procfs"
)

// FreeMemory returns the bytes that the host could give to further work, or a great many if it hides that.
func FreeMemory() uint64 {
	if proc, err := procfs.NewDefaultFS(); err == nil {
		if info, err := proc.Meminfo(); err == nil && info.MemAvailableBytes != nil {
			return *info.MemAvailableBytes
		}
	}
	return math.MaxUint64
}

// UsableMemory returns FreeMemory, or the limit of this process's control group if that is less, as in a Slurm job.
func UsableMemory() uint64 {
	if limit, err := memlimit.FromCgroup(); err == nil {
		return min(limit, FreeMemory())
	}
	return FreeMemory()
}
