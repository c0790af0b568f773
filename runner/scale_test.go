package runner

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence"
	"termarium/evidence/chain"
	"termarium/plans"
	"termarium/vm"
)

func TestMain(m *testing.M) {
	vm.GuestMain()
	os.Exit(m.Run())
}

// waitingPlan returns a plan whose runs only wait, and a folder for its campaign.
func waitingPlan(tb testing.TB, runs int, wait time.Duration, rest string) (*plans.Plan, string) {
	tb.Helper()
	dir := tb.TempDir()
	require.NoError(tb, os.Mkdir(dir+"/clients", 0o777))
	for name, text := range map[string]string{
		"clients/idle.yaml": "version: 1\nname: idle\ncommand: [cat]\nscreen: {composer: {start: '^> '}, ready: help}\n",
		"plan.yaml":         fmt.Sprintf("version: 1\nname: idle\nseed: 1\nrepetitions: %d\nfactors: {client: [idle]}\nmachine: sandbox\nsteps: [wait: %s]\n%s", runs, wait, rest),
	} {
		require.NoError(tb, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
	}
	plan, err := Load(dir + "/plan.yaml")
	require.NoError(tb, err)
	return plan, dir + "/out"
}

// finished returns a campaign whose journal says that this many runs are valid, with many more to go. Neither status nor
// a resume opens a sealed attempt, so there are none.
func finished(b *testing.B, runs int) (*plans.Plan, string) {
	plan, dir := waitingPlan(b, runs+runs/10, 0, "")
	w, err := takeFor(plan, dir)
	require.NoError(b, err)
	require.NoError(b, w.Close())
	f, err := os.OpenFile(dir+"/journal.jsonl", os.O_APPEND|os.O_WRONLY, 0)
	require.NoError(b, err)
	out, head := bufio.NewWriter(f), w.Head
	for _, run := range plan.Runs()[:runs] {
		for _, e := range []evidence.Entry{
			{Type: evidence.EntryStart, Lock: w.Lock().Lock, Backend: backendSandbox},
			{Type: evidence.EntrySeal, Status: evidence.Valid, Seal: chain.Hash(nil), Final: true, Seconds: 1},
		} {
			var line []byte
			e.Run, e.Attempt, e.Time = run.ID, 1, time.Now()
			line, head, err = head.Encode(&e)
			require.NoError(b, err)
			_, err = out.Write(line)
			require.NoError(b, err)
		}
	}
	require.NoError(b, out.Flush())
	require.NoError(b, f.Close())
	return plan, dir
}

// stopAtFirstStep ends a campaign when it is about to restore a machine.
type stopAtFirstStep struct {
	silence
	stop func()
}

func (s stopAtFirstStep) Step(int, string, string) { s.stop() }

// BenchmarkBookkeeping reports the time with 10,000 finished runs as a ratio to that with 1,000.
func BenchmarkBookkeeping(b *testing.B) {
	for name, do := range map[string]func(*plans.Plan, string) error{
		"status": func(_ *plans.Plan, dir string) error {
			_, err := ReadStatus(dir)
			return err
		},
		"resume": func(plan *plans.Plan, dir string) error {
			ctx, stop := context.WithCancel(b.Context())
			defer stop()
			_, err := Run(ctx, plan, dir, Options{Progress: stopAtFirstStep{stop: stop}})
			return err
		},
	} {
		b.Run(name, func(b *testing.B) {
			smallPlan, small := finished(b, 1000)
			largePlan, large := finished(b, 10_000)
			var smallTime, largeTime time.Duration
			for b.Loop() {
				watch := time.Now()
				require.NoError(b, do(smallPlan, small))
				smallTime, watch = smallTime+time.Since(watch), time.Now()
				require.NoError(b, do(largePlan, large))
				largeTime += time.Since(watch)
			}
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(largeTime.Seconds()/smallTime.Seconds(), "x-1000-runs")
			b.ReportMetric(float64(largeTime.Milliseconds())/float64(b.N), "ms-10000-runs")
			b.ReportMetric(float64(memory.Sys>>20), "MiB")
		})
	}
}

// BenchmarkJobs reports how many times faster four jobs are than one, on a plan that mostly waits.
func BenchmarkJobs(b *testing.B) {
	took := map[int]time.Duration{}
	for b.Loop() {
		for _, jobs := range []int{1, 4} {
			plan, dir := waitingPlan(b, 8, time.Second, "")
			start := time.Now()
			outcome, err := Run(b.Context(), plan, dir, Options{Jobs: jobs})
			took[jobs] += time.Since(start)
			require.NoError(b, err)
			require.Equal(b, 8, outcome.Valid)
		}
	}
	b.ReportMetric(took[1].Seconds()/took[4].Seconds(), "x-one-job")
}

func TestAutoJobsAreJournalled(t *testing.T) {
	first := 4 * runtime.GOMAXPROCS(0)
	plan, dir := waitingPlan(t, 4, time.Second, "")
	outcome, err := Run(t.Context(), plan, dir, Options{AutoJobs: true})
	require.NoError(t, err)
	assert.Equal(t, 4, outcome.Valid)
	c, err := evidence.Open(dir)
	require.NoError(t, err)
	i := slices.IndexFunc(c.Notes, func(e evidence.Entry) bool { return e.Type == evidence.EntryJobs })
	require.Positive(t, i)
	assert.LessOrEqual(t, c.Notes[i].Jobs, first)
	workers := map[int]bool{}
	for _, run := range c.Runs {
		workers[run.Shown().Worker] = true
	}
	assert.Greater(t, len(workers), 1)
}

func TestAfterWaitsForTheGap(t *testing.T) {
	first, firstDir := waitingPlan(t, 1, 0, "")
	const gap = 700 * time.Millisecond
	second, secondDir := waitingPlan(t, 1, 0, fmt.Sprintf("after: {campaign: %s, gap: %s}\n", firstDir, gap))
	_, err := Run(t.Context(), second, secondDir, Options{})
	require.ErrorContains(t, err, "is not a campaign")

	_, err = Run(t.Context(), first, firstDir, Options{})
	require.NoError(t, err)
	_, err = Run(t.Context(), second, secondDir, Options{})
	require.NoError(t, err)
	status, err := ReadStatus(firstDir)
	require.NoError(t, err)
	later, err := evidence.Open(secondDir)
	require.NoError(t, err)
	assert.GreaterOrEqual(t, later.Runs["idle__r1"].Shown().Started.Sub(status.Ended), gap)
}
