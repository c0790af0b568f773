package vm

import (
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
