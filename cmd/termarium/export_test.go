package main

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence"
	"termarium/evidence/analysis"
	"termarium/evidence/analysis/analysistest"
	"termarium/evidence/event"
	"termarium/evidence/publish"
)

const (
	envSecret     = "quartz-Heron-58213-velvet"
	literalSecret = "amber-Lynx-77310"
	secretsPlan   = `version: 1
name: secrets
seed: 1
repetitions: 3
factors: {client: [one]}
machine: sandbox
secrets: [STUDY_TOKEN, {value: ` + literalSecret + `}]
steps: [open, close]
measures:
  told:
    outcomes:
      - told: any(events, .type == "prompt" && .text contains "Use")
      - silent: true
`
)

// secretsCampaign returns a campaign that is still running, with a leak of every kind in its first run.
func secretsCampaign(t *testing.T, plan string) *analysistest.Campaign {
	t.Setenv("STUDY_TOKEN", envSecret)
	t.Setenv("DEBUG", "1")
	c := analysistest.New(t, plan, nil)
	c.Seal("one__r1", analysistest.Attempt{
		Events: []any{event.Prompt{Text: "Use " + envSecret}},
		Files: map[string]string{
			"terminal-1.cast":        analysistest.Cast(envSecret[:9], "\x1b[1m"+envSecret[9:]),
			"screens/001-dialog.txt": "1. Allow " + envSecret[:12] + "…\n",
			"files/log\n1.txt":       "DEBUG=1 " + literalSecret + " ghp_" + strings.Repeat("a1B", 12),
			"files/state.sqlite-wal": "\x37\x7f\x06\x82\x00" + envSecret,
			"files/clean.sqlite":     "SQLite format 3\x00",
		},
	})
	c.Seal("one__r2", analysistest.Attempt{Files: map[string]string{"files/log": "1\n"}})
	require.NoError(t, c.Append(evidence.Entry{Type: evidence.EntryStart, Run: "one__r3", Attempt: 1}))
	draft, err := c.Draft("one__r3", 1)
	require.NoError(t, err)
	defer draft.Close()
	require.NoError(t, draft.Save(evidence.EventsFile, strings.NewReader(envSecret)))
	require.NoError(t, os.WriteFile(filepath.Join(c.Dir, evidence.ReportFile), []byte(envSecret), 0o666))
	return c
}

func folderContents(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var data []byte
			data, err = os.ReadFile(filepath.Join(dir, name))
			files[name] = string(data)
		}
		return err
	}))
	return files
}

func TestExportMasksAndVerifies(t *testing.T) {
	c := secretsCampaign(t, secretsPlan)
	c.Amend(strings.Replace(secretsPlan, "STUDY_TOKEN, ", "", 1), nil, "the first lock's secret is still one")
	require.NoError(t, c.Close())
	before, dest := folderContents(t, c.Dir), filepath.Join(filepath.Dir(c.Dir), "copy")
	require.NoError(t, os.Mkdir(dest, 0o777))

	done, err := publish.Export(t.Context(), c.Dir, dest, publish.Options{})
	require.NoError(t, err)
	assert.Equal(t, before, folderContents(t, c.Dir))
	assert.Equal(t, []evidence.LeftOut{
		{Path: "report.html", Reason: "not evidence, but made from it"},
		{Path: "runs/one__r1/1/files/state.sqlite-wal", Reason: "a binary file that holds a secret"},
		{Path: "runs/one__r3/1", Reason: "not sealed"},
	}, done.LeftOut)
	copied := folderContents(t, dest)
	for name, content := range copied {
		assert.NotRegexp(t, "quartz|Heron|velvet|Lynx|ghp_", content, name)
	}
	assert.Equal(t, "1. Allow XXXXXXXXXXXX…\n", copied["runs/one__r1/1/screens/001-dialog.txt"])
	assert.Regexp(t, `^DEBUG=1 X+ X+$`, copied["runs/one__r1/1/files/log\n1.txt"])
	for _, name := range []string{"runs/one__r2/1/SHA256SUMS", "runs/one__r1/1/files/clean.sqlite"} {
		assert.Equal(t, before[name], copied[name])
	}

	verdict, err := evidence.Verify(dest, done.Head)
	require.NoError(t, err)
	assert.Empty(t, verdict.Damage)
	check := exec.Command("sha256sum", "-c", "SHA256SUMS")
	check.Dir = filepath.Join(dest, "runs/one__r1/1")
	require.NoError(t, check.Run())
	results, err := analysis.Load(dest)
	require.NoError(t, err)
	assert.Equal(t, "told", results.Runs[0].Measures["told"])

	_, err = publish.Export(t.Context(), dest, filepath.Join(t.TempDir(), "again"), publish.Options{})
	require.ErrorContains(t, err, "an exported copy already")
}

func TestExportFindsASecretThatOnlyTheScreenHoldsWhole(t *testing.T) {
	c := secretsCampaign(t, secretsPlan)
	backwards := func(s string) string { return analysistest.Cast("\x1b[13G"+s[12:], "\r"+s[:12]) }
	c.Seal("one__r2", analysistest.Attempt{Files: map[string]string{"terminal-1.cast": backwards(envSecret)}})
	require.NoError(t, c.Close())
	_, err := publish.Export(t.Context(), c.Dir, c.Dir+"-public", publish.Options{})
	require.NoError(t, err)
	assert.Equal(t, backwards(strings.Repeat("X", len(envSecret))), folderContents(t, c.Dir+"-public")["runs/one__r2/2/terminal-1.cast"])
}

func TestExportRefuses(t *testing.T) {
	type refusal struct {
		plan, want string
		status     int
		arrange    func(t *testing.T, c *analysistest.Campaign, dest *string)
	}
	for name, r := range map[string]refusal{
		"an unset secret": {want: "STUDY_TOKEN, which is not set", status: 2, arrange: func(t *testing.T, _ *analysistest.Campaign, _ *string) {
			t.Setenv("STUDY_TOKEN", "")
		}},
		"a short secret": {want: "DEBUG has fewer than 6", status: 2, plan: strings.Replace(secretsPlan, "STUDY_TOKEN", "DEBUG", 1)},
		"a running campaign": {want: "still running", status: 2, arrange: func(t *testing.T, c *analysistest.Campaign, _ *string) {
			require.NoError(t, c.Close())
			w, err := evidence.Take(c.Dir)
			require.NoError(t, err)
			t.Cleanup(func() { w.Close() })
		}},
		"damage": {want: "extra: added", status: 1, arrange: func(t *testing.T, c *analysistest.Campaign, _ *string) {
			require.NoError(t, os.WriteFile(filepath.Join(c.Dir, "runs/extra"), nil, 0o666))
		}},
		"a full folder": {want: "not an empty folder", status: 2, arrange: func(_ *testing.T, c *analysistest.Campaign, dest *string) {
			*dest = filepath.Dir(c.Dir)
		}},
		"a link into the campaign": {want: "inside the campaign", status: 2, arrange: func(t *testing.T, c *analysistest.Campaign, dest *string) {
			*dest = filepath.Join(t.TempDir(), "link", "new", "copy")
			require.NoError(t, os.Symlink(c.Dir, filepath.Dir(filepath.Dir(*dest))))
		}},
		"a secret in a name": {want: "files/XXXXXXXXXXXXXXXX holds a secret", status: 1, arrange: func(_ *testing.T, c *analysistest.Campaign, _ *string) {
			c.Seal("one__r2", analysistest.Attempt{Files: map[string]string{"files/" + literalSecret: ""}})
		}},
		"a secret in the journal": {want: "journal.jsonl holds a secret", status: 1, arrange: func(_ *testing.T, c *analysistest.Campaign, _ *string) {
			c.Amend(secretsPlan, nil, "rotated "+envSecret)
		}},
		"a changed outcome": {want: `from "told" to "silent"`, status: 1, plan: strings.Replace(secretsPlan, `"Use"`, `"Heron"`, 1)},
	} {
		t.Run(name, func(t *testing.T) {
			if r.plan == "" {
				r.plan = secretsPlan
			}
			c, parent := secretsCampaign(t, r.plan), t.TempDir()
			dest := filepath.Join(parent, "copy")
			if r.arrange != nil {
				r.arrange(t, c, &dest)
			}
			c.Close()
			_, err := publish.Export(t.Context(), c.Dir, dest, publish.Options{})
			var message strings.Builder
			assert.Equal(t, r.status, finish(&message, err))
			assert.Contains(t, message.String(), r.want)
			assert.NotRegexp(t, "quartz|Lynx", message.String())
			left, err := os.ReadDir(parent)
			require.NoError(t, err)
			assert.Empty(t, left)
		})
	}
}
