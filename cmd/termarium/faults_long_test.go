//go:build long

package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence/event"
)

// descendants returns the processes below one, by id, with their names.
func descendants(pid int) map[int]string {
	found := map[int]string{}
	all, _ := procfs.AllProcs()
	for _, process := range all {
		if stat, err := process.Stat(); err == nil && stat.PPID == pid {
			found[stat.PID] = stat.Comm
			maps.Copy(found, descendants(stat.PID))
		}
	}
	return found
}

// TestGuestFaults strikes after the treatment, where a fault that was taken for the client's would pass as a result.
func TestGuestFaults(t *testing.T) {
	r := newRig(t, 3, "machine: libvirt\ntelemetry: true\nsteps: [open, treatment, phase: task, prompt: spawn it, wait: 5s, prompt: hello]\n")
	r.env = nil // the user's cache holds the image
	cmd, _ := r.start()
	r.waitFor("runs/my-client__r1/1/events.jsonl", "turn.end")
	started := descendants(cmd.Process.Pid)
	require.NoError(t, cmd.Process.Kill())
	require.Error(t, cmd.Wait())

	cmd, output := r.start()
	strike := func(run, program string, signal syscall.Signal) {
		r.waitFor("runs/"+run+"/1/events.jsonl", "turn.end")
		struck := 0
		for pid, name := range descendants(cmd.Process.Pid) {
			if started[pid] = name; strings.HasPrefix(name, program) {
				require.NoError(t, syscall.Kill(pid, signal))
				struck++
			}
		}
		require.Equal(t, 1, struck)
	}
	strike("my-client__r2", "qemu-system", syscall.SIGSTOP)
	strike("my-client__r3", "libvirtd", syscall.SIGKILL)
	require.NoError(t, cmd.Wait(), output)
	t.Log(output)

	c := r.intact()
	for run, reason := range map[string]string{"my-client__r1": event.Interrupted, "my-client__r2": event.MachineLost, "my-client__r3": event.MachineLost} {
		assert.Equal(t, 2, c.Runs[run].Counted, run)
		attempt, err := c.Attempt(run, 1)
		require.NoError(t, err)
		assert.Equal(t, reason, attempt.Reason, run)
		if log, err := attempt.ReadFile("files/home/lab/.my-client/log"); run == "my-client__r2" {
			assert.NotEmpty(t, attempt.Missing)
		} else if assert.NoError(t, err, run) {
			assert.Contains(t, string(log), "prompt spawn it")
		}
	}
	for pid, name := range started {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		assert.True(t, len(stat) == 0 || strings.Contains(string(stat), ") Z "), "%s is left", name)
	}

	attempt, err := c.Attempt("my-client__r1", 2)
	require.NoError(t, err)
	events, err := attempt.Events()
	require.NoError(t, err)
	opened := events[slices.IndexFunc(events, func(e event.Event) bool { return e.Type == "client.open" })]
	spawned := slices.IndexFunc(events, func(e event.Event) bool {
		exec, ok := e.Body.(event.SystemExec)
		return ok && slices.Equal(exec.Args, []string{"/bin/true", "two words"})
	})
	require.GreaterOrEqual(t, spawned, 0)
	assert.Equal(t, opened.Body.(event.ClientOpen).PID, events[spawned].Body.(event.SystemExec).Parent)
	assert.Equal(t, "task", events[spawned].Phase)
}
