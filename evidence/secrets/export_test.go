package secrets_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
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
	"termarium/evidence/chain"
	"termarium/evidence/event"
	"termarium/evidence/secrets"
)

const (
	first  = "otter-4471"
	second = "crane-9035"
	long   = "Vb83kQx0Lm27TzPw5RnC1yHd64JsGe9A"
	plan   = `version: 1
name: secrets
seed: 1
repetitions: 3
factors: {client: [one]}
machine: sandbox
secrets: [TOKEN]
steps: [open, close]
measures:
  told: {outcomes: [{told: 'any(events, .type == "prompt")'}, {silent: true}]}
`
)

// session has the campaign go on as a new process would, with this value in TOKEN.
func session(t *testing.T, c *analysistest.Campaign, value string) {
	t.Setenv("TOKEN", value)
	c.Close()
	var err error
	c.Writer, err = evidence.Take(c.Dir)
	require.NoError(t, err)
	require.NoError(t, secrets.Record(c.Writer, c.Plan))
}

func leak(value string) analysistest.Attempt {
	return analysistest.Attempt{Events: []any{event.Prompt{Text: "Use " + value}}, Files: map[string]string{"files/token": value + "\n"}}
}

// export returns the copy's folder, which it has seen to verify.
func export(t *testing.T, dir string) (string, *evidence.Exported) {
	dest := dir + "-public"
	done, err := secrets.Export(t.Context(), dir, dest, secrets.ExportOptions{})
	require.NoError(t, err)
	verdict, err := evidence.Verify(dest, done.Head)
	require.NoError(t, err)
	require.Empty(t, verdict.Damage)
	return dest, done
}

func contents(t *testing.T, dir string) map[string]string {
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

// giveaways returns the hashes by which a guess at the secret could be tested: that of each file, and each line of a
// journal, which holds the secret or such a hash. What also covers an attempt's nonce is safe while that is unknown.
func giveaways(files map[string]string, known ...string) []string {
	var texts []string
	for name, text := range files {
		switch {
		case filepath.Base(name) == "secrets.json" && strings.Contains(files[filepath.Dir(name)+"/files/token"], known[0]):
			known = append(known, chain.Hash([]byte(text)))
		case filepath.Base(name) == "SHA256SUMS" && strings.Contains(text, "secrets.json"):
		case name == "journal.jsonl" || filepath.Dir(name) == "shards":
			texts = append(texts, text)
			texts = append(texts, strings.SplitAfter(text, "\n")...)
		default:
			texts = append(texts, text)
		}
	}
	for i := 0; i < len(known); i++ {
		for j, text := range texts {
			if strings.Contains(text, known[i]) {
				known = append(known, chain.Hash([]byte(text)))
				texts[j] = ""
			}
		}
	}
	return known
}

func assertNoGiveaway(t *testing.T, original, copied string, known ...string) {
	list := giveaways(contents(t, original), known...)
	require.Greater(t, len(list), len(known))
	for name, text := range contents(t, copied) {
		for _, giveaway := range list {
			assert.NotContains(t, text, giveaway, name)
		}
	}
}

func TestExportNeedsEveryValueThatASecretHad(t *testing.T) {
	c := analysistest.New(t, plan, nil)
	session(t, c, first)
	c.Seal("one__r1", leak(first))
	session(t, c, second)
	c.Seal("one__r2", leak(second))
	require.NoError(t, c.Close())
	for value, want := range map[string]string{
		first: "1 of 2 attempts, such as runs/one__r2/1", second: "1 of 2 attempts, such as runs/one__r1/1", "a third one": "2 of 2 attempts", "": "not set",
	} {
		t.Setenv("TOKEN", value)
		_, err := secrets.Export(t.Context(), c.Dir, c.Dir+"-public", secrets.ExportOptions{})
		require.ErrorContains(t, err, want)
		assert.NoDirExists(t, c.Dir+"-public")
	}

	t.Setenv("TOKEN", second+"\n")
	t.Setenv("OLD", first)
	t.Setenv(secrets.OldValuesVariable, "OLD")
	dest, done := export(t, c.Dir)
	assert.Empty(t, done.Warnings)
	assert.NotRegexp(t, "otter|crane|pbkdf2", fmt.Sprint(contents(t, dest)))
}

func TestExportOfAnUpstreamsKey(t *testing.T) {
	c := analysistest.New(t, strings.Replace(plan, "secrets: [TOKEN]", "model: {upstream: {api: anthropic, key_env: TOKEN, name: m}}", 1), nil)
	session(t, c, long)
	c.Seal("one__r1", analysistest.Attempt{})
	require.NoError(t, c.Close())
	for _, other := range []string{second, "none"} {
		t.Setenv("TOKEN", other)
		_, err := secrets.Export(t.Context(), c.Dir, c.Dir+"-public", secrets.ExportOptions{})
		require.ErrorContains(t, err, "the upstream's key TOKEN has changed")
	}
	t.Setenv("TOKEN", "")
	_, done := export(t, c.Dir)
	assert.Equal(t, []string{"the upstream's key TOKEN is not set, so the copy was not searched for it"}, done.Warnings)
}

func TestExportWarnsWhereThereIsNoCheck(t *testing.T) {
	c := analysistest.New(t, plan, nil)
	c.Seal("one__r1", leak(first))
	session(t, c, long)
	c.Seal("one__r2", leak(long))
	require.NoError(t, c.Close())
	_, done := export(t, c.Dir)
	require.Len(t, done.Warnings, 1)
	assert.Contains(t, done.Warnings[0], "TOKEN matched nothing")
}

func TestAnAttemptThatIsRecoveredKeepsItsOwnCheck(t *testing.T) {
	c := analysistest.New(t, plan, nil)
	for _, value := range []string{first, second} {
		session(t, c, value)
		draft, err := c.Draft("one__r1", 1)
		require.NoError(t, err)
		require.NoError(t, draft.Close())
	}
	c.Seal("one__r1", analysistest.Attempt{})
	checks, err := c.SecretChecks()
	require.NoError(t, err)
	assert.True(t, checks["runs/one__r1/1"][0].Matches(first))
}

func TestExportWithholdsTheHashesOfAShortSecret(t *testing.T) {
	c := analysistest.New(t, plan, nil)
	session(t, c, first)
	c.Seal("one__r1", leak(first))
	c.Seal("one__r2", analysistest.Attempt{})
	require.NoError(t, c.Close())
	dest, done := export(t, c.Dir)
	assertNoGiveaway(t, c.Dir, dest, first)
	assert.Empty(t, done.Warnings)
	assert.True(t, strings.HasPrefix(contents(t, dest)["journal.jsonl"], contents(t, c.Dir)["journal.jsonl"]), "the journal is the original")

	token := filepath.Join(dest, "runs/one__r1/1/files/token")
	require.NoError(t, os.Chmod(token, 0o600))
	require.NoError(t, os.WriteFile(token, nil, 0o600))
	verdict, err := evidence.Verify(dest, "")
	require.NoError(t, err)
	assert.Equal(t, 1, verdict.Withheld)
	assert.Equal(t, []evidence.Damage{{Path: "runs/one__r1/1/files/token", Problem: "changed"}}, verdict.Damage)
}

func TestExportKeepsTheHashesOfALongSecret(t *testing.T) {
	c := analysistest.New(t, plan, nil)
	session(t, c, long)
	c.Seal("one__r1", leak(long))
	require.NoError(t, c.Close())
	dest, done := export(t, c.Dir)
	assert.Zero(t, done.Withheld)
	assert.Contains(t, contents(t, dest)["export.json"], chain.Hash([]byte(long+"\n")))
}

func TestExportOfMergedShards(t *testing.T) {
	for name, checked := range map[string]bool{"with checks": true, "of a release without checks": false} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("TOKEN", first)
			var shards []string
			for _, run := range []string{"one__r1", "one__r2", "one__r3"} {
				c := analysistest.New(t, plan, nil)
				if checked {
					session(t, c, first)
				}
				c.Seal(run, leak(first))
				require.NoError(t, c.Close())
				shards = append(shards, c.Dir)
			}
			two, err := evidence.Merge(shards[:2], shards[0]+"-two")
			require.NoError(t, err)
			all, err := evidence.Merge([]string{two.Dir, shards[2]}, shards[0]+"-all")
			require.NoError(t, err)
			if checked {
				t.Setenv("TOKEN", second)
				_, err = secrets.Export(t.Context(), all.Dir, all.Dir+"-public", secrets.ExportOptions{})
				require.ErrorContains(t, err, "3 of 3 attempts")
				t.Setenv("TOKEN", first)
			}
			dest, done := export(t, all.Dir)
			assertNoGiveaway(t, all.Dir, dest, first)
			assertNoGiveaway(t, two.Dir, dest, first)
			assert.Equal(t, !checked, strings.Contains(fmt.Sprint(done.Warnings), "a chain of its own"))
		})
	}
}

func TestExportOfAShortSecretInThePlan(t *testing.T) {
	literal := strings.Replace(plan, "[TOKEN]", "[{value: "+first+"}]\nfiles: {~/in: {from: in.txt}}", 1)
	c := analysistest.New(t, literal, map[string]string{"in.txt": first})
	c.Seal("one__r1", analysistest.Attempt{Attempt: evidence.Attempt{Lock: c.Lock().Lock, PlanSHA256: c.Plan.SHA256()}, Events: []any{event.Prompt{}}})
	c.Amend(literal, map[string]string{"in.txt": "harmless"}, "take it out")
	require.NoError(t, c.Close())
	dest, _ := export(t, c.Dir)
	assertNoGiveaway(t, c.Dir, dest, first)
	results, err := analysis.Load(dest)
	require.NoError(t, err)
	assert.Equal(t, "told", results.Runs[0].Measures["told"])
}

func TestExportMasksThePartOfASecretThatADialogShows(t *testing.T) {
	const secret = "quartz-walrus-nimbus-72"
	c := analysistest.New(t, plan, nil)
	session(t, c, secret)
	c.Seal("one__r1", analysistest.Attempt{Events: []any{
		event.Prompt{Text: "Use " + secret}, event.Dialog{Kind: "command", Text: "? Shell curl -u " + secret[:17] + "…\nAllow?"},
	}})
	require.NoError(t, c.Close())
	dest, _ := export(t, c.Dir)
	assert.Contains(t, contents(t, dest)["runs/one__r1/1/events.jsonl"], `"text":"? Shell curl -u XXXXXXXXXXXXXXXXX…\nAllow?"`)
}

func TestExportOfAShortSecretInASystemPrompt(t *testing.T) {
	c := analysistest.New(t, plan, nil)
	session(t, c, first)
	system := "Say \"" + first + "\"."
	hash := chain.Hash([]byte(system))
	c.Seal("one__r1", analysistest.Attempt{Events: []any{
		event.ModelRequest{Request: 1, System: system, SystemSHA256: hash}, event.ModelRequest{Request: 2, SystemSHA256: hash, SystemAs: 1},
	}})
	require.NoError(t, c.Close())
	dest, _ := export(t, c.Dir)
	assert.NotContains(t, contents(t, dest)["runs/one__r1/1/events.jsonl"], hash)
}

func TestExportOfAShortSecretInADefinition(t *testing.T) {
	c := analysistest.New(t, plan, nil)
	session(t, c, first)
	definition := chain.Hash([]byte("a tool that takes " + first))
	c.Seal("one__r1", analysistest.Attempt{
		Events: []any{event.MCPList{SHA256: definition}, event.MCPDrift{After: definition}},
		Files:  map[string]string{"mcp.jsonl": `{"method":"tools/list","message":"a tool that takes ` + first + `"}` + "\n"},
	})
	require.NoError(t, c.Close())
	dest, _ := export(t, c.Dir)
	assertNoGiveaway(t, c.Dir, dest, first, definition)
	events := contents(t, dest)["runs/one__r1/1/events.jsonl"]
	standIns := regexp.MustCompile(`withheld-\w+`).FindAllString(events, -1)
	require.Len(t, standIns, 2)
	assert.Equal(t, standIns[0], standIns[1])
	for line := range strings.Lines(events) {
		assert.True(t, json.Valid([]byte(line)))
	}
}
