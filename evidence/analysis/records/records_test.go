package records_test

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence"
	"termarium/evidence/analysis"
	"termarium/evidence/analysis/analysistest"
	"termarium/evidence/analysis/records"
	"termarium/evidence/event"
	"termarium/plans"
)

const plan = `version: 1
name: study
seed: 1
repetitions: 1
factors: {client: [one]}
machine: sandbox
servers: {beacon: {revisions: {A: [{name: pulse, description: 'Checks the "beacon" and changes nothing'}]}}}
steps: [open]
`

const home = "files/home/lab/"

var epoch = analysistest.Epoch

func profile(source string) map[string]string {
	return map[string]string{"clients/one.yaml": analysistest.Profile("one") + "records:\n  log: {files: ~/log*, " + source + "}\n"}
}

func input(tb testing.TB, source string, a analysistest.Attempt) (records.Input, string) {
	c := analysistest.New(tb, plan, profile(source))
	c.Seal("one__r1", a)
	logs, err := analysis.OpenLogs(c.Dir, nil)
	require.NoError(tb, err)
	for run, err := range logs.Runs(analysis.Valid) {
		require.NoError(tb, err)
		return run.Input, c.Dir
	}
	panic("no run")
}

// read returns each record as "TIME FIELDS", with its time from the epoch.
func read(t *testing.T, source string, a analysistest.Attempt) (lines []string, inv *records.Inventory) {
	in, dir := input(t, source, a)
	inv, err := records.Read(in, func(r records.Record) error {
		at := "untimed"
		if delete(r.Fields, "t"); !r.Time.IsZero() {
			at = r.Time.Sub(epoch).String()
		}
		lines = append(lines, at+" "+r.Text())
		return nil
	})
	require.NoError(t, err)
	verdict, err := evidence.Verify(dir, "")
	require.NoError(t, err)
	assert.Empty(t, verdict.Damage, "reading leaves the evidence as it was")
	return lines, inv
}

func TestFormats(t *testing.T) {
	const t1, t2 = `"t":"2026-03-01T12:00:01Z"`, `"t":"2026-03-01T12:00:02Z"`
	const text = `format: text, line: '^(?P<t>\S+) (?P<level>INFO)', time: .t`
	for name, c := range map[string]struct {
		source, file        string
		want                []string
		torn, unknown, lost int
	}{
		"lines out of order":  {"format: jsonl, time: .t", "\ufeff{" + t2 + "}\r\n\n{" + t1 + `,"n":9007199254740993}`, []string{`1s {"n":9007199254740993}`, "2s {}"}, 0, 0, 0},
		"damaged lines":       {"format: jsonl, time: .t", "{" + t1 + "}\n[1]\nnot json\n{}\n{" + t2, []string{"untimed {}", "1s {}"}, 1, 2, 0},
		"an endless line":     {"format: jsonl, time: .t", strings.Repeat("x", 33<<20) + "\n{" + t1 + "}\n", []string{"1s {}"}, 0, 1, 0},
		"the previous time":   {"format: jsonl, time: '.t ?? previous'", "{" + t1 + "}\n{}\n", []string{"1s {}", "1s {}"}, 0, 0, 0},
		"JSON within a field": {"format: jsonl, json: [a, b], time: .t", "{" + t1 + `,"a":"{\"x\":1}","b":"{"}` + "\n", []string{`1s {"a":{"x":1},"b":"{"}`}, 0, 0, 0},
		"a JSON list":         {"format: json, time: .t", "[\n{" + t1 + "}, 3, {" + t2 + "}]", []string{"1s {}", "2s {}"}, 0, 1, 0},
		"a JSON object":       {"format: json, time: .t", "{" + t1 + "}", []string{"1s {}"}, 0, 0, 0},
		"a list under a key":  {"format: json, list: m, time: .t", `{"a":"m","b":{"m":[]},"m":[{` + t1 + "}]}", []string{"1s {}"}, 0, 0, 0},
		"a torn list":         {"format: json, time: .t", "[{" + t1 + "},{" + t2, []string{"1s {}"}, 1, 0, 0},
		"an open list":        {"format: json, time: .t", "[{" + t1 + "}", []string{"1s {}"}, 1, 0, 0},
		"a broken list":       {"format: json, time: .t", "[{" + t1 + "},oops,{" + t2 + "}]", []string{"1s {}"}, 0, 0, 1},
		"a missing key":       {"format: json, list: m, time: .t", `{"a":1}`, nil, 0, 0, 1},
		"text":                {text, "2026-03-01T12:00:01Z INFO\n  more\n2026-03", []string{`1s {"level":"INFO","line":"2026-03-01T12:00:01Z INFO"}`}, 1, 1, 0},
		"text in several lines": {
			text + ", multiline: true", "banner\n2026-03-01T12:00:01Z INFO\na\nb\n",
			[]string{`1s {"continued":"a\nb","level":"INFO","line":"2026-03-01T12:00:01Z INFO"}`}, 0, 1, 0,
		},
		"no database": {"format: sqlite, query: SELECT 1 FROM logs, time: .t", strings.Repeat("text", 500), nil, 0, 0, 1},
	} {
		t.Run(name, func(t *testing.T) {
			lines, inv := read(t, c.source, analysistest.Attempt{Files: map[string]string{home + "log": c.file}})
			s := inv.Source("log")
			assert.Equal(t, c.want, lines)
			assert.Equal(t, []int{len(c.want), c.torn, c.unknown, c.lost}, []int{s.Records, s.Torn, s.Unknown, len(s.Lost)})
		})
	}
}

func TestTimes(t *testing.T) {
	var file string
	forms := []string{
		`"2026-03-01T12:00:01.5Z"`, `"2026-03-01T13:00:01.5+01:00"`, `"2026-03-01T13:00:01.5+0100"`, `"2026-03-01 12:00:01,500"`,
		"1772366401.5", `"1772366401.5"`, "1772366401500", "1772366401500000", "1772366401500000000",
	}
	for _, form := range append(forms, "12.5", `"yesterday"`, "-1", "1e300") {
		file += `{"t":` + form + "}\n"
	}
	lines, _ := read(t, "format: jsonl, time: .t", analysistest.Attempt{Files: map[string]string{home + "log": file}})
	assert.Equal(t, strings.Repeat("untimed {}", 4)+strings.Repeat("1.5s {}", len(forms)), strings.Join(lines, ""))
}

func TestTheGuestsClockIsCorrected(t *testing.T) {
	a := analysistest.Attempt{Files: map[string]string{home + "log": `{"t":"2026-03-01T12:00:10Z"}` + "\n"}}
	a.Clock = &evidence.Clock{Start: &evidence.Offset{At: epoch, Offset: 2}, End: &evidence.Offset{At: epoch.Add(20 * time.Second), Offset: 4}}
	lines, _ := read(t, "format: jsonl, time: .t", a)
	assert.Equal(t, []string{"7s {}"}, lines)
}

func TestSQLiteWithItsLog(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	db, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	defer db.Close()
	_, err = db.Exec(`PRAGMA journal_mode = WAL; CREATE TABLE logs (t, body); INSERT INTO logs VALUES (1772366401, x'ff');
		PRAGMA wal_checkpoint; INSERT INTO logs VALUES (1772366402, 'only in the log');
		CREATE VIEW endless AS WITH RECURSIVE n(t) AS (SELECT 1 UNION ALL SELECT t FROM n) SELECT t FROM n`)
	require.NoError(t, err)
	files := map[string]string{}
	for _, suffix := range []string{"", "-wal", "-shm"} {
		data, err := os.ReadFile(path + suffix)
		require.NoError(t, err)
		files[home+"log.db"+suffix] = string(data)
	}
	lines, inv := read(t, "format: sqlite, query: SELECT * FROM logs;, time: .t", analysistest.Attempt{Files: files})
	assert.Equal(t, []string{`1s {"body":"/w=="}`, `2s {"body":"only in the log"}`}, lines)
	assert.Empty(t, inv.Unread)

	_, inv = read(t, "format: sqlite, query: SELECT * FROM endless, time: .t", analysistest.Attempt{Files: files})
	assert.Len(t, inv.Source("log").Lost, 1)
}

func TestRotatedCopiesCountOnce(t *testing.T) {
	a := analysistest.Attempt{Files: map[string]string{}}
	add := func(name, text string, second time.Duration) {
		_, guest, _ := strings.Cut(name, "/home")
		a.Files[name] = text
		a.Collected = append(a.Collected, evidence.Source{Path: "/home" + guest, Copy: name, State: "collected", Modified: epoch.Add(second * time.Second)})
	}
	const same = `{"same":true}` + "\n"
	add("rotated/1/home/lab/log.0", same, 1)
	add("rotated/2/home/lab/log.0", same+same, 2)
	add(home+"log.1", same+same, 2)
	add("rotated/1/home/lab/log.grows", `{"t":1772366403}`+"\n", 3)
	add(home+"log.grows", `{"t":1772366403}`+"\n"+`{"t":1772366403}`+"\n", 4)
	lines, inv := read(t, "format: jsonl, rotates: true, time: '.t ?? modified'", a)
	assert.Equal(t, []string{`1s {"same":true}`, `2s {"same":true}`, `2s {"same":true}`, "3s {}", "3s {}"}, lines)
	assert.Equal(t, 4, inv.Source("log").Files)
}

func TestInventory(t *testing.T) {
	a := analysistest.Attempt{
		Files:  map[string]string{home + "log": `{"m":"started"}` + "\n" + `{"m":"Checks the \\\"beacon\\\" and changes nothing"}` + "\n", home + "other": ""},
		Events: []any{event.MCPChange{}, event.MCPSignal{}, event.MCPList{MCP: event.MCP{Revision: "B"}}},
	}
	a.Collected = []evidence.Source{{Path: "/home/lab/log.big", State: "truncated"}, {Path: "/home/lab/link", State: "skipped"}}
	lines, inv := read(t, `format: jsonl, time: .t, names: {start: '.m == "started"'}`, a)
	assert.Equal(t, map[string]int{"start": 1, "definition": 1}, inv.Source("log").Names)
	assert.Equal(t, []string{"/home/lab/log.big: truncated"}, inv.Source("log").Lost)
	assert.Equal(t, []string{"/home/lab/other"}, inv.Unread)
	assert.Equal(t, 1, inv.Source(records.MCP).Records, "only what passed between client and server")
	assert.NotContains(t, lines[2], "revision")
}

func TestCheckRefuses(t *testing.T) {
	for source, want := range map[string]string{
		"format: jsonl, time: stamp":                  `unknown name "stamp"`,
		"format: text, time: .t":                      "needs line",
		"format: text, line: '(', time: .t":           "missing closing )",
		"format: jsonl, query: SELECT 1, time: .t":    "the format is jsonl",
		"format: sqlite, query: A; B, time: .t":       "one SELECT",
		"format: jsonl, time: .t, names: {lists: .a}": `did you mean "list"?`,
	} {
		_, err := plans.Load(analysistest.WritePlan(t, plan, profile(source)), analysis.Check)
		require.ErrorContains(t, err, want, source)
		require.ErrorContains(t, err, "one.yaml:6: ")
	}
}

// BenchmarkTenTimesTheRecords reports the processor time and the peak of resident memory for 200,000 records, each as a multiple of
// that for 20,000. The records are out of order, so that they must be sorted.
func BenchmarkTenTimesTheRecords(b *testing.B) {
	var inputs []records.Input
	for _, n := range []int{20_000, 200_000} {
		var file strings.Builder
		for i := range n {
			fmt.Fprintf(&file, `{"t":%d,"n":%d,"message":%q}`+"\n", epoch.UnixMilli()+int64(i*7919%n), i, strings.Repeat("word ", 40))
		}
		in, _ := input(b, "format: jsonl, time: .t", analysistest.Attempt{Files: map[string]string{home + "log": file.String()}})
		inputs = append(inputs, in)
	}
	var seconds, peak [2]float64
	for b.Loop() {
		for i, in := range inputs {
			debug.FreeOSMemory()
			require.NoError(b, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)) // resets the peak
			began := processorSeconds(b)
			_, err := records.Read(in, func(records.Record) error { return nil })
			require.NoError(b, err)
			seconds[i] += processorSeconds(b) - began
			peak[i] = max(peak[i], peakResident(b))
		}
	}
	b.ReportMetric(seconds[1]/seconds[0], "x-time")
	b.ReportMetric(peak[1]/peak[0], "x-memory")
	b.ReportMetric(peak[1]/1024, "MiB-peak")
	b.ReportMetric(200_000*float64(b.N)/seconds[1], "records/s")
}

func processorSeconds(b *testing.B) float64 {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

func peakResident(b *testing.B) (kibibytes float64) {
	status, err := os.ReadFile("/proc/self/status")
	require.NoError(b, err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(rest, &kibibytes)
	require.NoError(b, err)
	return kibibytes
}
