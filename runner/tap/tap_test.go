package tap

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence/traffic"
)

// TestMain lets the test binary be a tap, so that signals and pipes are real.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == serverWord {
		serve(os.Args[2], os.Args[3] == "true")
		return
	}
	path := os.Getenv("TAP_LOG")
	if path == "" {
		os.Exit(m.Run())
	}
	log, err := OpenLog(path)
	if err != nil {
		panic(err)
	}
	stall := time.Minute
	if filepath.Base(path) == "blocked" {
		stall = 100 * time.Millisecond
	}
	var gates Gates
	if err := json.Unmarshal([]byte(cmp.Or(os.Getenv("TAP_GATES"), "{}")), &gates); err != nil {
		panic(err)
	}
	status, err := Run(Options{
		Gates: gates, Command: os.Args[1:], Limit: traffic.MaxMessage, Log: log, Stall: stall, Earlier: new(traffic.Catalog),
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Warn: func(text string) { fmt.Fprintln(os.Stderr, text) },
	})
	if err != nil {
		panic(err)
	}
	os.Exit(status)
}

func tapped(log string, command ...string) *exec.Cmd {
	cmd := exec.Command(os.Args[0], command...)
	cmd.Env = append(os.Environ(), "TAP_LOG="+log)
	return cmd
}

func newLog(t testing.TB) string { return filepath.Join(t.TempDir(), "log") }

func run(t *testing.T, log, input, script string) (stdout, stderr string, status int) {
	t.Helper()
	cmd := tapped(log, "sh", "-c", script)
	var out, errs bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &out, &errs
	if err := cmd.Run(); err != nil {
		require.ErrorAs(t, err, new(*exec.ExitError))
	}
	return out.String(), errs.String(), cmd.ProcessState.ExitCode()
}

func records(t *testing.T, log string) (all []traffic.Record) {
	t.Helper()
	damaged, err := traffic.ScanFile(log, func(r traffic.Record) { all = append(all, r) })
	require.NoError(t, err)
	require.Empty(t, damaged)
	return all
}

func pipes(t testing.TB, cmd *exec.Cmd) (io.WriteCloser, *bufio.Reader) {
	t.Helper()
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	require.NoError(t, errors.Join(inErr, outErr, cmd.Start()))
	t.Cleanup(func() { _, _ = in.Close(), cmd.Wait() })
	return in, bufio.NewReaderSize(out, 1<<16)
}

const call = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"note"}}` + "\n"

func TestEveryBytePasses(t *testing.T) {
	log := newLog(t)
	input := "plain\r\n\n\xff\x00\n" + `[{"method":"a"},{"method":"b"}]` + "\n" +
		`{"params":{"x":"` + strings.Repeat("x", 50<<20) + `"},"method":"big"}` + "\n" + `{"method":"cut`
	stdout, stderr, status := run(t, log, input, "cat; echo own >&2; exit 7")
	assert.Equal(t, 0, strings.Compare(input, stdout), "the output differs from the input")
	assert.Equal(t, "own\n", stderr)
	assert.Equal(t, 7, status)
	got := map[string][]string{}
	for _, r := range records(t, log) {
		got[r.Direction] = append(got[r.Direction], fmt.Sprintf("%s %s %v %v", r.Kind, r.Method, r.Truncated, r.Unfinished))
	}
	want := []string{
		"text  false false", "text  false false", "notification a false false", "notification b false false",
		"notification big true false", "text  false true",
	}
	assert.Equal(t, want, got[traffic.ToServer])
	assert.Equal(t, want, got[traffic.ToClient])
}

func TestReplyAfterTheClientClosedItsInput(t *testing.T) {
	log := newLog(t)
	stdout, _, _ := run(t, log, call+strings.Replace(call, "1", "2", 1), `cat >/dev/null; sleep 0.1; echo '{"id":1,"result":{}}'`)
	assert.JSONEq(t, `{"id":1,"result":{}}`, stdout)
	all := records(t, log)
	require.Len(t, all, 6)
	assert.Equal(t, "response tools/call note 1", fmt.Sprintf("%s %s %s %s", all[3].Kind, all[3].Method, all[3].Tool, all[3].ID))
	assert.Positive(t, all[3].Latency)
	assert.Equal(t, "unanswered 2", all[4].Kind+" "+string(all[4].ID))
}

func TestSignals(t *testing.T) {
	// The shell runs a trap between commands, so a signal that came just before one that blocks would wait for ever.
	for script, want := range map[string]int{`trap 'exit 3' TERM; echo up; while sleep 0.01; do :; done`: 3, `echo up; exec cat`: 143} {
		cmd := tapped(newLog(t), "sh", "-c", script)
		_, out := pipes(t, cmd)
		_, err := out.ReadString('\n')
		require.NoError(t, err)
		require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
		state, err := cmd.Process.Wait()
		require.NoError(t, err)
		assert.Equal(t, want, state.ExitCode())
	}
}

func TestKillReachesTheServer(t *testing.T) {
	cmd := tapped(newLog(t), "sh", "-c", "echo up; exec sleep 600")
	stderr, err := cmd.StderrPipe()
	require.NoError(t, err)
	_, out := pipes(t, cmd)
	_, err = out.ReadString('\n')
	require.NoError(t, err)
	require.NoError(t, cmd.Process.Kill())
	_, err = io.ReadAll(stderr) // the server holds it open for as long as it lives
	require.NoError(t, err)
}

func TestTrafficOutlivesTheLog(t *testing.T) {
	t.Parallel()
	blocked := filepath.Join(t.TempDir(), "blocked")
	require.NoError(t, syscall.Mkfifo(blocked, 0o600))
	input := strings.Repeat(`{"method":"notifications/message"}`+"\n", 2*queueFrames)
	for _, log := range []string{"/dev/full", blocked} {
		stdout, stderr, status := run(t, log, input, "cat")
		assert.Len(t, stdout, len(input))
		assert.Contains(t, stderr, "records were lost")
		assert.Zero(t, status)
	}
}

func TestBurstIsLoggedWhole(t *testing.T) {
	t.Parallel()
	log := newLog(t)
	_, stderr, _ := run(t, log, strings.Repeat(`{"method":"`+traffic.MethodListChanged+`"}`+"\n", 3*queueFrames), "cat")
	assert.Empty(t, stderr)
	assert.Len(t, records(t, log), 6*queueFrames+2)
}

func TestLogGoesOnAfterATornLine(t *testing.T) {
	log := newLog(t)
	require.NoError(t, os.WriteFile(log, []byte(`{"time":`), 0o600))
	run(t, log, "", "true")
	n := 0
	damaged, err := traffic.ScanFile(log, func(traffic.Record) { n++ })
	require.NoError(t, err)
	assert.Equal(t, []int{1}, damaged)
	assert.Equal(t, 2, n)
}

func TestDriftIsReported(t *testing.T) {
	log := newLog(t)
	_, stderr, _ := run(t, log, `{"id":1,"method":"tools/list"}`+"\n"+`{"id":2,"method":"tools/list"}`+"\n",
		`for i in 1 2; do read x; echo '{"id":'$i',"result":{"tools":[{"name":"a","description":"v'$i'"}]}}'; done`)
	assert.Contains(t, stderr, `+  "description": "v2",`)
	assert.True(t, slices.ContainsFunc(records(t, log), func(r traffic.Record) bool { return r.Kind == traffic.Drift && r.Tool == "a" }))
}

// echo returns a function that times one message through a command and back.
func echo(b *testing.B, cmd *exec.Cmd, message []byte) func() time.Duration {
	in, out := pipes(b, cmd)
	back := make([]byte, len(message))
	return func() time.Duration {
		start := time.Now()
		if len(message) < 4096 {
			_, _ = in.Write(message) // the read reports a failure
		} else {
			go func() { _, _ = in.Write(message) }()
		}
		_, err := io.ReadFull(out, back)
		require.NoError(b, err)
		return time.Since(start)
	}
}

// medians times a bare cat and a tapped one in turn.
func medians(b *testing.B, message string) (bare, through time.Duration) {
	return mediansOf(b, echo(b, exec.Command("cat"), []byte(message)), echo(b, tapped(newLog(b), "cat"), []byte(message)))
}

func mediansOf(b *testing.B, runs ...func() time.Duration) (bare, through time.Duration) {
	var times [2][]time.Duration
	for b.Loop() {
		for i, run := range runs {
			times[i] = append(times[i], run())
		}
	}
	slices.Sort(times[0])
	slices.Sort(times[1])
	return times[0][len(times[0])/2], times[1][len(times[1])/2]
}

func BenchmarkRoundTrip(b *testing.B) {
	bare, through := medians(b, call)
	b.ReportMetric((through-bare).Seconds()*1000, "added-ms")
}

func BenchmarkLargeMessage(b *testing.B) {
	for _, kilobytes := range []int{200, 1000, 50_000} {
		b.Run(fmt.Sprintf("%dkB", kilobytes), func(b *testing.B) {
			bare, through := medians(b, `{"result":{"content":[{"text":"`+strings.Repeat(`a line of \"text\"\n`, kilobytes*50)+`"}]},"id":1}`+"\n")
			b.ReportMetric(bare.Seconds()/through.Seconds(), "of-cat's-speed")
		})
	}
}
