package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"termarium/evidence/analysis/analysistest"
	"termarium/evidence/event"
)

// realSizedCampaign returns a campaign of made-up runs that are a little larger than those of the tool-change study:
// 100 events and a recording of 60 KB in 400 writes.
func realSizedCampaign(b *testing.B, runs int) string {
	plan := strings.NewReplacer("repetitions: 2", fmt.Sprint("repetitions: ", runs/10), "polite", "b, c, d, e").Replace(reportPlan)
	c := analysistest.New(b, fmt.Sprintf(plan, "bench"), nil)
	random := rand.New(rand.NewPCG(1, 2))
	for _, run := range c.Plan.Runs() {
		events := []any{event.ClientOpen{Recording: "terminal-1.cast"}}
		for i := range 100 {
			text := fmt.Sprintf("The tool answered request %x.", random.Uint64())
			events = append(events, time.Duration(i)*200*time.Millisecond, event.ModelReply{Request: i, OK: true, Text: text})
		}
		cast := `{"version":2,"width":120,"height":50}` + "\n"
		for i := range 400 {
			cast += fmt.Sprintf(`[%.6f,"o","\u001b[%d;1H\u001b[2K\u001b[3%dm• Working\u001b[m on step %d \u001b[2m%s\u001b[m"]`+"\n",
				(float64(i)+random.Float64())/20, i%30+1, i%7, random.IntN(100), strings.Repeat("─", 22))
		}
		c.Seal(run.ID, analysistest.Attempt{Events: events, Files: map[string]string{"terminal-1.cast": cast}})
	}
	return c.Dir
}

// BenchmarkReport writes a report of 50 runs and one of 1,000, and opens each in Chromium until it is painted.
func BenchmarkReport(b *testing.B) {
	var pages []string
	for _, runs := range []int{50, 1000} {
		cmd := exec.Command("termarium", "report", realSizedCampaign(b, runs))
		began := time.Now()
		path, err := cmd.Output()
		require.NoError(b, err)
		pages = append(pages, strings.TrimSpace(string(path)))
		info, err := os.Stat(pages[len(pages)-1])
		require.NoError(b, err)
		b.Logf("%d runs: %.1f MB of page, written in %.1f s with %d MB resident", runs, float64(info.Size())/1e6,
			time.Since(began).Seconds(), cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss/1000)
	}
	browser := newBrowser(b)
	var took [2][]time.Duration
	for b.Loop() {
		for range 9 {
			for i, page := range pages {
				took[i] = append(took[i], browser.timeToOpen(page, ""))
			}
		}
	}
	b.ReportMetric(1000*median(took[0]), "ms/50-runs")
	b.ReportMetric(1000*median(took[1]), "ms/1000-runs")
	b.ReportMetric(median(took[1])/median(took[0]), "ratio")
}

func median(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
}

// BenchmarkGrid opens the grid of 50 cases and that of 500, each with four arms, sorted by disagreement.
func BenchmarkGrid(b *testing.B) {
	pages := []string{mustReport(b, casesCampaign(b, 50).Dir), mustReport(b, casesCampaign(b, 500).Dir)}
	browser := newBrowser(b)
	var took [2][]time.Duration
	for b.Loop() {
		for i, page := range pages {
			took[i] = append(took[i], browser.timeToOpen(page, "#cases&sort=disagreement"))
			require.NotEmpty(b, browser.texts(".cases tbody th"))
		}
	}
	b.ReportMetric(1000*median(took[0]), "ms/50-cases")
	b.ReportMetric(1000*median(took[1]), "ms/500-cases")
	b.ReportMetric(median(took[1])/median(took[0]), "ratio")
}
