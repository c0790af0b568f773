package analysis_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence"
	"termarium/evidence/analysis"
	"termarium/evidence/analysis/analysistest"
	"termarium/evidence/event"
	"termarium/plans"
)

const amendable = `version: 1
name: study
seed: 7
repetitions: 2
factors:
  client: [one, two]
  tone: {plain: {word: hello}, polite: {word: please}}
machine: sandbox
env: {A: "1", B: "2"}
files: {~/notes: {from: notes.txt}}
answers: {tool: once}
model: {script: [{when: greet, say: Yes}]}
servers: {lab: {revisions: {before: [ping], after: [ping, pong]}}}
steps:
  - phase: first
  - open:
  - treatment:
  - phase: second
  - prompt: ${{ tone.word }}
  - if: {when: factors.client == "two", then: [wait: 1s]}
  - run: make test
  - run: sh lint.sh
measures:
  asked:
    description: Did it ask?
    phase: second
    outcomes: [asked: 'any(events, .type == "dialog")', silent: true]
  called: {value: 'any(events, .type == "mcp.call" && .server == "lab" && .tool == "ping" && .revision == "before")'}
  late: {value: 'any(events, .type == "dialog" && .phase == "second")'}
  tested: {value: 'any(events, .type == "run" && .command == "make test")'}
  linted: {value: 'any(events, .type == "run" && .command contains "lint")'}
hypotheses:
  asks: {measure: asked, where: {client: one, tone: plain}, holds: share.asked == 1}
`

// amendableFiles returns the files beside the plan, with some text replaced.
func amendableFiles(edit *strings.Replacer) map[string]string {
	profile := analysistest.Profile("one") + "install: {npm: one, version: 1.0.0}\n" +
		"description: A client.\nargs: ['{{\"--quiet\"}}']\nmodes: {bold: {args: [--bold]}}\n"
	return map[string]string{"notes.txt": edit.Replace("milk"), "copy.txt": "milk", "clients/one.yaml": edit.Replace(profile)}
}

// halfRun returns a campaign with a valid run in each cell.
func halfRun(t *testing.T) *analysistest.Campaign {
	c := analysistest.New(t, amendable, amendableFiles(strings.NewReplacer()))
	events := []any{
		"first", event.Treatment{}, "second", event.Dialog{Kind: "tool"},
		event.MCPCall{MCP: event.MCP{Server: "lab", Revision: "before"}, Tool: "ping"}, event.Run{Command: "make test"},
		event.Run{Command: "sh lint.sh"},
	}
	for _, cell := range c.Plan.Cells() {
		c.Seal(cell.ID+"__r1", analysistest.Attempt{Events: events})
	}
	return c
}

func amend(c *analysistest.Campaign, oldAndNew ...string) {
	edit := strings.NewReplacer(oldAndNew...)
	c.Amend(edit.Replace(amendable), amendableFiles(edit), "a reason")
}

func TestEarlierPlanMarksOnlyTheCellsThatChanged(t *testing.T) {
	const all, one = "one__plain one__polite two__plain two__polite", "one__plain one__polite"
	for _, c := range []struct{ old, new, cells, key string }{
		{"word: hello", "word: hi", "one__plain two__plain", "steps"},
		{"wait: 1s", "wait: 2s", "two__plain two__polite", "steps"},
		{"milk", "eggs", all, "files"},
		{"from: notes.txt", "from: notes.txt, executable: true", all, "files"},
		{"tool: once", "tool: deny", all, "answers"},
		{"when: greet", "when: other", all, "model"},
		{"pong", "pang", all, "servers"},
		{`A: "1"`, `A: "3"`, all, "env"},
		{"seed: 7", "seed: 7\ntimeouts: {turn: 1s}", all, "timeouts"},
		{"seed: 7", "seed: 7\ntrusted: false", all, "trusted"},
		{"seed: 7", "seed: 7\nversions: {one: 1.2.3}", one, "versions"},
		{"machine: sandbox", "machine: libvirt", all, "machine"},
		{"ready: ready", "ready: idle", one, "profile"},
		{"--quiet", "--loud", one, "profile"},
		{old: "--bold", new: "--bolder"},
		{old: "A client.", new: "The client. # and a comment"},
		{old: "from: notes.txt", new: "from: copy.txt"},
		{old: `A: "1", B: "2"`, new: `B: "2", A: "1"`},
		{old: "version: 1\n", new: "# every line moves\nversion: 1\n"},
		{old: "repetitions: 2", new: "repetitions: 9\nattempts: 4"},
		{old: "polite: {", new: "rude: {word: now}, polite: {"},
		{old: "silent: true", new: "quiet: true"},
		{old: "== 1}", new: "> 0}"},
	} {
		t.Run(c.new, func(t *testing.T) {
			campaign := halfRun(t)
			amend(campaign, c.old, c.new)
			campaign.Seal("one__plain__r2", analysistest.Attempt{Events: asked})
			r, runs := load(t, campaign)
			var marked []string
			for _, g := range r.Cells() {
				if g.Caveats[evidence.CaveatEarlierPlan] > 0 {
					marked = append(marked, g.Name)
					assert.Equal(t, []evidence.Caveat{{Kind: "earlier-plan", Detail: "amended since this attempt: " + c.key}}, runs[g.Name+"__r1"].CaveatDetails)
				}
			}
			assert.Equal(t, c.cells, strings.Join(marked, " "))
			assert.Empty(t, runs["one__plain__r2"].Caveats)
		})
	}
}

func TestAnAmendmentThatWasUndoneMarksOnlyItsOwnRuns(t *testing.T) {
	c := halfRun(t)
	amend(c, "hello", "hi", "== 1}", "> 0}")
	c.Seal("one__plain__r2", analysistest.Attempt{Events: silent})
	amend(c)
	r, runs := load(t, c)
	assert.Empty(t, runs["one__plain__r1"].Caveats)
	assert.Equal(t, []string{"earlier-plan"}, runs["one__plain__r2"].Caveats)
	assert.False(t, r.Hypotheses[0].AfterData)
}

func TestPooledPlansAreCountedApart(t *testing.T) {
	c := halfRun(t)
	amend(c, "hello", "hi", "== 1}", ">= 0.5}")
	c.Seal("one__plain__r2", analysistest.Attempt{Events: silent})
	r, _ := load(t, c)
	locks := r.Cells()[0].Locks
	require.Len(t, locks, 2)
	assert.Equal(t, []string{"asked 1/1", "silent 1/1", c.Lock().Lock}, []string{locks[0].Tallies[0].String(), locks[1].Tallies[0].String(), locks[1].Lock})
	assert.True(t, r.Hypotheses[0].AfterData)
	assert.Equal(t, []string{
		"Written after the data: an amendment changed this hypothesis.", "It rests on runs with caveats: earlier-plan 1.",
		"Under the first plan: asked 1/1.", "Under amendment 1: silent 1/1.",
	}, r.Hypotheses[0].Notes)
}

func TestAnalysisThatWasWrittenAfterTheData(t *testing.T) {
	for _, c := range []struct {
		old, new, want string
		marked         bool
	}{
		{"silent: true", "quiet: true", "the measure asked was changed.", true},
		{"  late:", "  later:", "the measure late was removed; the measure later was added.", false},
		{"  asks:", "  always:", "the hypothesis always was added; the hypothesis asks was removed.", true},
		{"client: one, tone", "client: two, tone", "the hypothesis asks was changed.", true},
		{"seed: 7", "seed: 7\nrequire: [len(events) > 0]", "`require` was changed, and earlier attempts stay valid or invalid as they were sealed.", false},
		{"Did it ask?", "Was there a question?", "", false},
	} {
		t.Run(c.new, func(t *testing.T) {
			campaign := halfRun(t)
			amend(campaign, c.old, c.new)
			r, _ := load(t, campaign)
			_, edits, _ := strings.Cut(warning(r, "after-data"), ": ")
			assert.Equal(t, c.want, edits)
			assert.Equal(t, c.marked, r.Hypotheses[0].AfterData)
		})
	}

	c := analysistest.New(t, amendable, amendableFiles(strings.NewReplacer()))
	c.Seal("one__plain__r1", analysistest.Attempt{Attempt: evidence.Attempt{Reason: event.NotReady}})
	amend(c, "== 1}", "> 0}")
	c.Seal("one__plain__r1", analysistest.Attempt{Events: asked})
	r, _ := load(t, c)
	assert.False(t, r.Hypotheses[0].AfterData, "there were no data yet")
}

func TestAnAmendmentCannotRecodeRunsByRenaming(t *testing.T) {
	for name, c := range map[string]struct {
		edits []string
		want  string
	}{
		"a phase":                  {[]string{"second", "next"}, `as "not-reached" instead of "asked": it looks for the phase "next"`},
		"a phase in a condition":   {[]string{"    phase: second\n", "", "second", "next"}, `the measure "late"`},
		"two phases swapped":       {[]string{"second", "first", "first", "second"}, `as "silent" instead of "asked"`},
		"a phase and its measures": {[]string{"second", "next", "  asked:\n", "  again:\n", "measure: asked", "measure: again"}, `the measure "again"`},
		"a phase split off":        {[]string{"  - run: make", "  - phase: third\n  - run: make", "    phase: second", "    phase: third"}, `the phase "third"`},
		"a server":                 {[]string{"lab", "bench"}, `the server "bench"`},
		"a revision":               {[]string{"before", "old"}, `the revision "old"`},
		"a tool":                   {[]string{"ping", "poke"}, `the tool "poke"`},
		"a command":                {[]string{"make test", "make check"}, `the command "make check"`},
		"part of a command":        {[]string{"sh lint", "sh vet", `"lint"`, `"vet"`}, `the command "sh vet.sh"`},
		"a phase that none reads":  {edits: []string{"first", "start"}},
		"both names accepted":      {edits: []string{`== "lab"`, `in ["lab", "bench"]`, "lab:", "bench:"}},
		"a measure mended":         {edits: []string{"    phase: second", "    phase: first"}},
		"another prompt":           {edits: []string{"hello", "hi"}},
		"a new phase and measure":  {edits: []string{"measures:\n", "  - phase: third\nmeasures:\n  more: {phase: third, number: len(events)}\n"}},
	} {
		t.Run(name, func(t *testing.T) {
			edit := strings.NewReplacer(c.edits...)
			plan, err := plans.Load(analysistest.WritePlan(t, edit.Replace(amendable), amendableFiles(edit)), nil)
			require.NoError(t, err)
			err = analysis.CheckAmendment(halfRun(t).Campaign, plan)
			if c.want == "" {
				require.NoError(t, err)
				return
			}
			require.ErrorContains(t, err, c.want)
			unbegun := analysistest.New(t, amendable, amendableFiles(strings.NewReplacer()))
			require.NoError(t, analysis.CheckAmendment(unbegun.Campaign, plan))
		})
	}
}

func TestAPhaseThatARunsPlanLackedIsNotCodedAsUnreached(t *testing.T) {
	c := halfRun(t)
	amend(c, "second", "next")
	c.Seal("one__plain__r2", analysistest.Attempt{Events: []any{"next", event.Dialog{Kind: "tool"}}})
	r, runs := load(t, c)
	assert.Equal(t, analysis.MeasureFailed, runs["one__plain__r1"].Measures["asked"])
	assert.Contains(t, warning(r, "measure-failed"), `a plan that had no phase "next"`)
	assert.Equal(t, analysis.Undecided, r.Hypotheses[0].Verdict)
}
