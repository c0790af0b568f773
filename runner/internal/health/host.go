package health

import (
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// runnerTime returns the processor time of this process.
func runnerTime() time.Duration {
	var own unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &own) // it fails only on a wrong argument
	return time.Duration(own.Utime.Nano() + own.Stime.Nano())
}

// idleTime returns 0 on a host that hides it.
func idleTime() time.Duration {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return 0
	}
	stat, _ := proc.Stat()
	return time.Duration((stat.CPUTotal.Idle + stat.CPUTotal.Iowait) * float64(time.Second))
}

// loadAverage returns 0 on a host that hides it.
func loadAverage() float64 {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return 0
	}
	load, err := proc.LoadAvg()
	if err != nil {
		return 0
	}
	return load.Load1
}

// freeBytes returns the room on a folder's disk, or nil if that is not known. A disk that is out of inodes has none.
func freeBytes(folder string) *int64 {
	var disk unix.Statfs_t
	if unix.Statfs(folder, &disk) != nil || disk.Blocks == 0 {
		return nil
	}
	if disk.Files > 0 && disk.Ffree == 0 {
		return new(int64(0))
	}
	return new(int64(disk.Bavail) * disk.Bsize)
}

// suspendedTime returns how long the host has been suspended since it booted. Go's own clock does not count that time.
func suspendedTime() time.Duration {
	var sinceBoot, awake unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &sinceBoot) // Linux has had both since 2.6.39
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &awake)
	return max(0, time.Duration(sinceBoot.Nano()-awake.Nano()))
}
