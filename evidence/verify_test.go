package evidence

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence/chain"
	"termarium/evidence/event"
)

const oddName = "files/a\nb\\c"

func unlockAll(tb testing.TB, dir string) {
	tb.Helper()
	require.NoError(tb, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() && !entry.Type().IsRegular() {
			return err
		}
		return os.Chmod(path, 0o777)
	}))
}

// begun returns a campaign that has its plan and no attempt.
func begun(tb testing.TB) *Writer {
	tb.Helper()
	dir := tb.TempDir()
	w, err := Create(dir)
	require.NoError(tb, err)
	tb.Cleanup(func() { w.Close() })
	require.NoError(tb, w.AddLock(lockOfPlan.SHA256, []PlanFile{textFile("plan.yaml", "plan"), lockOfPlan}, true, ""))
	return w
}

var lockOfPlan = textFile(lockFile, `{"files": [{"path": "plan.yaml", "sha256": "`+chain.Hash([]byte("plan"))+`"}]}`)

func textFile(path, text string) PlanFile {
	return PlanFile{Path: path, SHA256: chain.Hash([]byte(text)), Open: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }}
}

func TestOpenTellsACampaignThatNeverBegan(t *testing.T) {
	w, err := Create(t.TempDir())
	require.NoError(t, err)
	require.NoError(t, w.Close())
	_, err = Open(w.Dir)
	require.ErrorIs(t, err, ErrNotStarted)
}

func TestAnotherPlanCannotPassUnderTheRegisteredLock(t *testing.T) {
	for want, files := range map[string][]PlanFile{
		"plan/plan.yaml: changed: it is not the file that the lock names": {textFile("plan.yaml", "other"), lockOfPlan},
		"plan/plan.lock: changed: it is not the lock that the journal":    {textFile("plan.yaml", "other"), textFile(lockFile, "{}")},
	} {
		w, err := Create(t.TempDir())
		require.NoError(t, err)
		require.NoError(t, w.AddLock(lockOfPlan.SHA256, files, true, ""))
		require.NoError(t, w.Close())
		assert.Contains(t, damageOf(t, w.Dir, ""), want)
	}
}

func drafted(tb testing.TB, w *Writer, run string, log []byte) (*Draft, int) {
	tb.Helper()
	number := len(w.Run(run).Tries) + 1
	require.NoError(tb, w.Append(Entry{Type: EntryStart, Run: run, Attempt: number}))
	d, err := w.Draft(run, number)
	require.NoError(tb, err)
	timeline, err := d.Timeline(time.Now(), func([]byte) {})
	require.NoError(tb, err)
	timeline.Add(event.Dialog{Kind: "tool", Captures: map[string]string{"tool": "pulse"}})
	require.NoError(tb, timeline.Close())
	require.NoError(tb, d.Save("files/log", bytes.NewReader(log)))
	require.NoError(tb, d.Save(oddName, strings.NewReader("odd")))
	return d, number
}

func attempted(tb testing.TB, w *Writer, run, reason string, log []byte) {
	tb.Helper()
	d, number := drafted(tb, w, run, log)
	defer d.Close()
	a := &Attempt{Run: run, Attempt: number, Status: Valid, Reason: reason}
	if reason != "" {
		a.Status = Invalid
	}
	seal, err := d.Seal(a)
	require.NoError(tb, err)
	require.NoError(tb, w.Append(Entry{Type: EntrySeal, Run: run, Attempt: number, Status: a.Status, Reason: reason, Seal: seal, Final: reason == ""}))
}

func damageOf(t *testing.T, dir, expect string) string {
	t.Helper()
	verdict, err := Verify(dir, expect)
	require.NoError(t, err)
	return fmt.Sprint(verdict.Damage)
}

func TestVerifyNamesEachKindOfDamage(t *testing.T) {
	const rehash = `cd runs/a/1 && find . -type f ! -name SHA256SUMS -printf '%P\0' | LC_ALL=C sort -z | xargs -0 sha256sum > SHA256SUMS`
	for script, want := range map[string]string{
		"true":                                                      "[]",
		rehash:                                                      "[]",
		"touch report.html":                                         "[]",
		"printf '{\"seq' >> journal.jsonl":                          "[]",
		"echo x >> runs/a/1/files/log":                              "[runs/a/1/files/log: changed]",
		"rm runs/a/1/events.jsonl":                                  "[runs/a/1/events.jsonl: missing]",
		"rm runs/a/1/SHA256SUMS":                                    "[runs/a/1/SHA256SUMS: missing]",
		"touch runs/a/1/screens/.x":                                 "[runs/a/1/screens/.x: added",
		"touch notes.txt":                                           "[]",
		"touch runs/a/1/.DS_Store":                                  "[]",
		"mkdir shards; touch shards/1.jsonl":                        "[shards/1.jsonl: added",
		"touch plan/more.yaml":                                      "[plan/more.yaml: added",
		"touch runs/a/notes":                                        "[runs/a/notes: added",
		"cp -r runs/a/1 runs/a/2":                                   "[runs/a/2: added",
		"cp -r runs/a runs/c":                                       "[runs/c: added",
		"rm -r runs/b":                                              "[runs/b/1: missing",
		"mv runs/a x; mv runs/b runs/a; mv x runs/b":                "runs/a/1/SHA256SUMS: changed",
		"echo x >> runs/a/1/files/log; " + rehash:                   "[runs/a/1/SHA256SUMS: changed",
		"echo x >> plan/plan.yaml":                                  "[plan/plan.yaml: changed]",
		"sed -i '$d' journal.jsonl":                                 "[journal.jsonl: cut",
		"truncate -s -9 journal.jsonl":                              "[journal.jsonl: cut",
		": > journal.jsonl":                                         "[journal.jsonl: cut",
		"rm journal.jsonl":                                          "[journal.jsonl: missing",
		"sed -i '$d' journal.jsonl; rm journal.head":                "[journal.head: missing]",
		"sed -i 3d journal.jsonl":                                   "[journal.jsonl:3: the chain is broken",
		"sed -i '3s/valid/invalid/' journal.jsonl":                  "[journal.jsonl:4: the chain is broken",
		"sed -i '$s/valid/invalid/' journal.jsonl":                  "[journal.jsonl:5: changed",
		"cd runs/a/1/files; rm log; mkfifo log":                     "[runs/a/1/files/log: not a regular file]",
		"cd runs/a/1/files; rm log; ln -s ../../../b/1/files/log .": "[runs/a/1/files/log: not a regular file]",
	} {
		w := begun(t)
		attempted(t, w, "a", "", []byte("log"))
		attempted(t, w, "b", "", []byte("log"))
		unlockAll(t, w.Dir)
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir = w.Dir
		require.NoError(t, cmd.Run(), script)
		assert.Contains(t, damageOf(t, w.Dir, ""), want, script)
	}
}

func TestSealedAttemptIsReadOnlyAndPassesSha256sum(t *testing.T) {
	w := begun(t)
	attempted(t, w, "a", "", nil)
	cmd := exec.Command("sha256sum", "--strict", "-c", sumsFile)
	cmd.Dir = w.AttemptDir("a", 1)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Equal(t, 4, strings.Count(string(out), ": OK"))
	for _, name := range []string{attemptFile, sumsFile, "files/log"} {
		info, err := os.Stat(filepath.Join(cmd.Dir, name))
		require.NoError(t, err)
		assert.Zero(t, info.Mode()&0o222, name)
	}
}

func TestReadersRefuseDamagedFiles(t *testing.T) {
	w := begun(t)
	attempted(t, w, "a", "", nil)
	sealed, err := w.Attempt("a", 1)
	require.NoError(t, err)
	events, err := sealed.Events()
	require.NoError(t, err)
	assert.Equal(t, event.Dialog{Kind: "tool", Captures: map[string]string{"tool": "pulse"}}, events[0].Body)
	unlockAll(t, w.Dir)
	require.NoError(t, os.WriteFile(filepath.Join(w.AttemptDir("a", 1), EventsFile), nil, 0o666))
	_, err = sealed.Events()
	assert.EqualError(t, err, "runs/a/1/events.jsonl: changed")
}

func TestExpect(t *testing.T) {
	w := begun(t)
	earlier := w.Head.Hash
	attempted(t, w, "a", "", nil)
	assert.Equal(t, "[]", damageOf(t, w.Dir, w.Head.Hash))
	assert.Contains(t, damageOf(t, w.Dir, earlier), "that of line 1, not the last")
	assert.Contains(t, damageOf(t, w.Dir, chain.Hash(nil)), "not the expected one")
}

func TestCrashIsNotDamageAndIsMended(t *testing.T) {
	w := begun(t)
	sealedOnly, _ := drafted(t, w, "a", nil)
	seal, err := sealedOnly.Seal(&Attempt{Status: Valid})
	require.NoError(t, err)
	cut, _ := drafted(t, w, "b", nil)
	long := "{" + strings.Repeat("x", 200_000)
	require.NoError(t, cut.Save(CastFile(1), strings.NewReader("{}\n"+long)))
	_, err = w.journal.WriteAt([]byte(`{"seq":4,"pr`), w.length)
	require.NoError(t, err)
	require.NoError(t, w.Close())

	verdict, err := Verify(w.Dir, "")
	require.NoError(t, err)
	assert.Empty(t, verdict.Damage)
	assert.Equal(t, []string{"runs/a/1", "runs/b/1"}, verdict.Unsealed)

	again, err := Take(w.Dir)
	require.NoError(t, err)
	defer again.Close()
	assert.Equal(t, `{"seq":4,"pr`, again.Notes[1].Text)
	assert.Equal(t, "[]", damageOf(t, w.Dir, again.Head.Hash))
	record, adopted, err := sealedOnly.Adopt()
	require.NoError(t, err)
	assert.Equal(t, Valid, record.Status)
	assert.Equal(t, seal, adopted)
	record, _, err = cut.Adopt()
	require.NoError(t, err)
	assert.Nil(t, record)
	require.NoError(t, cut.Mend())
	for name, want := range map[string]string{CastFile(1): "{}\n", CastFile(1) + ".torn": long} {
		data, err := os.ReadFile(filepath.Join(cut.Dir, name))
		require.NoError(t, err)
		assert.Equal(t, want, string(data))
	}
}

func TestWhichAttemptCounts(t *testing.T) {
	w := begun(t)
	for _, reason := range []string{event.Quota, event.Interrupted, event.Timeout} {
		attempted(t, w, "a", reason, nil)
	}
	assert.Equal(t, 1, w.Run("a").Used)
	assert.Equal(t, Pending, w.Run("a").Status())
	attempted(t, w, "a", "", nil)
	for _, step := range []struct {
		supersede bool
		reason    string
		counted   int
	}{{false, "", 4}, {true, event.Timeout, 4}, {true, "", 7}, {false, "", 7}} {
		require.NoError(t, w.Append(Entry{Type: EntryRerun, Runs: []string{"a"}, Supersede: step.supersede}))
		attempted(t, w, "a", step.reason, nil)
		assert.Equal(t, step.counted, w.Run("a").Counted)
	}
}

func TestSecondWriterIsRefusedNamingTheFirst(t *testing.T) {
	w := begun(t)
	require.NoError(t, w.Append(Entry{Type: EntrySession, Host: "north", PID: 41, Text: "greeting"}))
	_, err := Create(w.Dir)
	require.ErrorContains(t, err, `"greeting", process 41 on north`)
	assert.True(t, w.Running())
	require.NoError(t, w.Close())
	assert.False(t, w.Running())
}

func TestNothingLandsOutsideTheAttempt(t *testing.T) {
	w := begun(t)
	d, _ := drafted(t, w, "a", nil)
	require.Error(t, d.Save("files/../../../../escaped", strings.NewReader("x")))
	assert.NoFileExists(t, filepath.Join(w.Dir, "escaped"))
	require.ErrorIs(t, d.Save("files/half", io.MultiReader(strings.NewReader("x"), failing{})), syscall.EIO)
	assert.False(t, d.Has("files/half"))
}

type failing struct{}

func (failing) Read([]byte) (int, error) { return 0, syscall.EIO }

// BenchmarkVerify reports Verify's time as a ratio to that of one sha256sum -c over the same files.
func BenchmarkVerify(b *testing.B) {
	for _, size := range []struct{ runs, bytes int }{{3000, 2 << 10}, {200, 2 << 20}} {
		b.Run(fmt.Sprintf("%dx%dKiB", size.runs, size.bytes>>10), func(b *testing.B) {
			w, all := begun(b), sums{}
			for i := range size.runs {
				attempted(b, w, fmt.Sprint(i), "", make([]byte, size.bytes))
				sealed, err := w.Attempt(fmt.Sprint(i), 1)
				require.NoError(b, err)
				for name, sum := range sealed.sums {
					all[sealed.path+"/"+name] = sum
				}
			}
			var ours, theirs time.Duration
			for b.Loop() {
				start := time.Now()
				verdict, err := Verify(w.Dir, "")
				ours += time.Since(start)
				require.NoError(b, err)
				require.Empty(b, verdict.Damage)
				cmd := exec.Command("sha256sum", "-c", "--quiet")
				cmd.Dir, cmd.Stdin = w.Dir, bytes.NewReader(all.format())
				start = time.Now()
				require.NoError(b, cmd.Run())
				theirs += time.Since(start)
			}
			b.ReportMetric(ours.Seconds()/theirs.Seconds(), "x-sha256sum")
		})
	}
}
