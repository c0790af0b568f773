package vm

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func BenchmarkSandboxRestore(b *testing.B) {
	privateCache(b)
	m := openSandbox(b, "")
	for b.Loop() {
		restore(b, m)
	}
}

// BenchmarkRestore takes turns between a bare revert and a whole Restore of one snapshot, and reports their ratio.
func BenchmarkRestore(b *testing.B) {
	m := openLibvirt(b, builtConfig(b)).(*libvirtMachine)
	g := restore(b, m)
	var bare, whole time.Duration
	for b.Loop() {
		g.Close()
		began := time.Now()
		require.NoError(b, m.domain.Revert(b.Context(), m.snapshot))
		bare += time.Since(began)
		began = time.Now()
		g = restore(b, m)
		whole += time.Since(began)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(bare.Seconds()/float64(b.N), "s/revert")
	b.ReportMetric(whole.Seconds()/float64(b.N), "s/restore")
	b.ReportMetric(whole.Seconds()/bare.Seconds(), "restore/revert")
}

// benchmarkLay lays 200 MB in 10,000 files, after an attempt that ran a command there. It reports the ratio to the
// fastest of three `cp -r` in the same guest. The cost of laying includes all that a restore takes beyond one with no tree.
func benchmarkLay(b *testing.B, open func(Tree) (with, without Machine), acts map[string]string) {
	tree := testTree(b, 10_000, 20_000)
	m, bare := open(tree)
	timed := func(total *time.Duration, do func()) {
		began := time.Now()
		do()
		*total += time.Since(began)
	}
	lay := func() *Guest {
		g := restore(b, m)
		require.NoError(b, g.Lay(b.Context(), Work, tree))
		return g
	}
	for name, act := range acts {
		b.Run(name, func(b *testing.B) {
			var laid, restored time.Duration
			restore(b, bare)
			g := lay()
			for b.Loop() {
				sh(b, g, act)
				timed(&laid, func() { g = lay() })
				timed(&restored, func() { restore(b, bare) })
			}
			var copies []time.Duration
			for i := range 3 {
				var copied, started time.Duration
				timed(&started, func() { sh(b, g, "true") })
				timed(&copied, func() { sh(b, g, fmt.Sprint("cp -r . ~/copy", i)) })
				copies = append(copies, copied-started)
			}
			fastest := slices.Min(copies).Seconds()
			lay()
			each := (laid - restored).Seconds() / float64(b.N)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(each, "s/lay")
			b.ReportMetric(fastest, "s/cp")
			b.ReportMetric(each/fastest, "lay/cp")
		})
	}
}

const editTen = "for i in 0 1 2 3 4 5 6 7 8 9; do echo x >>d$i/e0/f0; echo x >d$i/new; done"

func BenchmarkSandboxLay(b *testing.B) {
	privateCache(b)
	benchmarkLay(b, func(Tree) (_, _ Machine) { return openSandbox(b, ""), openSandbox(b, "") },
		map[string]string{"ten edited": editTen, "all read": "cat */*/* >/dev/null"})
}

func BenchmarkGuestLay(b *testing.B) {
	benchmarkLay(b, func(tree Tree) (_, _ Machine) {
		with, without := builtConfig(b), builtConfig(b)
		with.Image.Trees = []Tree{tree}
		without.Worker = 1
		return openLibvirt(b, with), openLibvirt(b, without)
	}, map[string]string{"ten edited": editTen})
}
