package main

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"termarium/evidence/analysis/analysistest"
	"termarium/evidence/event"
)

const manyCasesPlan = `version: 1
name: many
seed: 1
repetitions: 1
factors: {client: [codex], case: {from: %s}}
unit: case
machine: sandbox
files: {~/work/AGENTS.md: {text: Run the tests., when: factors.case != "task-7"}}
steps: [open, treatment, prompt: '${{ case.input }}', close]
finally:
  - files: {~/tests: %s}
  - run: {name: tests, command: 'sh ~/tests/${{ case }}.sh', may_fail: true}
measures:
  passed:
    outcomes:
      - failed: any(events, .type == "failure")
      - passed: any(events, .type == "run" && .name == "tests" && .output contains vars.case.target)
      - wrong: true
  output: {value: 'find(events, .type == "run").output'}
  own: {value: 'any(events, .type == "run" && .output contains "${{ case }}")'}
`

// manyCases returns a plan with n cases in one of three forms, and its files. In two of them each case brings files.
func manyCases(form string, n int) (plan string, files map[string]string) {
	files = map[string]string{}
	var rows strings.Builder
	for i := range n {
		id, input := fmt.Sprint("task-", i), strings.Repeat(fmt.Sprintf("Make test %d pass. ", i), 20)
		switch form {
		case "csv":
			fmt.Fprintf(&rows, "%s,%s,%d\n", id, input, i)
		case "jsonl":
			fmt.Fprintf(&rows, `{"id": %q, "input": %q, "target": %d, "metadata": {"n": 1}, "files": {"a": "data/%[1]s", "b": "text"}}`+"\n", id, input, i)
			files["data/"+id] = input
		default:
			for name, text := range map[string]string{"input.md": input, "target.txt": fmt.Sprint(i), "files/main.py": input, "tests/t.sh": input} {
				files["tasks/"+id+"/"+name] = text
			}
		}
	}
	switch form {
	case "csv":
		files["cases.csv"] = "id,input,target\n" + rows.String()
	case "jsonl":
		files["cases.jsonl"] = rows.String()
	default:
		return fmt.Sprintf(manyCasesPlan, "tasks", "{from: '${{ case.dir }}/tests'}"), files
	}
	return fmt.Sprintf(manyCasesPlan, "cases."+form, "text"), files
}

// sealedCases returns the arguments of each command that is timed, for a campaign with every run sealed.
func sealedCases(b *testing.B, form string, n int) map[string][]string {
	plan, files := manyCases(form, n)
	c := analysistest.New(b, plan, files)
	for i, run := range c.Plan.Runs() {
		tests := event.Run{Name: "tests", OK: true, Output: fmt.Sprint("ok ", i)}
		c.Seal(run.ID, analysistest.Attempt{Events: []any{event.Treatment{}, event.TurnEnd{}, "finally", tests}})
	}
	return map[string][]string{"check": {"check", c.Plan.Path}, "freeze": {"freeze", c.Plan.Path}, "results": {"results", c.Dir}}
}

// timeCommand returns how long a command takes, and its peak memory in bytes. The peak is read from /proc, since that
// which the kernel reports at the end is at least the benchmark's own.
func timeCommand(b *testing.B, args []string) (took time.Duration, peak uint64) {
	var problems strings.Builder
	cmd := exec.CommandContext(b.Context(), "termarium", args...)
	cmd.Stderr = &problems
	began := time.Now()
	require.NoError(b, cmd.Start())
	process, err := procfs.NewProc(cmd.Process.Pid)
	require.NoError(b, err)
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for tick := time.Tick(5 * time.Millisecond); ; {
		select {
		case err := <-done:
			require.NoError(b, err, problems.String())
			return time.Since(began), peak
		case <-tick:
			status, _ := process.NewStatus() // it may have just ended
			peak = max(peak, status.VmHWM)
		}
	}
}

// BenchmarkCases reports what check, freeze and results take with 5,000 cases, against 500.
func BenchmarkCases(b *testing.B) {
	for _, form := range []string{"csv", "jsonl", "folders"} {
		b.Run(form, func(b *testing.B) {
			few, many := sealedCases(b, form, 500), sealedCases(b, form, 5000)
			for _, command := range []string{"check", "freeze", "results"} {
				b.Run(command, func(b *testing.B) {
					var baseline time.Duration
					var peak uint64
					for b.Loop() {
						b.StopTimer()
						took, _ := timeCommand(b, few[command])
						baseline += took
						b.StartTimer()
						_, memory := timeCommand(b, many[command])
						peak = max(peak, memory)
					}
					b.ReportMetric(b.Elapsed().Seconds()/baseline.Seconds(), "x-500-cases")
					b.ReportMetric(float64(peak)/1e6, "peak-MB")
				})
			}
		})
	}
}
