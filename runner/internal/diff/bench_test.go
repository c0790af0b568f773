package diff

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"termarium/vm"
)

// BenchmarkDiff takes a baseline and compares with it, with one file changed, in trees of text files of 20 kB. The
// ratio is to `cp -r` of the tree. The first baseline of a machine, which reads every file, is reported apart.
func BenchmarkDiff(b *testing.B) {
	text := bytes.Repeat([]byte("a line of twenty...\n"), 1000)
	for _, files := range []int{100, 10_000} {
		b.Run(fmt.Sprint(files, " files"), func(b *testing.B) {
			g := sandbox(b)
			var tree vm.Tree
			for i := range files {
				tree.Items = append(tree.Items, vm.TreeItem{Path: fmt.Sprintf("d%d/f%d", i/20, i%20), Mode: 0o644, Data: text})
			}
			require.NoError(b, g.Lay(b.Context(), vm.Work, tree))
			began := time.Now()
			first := begin(b, g, vm.Work)
			reading := time.Since(began)
			var spent time.Duration
			for b.Loop() {
				began = time.Now()
				baseline, err := Begin(b.Context(), g, first.roots, first.originals)
				require.NoError(b, err)
				spent += time.Since(began)
				g.sh(b, "echo x >>d0/f0")
				began = time.Now()
				_, brief := compare(b, baseline, ample)
				spent += time.Since(began)
				require.Equal(b, "d0/f0 changed +1 -0", brief)
			}
			began = time.Now()
			g.sh(b, "cp -r . ~/copy")
			copying := time.Since(began)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(reading.Seconds(), "s/first")
			b.ReportMetric(spent.Seconds()/float64(b.N), "s/diff")
			b.ReportMetric(spent.Seconds()/float64(b.N)/copying.Seconds(), "diff/cp")
		})
	}
}
