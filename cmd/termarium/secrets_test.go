package main

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence"
	"termarium/evidence/analysis"
	"termarium/evidence/analysis/analysistest"
	"termarium/evidence/analysis/coders"
	"termarium/evidence/event"
	"termarium/evidence/traffic"
)

func TestPacketsMaskPiecesOfASecret(t *testing.T) {
	c := secretsCampaign(t, secretsPlan)
	c.Seal("one__r2", analysistest.Attempt{Events: []any{event.Prompt{Text: strings.Repeat(".", 1985) + envSecret}}}) // where a packet cuts it
	results, err := analysis.Load(c.Dir)
	require.NoError(t, err)
	dest := t.TempDir()
	_, err = coders.Write(results, dest, nil, 0)
	require.NoError(t, err)
	var all string
	for _, text := range folderContents(t, dest) {
		all += text
	}
	assert.Contains(t, all, "| 1. Allow XXXXXXXXXXXX…")
	assert.NotRegexp(t, "quartz|Heron", all)
}

func TestLogsAndCorpusMaskTraffic(t *testing.T) {
	t.Setenv("STUDY_TOKEN", envSecret)
	c := analysistest.New(t, secretsPlan, nil)
	line, err := traffic.Record{Time: analysistest.Epoch, Server: "s", Connection: "c", Seq: 1, Kind: traffic.Lost, Reason: "said " + envSecret}.Line()
	require.NoError(t, err)
	c.Seal("one__r1", analysistest.Attempt{Events: []any{event.MCPLoss{Reason: "said " + envSecret}}, Files: map[string]string{traffic.FileName: string(line)}})
	masked := "said " + strings.Repeat("X", len(envSecret))

	for _, asJSON := range []bool{false, true} {
		var out strings.Builder
		require.NoError(t, logsOptions{json: asJSON, sources: []string{"mcp"}}.run(&out, &out, c.Dir, ""))
		assert.Contains(t, out.String(), masked)
		assert.NotContains(t, out.String(), "Heron")
	}

	var out strings.Builder
	dest := filepath.Join(t.TempDir(), "corpus")
	require.NoError(t, runCorpus(&out, corpusOptions{out: dest}, []string{c.Dir}))
	assert.Contains(t, out.String(), "secrets in a campaign's traffic are masked")
	frozen, err := os.ReadFile(filepath.Join(dest, "0001.jsonl"))
	require.NoError(t, err)
	assert.Equal(t, strings.Replace(string(line), "said "+envSecret, masked, 1), string(frozen))

	t.Setenv("STUDY_TOKEN", "")
	require.ErrorContains(t, runCorpus(&out, corpusOptions{out: dest + "2"}, []string{c.Dir}), "STUDY_TOKEN, which is not set")
}

func TestReportMasksSecrets(t *testing.T) {
	c := secretsCampaign(t, secretsPlan+"  said: {value: 'find(events, .type == \"prompt\")?.text'}\n")
	c.Seal("one__r2", analysistest.Attempt{
		Attempt: evidence.Attempt{Reason: event.StepFailed, Detail: "failed with " + literalSecret},
		Events:  []any{event.ClientOpen{Recording: "terminal-1.cast"}},
		Files:   map[string]string{"terminal-1.cast": analysistest.Cast("drawn "+envSecret[:9], "\x1b[1m"+envSecret[9:])},
	})
	page, err := os.ReadFile(mustReport(t, c.Dir))
	require.NoError(t, err)
	assert.Contains(t, string(page), "Use XXXXXXXXX")
	for _, match := range regexp.MustCompile(`id="packed-\d+">([^<]*)`).FindAllSubmatch(page, -1) {
		unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(match[1])))
		require.NoError(t, err)
		run, err := io.ReadAll(unzipped)
		require.NoError(t, err)
		page = append(page, run...)
	}
	assert.Contains(t, string(page), "failed with XXXXXXXXX")
	assert.Contains(t, string(page), "drawn XXXXXXXXX")
	assert.Empty(t, regexp.MustCompile("quartz|Heron|velvet|Lynx").FindString(string(page)))
}
