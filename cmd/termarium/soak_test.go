package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence"
	"termarium/evidence/event"
)

// rig runs a plan for the fake client as a process of its own, with a cache of its own.
type rig struct {
	t        *testing.T
	dir, out string
	env      []string
}

func newRig(t *testing.T, repetitions int, rest string) *rig {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/study")))
	plan := fmt.Sprintf("version: 1\nname: rig\nseed: 3\nrepetitions: %d\nfactors: {client: [my-client]}\n"+
		"files: {~/work/client.py: {from: client.py}}\n%s", repetitions, strings.ReplaceAll(rest, "MARK", dir))
	require.NoError(t, os.WriteFile(dir+"/plan.yaml", []byte(plan), 0o666))
	return &rig{t, dir, dir + "/out", append(os.Environ(), "XDG_CACHE_HOME="+dir+"/cache")}
}

func (r *rig) start(args ...string) (*exec.Cmd, *bytes.Buffer) {
	cmd, output := exec.Command("termarium", append([]string{"run", r.dir + "/plan.yaml", "--out", r.out}, args...)...), &bytes.Buffer{}
	cmd.Env, cmd.Stdout, cmd.Stderr = r.env, output, output
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, 5*time.Second
	require.NoError(r.t, cmd.Start())
	return cmd, output
}

// waitFor returns once a file of the campaign holds some text.
func (r *rig) waitFor(name, text string) {
	r.t.Helper()
	require.Eventually(r.t, func() bool {
		data, _ := os.ReadFile(filepath.Join(r.out, name))
		return bytes.Contains(data, []byte(text))
	}, 5*time.Minute, 20*time.Millisecond)
}

func (r *rig) intact() *evidence.Campaign {
	r.t.Helper()
	verdict, err := evidence.Verify(r.out, "")
	require.NoError(r.t, err)
	require.Empty(r.t, verdict.Damage)
	c, err := evidence.Open(r.out)
	require.NoError(r.t, err)
	return c
}

// noProcessLeft looks for the sandboxes, whose arguments name the rig's cache, and for clients that were given MARK.
func (r *rig) noProcessLeft() {
	r.t.Helper()
	assert.EventuallyWithT(r.t, func(t *assert.CollectT) {
		names, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		for _, name := range names {
			command, _ := os.ReadFile(name)
			assert.NotContains(t, string(command), r.dir)
		}
	}, 20*time.Second, 100*time.Millisecond)
}

// soak kills the runner at seeded instants, and then lets it finish.
func soak(t *testing.T, runs, kills int) {
	r := newRig(t, runs, "machine: sandbox\nsteps: [run: 'test ! -e ~/mark && touch ~/mark', open: {args: [MARK]}, prompt: hello, wait: 200ms]\n")
	random := rand.New(rand.NewPCG(1, 2))
	sealed := map[string][]byte{}
	for range kills {
		cmd, output := r.start("--jobs", strconv.Itoa(1+random.IntN(2)))
		// Half of the kills come early, in the start or the recovery.
		time.Sleep(time.Duration(random.Int64N(int64([]time.Duration{250 * time.Millisecond, 1500 * time.Millisecond}[random.IntN(2)]))))
		require.NoError(t, cmd.Process.Kill())
		require.ErrorContains(t, cmd.Wait(), "killed", output)
		if journal, err := os.ReadFile(r.out + "/journal.jsonl"); err != nil || len(journal) == 0 {
			continue
		}
		r.intact()
		lists, _ := filepath.Glob(r.out + "/runs/*/*/SHA256SUMS")
		for _, name := range lists {
			if sealed[name] == nil {
				sealed[name], _ = os.ReadFile(name)
			}
		}
	}
	cmd, output := r.start("--jobs", "2")
	require.NoError(t, cmd.Wait(), output)

	c := r.intact()
	require.Len(t, c.Runs, runs)
	interrupted := 0
	for id, run := range c.Runs {
		assert.Len(t, run.Tries, run.Counted, id)
		for _, try := range run.Tries[:len(run.Tries)-1] {
			assert.Equal(t, event.Interrupted, try.Reason, id)
			interrupted++
		}
	}
	for name, before := range sealed {
		now, err := os.ReadFile(name)
		require.NoError(t, err)
		assert.Equal(t, before, now, name)
	}
	r.noProcessLeft()
	t.Logf("%d runs, %d kills, %d interrupted attempts", runs, kills, interrupted)
}

func TestShortSoak(t *testing.T) { soak(t, 24, 10) }

func TestStopsKeepTheGuestsLogs(t *testing.T) {
	for name, signal := range map[string]syscall.Signal{"Ctrl-C": syscall.SIGINT, "kill": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			const first = "runs/my-client__r1/1/"
			r := newRig(t, 1, "machine: sandbox\nsteps: [open: {args: [MARK]}, prompt: hello, wait: 1h]\n")
			cmd, output := r.start()
			r.waitFor(first+"events.jsonl", "turn.end")
			second, refusal := r.start()
			require.EqualError(t, second.Wait(), "exit status 2")
			assert.Contains(t, refusal.String(), fmt.Sprint("process ", cmd.Process.Pid))

			require.NoError(t, syscall.Kill(-cmd.Process.Pid, signal)) // to the group, as a terminal sends it
			err := cmd.Wait()
			r.noProcessLeft()
			if signal == syscall.SIGKILL {
				cmd, output = r.start()
				r.waitFor("runs/my-client__r1/2/events.jsonl", "client.open")
				require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
				err = cmd.Wait()
			}
			require.EqualError(t, err, "exit status 4", output)
			attempt, err := r.intact().Attempt("my-client__r1", 1)
			require.NoError(t, err)
			assert.Equal(t, event.Interrupted, attempt.Reason)
			log, err := attempt.ReadFile("files/home/lab/.my-client/log")
			require.NoError(t, err)
			assert.Equal(t, "start\nprompt hello\n", string(log))
			left, _ := fs.Glob(os.DirFS(r.dir), "cache/termarium/*/*/*")
			assert.Empty(t, left)
		})
	}
}

func TestMemoryDoesNotFollowTheLogs(t *testing.T) {
	r := newRig(t, 1, "machine: sandbox\nsteps: [run: 'truncate -s 400M ~/log; head -c 200M /dev/zero']\ncollect: [~/log]\n")
	cmd, output := r.start()
	require.NoError(t, cmd.Wait(), output)
	info, err := os.Stat(r.out + "/runs/my-client__r1/1/files/home/lab/log")
	require.NoError(t, err)
	assert.EqualValues(t, 400<<20, info.Size())
	peak := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss >> 10
	t.Logf("peak resident size: %d MiB", peak)
	assert.Less(t, peak, int64(140))
}
