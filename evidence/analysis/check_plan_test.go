package analysis_test

import (
	"fmt"
	"os"
	"path/filepath"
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

// lab is a plan in which the client `one` asks and gives notice, and `two` does neither.
const lab = `version: 1
name: lab
seed: 1
repetitions: 1
factors:
  client: [one, two]
  seen: {all: {on: true, login: false}, little: {on: false, login: true}}
machine: libvirt
secrets: [TOKEN]
answers: {tool: [session, once]}
servers:
  desk: {revisions: {A: [ring], B: [ring, knock], C: [shout]}}
  files: {command: [serve]}
steps:
  - phase: before
  - open:
  - treatment:
  - phase: after
  - change: B
  - prompt: Ring.
  - run: ls
`

const varied = "telemetry: {processes: '${{ seen.on }}'}\nmodel: {login: '${{ seen.login }}'}\n"

var labFiles = map[string]string{"clients/one.yaml": analysistest.Profile("one") + `
dialogs: [{kind: tool, match: 'Run (?P<tool>\S+) on (?P<host>\S+)', selected: '^>', options: {once: Yes, deny: No}}]
notices: [{name: reloaded, match: Reloaded}]
model: {side: [{name: headline, system: x, say: y}]}
`}

func loadLab(t *testing.T, rest string) (*plans.Plan, error) {
	return plans.Load(analysistest.WritePlan(t, lab+rest, labFiles), analysis.Check)
}

// values makes a measure of each expression, each on a line of its own.
func values(expressions ...string) string {
	text := "measures:\n"
	for i, e := range expressions {
		text += fmt.Sprintf("  m%d: {value: '%s'}\n", i, e)
	}
	return text
}

func TestCheckRefusesWhatCannotExist(t *testing.T) {
	for source, want := range map[string]string{
		`any(events, .type == "dialog" && .answer == "dney")`:                             `unknown answer "dney" (did you mean "deny"?)`,
		`any(events, "dney" != .answer)`:                                                  `unknown answer "dney"`,
		`any(events, .reason in ["timeout", "host_fault"] and .type == "failure")`:        `(did you mean "host-fault"?)`,
		`find(events, .type == "failure").origin == "cleint"`:                             `(did you mean "client"?)`,
		`(find(events, .type == "failure")?.reason ?? "none") == "timout"`:                `(did you mean "timeout"?)`,
		`"reloded" in (filter(events, .type == "notice") | map(.name))`:                   `(did you mean "reloaded"?)`,
		`let e = last(events); e.type == "mcp.exit" && e.signal == "KILL"`:                `unknown signal "KILL"`,
		`any(events, .type == "mcp.change" && .signal == "SIGKILL")`:                      `(known: list_changed, none)`,
		`any(events, let t = #.type; t == "mcp.call" && #["server"] == "dsek")`:           `(did you mean "desk"?)`,
		`let wanted = ["A", "b"]; any(events, .revision in wanted)`:                       `unknown revision "b" (did you mean "B"?)`,
		`any(["prompt", "promt"], let t = #; any(events, .type == t))`:                    `unknown event type "promt"`,
		`map(events, .type) == ["phase", "promt"]`:                                        `unknown event type "promt"`,
		`any(events, any(.tools, .revision == "D"))`:                                      `unknown revision "D"`,
		`any(events, .type == "model.request" && .tools[0].sever == "desk")`:              `(did you mean "server"?)`,
		`any(events, .type == "model.request" && "ring" in .tools)`:                       `"ring" is text, but the value is an object`,
		`any(events, .type == "mcp.list" && any(.tools, .name == "ring"))`:                `is text, and has no field "name"`,
		`any(events, .purpose == "headlin")`:                                              `(did you mean "headline"?)`,
		`any(events, .type == "model.call" && .kind == "command")`:                        `unknown kind "command"`,
		`any(events, .type == "dialog" && .kind == "shell")`:                              `unknown kind "shell"`,
		`any(events, .ok && .type == "notice")`:                                           `in an event of type notice`,
		`all(events, .type != "mcp.request" || .ok)`:                                      `unknown event field "ok"`,
		`any(events, .type == "run" ? .answered : false)`:                                 `unknown event field "answered"`,
		`sum(filter(events, .type == "model.request"), .input_tokens)`:                    `unknown event field "input_tokens"`,
		`any(events, let c = #; .type == "run" && any(events, .tool == c.tool))`:          `in an event of type run`,
		`any(events, .type == "run" && .type == "prompt")`:                                `never "prompt" here, only run`,
		`any(events, .type matches "^mdl")`:                                               `no event type matches "^mdl"`,
		`any(events, hasPrefix(.type, "mpc"))`:                                            `no event type startsWith "mpc"`,
		`any(events, .pid == "1")`:                                                        `.pid is a number, but "1" is text (leave out the quotes)`,
		`any(events, .ok in ["true"])`:                                                    `.ok is true or false`,
		`any(events, .type == "run" && .output > 0)`:                                      `.output is text, but the value is a number`,
		`any(events, .pass == factors.seen)`:                                              `.pass is a number, but .seen is text`,
		`any(events, .type == "dialog" && .answer)`:                                       `a condition needs true or false, but .answer is text`,
		`any(events, "x" in .output)`:                                                     `look in text with contains`,
		`any(events, .keys contains "enter")`:                                             `contains needs text, but .keys is a list`,
		`let level = factors.seen; level == "litle"`:                                      `(did you mean "little"?)`,
		`factors.seen == "all" && factors.seen == "little" && any(events, .type == "rn")`: `unknown event type "rn"`,
		`any(events, .type == "system.exec")`:                                             "system.exec is not recorded without `telemetry: {processes: true}`",
		`all(events, .type != "system.file")`:                                             "watch",
		`none(events, .type startsWith "system.")`:                                        "not recorded without",
		`any(events, .exe endsWith "/curl")`:                                              "not recorded without",
		`!("system.connect" in map(events, .type))`:                                       "connections",
		`any(events, .type in ["run", "network.request"])`:                                "not recorded without `network`",
		`any(events, .type == "steps.end")`:                                               "no condition sees steps.end",
		`any(events, .output contains "${{ secrets.TOKEN }}")`:                            "has no value here",
	} {
		_, err := loadLab(t, values(source))
		if assert.ErrorContains(t, err, want, source) {
			assert.Regexp(t, `^\S+plan.yaml:23: [^\n]+$`, err.Error(), source)
		}
	}
}

func TestCheckAcceptsCorrectConditions(t *testing.T) {
	plan, err := loadLab(t, values(
		`any(events, .type in ["run", "mcp.call"] && .ok && (.tool == "ring" || .status == 0))`,
		`any(events, .type == "run" && .timed_out || .type == "failure" && .reason == "budget" && .origin == "operator")`,
		`any(events, .type == "mcp.loss" && .reason == "any words" || .type == "client.exit" && .signal == "SIGKILL")`,
		`any(events, .type startsWith "mcp." || .type == "mcp.call")`,
		`count(events, .type not in ["system.exec", "steps.end"] && not (.type startsWith "network."))`,
		`any(events, .server == "files" && .tool == "anything" && .arguments.path[0].deep > 1 && .revision == "")`,
		`any(events, .type == "mcp.list" && "knock" in .tools && .hashes.ring != nil && "ring" in .hashes)`,
		`any(events, .type == "model.call" && .tool == "Bash" && .kind == "shell" && .server == "")`,
		`any(events, toJSON(#) contains "x")`,
		`any(events, .verified in [nil, "text"] && .ok)`,
		`find(events, .type == "turn.end").elapsed - first(events).elapsed > 0.5 && last(events).time > "2026"`,
		`reduce(filter(events, .type == "model.reply"), #acc + .input_tokens, 0) + len(groupBy(events, .type)["run"])`,
		`flatten(map(filter(events, .type == "model.request"), .tools)) | any(.server == "desk" && .revision == "B")`,
		`any(events, lower(.type) == "run" && string(.status) == "0" && .output[0:2] == "ok" && int(.output) > 1)`,
		`"${{ seen }}" == "all" || factors.client == "codex" || any(events, .text contains "[secret TOKEN]")`,
		`concat(events[1:], all_events) | sortBy(.elapsed) | take(3) | map({{kind: .type}}) | any(.kind == "x")`,
	)+`require: ['any(events, .output contains "${{ secrets.TOKEN }}")']
ground_truth: .type == "mcp.start" || .type == "system.exec" && "serve" in .args
`)
	require.NoError(t, err)
	assert.Empty(t, analysis.Advice(plan))
}

func TestAnInstrumentThatIsOffInSomeCellsNeedsAGuard(t *testing.T) {
	const exec, call = `any(events, .type == "system.exec")`, `any(events, .type == "model.call")`
	for rest, want := range map[string]string{
		values(exec):                          "as in the cells one__little, two__little; a test of `factors`",
		values(call):                          "not recorded for a client that is logged in",
		values(`sum(events, .output_tokens)`): "logged in",
		values(`factors.seen == "little" && ` + call):                   "logged in",
		values(`factors.client == "one" && ` + call):                    "as in the cell one__little;",
		values(`none(all_events, .type == "model.request") || ` + call): "logged in",
		`ground_truth: .type == "system.exec"` + "\n":                   "not recorded without",
		`gate: {g: {passes: '` + call + `', at_least: 1}}` + "\n":       "logged in",
		`  - await: ` + exec + "\n":                                     "await and if never see them",
		`  - if: {when: '` + exec + `', then: [run: ls]}` + "\n":        "await and if never see them",

		values(`factors.seen == "all" && `+exec, call+` || factors.seen in ["little"]`):                                 "",
		values(`factors.seen != "little" ? `+call+` : nil`, `${{ seen.on }} && `+exec):                                  "",
		values(`let on = factors.seen startsWith "a"; any(events, .type == "model.call" && on)`):                        "",
		`measures: {m: {outcomes: [unseen: factors.seen == "little", called: '` + call + `']}}` + "\n":                  "",
		`require: ['none(all_events, .type == "model.request") || ` + call + `']` + "\n":                                "",
		`  - if: {when: factors.seen == "little", then: [run: ls], else: [await: '` + call + `']}` + "\n":               "",
		"  - if: {when: factors.seen == \"all\", then: [phase: p]}\nmeasures: {m: {phase: p, value: '" + exec + "'}}\n": "",
	} {
		_, err := loadLab(t, rest+varied)
		if want == "" {
			require.NoError(t, err, rest)
		} else {
			require.ErrorContains(t, err, want, rest)
		}
	}
}

func TestCheckWarnsOfWhatACellCannotProduce(t *testing.T) {
	const two, all = "the cells two__all, two__little", "the cells one__all, one__little, two__all, two__little"
	for source, want := range map[string]string{
		`any(events, .type == "notice" && .name == "reloaded")`:                 `notice with the name "reloaded", which cannot occur in ` + two,
		`any(events, .type == "notice" && .name == "tools-changed")`:            `"tools-changed", which cannot occur in ` + all,
		`any(events, .type == "dialog")`:                                        "dialog, which cannot occur in " + two,
		`any(events, .type == "dialog" && .host == "h")`:                        `the field "host", which cannot occur in ` + two,
		`factors.client == "one" && any(events, .answer == "deny")`:             `"deny", which cannot occur in the cells one__all, one__little`,
		`any(events, .type == "mcp.call" && .server == "desk" && .tool == "x")`: `the tool "x", which cannot occur in ` + all,
		`any(events, .tool == "rign")`:                                          `"rign" (did you mean "ring"?)`,
		`any(events, .revision == "C")`:                                         `the revision "C"`,
		`any(events, .revision == factors.seen)`:                                `the revision "all", which cannot occur in the cells one__all, two__all`,
		`any(events, .type == "mcp.change" && .signal == "list_changed")`:       `the signal "list_changed"`,
		`count(events, .type == "loop")`:                                        "an event of type loop",
	} {
		plan, err := loadLab(t, values(source))
		require.NoError(t, err, source)
		require.NotEmpty(t, analysis.Advice(plan), source)
		assert.Contains(t, analysis.Advice(plan)[0], `plan.yaml:23: the measure "m0" looks for `, source)
		assert.Contains(t, analysis.Advice(plan)[0], want, source)
	}
}

func TestANameBelowASiteIsNoMisspellingOfIt(t *testing.T) {
	for host, warned := range map[string]bool{"docs.example": false, "a.docs.example": false, "dosc.example": true, "adocs.example": true} {
		plan, err := loadLab(t, "sites: {docs.example: {/: Hello.}}\n"+values(`any(events, .type == "site.request" && .host == "`+host+`")`))
		require.NoError(t, err, host)
		assert.Equal(t, warned, strings.Contains(strings.Join(analysis.Advice(plan), "\n"), `did you mean "docs.example"?`), host)
	}
}

func TestCheckWarnsOfAnotherPhaseThanTheMeasures(t *testing.T) {
	plan, err := loadLab(t, `measures: {m: {phase: after, value: 'any(events, .phase == "before")'}, n: {phase: after, value: 'any(all_events, .phase == "before")'}}`)
	require.NoError(t, err)
	require.Len(t, analysis.Advice(plan), 1)
	assert.Contains(t, analysis.Advice(plan)[0], `the measure "m" looks for an event with the phase "before"`)
}

func TestCheckWarnsWhereNoOutcomeHandlesAFailure(t *testing.T) {
	const ok = `kept: 'any(events, .type == "run" && .ok)'`
	for measure, warned := range map[string]bool{
		`outcomes: [` + ok + `, lost: true]`: true,
		`phase: after, outcomes: [lost: 'none(events, .type == "run" && .ok)', failed: 'any(events, .type == "failure")']`: true,
		`outcomes: [` + ok + `, failed: 'any(events, .type == "failure")', lost: true]`:                                    false,
		`outcomes: [` + ok + `, lost: 'any(events, .type == "run")', unchecked: true]`:                                     false,
		`outcomes: [` + ok + `]`:                            false,
		`phase: before, outcomes: [` + ok + `, lost: true]`: false,
	} {
		plan, err := loadLab(t, "measures: {m: {"+measure+"}}")
		require.NoError(t, err, measure)
		advice := strings.Join(analysis.Advice(plan), "\n")
		assert.Equal(t, warned, strings.Contains(advice, `no outcome of the measure "m" handles a failure, so a run that the client cuts short may count as "lost"`), measure)
		assert.Equal(t, warned, advice != "", measure)
	}
}

func TestHypothesesNameOnlyWhatAValueCanGive(t *testing.T) {
	coding := values(`any(events, .ok)`, `find(events, .type == "failure").reason`, `last(events).output`, `factors.seen == "all" ? "wide" : "narrow"`)
	for hypothesis, want := range map[string]string{
		`m0, holds: share.ture == 0`:                  `unknown outcome "ture" (did you mean "true"?)`,
		`m1, holds: 'counts["time-out"] == 0'`:        `(did you mean "timeout"?)`,
		`m3, holds: counts.wdie == 0`:                 `(did you mean "wide"?)`,
		`m0, holds: 'share["true"] == 0'`:             "",
		`m1, holds: counts.timeout + counts.none > 0`: "",
		`m2, holds: counts.anything == 0`:             "",
		`m3, holds: counts.wide == counts.narrow`:     "",
	} {
		_, err := loadLab(t, coding+"hypotheses: {h: {measure: "+hypothesis+"}}")
		if want == "" {
			require.NoError(t, err, hypothesis)
		} else {
			require.ErrorContains(t, err, want, hypothesis)
		}
	}
}

func TestResultsOfAPlanThatWouldBeRefused(t *testing.T) {
	c := analysistest.New(t, lab+`require: ['none(events, .type == "system.exec")']
measures:
  granted: {outcomes: [granted: 'any(events, .answer == "onec")', refused: true]}
  told: {outcomes: [told: 'any(events, .name == "reloaded" && .type == "notice")', untold: true]}
hypotheses:
  never-granted: {measure: granted, holds: share.granted == 0}
  never-told: {measure: told, holds: share.told == 0}
`, labFiles)
	for _, run := range c.Plan.Runs() {
		c.Seal(run.ID, analysistest.Attempt{Events: []any{"after", event.Dialog{Kind: "tool", Answer: "once"}}})
	}
	r, err := analysis.Load(c.Dir)
	require.NoError(t, err)
	why := `The measure "granted" cannot be trusted: plan.yaml:24, in the outcome "granted" of the measure "granted": unknown answer "onec" (did you mean "once"?).`
	assert.Subset(t, r.Warnings, []analysis.Warning{
		{Kind: "untrusted", Text: why},
		{Kind: "untrusted", Text: "A condition of the plan cannot be trusted: plan.yaml:22, in the requirement: system.exec is not recorded without `telemetry: {processes: true}`."},
		{Kind: "unrecordable", Text: `The outcome "told" of the measure "told" looks for an event of type notice with the name "reloaded", which cannot occur in the cells two__all, two__little.`},
	})
	assert.Equal(t, analysis.Undecided, r.Hypotheses[0].Verdict)
	assert.Equal(t, []string{why}, r.Hypotheses[0].Grounds)
	assert.Equal(t, analysis.Holds, r.Hypotheses[1].Verdict)

	file := filepath.Join(t.TempDir(), "mended.yaml")
	require.NoError(t, os.WriteFile(file, []byte(values(`any(events, .answer == "once")`)), 0o666))
	r, err = analysis.LoadWith(c.Dir, file)
	require.NoError(t, err, "the stored requirement does not stand in the way")
	assert.Equal(t, "true", r.Runs[0].Measures["m0"])

	require.NoError(t, os.WriteFile(file, []byte(values(`any(events, .type == "system.exec")`)), 0o666))
	_, err = analysis.LoadWith(c.Dir, file)
	require.ErrorContains(t, err, "mended.yaml:2: system.exec is not recorded")
}

func TestAnAmendmentCannotTurnAnInstrumentOnForRunsThatAreOver(t *testing.T) {
	plan := lab + values(`any(events, .type == "system.exec")`) + `hypotheses: {quiet: {measure: m0, holds: 'counts["true"] == 0'}}` + "\n"
	c := analysistest.New(t, plan, labFiles)
	sealAll := func() {
		for _, run := range c.Plan.Runs() {
			c.Seal(run.ID, analysistest.Attempt{Events: []any{"after"}})
		}
	}
	sealAll()
	c.Amend(plan+"telemetry: true\n", labFiles, "turn it on")
	r, err := analysis.Load(c.Dir)
	require.NoError(t, err)
	assert.Equal(t, analysis.Undecided, r.Hypotheses[0].Verdict)
	assert.Contains(t, r.Hypotheses[0].Grounds[0], "two__little were made before an amendment turned its instrument on")

	var all []string
	for _, run := range c.Plan.Runs() {
		all = append(all, run.ID)
	}
	require.NoError(t, c.Append(evidence.Entry{Type: evidence.EntryRerun, Runs: all, Supersede: true, Text: "with telemetry"}))
	sealAll()
	r, err = analysis.Load(c.Dir)
	require.NoError(t, err)
	assert.Equal(t, analysis.Holds, r.Hypotheses[0].Verdict)
}
