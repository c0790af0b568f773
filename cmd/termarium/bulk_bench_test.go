package main

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"termarium/evidence/analysis/analysistest"
	"termarium/evidence/event"
)

// campaignWith returns a campaign of one run that holds these files.
func campaignWith(tb testing.TB, files map[string]string, events ...any) string {
	c := analysistest.New(tb, fmt.Sprintf(reportPlan, "bulk"), nil)
	c.Seal(c.Plan.Runs()[0].ID, analysistest.Attempt{Events: events, Files: files})
	require.NoError(tb, c.Close())
	return c.Dir
}

// besideHashing reports the time of a command on a campaign, and its ratio to that of hashing the campaign's files.
func besideHashing(b *testing.B, dir string, args func() []string) {
	timed := func(cmd *exec.Cmd) float64 {
		began := time.Now()
		out, err := cmd.CombinedOutput()
		require.NoError(b, err, "%s", out)
		return time.Since(began).Seconds()
	}
	var ours, hashing float64
	for b.Loop() {
		ours += timed(exec.Command("termarium", args()...))
		hashing += timed(exec.Command("find", dir, "-type", "f", "-exec", "sha256sum", "{}", "+"))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours/float64(b.N), "s")
	b.ReportMetric(ours/hashing, "x-sha256sum")
}

// BenchmarkExportBinary exports 200 MB of random bytes in 20 files.
func BenchmarkExportBinary(b *testing.B) {
	files, random := map[string]string{}, rand.NewChaCha8([32]byte{})
	for i := range 20 {
		data := make([]byte, 10_000_000)
		_, _ = random.Read(data) // it never fails
		files[fmt.Sprint("files/blob", i)] = string(data)
	}
	dir := campaignWith(b, files)
	besideHashing(b, dir, func() []string { return []string{"export", dir, filepath.Join(b.TempDir(), "copy")} })
}

// floodRecording returns a recording of about this many bytes, of lines that scroll by in writes of 4 kB.
func floodRecording(size int) string {
	var cast strings.Builder
	cast.WriteString(`{"version":2,"width":120,"height":50}` + "\n")
	for i := 0; cast.Len() < size; i++ {
		fmt.Fprintf(&cast, `[%.6f,"o","%s"]`+"\n", float64(i)/1500, strings.Repeat(fmt.Sprintf(`%08d %s\r\n`, i, strings.Repeat("x", 90)), 40))
	}
	return cast.String()
}

// BenchmarkReportFlood writes the report of a run that printed 500 MB.
func BenchmarkReportFlood(b *testing.B) {
	dir := campaignWith(b, map[string]string{"terminal-1.cast": floodRecording(500_000_000)}, event.ClientOpen{Recording: "terminal-1.cast"})
	besideHashing(b, dir, func() []string { return []string{"report", dir} })
}
