package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/driver/screen"
	"termarium/evidence"
	"termarium/evidence/analysis/analysistest"
)

// transcript collects what a command writes to its terminal.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *transcript) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *transcript) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

func (s *transcript) await(t *testing.T, text string) {
	t.Helper()
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		terminal := screen.New(10, 60)
		_, _ = io.WriteString(terminal, s.String())
		assert.Contains(t, terminal.Frame().Text(), text)
	}, time.Minute, 10*time.Millisecond)
}

func watchOnTerminal(t *testing.T, args ...string) (*exec.Cmd, *os.File, *transcript) {
	cmd, shown := exec.CommandContext(t.Context(), "termarium", append([]string{"watch"}, args...)...), &transcript{}
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 10, Cols: 60})
	require.NoError(t, err)
	t.Cleanup(func() { terminal.Close() })
	go io.Copy(shown, terminal) //nolint:errcheck // a terminal ends with an error
	return cmd, terminal, shown
}

func TestWatchFollowsACampaign(t *testing.T) {
	c := analysistest.New(t, fmt.Sprintf(reportPlan, "watched"), nil)
	require.NoError(t, c.Append(evidence.Entry{Type: evidence.EntrySession, Jobs: 2}))
	record := func(run string, n int, output string) *os.File {
		draft, err := c.Draft(run, 1)
		require.NoError(t, err)
		defer draft.Close()
		f, err := draft.Create(evidence.CastFile(n))
		require.NoError(t, err)
		t.Cleanup(func() { f.Close() })
		fmt.Fprint(f, analysistest.Cast(output))
		return f
	}
	cmd, _, shown := watchOnTerminal(t, c.Dir)
	shown.await(t, "waiting for a run")
	for worker, run := range []string{"one__plain__r1", "two__plain__r1"} {
		require.NoError(t, c.Append(evidence.Entry{Type: evidence.EntryStart, Run: run, Attempt: 1, Worker: worker}))
	}
	record("two__plain__r1", 1, "the other worker")
	cast := record("one__plain__r1", 1, "\x1b]52;c;Y2xpcA==\a\x1b]0;title\a\x1b[6n\x1b[?1000hhello")
	shown.await(t, "hello")
	fmt.Fprint(cast, `[2,"o"," aga`)
	fmt.Fprint(cast, `in"]`+"\n")
	shown.await(t, "hello again")
	record("one__plain__r1", 2, strings.Repeat("\r\n", 11)+"reopened")
	shown.await(t, "reopened")

	other, keyboard, otherShown := watchOnTerminal(t, c.Dir, "--worker", "1")
	otherShown.await(t, "the other worker")
	fmt.Fprint(keyboard, "q")
	require.NoError(t, other.Wait())
	once, err := exec.Command("termarium", "watch", c.Dir, "--worker", "1").Output()
	require.NoError(t, err)
	assert.Equal(t, "two__plain__r1, attempt 1, worker 1\nthe other worker\n", string(once))
	require.ErrorContains(t, (&watcher{dir: c.Dir, worker: 2}).check(), "has no worker 2")

	require.NoError(t, c.Append(evidence.Entry{Type: evidence.EntrySeal, Run: "one__plain__r1", Attempt: 1, Status: evidence.Valid}))
	shown.await(t, "the other worker")
	require.NoError(t, c.Close())
	require.NoError(t, cmd.Wait())
	shown.await(t, "has stopped")
	assert.NotRegexp(t, `\x1b\]|\[6n|1000h`, shown.String(), "no code of the client's reaches the terminal")
	require.ErrorContains(t, (&watcher{dir: c.Dir}).check(), "is not running")
}
