package driver

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"
	"golang.org/x/term"

	"termarium/clients"
)

// TestMain lets the test binary be the fake client: `fake HAZARD LOG`, where hazard -1 is none.
func TestMain(m *testing.M) {
	if len(os.Args) != 4 || os.Args[1] != "fake" {
		os.Exit(m.Run())
	}
	f := &fake{swallow: 140 * time.Millisecond}
	if i, _ := strconv.Atoi(os.Args[2]); i >= 0 {
		f = typingHazards[i].fake()
	}
	log, err := os.Create(os.Args[3])
	if _, rawErr := term.MakeRaw(0); err != nil || rawErr != nil {
		os.Exit(1)
	}
	var ended time.Time
	f.turn = func(f *fake, prompt string) {
		f.do(func() { _ = json.NewEncoder(log).Encode(submission{prompt, time.Since(ended)}) })
		f.echo(prompt)
		f.work(200 * time.Millisecond)
		f.do(func() { ended = time.Now() })
		f.done()
	}
	f.run(os.Stdin, os.Stdout)
}

// submission is a prompt as the fake got it.
type submission struct {
	Text     string
	SinceEnd time.Duration
}

// process is a Terminal on a PTY of this machine.
type process struct {
	*os.File
	cmd  *exec.Cmd
	done chan struct{}
}

func (p *process) Done() <-chan struct{}             { return p.done }
func (p *process) Wait(context.Context) (int, error) { return p.cmd.ProcessState.ExitCode(), nil }
func (p *process) Signal(_ context.Context, sig syscall.Signal) error {
	return p.cmd.Process.Signal(sig)
}

func (p *process) Kill(context.Context) error {
	_ = p.cmd.Process.Kill() // it may have ended
	<-p.done
	return nil
}

// A prompter starts a command and submits prompts to it, until one fails.
type prompter func(b *testing.B, command []string, p *clients.Profile, prompts []string)

func withDriver(b *testing.B, command []string, p *clients.Profile, prompts []string) {
	child := &process{cmd: exec.Command(command[0], command[1:]...), done: make(chan struct{})}
	var err error
	child.File, err = pty.StartWithSize(child.cmd, &pty.Winsize{Rows: fakeRows, Cols: fakeCols})
	require.NoError(b, err)
	go func() {
		_ = child.cmd.Wait() // its status is read from ProcessState
		close(child.done)
	}()
	s := Start(child, Config{Profile: p, Rows: fakeRows, Cols: fakeCols, TurnTimeout: 6 * second, Recording: io.Discard})
	for _, prompt := range prompts {
		if s.Prompt(b.Context(), prompt, PromptOptions{}) != nil {
			break
		}
	}
	require.NoError(b, s.Close(b.Context()))
}

// withTmux is the usual way, with the same gap before Enter and capture-pane every 50 ms. It pastes, as the driver does:
// the fakes alter a paste, and send-keys would not meet those hazards.
func withTmux(b *testing.B, command []string, _ *clients.Profile, prompts []string) {
	socket := filepath.Join(b.TempDir(), "tmux")
	tmux := func(args ...string) string {
		out, err := exec.Command("tmux", append([]string{"-u", "-f", os.DevNull, "-S", socket}, args...)...).CombinedOutput()
		require.NoError(b, err, "%s", out)
		return string(out)
	}
	poll := func(until func(screen string) bool) {
		for end := time.Now().Add(3 * second); !until(tmux("capture-pane", "-p")) && time.Now().Before(end); {
			time.Sleep(50 * time.Millisecond)
		}
	}
	tmux(append([]string{"new-session", "-d", "-x", fmt.Sprint(fakeCols), "-y", fmt.Sprint(fakeRows)}, command...)...)
	defer tmux("kill-server")
	poll(func(screen string) bool { return strings.Contains(screen, "? for help") })
	for _, prompt := range prompts {
		tmux("set-buffer", "--", clients.PromptText(prompt), ";", "paste-buffer", "-p", "-r")
		time.Sleep(150 * time.Millisecond)
		tmux("send-keys", "Enter")
		poll(func(screen string) bool { return strings.Contains(screen, "esc to interrupt") })
		poll(func(screen string) bool { return !strings.Contains(screen, "esc to interrupt") })
	}
}

func submitTo(b *testing.B, drive prompter, hazard int, p *clients.Profile, prompts []string) (got []submission) {
	log := filepath.Join(b.TempDir(), "log")
	self, err := os.Executable()
	require.NoError(b, err)
	drive(b, []string{self, "fake", fmt.Sprint(hazard), log}, p, prompts)
	data, err := os.ReadFile(log)
	require.NoError(b, err)
	for line := range bytes.Lines(data) {
		got = append(got, submission{})
		require.NoError(b, json.Unmarshal(line, &got[len(got)-1]))
	}
	return got
}

// BenchmarkTurnaround gives the median time from a turn's end to the next submission, as the client measures it.
func BenchmarkTurnaround(b *testing.B) {
	var prompts []string
	for i := range 32 {
		prompts = append(prompts, fmt.Sprint("prompt ", i))
	}
	median := func(drive prompter) float64 {
		var gaps []float64
		for _, s := range submitTo(b, drive, -1, profile(b), prompts)[1:] {
			gaps = append(gaps, s.SinceEnd.Seconds()*1000)
		}
		slices.Sort(gaps)
		return gaps[len(gaps)/2]
	}
	for b.Loop() {
		ours, theirs := median(withDriver), median(withTmux)
		b.ReportMetric(ours, "ms")
		b.ReportMetric(theirs, "tmux-ms")
		b.ReportMetric(ours/150, "x-gap")
	}
}

// BenchmarkWrongSubmissions counts the typing hazards after which the client took something else than the prompt.
func BenchmarkWrongSubmissions(b *testing.B) {
	count := func(drive prompter) (wrong, arrived float64) {
		for i, h := range typingHazards {
			got := submitTo(b, drive, i, profile(b, h.edits...), []string{h.text()})
			if len(got) == 1 && got[0].Text == clients.PromptText(h.text()) {
				arrived++
			} else if len(got) > 0 {
				wrong++
			}
		}
		return wrong, arrived
	}
	for b.Loop() {
		b.ReportMetric(float64(len(typingHazards)), "hazards")
		for name, drive := range map[string]prompter{"": withDriver, "tmux-": withTmux} {
			wrong, arrived := count(drive)
			b.ReportMetric(wrong, name+"wrong")
			b.ReportMetric(arrived, name+"arrived")
		}
	}
}

func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkWaiting gives the share of a core that goes to watching a full screen under a real profile: a still one, and
// one whose spinner turns ten times a second.
func BenchmarkWaiting(b *testing.B) {
	p, err := clients.Library{}.Load("claude-code")
	require.NoError(b, err)
	busy, err := os.ReadFile("../clients/screens/claude-code/busy--waiting.txt")
	require.NoError(b, err)
	const span = 5 * second
	for name, tick := range map[string]time.Duration{"still": time.Hour, "spinner": second / 10} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				w := newWire()
				s := Start(w, Config{Profile: p, Recording: io.Discard})
				_, _ = io.WriteString(w.out, strings.ReplaceAll(strings.TrimSpace(string(busy)), "\n", "\r\n")+"\x1b[H"+strings.Repeat(strings.Repeat("some words ", 10)+"\r\n", 40))
				ctx, cancel := context.WithTimeout(b.Context(), span)
				go func() {
					for ticks := time.Tick(tick); ctx.Err() == nil; {
						_, _ = fmt.Fprint(w.out, "\r", time.Now().UnixMilli())
						select {
						case <-ticks:
						case <-ctx.Done():
						}
					}
				}()
				before := processorTime(b)
				require.NoError(b, s.Watch(ctx))
				b.ReportMetric(100*float64(processorTime(b)-before)/float64(span), "%core")
				cancel()
				require.NoError(b, s.Close(b.Context()))
			}
		})
	}
}

// BenchmarkFlood gives the live heap after a client has printed 10 MB, and after 1 GB (50 MB with -short).
func BenchmarkFlood(b *testing.B) {
	total := 1 << 30
	if testing.Short() {
		total = 50 << 20
	}
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc) / (1 << 20)
	}
	chunk := []byte(strings.Repeat("\x1b[32mok\x1b[0m "+strings.Repeat("some words ", 9)+"日本語\r\n", 256))
	b.SetBytes(int64(total))
	for b.Loop() {
		w := newWire()
		w.out.chunks = make(chan []byte)
		s := Start(w, Config{Profile: profile(b), Recording: io.Discard})
		before, early := processorTime(b), 0.0
		for sent := 0; sent < total; sent += len(chunk) {
			if _, _ = w.out.Write(chunk); early == 0 && sent > 10<<20 {
				early = heap()
			}
		}
		b.ReportMetric(early, "early-heap-MB")
		b.ReportMetric(heap(), "final-heap-MB")
		b.ReportMetric(float64(total)/1e6/(processorTime(b)-before).Seconds(), "MB/core-s")
		require.NoError(b, s.Close(b.Context()))
	}
}
