package main

import (
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"termarium/evidence/analysis/analysistest"
)

// BenchmarkTrivialRun reports the time of a sealed run that starts `true`, as a ratio to that of bubblewrap starting it.
// It builds the real program, since each run starts it as the agent, and the tests' own starts more slowly.
func BenchmarkTrivialRun(b *testing.B) {
	const runs = 300
	dir := b.TempDir()
	program := filepath.Join(dir, "termarium")
	plan := analysistest.WritePlan(b, "version: 1\nname: a\nseed: 1\nrepetitions: 300\nfactors: {client: [one]}\nmachine: sandbox\nsteps: [run: 'true']\n", nil)
	timed := func(args ...string) float64 {
		began := time.Now()
		require.NoError(b, exec.Command(args[0], args[1:]...).Run())
		return time.Since(began).Seconds()
	}
	timed("go", "build", "-o", program)
	var sealed, bare float64
	for b.Loop() {
		sealed += timed(program, "run", plan, "--out", filepath.Join(dir, time.Now().String()))
		for range runs {
			bare += timed("bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "sh", "-c", "true")
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(1000*sealed/float64(runs*b.N), "ms/run")
	b.ReportMetric(1000*bare/float64(runs*b.N), "ms/bwrap")
	b.ReportMetric(sealed/bare, "x-bwrap")
}
