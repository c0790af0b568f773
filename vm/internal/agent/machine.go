package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"termarium/vm/internal/wire"
)

// labelFile is writable by root alone, and outlives a restart of the agent.
const labelFile = "/run/termarium-label"

// hostPoll is the pause between looks for a host. A port with no host reads as EOF at once, so it cannot be waited on.
const hostPoll = 10 * time.Millisecond

func findPort() (string, error) {
	names, _ := filepath.Glob("/sys/class/virtio-ports/*/name")
	for _, file := range names {
		if name, _ := os.ReadFile(file); strings.TrimSpace(string(name)) == wire.Channel {
			return "/dev/" + filepath.Base(filepath.Dir(file)), nil
		}
	}
	return "", fmt.Errorf("this machine has no virtio port %s: the agent runs only in a guest", wire.Channel)
}

func (a *agent) servePort() error {
	path, err := findPort()
	if err != nil {
		return err
	}
	for {
		// Closing the port between sessions drops whatever the last host left in it.
		port, err := os.OpenFile(path, os.O_RDWR, 0)
		if err != nil {
			return err
		}
		awaitHost(port)
		_ = a.serve(port) // a host that left in mid-greeting is no fault of the guest
		port.Close()
	}
}

func awaitHost(port *os.File) {
	for ready(port)&unix.POLLHUP != 0 {
		time.Sleep(hostPoll)
	}
}

// reset sets the clock and reseeds the random pool, and returns what the clock read before. A sandbox shares both
// with the host.
func (a *agent) reset(arg wire.Reset) (time.Time, error) {
	before := time.Now()
	if a.lab == nil {
		return arg.Now, nil
	}
	now := unix.NsecToTimespec(arg.Now.UnixNano())
	if err := unix.ClockSettime(unix.CLOCK_REALTIME, &now); err != nil {
		return before, fmt.Errorf("setting the clock: %w", err)
	}
	pool, err := os.OpenFile("/dev/urandom", os.O_WRONLY, 0)
	if err != nil {
		return before, err
	}
	defer pool.Close()
	if _, err := pool.Write(arg.Seed); err != nil {
		return before, err
	}
	// Without credit for the seed, a kernel that has gathered no entropy yet refuses to reseed.
	if err := unix.IoctlSetPointerInt(int(pool.Fd()), unix.RNDADDTOENTCNT, 8*len(arg.Seed)); err != nil {
		return before, fmt.Errorf("crediting the random pool: %w", err)
	}
	if err := unix.IoctlSetInt(int(pool.Fd()), unix.RNDRESEEDCRNG, 0); err != nil {
		return before, fmt.Errorf("reseeding the random pool: %w", err)
	}
	return before, nil
}

func setLabel(label string) error {
	if err := os.WriteFile(labelFile+".new", []byte(label), 0o600); err != nil {
		return err
	}
	return os.Rename(labelFile+".new", labelFile)
}

func label(none) (string, error) {
	data, err := os.ReadFile(labelFile)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(data), err
}
