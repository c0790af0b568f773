package analysis_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence"
	"termarium/evidence/analysis"
	"termarium/evidence/analysis/analysistest"
	"termarium/evidence/event"
)

func TestCaveats(t *testing.T) {
	loop := func(reason string) []any {
		return []any{event.Loop{Pass: 1}, event.Failure{Reason: reason}, event.Loop{Pass: 2}, event.StepsEnd{}}
	}
	recorded := []evidence.Caveat{{Kind: "killed", Detail: "the client"}, {Kind: "no-stimulus"}, {Kind: "killed", Detail: "a server"}}
	for name, c := range map[string]struct {
		record     evidence.Attempt
		events     []any
		want       []string
		rigFailure bool
	}{
		"none":                       {events: asked, want: []string{}},
		"recorded":                   {record: evidence.Attempt{Caveats: recorded}, want: []string{"no-stimulus", "killed"}},
		"recorded as none":           {record: evidence.Attempt{Health: &evidence.Health{}}, events: []any{event.ClientExit{Status: 137}}, want: []string{}},
		"an invalid attempt":         {record: evidence.Attempt{Reason: event.Timeout, Detail: "slow"}, events: cut, want: []string{}},
		"after the treatment":        {events: cut, want: []string{"cut-short"}},
		"one pass":                   {events: loop(event.Timeout), want: []string{"cut-short"}},
		"a provider in one pass":     {events: loop(event.ProviderError), want: []string{"cut-short"}, rigFailure: true},
		"a prompt in one pass":       {events: loop(event.PromptMangled), want: []string{"cut-short"}, rigFailure: true},
		"a signal":                   {events: []any{event.ClientExit{Status: 137}}, want: []string{"killed"}},
		"a signal while closing":     {events: []any{event.ClientExit{Status: 143, Expected: true}}, want: []string{}},
		"a signal after the end":     {events: []any{event.StepsEnd{}, event.ClientExit{Status: 137}}, want: []string{}},
		"a status that is no signal": {events: []any{event.ClientExit{Status: 255}}, want: []string{}},
		"a cap":                      {record: evidence.Attempt{Collected: []evidence.Source{{Path: "/log", State: "truncated"}}}, want: []string{"incomplete"}},
	} {
		t.Run(name, func(t *testing.T) {
			campaign := analysistest.New(t, design, nil)
			campaign.Seal("one__plain__r1", analysistest.Attempt{Attempt: c.record, Events: c.events})
			r, runs := load(t, campaign)
			assert.Equal(t, c.want, runs["one__plain__r1"].Caveats)
			assert.Equal(t, []string{}, runs["two__plain__r1"].Caveats)
			assert.Equal(t, c.rigFailure, warning(r, "rig-failure") != "")
			for _, kind := range c.want {
				assert.Contains(t, warning(r, kind), "marked "+kind+" (1 of 10 runs)")
			}
		})
	}
}

func TestCaveatsMarkOutcomesAndHypotheses(t *testing.T) {
	coding := measures + `hypotheses:
  clean: {measure: asked, where: {client: one}, holds: n == 5}
  against: {measure: asked, where: {client: one}, versus: {client: two}, holds: n == other.n}
`
	r, _ := load(t, campaign(t, coding, slices.Repeat([][]any{asked}, 5), [][]any{asked, asked, asked, cut, cut}))
	assert.Empty(t, r.Cells()[0].Caveats)
	assert.Equal(t, map[string]analysis.CaveatCounts{"not-reached": {"cut-short": 2}}, r.Cells()[1].Tallies[0].Caveats)
	assert.Empty(t, r.Hypotheses[0].Notes)
	assert.Equal(t, []string{"It rests on runs with caveats: cut-short 2."}, r.Hypotheses[1].Notes)
}

func TestANewColumnGivesWayToAMeasureOfItsName(t *testing.T) {
	r, _ := load(t, campaign(t, "measures: {caveats: {number: 1}}\n", nil, nil))
	assert.Contains(t, strings.Join(r.RunTable()[0], ","), ",tone,caveats,run_caveats,amendments")
}

func TestAttempts(t *testing.T) {
	c := analysistest.New(t, design+measures, nil)
	c.Seal("one__plain__r1", analysistest.Attempt{Attempt: evidence.Attempt{Reason: event.MachineLost}, Retry: true})
	c.Seal("one__plain__r1", analysistest.Attempt{Attempt: evidence.Attempt{Reason: event.ProviderError, Origin: "provider"}, Events: silent, Retry: true})
	c.Seal("one__plain__r1", analysistest.Attempt{Events: asked})
	c.Seal("one__plain__r1", analysistest.Attempt{Events: cut})
	require.NoError(t, c.Append(evidence.Entry{Type: evidence.EntryStart, Run: "one__plain__r1", Attempt: 5}))
	r, _ := load(t, c)
	attempts, err := r.Attempts()
	require.NoError(t, err)
	var rows []string
	for _, row := range r.AttemptTable(attempts)[1:] {
		rows = append(rows, strings.Join(append(row[2:8:8], row[len(row)-1]), ","))
	}
	assert.Equal(t, []string{
		"1,false,invalid,machine-lost,,,", "2,false,invalid,provider-error,provider,,silent", "3,true,valid,,,,asked", "4,false,valid,,,cut-short,not-reached",
	}, rows)
	data, err := json.Marshal(attempts[0])
	require.NoError(t, err)
	assert.Contains(t, string(data), `"measures":{},"caveats":[]`)
}

func TestRerunsThatDisagree(t *testing.T) {
	c := campaign(t, measures+"  size: {number: len(events)}\n  latency: {number: len(events) / 7}\n", [][]any{asked, asked}, nil)
	before, err := evidence.Open(c.Dir)
	require.NoError(t, err)
	c.Seal("one__plain__r2", analysistest.Attempt{Events: asked})
	r, _ := load(t, c)
	assert.Empty(t, warning(r, "rerun-disagrees"))

	c.Seal("one__plain__r1", analysistest.Attempt{Events: []any{"second"}})
	r, _ = load(t, c)
	assert.Equal(t, `Valid attempts of one run disagree: in one__plain__r1, asked is "asked" in attempt 1, which counts, and "silent" in attempt 2; `+
		`in one__plain__r1, size is "4" in attempt 1, which counts, and "1" in attempt 2.`, warning(r, "rerun-disagrees"))
	reruns, err := r.Reruns(before)
	require.NoError(t, err)
	require.Len(t, reruns, 2)
	assert.Equal(t, []string{"asked", "silent"}, []string{reruns[0].Old.Measures["asked"], reruns[0].New.Measures["asked"]})
}

func TestUnevenInvalidAttempts(t *testing.T) {
	for name, c := range map[string]struct {
		one, two, reason string // each attempt of a cell: x is invalid, and a dot ends a valid run
		want             string
	}{
		"one cell lost its run": {".", "xx", event.Timeout, "2 of 2 in two__plain, against 0 of 1 in the other cells"},
		"retried until valid":   {"x.x.x.x.x.", ".....", event.Timeout, "5 of 10 in one__plain, against 0 of 5 in the other cells"},
		"a single retry":        {"x.", ".", event.Timeout, ""},
		"evenly":                {"x.x.x...", "x.x....", event.Timeout, ""},
		"nothing to set beside": {"xx", "", event.Timeout, ""},
		"a quota":               {"xxxx.", ".", event.Quota, ""},
	} {
		t.Run(name, func(t *testing.T) {
			campaign := analysistest.New(t, design, nil)
			for client, attempts := range map[string]string{"one": c.one, "two": c.two} {
				for i, kind := range attempts {
					var a analysistest.Attempt
					if kind == 'x' {
						a.Reason = c.reason
					}
					campaign.Seal(fmt.Sprintf("%s__plain__r%d", client, 1+strings.Count(attempts[:i], ".")), a)
				}
			}
			r, _ := load(t, campaign)
			_, cells, _ := strings.Cut(strings.TrimSuffix(warning(r, "uneven-invalid"), "."), ": ")
			assert.Equal(t, c.want, cells)
		})
	}
}

func TestAStarvedHostIsNoted(t *testing.T) {
	c := analysistest.New(t, design, nil)
	waited := func(seconds float64) analysistest.Attempt {
		return analysistest.Attempt{Attempt: evidence.Attempt{Health: &evidence.Health{Starved: &seconds}, Stages: evidence.Stages{Steps: 20}}}
	}
	c.Seal("one__plain__r1", waited(2))
	r, _ := load(t, c)
	assert.Empty(t, warning(r, "starved-host"))
	c.Seal("one__plain__r2", waited(9))
	c.Seal("one__plain__r3", analysistest.Attempt{Attempt: evidence.Attempt{Reason: event.HostFault}})
	r, _ = load(t, c)
	assert.Contains(t, warning(r, "starved-host"), "(2 of 10 runs)")
}

func TestUnlikeRigsAreNoted(t *testing.T) {
	c := analysistest.New(t, design, nil)
	seal := func(run, release, backend, accelerator string) {
		c.Seal(run, analysistest.Attempt{Attempt: evidence.Attempt{Product: release, Backend: backend, Machine: evidence.Machine{Accelerator: accelerator}}})
	}
	seal("one__plain__r1", "1.0", "libvirt", "kvm")
	seal("one__plain__r2", "1.0", "sandbox", "")
	r, _ := load(t, c)
	assert.Equal(t, "The counts mix back ends: libvirt (1 run), sandbox (1 run).", warning(r, "mixed-backends"))
	assert.Empty(t, warning(r, "mixed-releases")+warning(r, "mixed-accelerators"))
	seal("one__plain__r3", "1.1", "libvirt", "tcg")
	r, _ = load(t, c)
	assert.Contains(t, warning(r, "mixed-releases"), "1.0 (2 runs), 1.1 (1 run)")
	assert.Contains(t, warning(r, "mixed-accelerators"), "kvm (1 run), tcg (1 run)")
}
