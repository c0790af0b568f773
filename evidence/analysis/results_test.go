package analysis_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence"
	"termarium/evidence/analysis"
	"termarium/evidence/analysis/analysistest"
	"termarium/evidence/event"
)

const design = `version: 1
name: study
seed: 7
repetitions: 5
factors:
  client: [one, two]
  tone: {plain: {tool: ping}}
machine: sandbox
steps:
  - phase: first
  - treatment:
  - phase: second
`

const measures = `measures:
  asked:
    phase: second
    outcomes:
      - asked: any(events, .type == "dialog")
      - called: any(events, .ok && .tool == "${{ tone.tool }}")
      - silent: true
`

var (
	asked  = []any{"first", event.Treatment{}, "second", event.Dialog{Kind: "tool"}}
	silent = []any{"first", event.Dialog{Kind: "tool"}, event.Treatment{}, "second"}
	cut    = []any{"first", event.Treatment{}, event.Failure{Reason: event.Timeout}}
)

// campaign seals a run of the client one for each of the first timelines, and of two for each of the second.
func campaign(t *testing.T, coding string, one, two [][]any) *analysistest.Campaign {
	c := analysistest.New(t, design+coding, nil)
	for client, timelines := range map[string][][]any{"one": one, "two": two} {
		for i, events := range timelines {
			c.Seal(fmt.Sprintf("%s__plain__r%d", client, i+1), analysistest.Attempt{Events: events})
		}
	}
	return c
}

func load(t *testing.T, c *analysistest.Campaign) (*analysis.Results, map[string]analysis.Run) {
	r, err := analysis.Load(c.Dir)
	require.NoError(t, err)
	runs := map[string]analysis.Run{}
	for _, run := range r.Runs {
		runs[run.ID] = run
	}
	return r, runs
}

func TestMeasures(t *testing.T) {
	call := event.MCPCall{Tool: "ping", OK: true}
	for name, c := range map[string]struct {
		measure string
		events  []any
		want    string
	}{
		"the first match wins":     {`outcomes: [a: "false", b: "true", c: "true"]`, asked, "b"},
		"no match":                 {`outcomes: [a: "false"]`, asked, "uncoded"},
		"only its phase":           {`phase: second, outcomes: [a: 'any(events, .type == "dialog")', b: true]`, silent, "b"},
		"every phase":              {`phase: second, outcomes: [a: 'any(all_events, .type == "dialog")', b: true]`, silent, "a"},
		"a phase never reached":    {`phase: second, outcomes: [a: true]`, cut, "not-reached"},
		"a number never reached":   {`phase: second, number: len(events)`, cut, "not-reached"},
		"factors":                  {`value: factors.client + "/" + factors.tone`, asked, "one/plain"},
		"a count":                  {`number: 'count(events, .type == "phase")'`, asked, "2"},
		"a latency":                {`number: 'find(events, .ok).elapsed - events[0].elapsed'`, []any{100 * time.Millisecond, "first", 300 * time.Millisecond, call}, "0.2"},
		"a latency of nothing":     {`number: 'find(events, .ok).elapsed - events[0].elapsed'`, asked, "none"},
		"a division by zero":       {`number: '1 / count(events, .ok)'`, asked, "none"},
		"a list":                   {`value: 'uniq(map(events, .phase))'`, asked, "first,second"},
		"the rig's tidying":        {`number: 'count(all_events, .ok)'`, []any{"first", call, event.StepsEnd{}, call}, "1"},
		"telemetry that came late": {`number: 'count(events, .ok)'`, []any{"first", 2 * time.Second, event.StepsEnd{}, time.Second, call}, "1"},
	} {
		t.Run(name, func(t *testing.T) {
			_, runs := load(t, campaign(t, "measures: {m: {"+c.measure+"}}\n", [][]any{c.events}, nil))
			assert.Equal(t, map[string]string{"m": c.want}, runs["one__plain__r1"].Measures)
		})
	}
}

func TestAMeasureThatFailsCostsOnlyThatValue(t *testing.T) {
	coding := measures + `  count: {number: 'int(find(events, .type == "prompt").text)'}
  text: {value: 'find(events, .type == "prompt").text'}
hypotheses:
  lucky: {measure: count, where: {client: one}, holds: 'max(numbers) == 3'}
  elsewhere: {measure: count, where: {client: two}, holds: 'max(numbers) == 3'}
`
	good, bad := append(slices.Clone(asked), event.Prompt{Text: "3"}), append(slices.Clone(asked), event.Prompt{Text: analysis.MeasureFailed})
	r, runs := load(t, campaign(t, coding, [][]any{bad, good, good, good, good}, [][]any{good, good, good, good, good}))
	assert.Equal(t, map[string]string{"asked": "asked", "count": "(measure failed)", "text": `"(measure failed)"`}, runs["one__plain__r1"].Measures)
	assert.Equal(t, "median 3 in 4/5, (measure failed) 1/5", r.Cells()[0].Tallies[1].String())
	assert.Regexp(t, `count could not be applied to 1 of 10 runs.* runs/one__plain__r1/1: plan/plan.yaml:20: .*int`, warning(r, "measure-failed"))
	assert.Equal(t, analysis.Undecided, r.Hypotheses[0].Verdict)
	assert.Equal(t, analysis.Holds, r.Hypotheses[1].Verdict)

	c, err := analysis.Compare(r, r, nil)
	require.NoError(t, err)
	assert.True(t, c.Differs(1), "two failures are no agreement")
}

// warning returns the text of the first warning of a kind, or nothing.
func warning(r *analysis.Results, kind string) string {
	if i := slices.IndexFunc(r.Warnings, func(w analysis.Warning) bool { return w.Kind == kind }); i >= 0 {
		return r.Warnings[i].Text
	}
	return ""
}

func TestDamagedEvidenceGivesNoResults(t *testing.T) {
	c := campaign(t, measures, [][]any{asked}, nil)
	path := filepath.Join(c.Dir, "runs/one__plain__r1/1/events.jsonl")
	require.NoError(t, os.Chmod(path, 0o600))
	require.NoError(t, os.WriteFile(path, nil, 0o600))
	_, err := analysis.Load(c.Dir)
	require.ErrorContains(t, err, "events.jsonl: changed")
}

func TestACountedRunThatWasCutShortIsNoted(t *testing.T) {
	c := campaign(t, measures, [][]any{asked}, nil)
	c.Seal("two__plain__r1", analysistest.Attempt{Attempt: evidence.Attempt{Reason: event.NotReady, Detail: "no composer"}})
	r, _ := load(t, c)
	assert.NotContains(t, r.Runs[0].Warnings, "cut-short")

	c.Seal("two__plain__r2", analysistest.Attempt{Attempt: evidence.Attempt{Detail: "timeout: no end of the turn"}, Events: cut})
	r, _ = load(t, c)
	i := slices.IndexFunc(r.Warnings, func(w analysis.Warning) bool { return w.Kind == "cut-short" })
	require.GreaterOrEqual(t, i, 0)
	assert.Contains(t, r.Warnings[i].Text, "(1 of 10 runs)")
}

func TestRunsAndWarnings(t *testing.T) {
	c := campaign(t, measures, [][]any{{"first", "second", event.MCPCall{Tool: "ping", OK: true}}, asked}, nil)
	c.Seal("two__plain__r1", analysistest.Attempt{Attempt: evidence.Attempt{Reason: event.NotReady}, Retry: true})
	c.Seal("two__plain__r1", analysistest.Attempt{Attempt: evidence.Attempt{Reason: event.Timeout}, Events: asked})
	require.NoError(t, c.Append(evidence.Entry{Type: evidence.EntryRerun, Runs: []string{"one__plain__r2"}, Supersede: true, Reason: "a doubt"}))
	c.Amend(design+measures+"# mended\n", nil, "a pattern")
	c.Seal("one__plain__r2", analysistest.Attempt{Attempt: evidence.Attempt{Client: evidence.Client{Version: "2"}}, Events: silent})

	r, runs := load(t, c)
	for i, planned := range c.Plan.Runs() {
		assert.Equal(t, planned.ID, r.Runs[i].ID)
	}
	assert.Equal(t, analysis.Decision{Outcome: "called", Condition: `any(events, .ok && .tool == "ping")`, Events: []int{3}}, runs["one__plain__r1"].Decided["asked"])
	for id, want := range map[string]string{
		"one__plain__r2": `"status":"valid","reason":"","attempt":2,"attempts":2,"factors":{"client":"one","tone":"plain"},"measures":{"asked":"silent"}`,
		"two__plain__r1": `"status":"invalid","reason":"timeout","attempt":2,"attempts":2,"factors":{"client":"two","tone":"plain"},"measures":{}`,
		"two__plain__r2": `"status":"pending","reason":"","attempt":0,"attempts":0,"factors":{"client":"two","tone":"plain"},"measures":{}`,
	} {
		data, err := json.Marshal(runs[id])
		require.NoError(t, err)
		assert.Contains(t, string(data), `{"run":"`+id+`",`+want)
	}
	assert.Equal(t, []string{"scripted-model", "sandbox", "not-frozen", "unfinished", "invalid", "superseded", "rerun-disagrees", "uneven-invalid", "amended", "mixed-versions", "unrecordable"}, r.Runs[0].Warnings)
	require.Len(t, r.Deviations, 2)
	assert.Equal(t, []string{"a doubt", "a pattern"}, []string{r.Deviations[0].Reason, r.Deviations[1].Reason})

	cells := r.Cells()
	assert.Equal(t, "called 1/2, silent 1/2", cells[0].Tallies[0].String())
	assert.Equal(t, map[string]int{"not-ready": 1, "timeout": 1}, cells[1].Failures)
	assert.Equal(t, []int{0, 1, 4, 2}, []int{cells[1].Valid, cells[1].Invalid, cells[1].Pending, cells[1].Attempts})
}

func TestTables(t *testing.T) {
	coding := measures + "  status: {phase: second, number: len(events)}\n"
	r, _ := load(t, campaign(t, coding, [][]any{asked, cut}, [][]any{silent}))
	lines := func(rows [][]string) (text []string) {
		for _, row := range rows {
			text = append(text, strings.Join(row, ","))
		}
		return text
	}
	runs := lines(r.RunTable())
	assert.Equal(t, "run,block,status,reason,attempt,attempts,client_version,model,backend,frozen,exploratory,client,tone,asked,measure_status,caveats,amendments", runs[0])
	assert.Contains(t, runs, "one__plain__r1,1,valid,,1,1,,scripted,sandbox,false,false,one,plain,asked,2,,0")
	assert.Contains(t, runs, "one__plain__r2,2,valid,,1,1,,scripted,sandbox,false,false,one,plain,not-reached,,cut-short,0")

	groups, err := r.By([]string{"tone"})
	require.NoError(t, err)
	counts := lines(r.CountTable([]string{"tone"}, groups))
	assert.Equal(t, "tone,measure,outcome,count,n,share,low,high,min,median,mean,max,exploratory,mean_low,mean_high,caveats,amendments", counts[0])
	assert.Regexp(t, `^plain,asked,called,0,3,0,0,0\.5614\d+,,,,,false,,,,0$`, counts[2])
	assert.Regexp(t, `^plain,status,measured,2,3,0\.6666.*,1,1\.5,1\.5,2,false,-4\.85310236809,7\.85310236809,,0$`, counts[5])

	_, err = r.By([]string{"tones"})
	require.ErrorContains(t, err, `did you mean "tone"?`)
}

func TestHypotheses(t *testing.T) {
	cases := [][3]string{
		{`where: {client: one}, holds: share.asked == 1 && low.asked > 0.56`, analysis.Holds, "asked 5/5"},
		{`where: {client: one}, holds: 'high["not-reached"] < 0.4'`, analysis.Fails, "asked 5/5"},
		{`holds: counts.asked == 6 && n == 10`, analysis.Holds, "asked 6/10, silent 3/10, not-reached 1/10"},
		{`each: client, holds: share.asked > 0.5`, analysis.Fails, "two: asked 1/5, silent 3/5, not-reached 1/5"},
		{`where: {client: one}, versus: {client: two}, holds: p < 0.05 && share.asked > other.share.asked`, analysis.Holds,
			"asked 5/5 versus asked 1/5, silent 3/5, not-reached 1/5, p = 0.0476"},
		{`min_runs: 11, holds: true`, analysis.Undecided, "10 valid runs, of at least 11 needed"},
	}
	coding := measures + "  size: {phase: second, number: len(events)}\n  gap: {number: 'find(events, .ok).elapsed'}\nhypotheses:\n"
	for i, c := range cases {
		coding += fmt.Sprintf("  h%d: {measure: asked, %s}\n", i, c[0])
	}
	coding += "  median: {measure: size, holds: median(numbers) == 2}\n  nothing: {measure: gap, holds: mean(numbers) < 1}\n"
	cases = append(cases, [3]string{"", analysis.Holds, "median 2 in 9/10, not-reached 1/10"}, [3]string{"", analysis.Undecided, "no run gave a number"})

	r, _ := load(t, campaign(t, coding, [][]any{asked, asked, asked, asked, asked}, [][]any{asked, silent, silent, silent, cut}))
	for i, c := range cases {
		assert.Equal(t, c[1:], append([]string{r.Hypotheses[i].Verdict}, r.Hypotheses[i].Grounds...), c[0])
	}
	r, _ = load(t, campaign(t, coding, [][]any{asked}, nil))
	assert.Equal(t, analysis.Undecided, r.Hypotheses[0].Verdict)
	assert.Equal(t, []string{"runs are pending"}, r.Hypotheses[0].Grounds)
	assert.Empty(t, r.Hypotheses[0].Notes)
	assert.ElementsMatch(t, []string{"one__plain", "two__plain"}, r.Hypotheses[4].Cells)
}

func TestExploratoryMeasures(t *testing.T) {
	c := campaign(t, measures+"hypotheses: {h: {measure: asked, holds: n > 0}}\n", [][]any{asked}, nil)
	recode := func(text string) (*analysis.Results, error) {
		path := filepath.Join(t.TempDir(), "more.yaml")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o666))
		return analysis.LoadWith(c.Dir, path)
	}
	other := "measures: {tool: {value: '\"${{ tone.tool }}\"'}}\n"
	for _, text := range []string{other, design + other} {
		r, err := recode(text)
		require.NoError(t, err)
		assert.Equal(t, "ping 1/1", r.Cells()[0].Tallies[0].String())
		assert.Equal(t, "exploratory", r.Warnings[0].Kind)
		assert.Empty(t, r.Hypotheses)
	}
	r, err := recode("hypotheses: {later: {measure: asked, holds: n > 1}}")
	require.NoError(t, err)
	require.Len(t, r.Hypotheses, 1)
	assert.Equal(t, "later", r.Hypotheses[0].Name)

	for text, want := range map[string]string{
		"mesures: {}": `more.yaml:1: unknown key "mesures"`,
		"- a":         "more.yaml:1: expected keys and values",
		"measures:\n  m: {phase: third, value: 1}": `more.yaml:2: unknown phase "third"`,
	} {
		_, err := recode(text)
		require.ErrorContains(t, err, want)
	}
}

func TestCompare(t *testing.T) {
	before, _ := load(t, campaign(t, measures, [][]any{asked, asked, asked, asked, asked}, [][]any{asked, silent}))
	after, _ := load(t, campaign(t, measures, [][]any{asked, silent, silent, cut, cut}, [][]any{silent, asked, asked, silent}))
	c, err := analysis.Compare(before, after, nil)
	require.NoError(t, err)
	require.Len(t, c.Differences, 2)
	assert.True(t, c.Differences[0].Changed)
	assert.InDelta(t, 0.047619, *c.Differences[0].P, 1e-6)
	assert.False(t, c.Differences[1].Changed, "the same shares of more runs")

	partial, _ := load(t, campaign(t, strings.Replace(measures, "silent: true", "silent: 1 == 1", 1), nil, [][]any{asked}))
	c, err = analysis.Compare(before, partial, nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"cell one__plain: no valid run in " + partial.Campaign.Dir}, c.Skipped)
	assert.Contains(t, strings.Join(c.Warnings, "\n"), "define the measure asked differently")

	empty, _ := load(t, campaign(t, measures, nil, nil))
	_, err = analysis.Compare(before, empty, nil)
	require.ErrorContains(t, err, "nothing to compare")
}
