package agent

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A started process is tagged through its soft limit on file locks. Linux ignores that limit, every descendant
// inherits it, and neither a new session nor a cleared environment sheds it, so it finds daemons without a cgroup.
const (
	firstTag = 1 << 30
	tagRow   = "Max file locks"
)

// children starts processes and reaps them, along with the orphans that process 1 inherits.
type children struct {
	mu      sync.Mutex
	waiting map[int]func(status int)
	started uint64
}

func reapChildren() *children {
	c := &children{waiting: map[int]func(int){}}
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, unix.SIGCHLD)
	go func() {
		for range ended {
			c.reap()
		}
	}()
	return c
}

func (c *children) reap() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		var ws unix.WaitStatus
		pid, _ := unix.Wait4(-1, &ws, unix.WNOHANG, nil)
		if pid <= 0 {
			return
		}
		status := ws.ExitStatus()
		if ws.Signaled() {
			status = 128 + int(ws.Signal())
		}
		if exited := c.waiting[pid]; exited != nil {
			delete(c.waiting, pid)
			exited(status)
		}
	}
}

func (c *children) start(path string, args []string, attr *syscall.ProcAttr, exited func(int)) (pid int, tag uint64, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.started++
	tag = firstTag + c.started
	if err := unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: tag, Max: unix.RLIM_INFINITY}); err != nil {
		return 0, 0, fmt.Errorf("setting the limit on file locks: %w", err)
	}
	if pid, err = syscall.ForkExec(path, args, attr); err == nil {
		c.waiting[pid] = exited
	}
	return pid, tag, err
}

// signal does nothing once the process is reaped, since its id may then be another's.
func (c *children) signal(pid int, sig unix.Signal) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.waiting[pid] == nil {
		return nil
	}
	return unix.Kill(pid, sig)
}

// procField returns the first word after name in a file of /proc/PID.
func procField(data []byte, name string) string {
	_, rest, _ := bytes.Cut(data, []byte("\n"+name))
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	if words := bytes.Fields(line); len(words) > 0 {
		return string(words[0])
	}
	return ""
}

// processIDs lists the processes in the order of their ids, so that a parent comes before its children. A shell whose
// child is signalled first goes on to its next command.
func processIDs() (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, e := range entries {
		if pid, err := strconv.Atoi(e.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	slices.Sort(pids)
	return pids
}

// signalAll signals each process whose file in /proc has that value in that row, and counts those that still run.
func signalAll(file, row string, value uint64, sig unix.Signal) (running int) {
	for _, pid := range processIDs() {
		if pid == os.Getpid() {
			continue
		}
		data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
		if procField(data, row) != strconv.FormatUint(value, 10) || errors.Is(unix.Kill(pid, sig), unix.ESRCH) {
			continue
		}
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		if procField(status, "State:") != "Z" || procField(status, "Threads:") != "1" {
			running++
		}
	}
	return running
}

const (
	exitPoll  = 5 * time.Millisecond // only a parent is told of an exit
	termGrace = time.Second          // for a process to flush its logs
	killLimit = 20 * time.Second
)

// untilNone repeats a round of signals until it finds no process twice in a row, since one scan can miss a fork.
func untilNone(limit time.Duration, round func() int) error {
	for deadline := time.Now().Add(limit); ; time.Sleep(exitPoll) {
		running := round()
		if running == 0 {
			if running = round(); running == 0 {
				return nil
			}
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%d processes still run after %s", running, limit)
		}
	}
}

func (a *agent) stopUser(none) error {
	send := func(sig unix.Signal) int { return signalAll("status", "Uid:", uint64(a.uid), sig) }
	if send(unix.SIGTERM) > 0 {
		_ = untilNone(termGrace, func() int { return send(0) })
	}
	return untilNone(killLimit, func() int { return send(unix.SIGKILL) })
}
