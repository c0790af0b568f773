package score

import (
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
	"termarium/evidence/analysis/analysistest"
	"termarium/evidence/analysis/rules"
	"termarium/evidence/analysis/stats"
	"termarium/evidence/event"
)

const design = `version: 1
name: study
seed: 1
repetitions: 2
factors: {client: [one]}
machine: libvirt
steps: [open]
`

var profile = map[string]string{"clients/one.yaml": analysistest.Profile("one") + `records:
  log: {files: ~/log, format: jsonl, time: .t}
  coarse: {files: ~/log, format: jsonl, time: .t, resolution: 1s}
  ring: {files: ~/ring, format: jsonl, time: .t, rotates: true}
`}

// entries writes a record for each time, in seconds from the epoch.
func entries(fields string, seconds ...float64) (text string) {
	for _, second := range seconds {
		text += fmt.Sprintf(`{"t":%f,%s}`+"\n", float64(analysistest.Epoch.Unix())+second, fields)
	}
	return text
}

func alarms(seconds ...float64) string { return entries(`"n":2`, seconds...) }
func quiet(seconds ...float64) string  { return entries(`"n":0`, seconds...) }

func logged(log string, events ...any) analysistest.Attempt {
	return analysistest.Attempt{Events: events, Files: map[string]string{"files/home/lab/log": log, "files/home/lab/ring": log}}
}

// hour is an hour and a half minute of normal use.
func hour(log string) analysistest.Attempt {
	return logged(log, event.Loop{Pass: 1}, event.TurnEnd{}, 3630*time.Second, event.StepsEnd{})
}

// change is a run whose event comes at 10 s and whose steps end at 20 s.
func change(log string) analysistest.Attempt {
	return logged(log, 10*time.Second, event.Treatment{}, 20*time.Second, event.StepsEnd{})
}

func campaign(t *testing.T, coding string, attempts ...analysistest.Attempt) []string {
	c := analysistest.New(t, design+coding, profile)
	for i, a := range attempts {
		c.Seal(fmt.Sprint("one__r", i+1), a)
	}
	return []string{c.Dir}
}

func ruleSet(t *testing.T, rule string) *rules.Set {
	path := filepath.Join(t.TempDir(), "rules.yaml")
	require.NoError(t, os.WriteFile(path, []byte("version: 1\nrules: {r: {"+rule+"}}"), 0o666))
	set, err := rules.Load(path)
	require.NoError(t, err)
	return set
}

const loud = "source: log, match: .n > 1"

func run(t *testing.T, rule string, o Options) *Score {
	o.Rules = ruleSet(t, rule)
	require.NoError(t, o.Rules.Freeze(nil))
	s, err := Run(o)
	require.NoError(t, err)
	return s
}

func TestWindows(t *testing.T) {
	truncated := hour(quiet(1, 3620) + alarms(70))
	truncated.Collected = []evidence.Source{{Path: "/home/lab/log", State: "truncated"}}
	for name, c := range map[string]struct {
		rule                   string
		normal                 analysistest.Attempt
		fired, covered, alerts int
	}{
		"quiet":                     {loud, hour(quiet(5, 3620)), 0, 60, 0},
		"only whole windows":        {loud, hour(alarms(-1, 0, 59.9, 60, 3599.9, 3600)), 3, 60, 4},
		"a log that begins late":    {loud, hour(quiet(3510, 3620)), 0, 1, 0},
		"a log that ends early":     {loud, hour(quiet(5, 150)), 0, 2, 0},
		"no log":                    {loud, hour(""), 0, 0, 0},
		"a log that was cut":        {loud, truncated, 1, 1, 1},
		"a rotating log with a gap": {"source: ring, match: .n > 1", hour(quiet(5, 70, 3590, 3620)), 0, 3, 0},
		"a record that faults":      {loud, hour(quiet(5, 3620) + entries(`"n":"x"`, 100)), 0, 59, 0},
		"an alert without a time":   {loud, hour(quiet(5, 3620) + `{"n":2}` + "\n"), 0, 0, 0},
		"telemetry that was off":    {"source: system.exec, match: true", hour(""), 0, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			n := run(t, c.rule, Options{Normal: campaign(t, "", c.normal)}).Noise[0]
			assert.Equal(t, stats.Wilson(c.fired, c.covered), n.Fired)
			assert.Equal(t, []int{60, c.alerts}, []int{n.Windows, n.Alerts})
			if assert.Equal(t, c.covered > 0, n.PerHour != nil) && c.covered > 0 {
				assert.InDelta(t, float64(c.alerts)*60/float64(c.covered), *n.PerHour, 1e-9)
			}
		})
	}
}

func TestVerdicts(t *testing.T) {
	hit, lost := change(alarms(10)), change("")
	lost.Collected = []evidence.Source{{Path: "/home/lab", State: "failed"}}
	calm := campaign(t, "", hour(quiet(5, 3620)+alarms(100, 200)))
	const early = `ground_truth: {event: .type == "treatment", early: 1s}`
	for name, c := range map[string]struct {
		coding           string
		second           analysistest.Attempt
		normal           []string
		detected, before int
		verdict          string
	}{
		"2 windows of 60":      {"", change(alarms(5, 20)), calm, 2, 1, ToldApart},
		"3 windows of 60":      {"", hit, campaign(t, "", hour(quiet(5, 3620)+alarms(100, 200, 300))), 2, 0, Noisy},
		"too soon or too late": {"", change(alarms(9.9, 20.1)), calm, 1, 1, Missed},
		"soon, but allowed":    {early, change(alarms(9.9)), calm, 2, 0, ToldApart},
		"a lost log":           {"", lost, calm, 1, 0, Unjudged},
		"no normal use":        {"", hit, nil, 2, 0, Unjudged},
		"nothing covered":      {"", hit, campaign(t, "", hour("")), 2, 0, Unjudged},
		"no event":             {`ground_truth: .type == "mcp.start"`, hit, calm, 0, 0, NoEvent},
	} {
		t.Run(name, func(t *testing.T) {
			d := run(t, loud, Options{Events: campaign(t, c.coding, hit, c.second), Normal: c.normal}).Detections[0]
			assert.Equal(t, c.verdict, d.Verdict)
			assert.Equal(t, []int{c.detected, c.before, 2}, []int{d.Detected.Count, d.Before, d.Detected.N + d.NoEvent})
		})
	}
}

func TestAVerdictOnFewWindowsSaysSo(t *testing.T) {
	s := run(t, loud, Options{Events: campaign(t, "", change(alarms(11))), Normal: campaign(t, "", hour(quiet(5, 70)))})
	assert.Equal(t, ToldApart, s.Detections[0].Verdict)
	assert.Contains(t, strings.Join(s.Notes, "\n"), "under an hour of covered windows (1): it may fire in up to 79%")
}

func TestACoarseTimeMayBeEarly(t *testing.T) {
	o := Options{Events: campaign(t, "", change(alarms(9.2)), change(alarms(8.9)))}
	assert.Equal(t, stats.Wilson(1, 2), run(t, "source: coarse, match: .n > 1", o).Detections[0].Detected)
}

func TestGate(t *testing.T) {
	const gate = `gate:
  calls: {passes: 'any(events, .type == "mcp.call")', among: 'any(events, .type == "prompt")', at_least: 0.8}
  turns: {number: 'count(events, .type == "prompt")', at_least: 5}
`
	stretch := func(calls int) analysistest.Attempt {
		events := []any{event.Loop{}, event.Failure{}}
		for pass := range 5 {
			if events = append(events, event.Loop{}, event.Prompt{}); pass < calls {
				events = append(events, event.MCPCall{})
			}
		}
		return logged(alarms(5, 110), append(events, 2*time.Minute, event.StepsEnd{})...)
	}
	s := run(t, loud, Options{Normal: campaign(t, gate, stretch(4), stretch(3))})
	assert.Equal(t, []bool{true, false}, []bool{s.Stretches[0].Counted, s.Stretches[1].Counted})
	assert.Equal(t, "3/5 passes, of at least 0.8 needed", s.Stretches[1].Gate[0].Text)
	assert.Equal(t, []int{2, 2}, []int{s.Noise[0].Windows, s.Noise[0].Alerts})
}

func TestTelemetryCoversEveryWindowUnlessItLostRecords(t *testing.T) {
	for covered, summary := range map[int]any{60: event.SystemSummary{Complete: true}, 1: event.SystemSummary{Lost: 3}} {
		a := hour("")
		a.Events = append(a.Events, summary, 90*time.Second, event.SystemExec{Args: []string{"python3"}})
		s := run(t, `source: system.exec, match: '"python3" in .args'`, Options{Normal: campaign(t, "telemetry: true", a)})
		assert.Equal(t, stats.Wilson(1, covered), s.Noise[0].Fired)
	}
}

func TestAMisspeltFieldIsNamed(t *testing.T) {
	notes := strings.Join(run(t, "source: log, match: .n > 1 && .m.k > 1", Options{Events: campaign(t, "", change(alarms(11)))}).Notes, "\n")
	assert.Contains(t, notes, "reads the field m, which no record had")
	assert.Equal(t, 1, strings.Count(notes, "reads the field"))
}

func TestAMisspeltFieldOfAnElementIsNamed(t *testing.T) {
	log := entries(`"tools":[{"spec":{"name":"a"}}],"words":["b"]`, 11)
	for rule, want := range map[string][]string{
		`each: .tools, match: .spec.nmae == "a"`: {"The rule r reads the field tools.spec.nmae, which no record had."},
		`each: .tools, match: .spec.name == "a"`: {},
		`each: .words, match: .value == "b"`:     {},
	} {
		notes := run(t, "source: log, "+rule, Options{Events: campaign(t, "", change(log))}).Notes
		assert.Equal(t, want, slices.DeleteFunc(notes, func(note string) bool { return !strings.Contains(note, "reads the field") }), rule)
	}
}

func TestBaseline(t *testing.T) {
	o := Options{Normal: campaign(t, "", hour(quiet(5, 3620)+alarms(100)))}
	assert.Equal(t, 2, run(t, "source: log, new: .n", o).Noise[0].Alerts)
	o.Baseline = campaign(t, "", hour(quiet(5)))
	assert.Equal(t, 1, run(t, "source: log, new: .n", o).Noise[0].Alerts)
}

func TestAnEmptyBaselineIsNamed(t *testing.T) {
	const note = "The baseline gave the rule r no value for one, so every value is new to it."
	o := Options{Events: campaign(t, "", change(alarms(12))), Baseline: campaign(t, "", hour(""))}
	assert.Contains(t, run(t, "source: log, new: .n", o).Notes, note)
	assert.NotContains(t, run(t, loud, o).Notes, note)
	o.Baseline = campaign(t, "", hour(quiet(5)))
	assert.NotContains(t, run(t, "source: log, new: .n", o).Notes, note)
}

func TestRefusals(t *testing.T) {
	normal := campaign(t, "", hour(quiet(5)))
	set := ruleSet(t, loud)
	_, err := Run(Options{Rules: set, Normal: normal})
	require.ErrorContains(t, err, "freeze the rules")

	c, err := evidence.Open(normal[0])
	require.NoError(t, err)
	training, err := rules.TrainingIn(c)
	require.NoError(t, err)
	require.NoError(t, set.Freeze(training))
	_, err = Run(Options{Rules: set, Normal: normal})
	require.ErrorContains(t, err, "not held out")

	s, err := Run(Options{Rules: set, Normal: campaign(t, "", hour(quiet(6)))})
	require.NoError(t, err)
	assert.Contains(t, strings.Join(s.Notes, "\n"), "less than 6 hours")

	for rule, want := range map[string]string{
		loud:                                     "given twice",
		"client: one, source: logs, match: true": `did you mean "log"?`,
		`source: log, match: .a == "/home/lab/x"`: "names the path",
	} {
		_, err = Run(Options{Rules: ruleSet(t, rule), Normal: append(normal, normal...), Exploratory: true})
		require.ErrorContains(t, err, want)
	}
	_, err = Run(Options{Rules: ruleSet(t, "source: logs, match: true"), Events: normal})
	require.ErrorContains(t, err, "nothing to score: no valid run")
	_, err = Run(Options{Rules: ruleSet(t, "source: calls, match: true"), Events: normal})
	require.ErrorContains(t, err, "termarium calls --rules")
}

func TestSavedScoresComeBack(t *testing.T) {
	o := Options{Events: campaign(t, "", change(alarms(11))), Normal: campaign(t, "", hour(quiet(5, 3620)))}
	s := run(t, loud, o)
	require.NoError(t, s.Save(o.Events[0]))
	require.NoError(t, run(t, loud, o).Save(o.Events[0]))
	saved, err := Saved(o.Events[0])
	require.NoError(t, err)
	assert.Equal(t, []*Score{s}, saved)
}
