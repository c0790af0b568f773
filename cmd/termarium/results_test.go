package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence"
	"termarium/evidence/analysis"
	"termarium/evidence/analysis/analysistest"
	"termarium/evidence/analysis/coders"
	"termarium/evidence/event"
)

const answerPlan = `# Does it ask?
version: 1
name: answer
seed: 1
repetitions: 3
factors: {client: [one, two]}
machine: sandbox
steps: [open, close]
measures:
  asked:
    main: true
    description: Did it ask?
    outcomes: [{asked: 'any(events, .type == "dialog")'}, {silent: true}]
    meanings: {asked: It showed a dialog., silent: It showed none.}
  said: {value: 'find(events, .type == "prompt").text'}
  took: {main: true, number: 'find(events, .type == "prompt").elapsed', measured_in: s}
`

// answerCampaign has mixed outcomes and a caveat for the client one, and nothing valid for the client two.
func answerCampaign(t *testing.T, said string) *analysistest.Campaign {
	c := analysistest.New(t, answerPlan, nil)
	for i, took := range []time.Duration{110762 * time.Microsecond, 2 * time.Second, 3 * time.Second} {
		a := analysistest.Attempt{Events: []any{took, event.Prompt{Text: said}}}
		if i == 0 {
			a.Events = append(a.Events, event.Dialog{Kind: "tool"})
			a.Caveats = []evidence.Caveat{{Kind: evidence.CaveatKilled}}
		}
		c.Seal(fmt.Sprint("one__r", i+1), a)
	}
	c.Seal("two__r1", analysistest.Attempt{Attempt: evidence.Attempt{Reason: event.Timeout}})
	return c
}

func resultsOf(t *testing.T, dir string, o resultsOptions) string {
	t.Helper()
	var out strings.Builder
	require.NoError(t, o.run(&out, io.Discard, dir))
	return out.String()
}

func TestResultsGiveTheAnswerFirst(t *testing.T) {
	dir := answerCampaign(t, "hello").Dir
	const answer = `answer: 3 valid, 1 invalid, 2 pending
Does it ask?

client  asked         runs    95% CI  took                runs    95% CI         status
one     asked         1/3 †1  6–80%   mean 1.7 s          3/3 †1  -1.94 to 5.35  3 valid
one     silent        2/3     20–94%  median 2 s
one                                   range 0.111 to 3 s
two     no valid run                  no valid run                               0 valid, 1 invalid, 2 pending

asked: Did it ask?
  asked: It showed a dialog.
  silent: It showed none.
`
	text := resultsOf(t, dir, resultsOptions{})
	assert.Equal(t, answer, text[:len(answer)])
	assert.Contains(t, text, "  † killed\nOther measures, which --show NAME or --all prints: said.")
	assert.Regexp(t, `two +0 +1 +2 +1 +timeout 1`, text)
	assert.Regexp(t, `one +hello +3/3`, resultsOf(t, dir, resultsOptions{show: []string{"said"}}))
	require.ErrorContains(t, resultsOptions{show: []string{"siad"}}.run(io.Discard, io.Discard, dir), `did you mean "said"`)
}

func TestTablesKeepTextAsText(t *testing.T) {
	dir := answerCampaign(t, `[a|b](http://x) <i> \input{y} 5% & $z_1 --`+"\n").Dir
	markdown := resultsOf(t, dir, resultsOptions{table: "markdown", show: []string{"said"}})
	assert.Contains(t, markdown, "| client | said | runs | 95% CI | status |\n|---|---|---|---|---|\n"+
		`| one | \[a\|b\](http\://x) \<i\> \\input{y} 5% \& \$z\_1 --\\n | 3/3 †1 | 43–100% | 3 valid |`)
	latex := resultsOf(t, dir, resultsOptions{table: "latex", show: []string{"said"}})
	assert.Contains(t, latex, `one & {[}a\textbar{}b](http://x) \textless{}i\textgreater{} \textbackslash{}input\{y\} 5\% \& \$z\_1 -{}-\textbackslash{}n & 3/3 \dag{}1 & 43--100\%`)
	for _, table := range []string{markdown, latex} {
		assert.Contains(t, table, "killed: A signal")
		assert.Contains(t, table, "The campaign is unfinished")
	}
}

func TestASecretIsMaskedBeforeItIsEscapedOrCut(t *testing.T) {
	const secret = "otter~4471--heron_9035"
	plan := strings.NewReplacer("said: {", "said: {main: true, ", "machine:", "secrets: [TOKEN]\nmachine:").Replace(answerPlan)
	t.Setenv("TOKEN", secret)
	c := analysistest.New(t, plan, nil)
	c.Seal("one__r1", analysistest.Attempt{Events: []any{event.Prompt{Text: strings.Repeat("a", 50) + secret}}})
	c.Seal("two__r1", analysistest.Attempt{Events: []any{event.Prompt{Text: "b"}}})
	page, err := os.ReadFile(mustReport(t, c.Dir))
	require.NoError(t, err)
	assert.Contains(t, string(page), "aXXXXXXXXXX…, two vs one")
	for _, text := range []string{resultsOf(t, c.Dir, resultsOptions{table: "latex"}), resultsOf(t, c.Dir, resultsOptions{table: "markdown"}), string(page)} {
		assert.Contains(t, text, "aXXXXXXXXXX")
		assert.NotContains(t, text, "aotter")
	}
}

func TestLabelsFromOutside(t *testing.T) {
	c := answerCampaign(t, "hello")
	ids := strings.NewReplacer("P1", coders.PacketID(c.Campaign, "one__r1"), "P2", coders.PacketID(c.Campaign, "one__r2"))
	labelled := func(sheet string) resultsOptions {
		path := filepath.Join(t.TempDir(), "sheet.csv")
		require.NoError(t, os.WriteFile(path, []byte(ids.Replace(sheet)), 0o666))
		return resultsOptions{labels: labelsFlag{{Source: "model:m", Path: path}}}
	}

	o := labelled("\ufeffID;Asked;Tone;Score;unused;notes\r\nP1;Silent;Very polite;-1;;hm\r\nP2;;very  Polite;1;;\r\n")
	text := resultsOf(t, c.Dir, o)
	assert.Regexp(t, `asked@model:m .* tone@model:m .*\n.* silent +1/1 .* Very polite +2/2 .* -1 +1/2`, text)
	assert.Contains(t, text, "Note: The measure asked@model:m holds labels by model:m, for 1 of 6 runs.")
	assert.NotContains(t, text, "unused")
	o.json = true
	var runs []analysis.Run
	require.NoError(t, json.Unmarshal([]byte(resultsOf(t, c.Dir, o)), &runs))
	for _, run := range runs {
		assert.Contains(t, run.Warnings, "outside-labels")
		if run.ID == "one__r1" {
			assert.Equal(t, "asked", run.Measures["asked"])
			assert.Equal(t, "silent", run.Measures["asked@model:m"])
		}
	}

	for sheet, want := range map[string]string{
		"id,asked\nP1,askd\n":            `sheet.csv:2: P1, asked: unknown label "askd"`,
		"id,tone\nP1,a\nP1,b\n":          "sheet.csv:3: P1 has a second row (first on line 2)",
		"id,tone\none__r1,a\n":           `sheet.csv:2: unknown id "one__r1"`,
		"id,asked,notes\nP1,,to do\n":    "the sheet holds no label",
		"run,tone\nP1,a\n":               `no row has a column headed "id"`,
		"id,tone,tone\nP1,calm,cross\n":  `two columns are headed "tone"`,
		"id,tone\nP1,caf\xe9\nP2,calm\n": "sheet.csv:2: the label",
	} {
		require.ErrorContains(t, labelled(sheet).run(io.Discard, io.Discard, c.Dir), ids.Replace(want))
	}
}
