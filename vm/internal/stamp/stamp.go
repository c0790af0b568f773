// Package stamp tells, without reading a file, that it has not changed. Its owner can restore a file's size and time of
// modification, but the kernel alone sets the time of its last change.
package stamp

import (
	"time"

	"golang.org/x/sys/unix"
)

// Stamp changes with a file's content, mode, attributes and names. The zero Stamp stands for none.
type Stamp struct {
	Inode   uint64
	Changed int64 // in nanoseconds since 1970
}

// Of returns a file's stamp.
func Of(stat *unix.Stat_t) Stamp { return Stamp{stat.Ino, stat.Ctim.Nano()} }

// Reliable reports whether a file system stamps every change, by this machine's clock. tmpfs misses a write through a
// memory map, and a network's file system has its server's clock.
func Reliable(system *unix.Statfs_t) bool {
	switch system.Type {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.OVERLAYFS_SUPER_MAGIC:
		return true
	}
	return false
}

// Settle waits until a further change cannot get the time of the latest stamp. The kernel's clock for files moves in
// ticks of some milliseconds, and a file system may round it down to seconds.
func Settle(latest int64) {
	if latest%int64(time.Second) == 0 {
		latest += int64(time.Second)
	}
	const longest = 2 * time.Second // a stamp that lies further ahead is from a clock that was wrong
	for {
		var now unix.Timespec
		_ = unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) // every kernel that the agent runs on has this clock
		if ahead := time.Duration(latest - now.Nano()); ahead < 0 || ahead > longest {
			return
		}
		time.Sleep(time.Millisecond)
	}
}
