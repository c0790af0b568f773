package main

import (
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence/event"
)

const waitingPlan = "machine: sandbox\nsteps: [run: echo evidence > ~/log, wait: 1h]\ncollect: [~/log]\n"

// stopInAttempt starts the campaign, and signals it once an attempt has written its log.
func (r *rig) stopInAttempt(number string, signal syscall.Signal) {
	r.t.Helper()
	cmd, output := r.start()
	r.waitFor("runs/my-client__r1/"+number+"/events.jsonl", `"type":"run"`)
	require.NoError(r.t, cmd.Process.Signal(signal))
	require.Error(r.t, cmd.Wait(), output)
}

func (r *rig) holdsTheFirstLog() {
	r.t.Helper()
	attempt, err := r.intact().Attempt("my-client__r1", 1)
	require.NoError(r.t, err)
	assert.Equal(r.t, event.Interrupted, attempt.Reason)
	log, err := attempt.ReadFile("files/home/lab/log")
	require.NoError(r.t, err)
	assert.Equal(r.t, "evidence\n", string(log))
}

func TestACampaignThatMovedAfterACrashFindsItsGuest(t *testing.T) {
	r := newRig(t, 1, waitingPlan)
	r.stopInAttempt("1", syscall.SIGKILL)
	moved := r.out + ".old"
	require.NoError(t, os.Rename(r.out, moved))
	r.stopInAttempt("1", syscall.SIGTERM) // a new campaign in the old place must not restore over the files

	r.out = moved
	r.stopInAttempt("2", syscall.SIGTERM)
	r.holdsTheFirstLog()
}

func TestACopyOfACrashedCampaignLeavesTheOriginalItsFiles(t *testing.T) {
	r := newRig(t, 1, waitingPlan)
	r.stopInAttempt("1", syscall.SIGKILL)
	original := r.out
	r.out += ".copy"
	require.NoError(t, exec.Command("cp", "-a", original, r.out).Run())
	r.stopInAttempt("2", syscall.SIGTERM)
	r.holdsTheFirstLog()
	r.out = original
	r.holdsTheFirstLog()
}
