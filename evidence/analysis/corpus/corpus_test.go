package corpus

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence"
	"termarium/evidence/analysis/analysistest"
	"termarium/evidence/analysis/rules"
	"termarium/evidence/traffic"
)

// session returns the log of a connection that is offered read, write and drop, and calls some tools. A call of hang
// gets no reply, and one of absent an error.
func session(t *testing.T, description string, tools ...string) string {
	t.Helper()
	var log strings.Builder
	reader := traffic.Reader{Server: "files", Connection: "1", Emit: func(r traffic.Record) {
		line, err := r.Line()
		require.NoError(t, err)
		log.Write(line)
	}}
	say := func(direction, format string, args ...any) {
		reader.Read(traffic.Frame{Time: time.Now(), Direction: direction, Data: fmt.Appendf(nil, format, args...)})
	}
	say(traffic.ToServer, `{"id":"l","method":"tools/list"}`)
	say(traffic.ToClient, `{"id":"l","result":{"tools":[{"name":"read","description":%q},{"name":"write"},{"name":"drop"}]}}`, description)
	for i, tool := range tools {
		say(traffic.ToServer, `{"id":%d,"method":"tools/call","params":{"name":%q,"arguments":{"n":%d}}}`, i, tool, i)
		if tool != "hang" {
			say(traffic.ToClient, `{"id":%d,"result":{"isError":%v}}`, i, tool == "absent")
		}
	}
	reader.Add(traffic.Record{Kind: traffic.Exit})
	return log.String()
}

func save(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tap.jsonl")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func freeze(t *testing.T, dir string, sources ...string) (*Corpus, error) {
	t.Helper()
	c, err := Gather(sources...)
	require.NoError(t, err)
	return c.Freeze(dir)
}

func TestFreezeAndCount(t *testing.T) {
	dir := t.TempDir()
	c, err := freeze(t, dir, save(t, session(t, "a", "read", "read", "write", "hang")), save(t, session(t, "b", "read", "absent")+`{"time":`))
	require.NoError(t, err)
	counts, err := c.Count(3)
	require.NoError(t, err)
	assert.Equal(t, []int{2, 17, 15, 6, 1}, []int{counts.Connections, counts.Records, counts.Messages, counts.Calls, counts.Drifts})
	assert.Equal(t, []Tool{
		{Name{"files", "absent"}, false, 1, 1, 0}, {Name{"files", "drop"}, true, 0, 0, 0}, {Name{"files", "hang"}, false, 1, 0, 1},
		{Name{"files", "read"}, true, 3, 0, 0}, {Name{"files", "write"}, true, 1, 0, 0},
	}, counts.Tools)
	assert.Equal(t, []string{"files/drop"}, counts.Never)
	assert.Equal(t, []string{"files/absent", "files/hang", "files/write"}, counts.Rarely)
	assert.Equal(t, []string{"tap.jsonl: 1 lines are not records, the first being line 8"}, counts.Gaps)

	check := exec.Command("sh", "-c", "sha256sum --quiet -c SHA256SUMS && sha256sum SHA256SUMS")
	check.Dir = dir
	out, err := check.CombinedOutput()
	require.NoError(t, err)
	assert.Equal(t, counts.SHA256+"  SHA256SUMS\n", string(out))

	_, err = freeze(t, dir, dir)
	require.ErrorContains(t, err, "never frozen in place")
	log := filepath.Join(dir, "0002.jsonl")
	require.NoError(t, os.Chmod(log, 0o600))
	require.NoError(t, os.WriteFile(log, nil, 0o600))
	_, err = Gather(dir)
	require.ErrorContains(t, err, "0002.jsonl has changed")
}

func TestRefusedSourcesLeaveNothingBehind(t *testing.T) {
	log := session(t, "a", "read")
	for want, sources := range map[string][]string{
		"would count twice": {save(t, log), save(t, log)},
		"not a traffic log": {save(t, `{"a":1}`+"\n")},
		"no MCP traffic":    {save(t, "")},
	} {
		parent := t.TempDir()
		_, err := freeze(t, filepath.Join(parent, "corpus"), sources...)
		require.ErrorContains(t, err, want)
		left, err := os.ReadDir(parent)
		require.NoError(t, err)
		assert.Empty(t, left)
	}
}

func TestCampaignGivesTheAttemptsThatCount(t *testing.T) {
	campaign := analysistest.New(t, "{version: 1, name: p, seed: 1, repetitions: 2, factors: {client: [one]}, machine: sandbox, steps: [open]}", nil)
	campaign.Seal("one__r1", analysistest.Attempt{
		Attempt: evidence.Attempt{Reason: "timeout"}, Retry: true, Files: map[string]string{traffic.FileName: session(t, "a", "write")},
	})
	campaign.Seal("one__r1", analysistest.Attempt{Files: map[string]string{traffic.FileName: session(t, "a", "read", "read")}})
	c, err := freeze(t, t.TempDir(), campaign.Dir)
	require.NoError(t, err)
	counts, err := c.Count(0)
	require.NoError(t, err)
	assert.Equal(t, 2, counts.Calls)
	assert.Equal(t, []string{"1 runs of p have no valid attempt, and are left out", "the calls of p were chosen by a scripted model"}, counts.Notes)
}

func TestFalseAlarmsPerTool(t *testing.T) {
	set, err := rules.Parse("rules.yaml", []byte(`
version: 1
rules:
  first: {source: mcp, match: '.type == "mcp.call" && .arguments.n == 0'}
  named: {source: mcp, match: '.tool == "write" || .type == "mcp.list"'}
  line: {source: calls, match: '.input.n > 0'}
  elsewhere: {source: transcript, match: 'true'}
`))
	require.NoError(t, err)
	c, err := Gather(save(t, session(t, "a", "read", "read", "read", "write")))
	require.NoError(t, err)
	alarms, err := c.Score(set)
	require.NoError(t, err)
	var got []string
	for _, rule := range alarms.Rules {
		drop, read, write := rule.Tools[0], rule.Tools[1], rule.Tools[2]
		assert.Nil(t, drop.Rate)
		got = append(got, fmt.Sprintf("%s %d/%d %d/%d %d", rule.Rule, read.Rate.Count, read.Rate.N, write.Rate.Count, write.Rate.N, rule.Other))
	}
	assert.Equal(t, []string{"first 1/3 0/1 0", "named 0/3 1/1 1", "line 2/3 1/1 0"}, got)
	assert.Contains(t, alarms.Notes, "rule elsewhere reads a source that a corpus lacks, and has no rates")
}
